import SharkBinary
import SharkModel
import SharkRuntimes
import SharkUnwind

/// Swift's concurrency runtime, where one process has it.
package final class MappedSwift: Sendable {
  package let place: SwiftRuntimePlace
  private let resumingCalls: [UInt64]
  private let asyncFunctions: [Range<UInt64>]
  private let bias: UInt64

  /// `bias` turns a runtime address into a file address.
  init(_ runtime: ConcurrencyRuntime, bias: UInt64) {
    place = SwiftRuntimePlace(
      module_slot: runtime.moduleSlot.map { $0 &- bias } ?? 0, task_offset: runtime.taskOffset,
      slab_switch: runtime.slabSwitch.map { $0 &- bias } ?? 0)
    resumingCalls = runtime.resumingCalls.map { $0 &- bias }
    asyncFunctions = runtime.asyncFunctions
    self.bias = bias
  }

  /// Whether a task that runs there has left its own function for one of the runtime's, as `swift_task_switch` is.
  func isOwnAsyncFunction(_ address: RuntimeAddress) -> Bool {
    asyncFunctions.contains { $0.contains(address.value &+ bias) }
  }

  /// Async functions only jump to each other, so the frame that such a call leads to is the task's running function.
  func resumesTask(_ caller: RuntimeAddress) -> Bool { resumingCalls.contains(caller.value) }

  /// Of that function, from the leaf. Nil where `frames` have none.
  func depthOfRunningFunction(in frames: [UnwoundFrame]) -> Int? {
    frames.indices.dropLast().first { resumesTask(frames[$0 + 1].address) }
  }
}
