import SharkModel
import SharkSystem

/// Finds the process that `--name` means.
package enum ProcessFinder {
  private struct Candidate {
    let pid: Int32
    /// The kernel's 15 bytes, and the whole names of its executable and its first argument.
    let names: [String]
    let arguments: [String]
  }

  /// A whole name wins over part of one, and that over the name of a script among the arguments.
  package static func pid(named name: String) throws(Failure) -> Int32 {
    let candidates = LiveProcess.all.compactMap { process -> Candidate? in
      guard process != .current, let summary = process.summary, summary.isAlive else { return nil }
      let arguments = process.arguments
      let script = arguments.dropFirst().prefix(2).map(\.baseName).filter { $0.hasPrefix(summary.name) }
      let paths = [process.executable, arguments.first].compactMap { $0 }
      return Candidate(
        pid: process.pid,
        names: [summary.name] + script + paths.map(\.baseName) + paths.filter { _ in name.contains("/") },
        arguments: arguments)
    }
    // Shark's own command line holds the name, and so may those of the shells above it.
    let ancestors = LiveProcess.current.ancestors
    let part = name.lowercased()
    let tests: [(Candidate) -> Bool] = [
      { $0.names.contains(name) },
      { $0.names.contains { $0.lowercased().contains(part) } },
      {
        !ancestors.contains($0.pid)
          && $0.arguments.dropFirst().first { !$0.hasPrefix("-") }?.baseName.lowercased().contains(part) == true
      },
    ]
    guard let matches = tests.lazy.map({ candidates.filter($0) }).first(where: { !$0.isEmpty }) else {
      let nearest = nearestNames(to: name, among: candidates.flatMap(\.names), limit: 3)
      throw Failure(
        "no running process is named '\(name)'.",
        nearest.isEmpty
          ? "List the processes with 'ps -e', or start the program with: shark record -- COMMAND"
          : "The nearest names: \(nearest.joined(separator: ", "))")
    }
    if matches.count == 1 { return matches[0].pid }
    let lines = matches.map {
      "--pid \($0.pid)  \(($0.arguments.isEmpty ? $0.names[0] : $0.arguments.shellCommand).prefix(100))"
    }
    throw Failure("\(matches.count) processes match '\(name)'. Choose one:", advice: lines)
  }
}
