import CSwiftWalker
import SharkModel

/// `shark_swift.h` describes these two.
package typealias TaskWalkEntry = shark_swift_entry
package typealias SwiftRuntimePlace = shark_swift_runtime

extension shark_swift_entry: @retroactive Equatable {
  public static func == (left: Self, right: Self) -> Bool {
    left.address == right.address && left.first == right.first && left.second == right.second
  }

  var kind: Int32 { Int32(address & UInt64(SHARK_SWIFT_KIND_MASK)) }
  var place: UInt64 { address & ~UInt64(SHARK_SWIFT_KIND_MASK) }
}

/// What the walker of `Runtimes/swift` copied of a thread's task and of its parents.
package struct TaskReading: Sendable {
  /// Empty where the thread runs no task.
  let entries: [TaskWalkEntry]
  private var name: String?
  /// What the heap agent found in the running function's frame and registers.
  package private(set) var held = HeldContexts()

  package static let mostEntries = Int(SHARK_SWIFT_MOST_ENTRIES)

  package init(entries: [TaskWalkEntry]) {
    let holding = entries.first.flatMap { $0.kind == SHARK_SWIFT_HELD ? $0 : nil }
    self.entries = holding == nil ? entries : Array(entries.dropFirst())
    held = HeldContexts(inFrame: holding?.first, inRegister: holding?.second)
  }

  /// From as much of a `shark_swift_tasks` as is in use.
  package init(_ bytes: UnsafeRawBufferPointer) {
    let nameBytes = Int(SHARK_SWIFT_NAME_BYTES)
    let starts = stride(
      from: nameBytes, through: bytes.count - MemoryLayout<TaskWalkEntry>.size, by: MemoryLayout<TaskWalkEntry>.size)
    entries = starts.map { bytes.loadUnaligned(fromByteOffset: $0, as: TaskWalkEntry.self) }
    let text = bytes.prefix(nameBytes).prefix { $0 != 0 }
    name = text.isEmpty ? nil : String(decoding: text, as: UTF8.self)
  }

  /// Runs the walker on memory that stands still.
  package init(of runtime: SwiftRuntimePlace, threadPointer: UInt64, in memory: any TargetMemory) {
    let fetch: @convention(c) (UnsafeMutableRawPointer?, UnsafeMutableRawPointer?, UInt64, UInt32) -> Bool = {
      context, buffer, address, size in
      let room = UnsafeMutableRawBufferPointer(start: buffer, count: Int(size))
      return context?.assumingMemoryBound(to: (any TargetMemory).self).pointee.copy(from: address, into: room) == true
    }
    var runtime = runtime
    var memory = memory
    let size = Int(SHARK_SWIFT_NAME_BYTES) + Self.mostEntries * MemoryLayout<TaskWalkEntry>.size
    self = withUnsafeTemporaryAllocation(byteCount: size, alignment: 8) { room in
      let tasks = room.baseAddress?.assumingMemoryBound(to: shark_swift_tasks.self)
      let count = withUnsafeMutablePointer(to: &memory) { shark_swift_walk(&runtime, threadPointer, fetch, $0, tasks) }
      let used = Int(SHARK_SWIFT_NAME_BYTES) + Int(count) * MemoryLayout<TaskWalkEntry>.size
      return TaskReading(UnsafeRawBufferPointer(rebasing: room[..<used]))
    }
  }

  /// Nil where the thread runs none.
  package var task: SwiftTask? {
    entries.first.map { SwiftTask(id: UInt32(truncatingIfNeeded: $0.first), name: name) }
  }
}

/// The two places in which a running async function may have its own context. Either may hold anything else.
package struct HeldContexts: Sendable {
  /// Just below its frame pointer, where it keeps one.
  package var inFrame: UInt64?
  /// In the register that the context came in.
  package var inRegister: UInt64?

  package init(inFrame: UInt64? = nil, inRegister: UInt64? = nil) {
    self.inFrame = inFrame
    self.inRegister = inRegister
  }
}
