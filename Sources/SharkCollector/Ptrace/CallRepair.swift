import Glibc
import SharkModel
import SharkSystem

/// Undoes what a stop does to the system call that it catches a thread in. To the kernel a stop is like a signal: it ends
/// a wait with EINTR, and a long transfer with a short count. And a traced `exec` gives no privileges.
struct CallRepair {
  enum Outcome {
    case done
    /// The thread is about to call `exec` again.
    case repeatsExec
    /// It follows the name of the process.
    case failed(String)
  }

  private let tracee: Tracee
  private let thread: WatchedThread
  private let registers: ThreadRegisters
  private let name: String

  private static let table = Machine.architecture.systemCalls
  /// From `asm/unistd_32.h`.
  private static let callsOf32Bits: [Int64: String] = [6: "close", 11: "execve", 358: "execveat"]

  /// Nil where the thread is in no call.
  init?(_ tracee: Tracee, of thread: WatchedThread, registers: ThreadRegisters) {
    guard let number = registers.call else { return nil }
    self.tracee = tracee
    self.thread = thread
    self.registers = registers
    name = registers.is32Bit ? Self.callsOf32Bits[number] ?? "" : Self.table?.call(number: number).name ?? ""
  }

  /// Whether the thread is at the first instruction of a new program.
  var followsExec: Bool { registers.result == 0 && (name == "execve" || name == "execveat") }

  /// `signal` is the one that the thread had stopped for, or 0.
  func run(signal: Int32) -> Outcome {
    // A descriptor is closed whatever `close` returns.
    if registers.result == -Int64(EINTR) && name != "close" { return restart(signal: signal) }
    if followsExec { return regainPrivileges() }
    // A real signal cuts a transfer short without Shark, too.
    guard signal == 0, let transfer = ShortTransfer(name, registers: registers, of: tracee),
      thread.files.details?.hasSignal == false
    else { return .done }
    guard ThreadRegisters.kernelKeepsFirstArgument else { return unrepaired("a short count") }
    guard let stub = ResumeStub(in: thread.process),
      stub.mayFollowCall(at: registers.programCounter, in: thread.process),
      case let room = stub.scratch(for: registers), let rest = transfer.rest(describedIn: room),
      tracee.write(rest.words, at: room.lowerBound),
      call(registers.call, arguments: rest.arguments, replacing: transfer.arguments, adding: registers.result)
    else { return .failed("got a short count from \(name), because it was stopped for a sample.") }
    return .done
  }

  private func restart(signal: Int32) -> Outcome {
    guard let arguments = registers.arguments(in: tracee) else { return .done }
    if !ThreadRegisters.kernelKnowsCall {
      guard thread.files.details?.willRunHandler(passing: signal) == false else { return .done }
      guard ThreadRegisters.kernelKeepsFirstArgument else { return unrepaired("EINTR") }
      guard isWaitThatStopsEnd(on: arguments[0]) else { return .done }
    }
    registers.restartCall(in: tracee, arguments: arguments)
    return .done
  }

  private func unrepaired(_ result: String) -> Outcome {
    .failed("may have got \(result) from \(name) because it was stopped for a sample, which this kernel cannot undo.")
  }

  /// The calls are those that signal(7) lists. A handler on another stack leaves no sign of itself, but its leftovers
  /// seldom make a fitting first argument.
  private func isWaitThatStopsEnd(on first: UInt64) -> Bool {
    let file = OpenFile(Int32(truncatingIfNeeded: first), of: tracee.tid)
    switch name {
    case "epoll_pwait", "epoll_pwait2": return file.name == "anon_inode:[eventpoll]"
    case "io_uring_enter": return file.name == "anon_inode:[io_uring]"
    case "rt_sigtimedwait", "io_getevents": return LiveProcess(tracee.tid).words(at: first, count: 1) != nil
    case "semop", "semtimedop": return true
    default:
      let role = registers.call.flatMap { Self.table?.call(number: $0).shape.named.first?.role }
      return role == .descriptor && file.socketProtocol != nil && file.blocks
    }
  }

  /// Runs the same program again, with the same arguments, once Shark has let go.
  private func regainPrivileges() -> Outcome {
    let process = LiveProcess(tracee.tid)
    let loss = Outcome.failed(
      "may have started without its privileges, because it was stopped for a sample in its exec.")
    guard process.status("NoNewPrivs") == "0" else { return .done }
    // The kernel hides a program that its user may run, but not read.
    guard let path = Files.linkTarget(of: process.path + "/exe") else { return loss }
    guard process.lacksPrivilegesOfProgram else { return .done }
    // The stack starts with the count of arguments, then those, and then the environment; a zero ends each list.
    let start = registers.stackPointer
    guard let count = process.words(at: start, count: 1)?.first else { return loss }
    let text = (path.argumentBytes + [0]).littleEndianWords
    let place = start &- ResumeCode.native.frameSize &- UInt64(8 * text.count)
    let arguments = [place, start &+ 8, start &+ 8 &* (count &+ 2)]
    return tracee.write(text, at: place)
      && call(Self.table?.execve, arguments: arguments, replacing: [0, 0, 0], adding: 0)
      ? .repeatsExec : loss
  }

  private func call(_ number: Int64?, arguments: [UInt64], replacing earlier: [UInt64], adding addend: Int64) -> Bool {
    guard let number, !registers.is32Bit, let stub = ResumeStub(in: thread.process) else { return false }
    return stub.run(call: number, arguments: arguments, replacing: earlier, adding: addend, in: tracee, from: registers)
  }
}
