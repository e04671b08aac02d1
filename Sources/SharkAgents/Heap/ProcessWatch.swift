import Glibc
import SharkModel
import SharkSystem

/// Finds out when a program has stopped writing to its ring, which no agent can be relied on to say.
struct ProcessWatch {
  enum Cause: Equatable {
    case exit
    /// The next program has greeted.
    case exec
    case execWithoutAgent(program: String)
  }

  /// A time by which it had stopped.
  var end: (time: Nanoseconds, cause: Cause)?
  /// How many looks in a row have found it running another program than its agent told of.
  private var strangeLooks = 0

  /// Reading the maps is slow, and a new program with the agent needs a moment to greet.
  private static let strangeLooksBetweenChecks = 16

  mutating func look(at program: AgentProgram) {
    let live = LiveProcess(program.pid)
    // /proc also gives no answer where the recorder has no descriptor left.
    guard live.summary?.isAlive ?? (kill(program.pid, 0) == 0 || errno != ESRCH) else {
      end = (.now, .exit)
      return
    }
    guard let executable = live.executable, !program.codePaths.isEmpty else { return }
    if program.codePaths.contains(executable) {
      if let status = Files.text(at: live.livePath + "/status"), live.executable == executable {
        program.growth.note(status: status, isNew: true)
      }
      strangeLooks = 0
      return
    }
    // Paths differ under another root, so the ring's absence has to show it too. A process that is exiting has no maps.
    strangeLooks += 1
    guard strangeLooks % Self.strangeLooksBetweenChecks == 0, let maps = Files.text(at: live.livePath + "/maps"),
      !maps.isEmpty, !maps.contains("memfd:shark-heap"), live.executable == executable
    else { return }
    end = (.now, .execWithoutAgent(program: executable))
  }
}
