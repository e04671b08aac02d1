import CJavaProtocol
import SharkCollector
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
  private let builder: StackBuilder
  private var code = RangeMap<Code>()
  private var stubs: [String: NamedFrame] = [:]
  private let gap = NamedFrame(marker: "[native frames left out]")
  /// By AsyncGetCallTrace's error, from 1.
  private let reasons = [
    "unknown", "during a collection", "in the JVM's runtime", "in the JVM's runtime", "between frames",
    "between frames", "unknown",
    "as its thread ends", "during deoptimization", "at a safepoint",
  ].map { NamedFrame(marker: "[not walked: \($0)]") }

  private static let betweenFrames = 4
  private static let frameSize = 16

  init(builder: StackBuilder) { self.builder = builder }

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
      stubs[name] = frame
      entry = .stub(frame)
    }
    code.insert(entry, at: RuntimeAddress(start)..<RuntimeAddress(start + size))
  }

  /// Reads a count and its frames.
  func stack(_ reader: inout ByteReader) throws(MalformedData) -> StackID {
    let frames = try javaFrames(&reader)
    var splice = Splice()
    splice.isWhole = frames.count < SHARK_JAVA_DEEPEST
    splice.insert(frames, above: 0)
    return builder.stack(of: splice)
  }

  /// Reads a sample from its error on.
  func sample(_ reader: inout ByteReader, in entry: TaskEntry) throws(MalformedData) -> (stack: StackID, isWalked: Bool)
  {
    let error = try reader.read(UInt64.self)
    let address = RuntimeAddress(try reader.read(UInt64.self))
    var frames = try javaFrames(&reader)
    let native = try nativeSample(&reader).map { builder.splice(of: $0, in: entry) }
    var splice = native ?? Splice()
    let isCalledByJava = splice.dropGeneratedCode()
    // A thread of the JVM that was in no Java code at all.
    if frames.isEmpty && native != nil && (splice.isWhole || (error == 0 && !isCalledByJava)) {
      return (builder.stack(of: splice), true)
    }
    let isWalked = !frames.isEmpty
    splice.isWhole = isWalked && frames.count < SHARK_JAVA_DEEPEST
    if let start = Self.startOfThawed(frames) {
      frames.removeFirst(start)
      splice.isWhole = false
      splice.causeOfCut = .parked
    }
    if !isWalked {
      frames = [reasons[(1...UInt64(reasons.count)).contains(error) ? Int(error) - 1 : Self.betweenFrames]]
    }
    if native == nil {
      frames += leaf(at: address, isWalked: isWalked).map { [$0] } ?? []
    } else if isWalked && !isCalledByJava {
      frames.append(gap)
    }
    splice.insert(frames, above: splice.nativeCount)
    return (builder.stack(of: splice), isWalked)
  }

  /// A virtual thread's frames follow its carrier's, and start with `Continuation.enter`. After it has parked, the JVM
  /// brings back only the innermost ones, and a walk passes from those straight to the carrier's.
  private static func startOfThawed(_ frames: [NamedFrame]) -> Int? {
    guard let entry = frames.lastIndex(where: { $0.location.function.name == carrierFrame }),
      entry + 1 < frames.count, frames[entry + 1].location.function.name != firstVirtualFrame
    else { return nil }
    return entry + 1
  }

  private static let carrierFrame = "jdk.internal.vm.Continuation.enterSpecial"
  private static let firstVirtualFrame = "jdk.internal.vm.Continuation.enter"

  /// From the root. Each is a method's ID and a bytecode index, and they come from the leaf.
  private func javaFrames(_ reader: inout ByteReader) throws(MalformedData) -> [NamedFrame] {
    let bytes = try reader.take(try reader.read(UInt64.self), of: Self.frameSize)
    return stride(from: bytes.count - Self.frameSize, through: 0, by: -Self.frameSize).map { offset in
      methods.frame(
        of: bytes.loadUnaligned(fromByteOffset: offset, as: UInt64.self),
        at: bytes.loadUnaligned(fromByteOffset: offset + 8, as: Int64.self))
    }
  }

  /// Nil where the thread was in generated code.
  private func nativeSample(_ reader: inout ByteReader) throws(MalformedData) -> RawSample? {
    let size = try reader.read(UInt64.self)
    guard size > 0 else { return nil }
    let registers = try reader.take(SampleFormat.native.signalContextWords, of: 8)
    return SampleFormat.native.sample(signalContext: registers, stack: try reader.take(size))
  }

  /// The generated code that the agent stepped out of, or could not walk.
  private func leaf(at address: RuntimeAddress, isWalked: Bool) -> NamedFrame? {
    switch code[address]?.value {
    case .method(let id): methods.frame(of: id, at: -1)
    case .stub(let frame): frame
    // The JVM tells of compiled code a moment after it starts to run it.
    case nil: address.value != 0 && isWalked ? methods.frame(of: 0, at: 0) : nil
    }
  }
}
