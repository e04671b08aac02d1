import SharkAnalysis
import SharkModel

/// A runtime whose scripts do not show in native stacks by themselves.
struct Runtime: Sendable {
  /// How the file names of its program and its library start. A version may follow.
  let stems: [String]
  /// What would show the script's functions, given the version in the file name.
  let advice: @Sendable ([Int]) -> String

  private static func none(_ name: String) -> @Sendable ([Int]) -> String {
    { _ in "This is mostly \(name)'s interpreter. This version of Shark has no flag that shows the script's functions."
    }
  }

  static let all = [
    Runtime(stems: ["python", "libpython"]) { version in
      version.count < 2 || version.lexicographicallyPrecedes([3, 15])
        ? "This is mostly Python's interpreter. Shark shows the script's functions when it records Python 3.9 to 3.14 with --runtime-frames, which is the default."
        : "This is mostly Python's interpreter. To see the script's functions in this version, record with --jit, or start it with -X perf."
    },
    Runtime(stems: ["node", "nodejs", "libnode"]) { _ in
      "This is mostly node. To see the script's functions, record with --jit, or start node with \(JITName.nodeFlags)."
    },
    Runtime(stems: ["dotnet", "libcoreclr"]) { _ in
      "This is mostly .NET. To see its methods, record with --jit; from .NET 8 on, that also works with --pid."
    },
    Runtime(stems: ["java", "libjvm"]) { _ in
      "This is mostly the JVM. To see Java methods, record with --config java-time-profile."
    },
    Runtime(stems: ["ruby", "libruby"], advice: none("Ruby")),
    Runtime(stems: ["perl", "libperl"], advice: none("Perl")),
    Runtime(stems: ["php", "libphp"], advice: none("PHP")),
    Runtime(stems: ["lua", "liblua", "luajit"], advice: none("Lua")),
  ]

  private func owns(_ name: String) -> Bool { stems.contains(String(name.prefix(while: \.isLetter))) }

  static func isAnyPresent(in session: Session) -> Bool {
    session.images.contains { image in all.contains { $0.owns(image.path.baseName) } }
  }

  /// The advice for a profile that is mostly an interpreter or JIT code, and has no names from a perf map or a script.
  static func advice(for quality: Quality, series: Series, in session: Session) -> String? {
    guard quality.isSampled, !series.isAllocations, quality.samples >= 30,
      session.runs.allSatisfy({ $0.java == .none && $0.pythonReading == nil }),
      !session.names.functions.contains(where: { $0.isNamed && ($0.library?.kind == .jit || $0.file.hasSuffix(".py")) }
      ),
      !session.names.functions.contains(.reusedJITAddress)
    else { return nil }
    var byProcess = [Int64](repeating: 0, count: session.processes.count)
    for entry in series.census.threads { byProcess[session.threads[entry.thread].process.index] += entry.eventCount }
    let unnamedJIT = quality.samplesInUnnamedJITCode

    for runtime in all {
      // A script's process has the script's name, and an embedded runtime has no process, so libraries count too.
      let inProcesses = session.processes.indices.filter { runtime.owns(session.processes[$0].name) }.reduce(0) {
        $0 + byProcess[$1]
      }
      let libraries = quality.libraries.filter { runtime.owns($0.library?.name ?? "") }
      let isPresent = session.images.contains { runtime.owns($0.path.baseName) }
      guard
        inProcesses * 2 > quality.samples
          || (isPresent && (libraries.reduce(0) { $0 + $1.samples } + unnamedJIT) * 2 > quality.samples)
      else { continue }
      return runtime.advice(libraries.first?.library?.name.split { !$0.isNumber }.compactMap { Int($0) } ?? [])
    }
    guard unnamedJIT * 5 > quality.samples else { return nil }
    return
      "\(share(unnamedJIT, of: quality.samples).percentage) of the samples are in JIT code with no names. --jit names that of node and .NET; any other runtime must write a jitdump or /tmp/perf-PID.map."
  }
}
