import SharkConvert
import SharkModel
import SharkSystem

/// The methods of one JVM. Few of them are ever sampled, so each stays as the agent's bytes until it is.
final class JavaMethods {
  private final class Method {
    let function: Function
    /// By the bytecode index at which each starts.
    let lines: [(start: UInt16, number: UInt16)]
    var frames: [UInt32: NamedFrame] = [:]

    init(_ function: Function, lines: [(start: UInt16, number: UInt16)]) {
      (self.function, self.lines) = (function, lines)
    }
  }

  var sources = JavaSources()
  private var bytes: [UInt8] = []
  /// Offsets into `bytes`.
  private var entries: [(class: UInt32, method: UInt32)] = []
  private var entriesByID = IndexMap()
  private var methods: [UInt32: Method] = [:]
  private var frames: [NamedFrame] = []
  private var framesByPlace = IndexMap()
  private let unknown = NamedFrame(SourceLocation(Function(name: "[unknown Java method]", kind: .unnamed)))

  /// About five million methods. Later ones are unknown.
  private static let byteLimit = 512 << 20

  /// Takes the body of a class's record.
  func add(_ record: ByteReader) throws(MalformedData) {
    guard bytes.count < Self.byteLimit else { return }
    var (reader, start) = (record, bytes.count)
    bytes += record.rest
    _ = (reader.textBytes(), reader.textBytes())
    while reader.remaining >= 8, case let id = try reader.read(UInt64.self), id != 0 {
      let offset = bytes.count - reader.remaining
      _ = (reader.textBytes(), reader.textBytes(), try reader.take(try reader.read(UInt64.self), of: 4))
      let index = entriesByID.insert(id, orUse: UInt32(entries.count))
      if index == entries.count { entries.append((UInt32(start), UInt32(offset))) }
    }
  }

  /// A negative `index` is no place in the bytecode, as in a native method.
  func frame(of id: UInt64, at index: Int64) -> NamedFrame {
    guard let entry = entriesByID[id] else { return unknown }
    let known = framesByPlace.insert(
      IndexMap.key(entry, UInt32(truncatingIfNeeded: index)), orUse: UInt32(frames.count))
    if known < frames.count { return frames[Int(known)] }
    let method = methods[entry] ?? decode(entries[Int(entry)])
    methods[entry] = method
    let line = UInt32(method.lines.last { $0.start <= index }?.number ?? 0)
    let frame =
      method.frames[line] ?? NamedFrame(SourceLocation(method.function, file: method.function.file, line: line))
    method.frames[line] = frame
    frames.append(frame)
    return frame
  }

  private func decode(_ entry: (class: UInt32, method: UInt32)) -> Method {
    bytes.withUnsafeBytes { all in
      var head = ByteReader(UnsafeRawBufferPointer(rebasing: all[Int(entry.class)...]))
      var reader = ByteReader(UnsafeRawBufferPointer(rebasing: all[Int(entry.method)...]))
      let (className, file) = (JavaSignature.typeName(head.javaText()), head.javaText())
      let package = className.lastIndex(of: ".").map { String(className[..<$0]) }
      var function = Function(
        name: className + "." + reader.javaText(), library: .java(package: package))
      function.parameters = JavaSignature.parameters(reader.javaText())
      var lines: [(start: UInt16, number: UInt16)] = []
      for _ in 0..<((try? reader.read(UInt64.self)) ?? 0) {
        if let start = try? reader.read(UInt16.self), let number = try? reader.read(UInt16.self) {
          lines.append((start, number))
        }
      }
      function.line = UInt32(lines.map(\.number).min() ?? 0)
      function.file = file.isEmpty ? "" : sources.path(of: file, in: package)
      return Method(function, lines: lines.sorted { $0.start < $1.start })
    }
  }
}

extension ByteReader {
  fileprivate mutating func textBytes() -> UnsafeRawBufferPointer {
    let text = UnsafeRawBufferPointer(rebasing: rest.prefix { $0 != 0 })
    try? skip(min(remaining, text.count + 1))
    return text
  }

  mutating func javaText() -> String { String(modifiedUTF8: textBytes().prefix(Limits.nameBytes)) }
}
