import SharkConvert
import SharkModel
import SharkRuntimes
import SharkSystem

extension MemoryCache: TargetMemory {}

/// Reads a thread's Python frames or Swift tasks from another process. The result is true only if the thread did not run meanwhile,
/// which is for the caller to show. It belongs to one thread.
final class OutsideWalker {
  /// What a walk found.
  struct Result: Sendable {
    let reading: RuntimeReading
    /// With the Python code that was new to the walker.
    var chain = PythonChain()
  }

  /// What makes a thread's next walk quick.
  private struct Hint {
    var state: UInt64 = 0
    var blocks: [UInt64] = []
  }

  private let memory = MemoryCache()
  private let walker: PythonWalker
  private var hints: [Int32: Hint] = [:]

  private static let mostHints = 1024

  init() { walker = PythonWalker(memory) }

  /// Whether the last walk failed because the memory may not be read.
  var isDenied: Bool { memory.isDenied }

  /// `ownTID` is the thread's ID in its own PID namespace. `threadPointer` saves looking for that.
  func walk(_ task: TaskID, ownTID: Int32, threadPointer: UInt64? = nil, in runtime: MappedRuntime, salt: UInt64)
    -> Result?
  {
    if hints.count > Self.mostHints { hints = [:] }
    var hint = hints[task.tid] ?? Hint()
    memory.begin(with: task.tid, expecting: hint.blocks)
    let result: Result?
    switch runtime {
    case .python(let python):
      let start = RuntimeAddress(python.runtime.lowerBound)
      let processSalt = IndexMap.key(UInt32(truncatingIfNeeded: salt), UInt32(bitPattern: task.pid)) &* start.value
      let chain = walker.walk(python.layout.interpreter(at: start), tid: ownTID, salt: processSalt, state: &hint.state)
      result = chain.map { Result(reading: .python($0.links), chain: $0) }
    case .swift(let swift):
      result = (threadPointer ?? memory.threadPointer(of: task.tid)).map {
        Result(reading: .swift(TaskReading(of: swift.place, threadPointer: $0, in: memory)))
      }
    }
    hint.blocks = memory.usedBlocks
    hints[task.tid] = hint
    return isDenied ? nil : result
  }

  /// Whether the memory of the last walk's thread holds these bytes.
  func holds(_ bytes: UnsafeRawBufferPointer, at address: UInt64, of tid: Int32) -> Bool {
    let isSame = withUnsafeTemporaryAllocation(byteCount: bytes.count, alignment: 8) { now in
      memory.copy(from: address, into: now) && now.elementsEqual(bytes)
    }
    hints[tid]?.blocks = memory.usedBlocks
    return isSame
  }

  func noteUse(of chain: PythonChain) { walker.noteUse(of: chain) }
}
