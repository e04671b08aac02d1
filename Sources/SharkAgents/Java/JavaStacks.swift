import CJavaProtocol
import SharkConvert
import SharkModel
import SharkSystem

/// Makes stacks of the frames that one JVM's agent sends.
final class JavaStacks {
  private enum Code {
    case method(UInt64)
    case stub(NamedFrame)
  }

  let methods = JavaMethods()
  private let converter: Converter
  private var code = RangeMap<Code>()
  private var stubs: [String: NamedFrame] = [:]
  private let gap = NamedFrame(marker: "[native frames left out]")
  /// By AsyncGetCallTrace's error, from 1.
  private let reasons = [
    "unknown", "during a collection", "in the JVM's runtime", "in the JVM's runtime", "between frames",
    "between frames", "unknown",
    "as its thread ends", "during deoptimization", "at a safepoint",
  ].map { NamedFrame(marker: "[not walked: \($0)]") }

  init(converter: Converter) { self.converter = converter }

  func addCode(_ reader: inout ByteReader) throws(MalformedData) {
    let (start, size, method) = (
      try reader.read(UInt64.self), try reader.read(UInt64.self), try reader.read(UInt64.self)
    )
    guard start < 1 << 60, size < 1 << 32, code.entries.count < 1 << 20 else { throw MalformedData("no such code") }
    var entry = Code.method(method)
    if method == 0 {
      // An adapter's name ends with a fingerprint or an address.
      let name = String(reader.javaText().prefix { $0 != "(" }.trimmed)
      let frame = stubs[name] ?? NamedFrame(SourceLocation(Function(name: name, library: .javaStubs)))
      (stubs[name], entry) = (frame, .stub(frame))
    }
    code.insert(entry, at: RuntimeAddress(start)..<RuntimeAddress(start + size))
  }

  /// Reads a count and its frames.
  func stack(_ reader: inout ByteReader) throws(MalformedData) -> StackID {
    let frames = try reader.take(try reader.read(UInt64.self), of: 16)
    var stack = frames.count / 16 >= SHARK_JAVA_DEEPEST ? converter.truncatedRoot : .absent
    for offset in stride(from: frames.count - 16, through: 0, by: -16) {
      let (id, index) = (
        frames.loadUnaligned(fromByteOffset: offset, as: UInt64.self),
        frames.loadUnaligned(fromByteOffset: offset + 8, as: Int64.self)
      )
      stack = converter.stack(methods.frame(of: id, at: index), under: stack)
    }
    return stack
  }

  /// Reads a sample from its error on.
  func sample(_ reader: inout ByteReader, of task: TaskID, at time: Nanoseconds) throws(MalformedData) -> (
    stack: StackID, isWalked: Bool
  ) {
    let (error, address) = (try reader.read(UInt64.self), RuntimeAddress(try reader.read(UInt64.self)))
    var stack = try stack(&reader)
    let size = try reader.read(UInt64.self)
    let native =
      size == 0
      ? nil : converter.unwind(task, signalContext: try reader.take(17, of: 8), stack: try reader.take(size), at: time)
    if !stack.exists, let native, native.isWhole || (error == 0 && !native.reachesGeneratedCode) {
      return (converter.stack(native, under: native.isWhole ? .absent : converter.truncatedRoot), true)
    }
    let isWalked = stack.exists
    if !isWalked {
      stack = converter.stack(reasons[(1...10).contains(error) ? Int(error) - 1 : 4], under: converter.truncatedRoot)
    }
    if let native {
      return (
        converter.stack(
          native, under: native.reachesGeneratedCode || !isWalked ? stack : converter.stack(gap, under: stack)),
        isWalked
      )
    }
    switch code[address]?.value {
    case .method(let id): stack = converter.stack(methods.frame(of: id, at: -1), under: stack)
    case .stub(let frame): stack = converter.stack(frame, under: stack)
    // The JVM tells of compiled code a moment after it starts to run it.
    case nil: if address.value != 0 && isWalked { stack = converter.stack(methods.frame(of: 0, at: 0), under: stack) }
    }
    return (stack, isWalked)
  }
}
