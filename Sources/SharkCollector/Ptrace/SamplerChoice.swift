import SharkModel
import SharkSystem

extension RecordingOptions {
  /// Settles `--sampler auto` for this target. Where it falls back to ptrace, it returns the line that says so.
  package mutating func chooseSampler(for target: Target) throws(Failure) -> String? {
    if case .machine = target, measure.sampling.sampler == .ptrace {
      throw Failure(
        "--sampler ptrace is for a command or for --pid, not for a machine or a cgroup.",
        "Those need perf events; see 'shark doctor'.")
    }
    guard measure.sampling.sampler == nil, measure.needsSampler, let denial = PerfDenial() else { return nil }
    if let second = Refusal.ptraceOfCommand {
      throw denial.failure.adding(standInFailure: second)
    }
    let offer = "A time profile and thread states work without them, "
    if let need = measure.needOfPerfEvents {
      throw denial.failure.adding("\(need.sentenceCased) needs perf events. \(offer)by ptrace.")
    }
    if let harm = Refusal.harmOfPtrace {
      throw denial.failure.adding("Or, for a command or --pid, add --sampler ptrace, which needs neither. " + harm)
    }
    switch target {
    case .machine: throw denial.failure.adding(offer + "for a command, or for --pid with --sampler ptrace.")
    case .processes(let pids):
      if let second = pids.lazy.compactMap({ Refusal.ptrace($0, isLaunched: false) }).first {
        throw denial.failure.adding(standInFailure: second)
      }
      throw denial.failure.adding(
        "Or add --sampler ptrace, which needs neither, and stops each running thread for a moment to sample it.")
    case .command: break
    }
    measure.sampling.sampler = .ptrace
    return denial.notice(interval: measure.sampling.interval)
  }
}

/// That no perf event can be opened here, and why.
package struct PerfDenial {
  let failure: Failure

  /// What a stop takes from a thread, as measured on x86-64 in docs/performance.md.
  private static let pause = Nanoseconds.microseconds(40)

  /// Nil where they can be.
  package init?() {
    do {
      _ = try Timer(period: .milliseconds(1))
      return nil
    } catch { failure = error }
  }

  /// Says that a command is sampled with ptrace instead.
  package func notice(interval: Nanoseconds) -> String {
    let percent = (share(Self.pause.count, of: interval.count) * 100).rounded(.up).fixed(0)
    let cost = Machine.architecture == .amd64 ? " by about \(percent)%" : ""
    return
      "sampling with ptrace, which slows the command\(cost) and sees no kernel stacks: \(failure.cause) "
      + "For perf events: \(failure.advice.joined(separator: " "))"
  }
}

extension Failure {
  /// Of a refusal to sample: its message without the start that they all share.
  var cause: String { message.replacing("cannot sample: ", with: "") }

  fileprivate func adding(standInFailure other: Failure) -> Failure {
    adding((["--sampler ptrace fails too:", other.message] + other.advice).joined(separator: " "))
  }

  fileprivate func adding(_ line: String) -> Failure { Failure(message, advice: advice + [line]) }
}
