import SharkBinary
import SharkModel
import SharkRuntimes
import SharkSystem
import SharkUnwind

/// Makes the part of a stack that is above a Swift task's running function: the callers that await it, in place of the
/// executor's frames.
package final class TaskSplicer {
  /// A function's code at one moment. Where a stack is cut below the function, there is no address.
  struct RunningFunction {
    var address: RuntimeAddress?
    var isLeaf = false
    var held = HeldContexts()
  }

  private struct Code: RunningCode {
    let function: RunningFunction
    let space: AddressSpace

    func isCode(_ address: UInt64) -> Bool { space.imageRegion(at: RuntimeAddress(address)) != nil }

    func isCallee(resumingAt resume: UInt64, foundBy evidence: AwaitChain.Evidence) -> Bool {
      // A function that has called another holds its own context, if it holds any.
      guard function.isLeaf || evidence == .newest, let address = function.address,
        let (image, place) = space.image(at: address), let (other, target) = space.image(at: RuntimeAddress(resume)),
        image === other
      else { return false }
      return image.isAtAwait(LoadedImage.Await(place: place, resume: target, evidence: evidence))
    }
  }

  /// The stacks that lack some of their callers, by the reason.
  private(set) var unknownCounts: [AsyncCause: Int64] = [:]
  /// How many stacks have been in a task.
  package private(set) var stackCount = 0
  private var owners = HiddenOwners()
  private let task = NamedFrame(SourceLocation(.task))
  private let childTask = NamedFrame(SourceLocation(.childTask))
  private let unknown = NamedFrame(SourceLocation(.async))

  /// The node above the running function, and what is unknown on the way there. `reading` is nil where there is none.
  func callers(
    of function: RunningFunction, from reading: TaskReading?, in process: TrackedProcess, recorder: StackRecorder
  )
    -> (node: StackID, cause: AsyncCause?)
  {
    let space = process.space
    let chain = reading.map { AwaitChain($0, held: function.held, code: Code(function: function, space: space)) }
    if let id = reading?.task?.id, let callers = chain?.ownCallers, let address = function.address {
      owners.noteSample(ofTask: id, in: process.id) {
        // A leaf may be a stub on the way to another function.
        callers
          + (function.isLeaf && space.isStub(address) || space.swift?.isOwnAsyncFunction(address) != false
            ? [] : [address.value])
      }
    }
    var node = recorder.node(recorder.frames.frame(for: task), under: .absent)
    var cause: AsyncCause?
    for step in chain?.steps ?? [.unknown(.notRead)] {
      let frame: FrameID
      switch step {
      case .code(let address, let role): frame = recorder.frames.frame(at: RuntimeAddress(address), as: role, in: space)
      case .childTask: frame = recorder.frames.frame(for: childTask)
      case .unknown(let reason):
        frame = recorder.frames.frame(for: unknown)
        cause = reason
      case .hiddenOwner(let owner):
        let address = owners.address(of: owner, in: process.id).map(RuntimeAddress.init)
        frame =
          address.map { recorder.frames.frame(at: $0, as: owner.role, in: space) }
          ?? recorder.frames.frame(for: unknown)
        if address == nil { cause = .runningParent }
      }
      node = recorder.node(frame, under: node)
    }
    return (node, cause)
  }

  func countStack(lackingCallersFor cause: AsyncCause?) {
    stackCount += 1
    if let cause { unknownCounts[cause, default: 0] += 1 }
  }
}

extension TaskSplicer.RunningFunction {
  /// `registers` are those of that frame, where they could be recovered.
  init(atDepth depth: Int, of stack: UnwoundStack, from sample: RawSample, registers: Registers?) {
    let frame = stack.frames[depth]
    self.init(address: frame.address, isLeaf: depth == 0)
    held.inRegister = Machine.architecture.registers.flatMap { registers?[$0.asyncContext] }
    guard let base = registers?[.framePointer], let start = sample.stackPointer,
      base > frame.stackPointer, base < stack.frames[depth + 1].stackPointer
    else { return }
    held.inFrame = StackCopy(start: start, bytes: sample.stack)[base - 8]
  }
}
