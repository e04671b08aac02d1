import SharkModel
import SharkRuntimes

/// The input as a process's memory, from the address 0. Any address wraps around, so that most pointers lead somewhere.
private final class WildMemory: TargetMemory {
  private let bytes: [UInt8]

  init(_ bytes: [UInt8]) { self.bytes = bytes }

  func copy(from address: UInt64, into buffer: UnsafeMutableRawBufferPointer) -> Bool {
    let rest = bytes.dropFirst(Int(address % UInt64(bytes.count + 1)))
    guard rest.count >= buffer.count else { return false }
    buffer.copyBytes(from: rest.prefix(buffer.count))
    return true
  }
}

private struct AnyCode: RunningCode {
  func isCode(_ address: UInt64) -> Bool { address != 0 }
  func isCallee(resumingAt resume: UInt64, foundBy evidence: AwaitChain.Evidence) -> Bool { resume % 2 == 0 }
}

extension FuzzTarget {
  /// The memory of a Swift process, and what a walker or the heap agent says of it.
  static let swiftTasks = FuzzTarget(
    name: "swift-tasks",
    uses: [
      { input in
        let runtime = SwiftRuntimePlace(module_slot: 0, task_offset: 0, slab_switch: 8)
        let reading = TaskReading(of: runtime, threadPointer: 0, in: WildMemory(input.bytes))
        _ = AwaitChain(reading, held: HeldContexts(), code: AnyCode())
      },
      { input in
        _ = AwaitChain(
          input.bytes.withUnsafeBytes(TaskReading.init), held: HeldContexts(inRegister: 32), code: AnyCode())
      },
    ],
    seeds: {
      // A task at 16, with one allocation at 256.
      var words = [UInt64](repeating: 0, count: 64)
      (words[0], words[16], words[33], words[34], words[35]) = (16, 256, 16, 240, 1)
      return [words.withUnsafeBytes { Array($0) }]
    })

  /// The memory of an interpreter of each version, which also gives its own layout; and a script's source.
  static let python = FuzzTarget(
    name: "python",
    uses: PythonLayout.knownMinors.map { minor -> Use in
      { input in
        let header = Array("xdebugpy".utf8) + [0xF0]
        guard let layout = PythonLayout(minor: minor, runtime: header + input.bytes) else { return }
        var state: UInt64 = 0
        let interpreter = layout.interpreter(at: RuntimeAddress(0))
        guard let chain = PythonWalker(WildMemory(input.bytes)).walk(interpreter, tid: 0, salt: 0, state: &state) else {
          return
        }
        _ = Interleaving.groups(
          of: chain.links, among: [Interleaving.Evaluator(depth: 0, extent: 0..<9)], isWhole: false)
        for code in chain.newCode.values {
          _ = PythonLineTable(of: code, minor: minor).line(at: chain.links[0].offset)
          _ = Library(ofPythonFile: code.file) { _ in true }
        }
      }
    } + [
      { input in _ = input.bytes.withUnsafeBytes(PythonCode.decode) },
      { input in _ = PythonScopes(source: input.text).qualifiedName(of: "<lambda>", firstLine: 2) },
    ],
    seeds: {
      // As a pointer it is not null; it also has the flags of a string and of bytes.
      let word: [UInt8] = [0x64, 0, 0, 0x18, 0, 0, 0, 0]
      return [Array(repeatElement(word, count: 512).joined()), Array("class A:\n  def f(): '''\n'''".utf8)]
    })
}
