import SharkAnalysis
import SharkModel
import SharkSystem

extension Query {
  package static let scopeTable: [Option<Self>] = [
    Option("process", "ID|NAME", "Only this process; may repeat") { query, text throws(Failure) in
      query.scope.processes.append(try Parse.name(text))
    },
    Option("thread", "ID|NAME", "Only this thread; may repeat") { query, text throws(Failure) in
      query.scope.threads.append(try Parse.name(text))
    },
    Option("cpu", "N", "Only these CPUs, such as 0 or 0-3,8") { query, text throws(Failure) in
      for part in text.split(separator: ",", omittingEmptySubsequences: false) {
        let cpus =
          part.allSatisfy { $0.isNumber || $0 == "-" || $0 == " " } && !part.trimmed.hasPrefix("-")
          ? Machine.cpuList(String(part)) : []
        guard !cpus.isEmpty else {
          throw Failure("'\(text)' is not a list of CPUs.", "Give numbers and ranges, such as 0 or 0-3,8.")
        }
        query.scope.cpus += cpus
      }
    },
    Option("from", "TIME", "Only from this time after the start") { query, text throws(Failure) in
      query.scope.from = try Nanoseconds(parsing: text)
    },
    Option("to", "TIME", "Only up to this time after the start") { query, text throws(Failure) in
      query.scope.to = try Nanoseconds(parsing: text)
    },
    Option("during", "NAME", "Only the threads and times of these signpost intervals; may repeat") {
      query, text throws(Failure) in query.scope.during.append(try Parse.name(text))
    },
    Option("slower-than", "TIME", "Only during signpost intervals of at least this length") {
      query, text throws(Failure) in
      query.scope.slowerThan = try Nanoseconds(parsing: text)
    },
    Option("state", "STATE", "In a trace: only running, runnable or blocked; may repeat") {
      query, text throws(Failure) in
      for name in try Parse.name(text).split(separator: ",") {
        query.scope.states.append(try Parse.choice(String(name)))
      }
    },
    Option(
      "event", "NAME", "In a trace: only this system call, kind of fault, cause of waiting or signpost; may repeat"
    ) {
      query, text throws(Failure) in query.scope.events.append(try Parse.name(text))
    },
    Option(switch: "errors", "In a trace: only the system calls that failed") { $0.scope.onlyErrors = $1 },
    Option("min-duration", "TIME", "In a trace: only events of at least this length") { query, text throws(Failure) in
      query.scope.minimumDuration = try Nanoseconds(parsing: text)
    },
    Option("where", "TEST", "Only the intervals or events for which this holds, such as 'ipc<0.5' or 'duration>10ms'") {
      query, text throws(Failure) in query.scope.conditions.append(try Condition(parsing: text))
    },
    Option("equation", "NAME=FORMULA", "A column that is worked out from counters, such as 'ipc=instructions/cycles'") {
      query, text throws(Failure) in try query.scope.equations.define(try Equation(parsing: text))
    },
    Option("series", "NAME", "Which kind of event: one that was sampled, or a trace's syscalls, faults or waits") {
      $0.series = $1
    },
    Option(
      "weight", "WEIGHT",
      "count or time (time; for folded output, count); in a trace also cpu-time, wait-time; of a heap bytes, live-bytes, peak-bytes, temporary"
    ) {
      $0.weight = $1
    },
    Option(switch: "no-inline", "Count inlined functions with the function that holds them") { $0.showsInlined = !$1 },
    Option(switch: "exact-stacks", "Show joined stacks cut, as they were sampled") { $0.isExact = $1 },
    Option(switch: "runtime-buffers", "In live-bytes, also count what libc and libstdc++ keep until exit") {
      $0.showsRuntimeBuffers = $1
    },
  ]

  package static let miningTable: [Option<Self>] = [
    step(MiningStep.focus, "Keep stacks with SYM, rooted at it"),
    step(MiningStep.focusLibrary, "Keep stacks through LIB, rooted at their first call into it"),
    step(MiningStep.focusCallers, "Keep stacks with SYM, ending at it"),
    step(MiningStep.focusCallersLibrary, "Keep stacks through LIB, ending at their first call into it"),
    step(MiningStep.only, "Keep stacks with SYM, as they are"),
    step(MiningStep.remove, "Drop stacks with SYM"),
    step(MiningStep.charge, "Cut SYM and all that it calls; its caller gets the weight"),
    step(MiningStep.hide, "Delete SYM's frames only"),
    step(MiningStep.chargeLibrary, "Delete LIB's frames; callbacks survive"),
    step(MiningStep.flattenLibrary, "Keep only the first frame of each run inside LIB"),
    step(MiningStep.retain, "Exempt stacks with SYM from charging, hiding, flattening and removing"),
    step(.flattenRecursion, "Collapse direct recursion"),
    step(.chargeSystem, "Charge the kernel, system libraries and runtimes"),
    step(.flattenSystem, "Flatten them, as one library"),
    step(.chargeNoDebugInfo, "Charge the functions that have no line information"),
    step(.chargeSwiftRuntime, "Charge Swift's runtime, standard library, thunks and copies"),
    step(.chargeInterpreter, "Charge Python's interpreter, and keep extensions (in text, on if no step is given)"),
    step(.chargeStandardLibrary, "Charge Rust's and C++'s standard libraries"),
    step(.chargeInlinedStandardLibrary, "Charge only what was inlined from them"),
    step(.chargeKernel, "Charge the kernel"),
    step(.removeKernel, "Drop the stacks that are in the kernel"),
    Option("system-library", "LIB", "Take these libraries as the system, and no others; may repeat") {
      query, text throws(Failure) in
      query.systemLibraries = (query.systemLibraries ?? []) + [LibraryPattern(try Parse.name(text))]
    },
  ]

  private static func step(_ make: @escaping @Sendable (FunctionPattern) -> MiningStep, _ help: String) -> Option<Self>
  {
    Option(make("").flag, "SYM", help) { query, text throws(Failure) in
      query.steps.append(make(FunctionPattern(try Parse.name(text))))
    }
  }

  private static func step(_ make: @escaping @Sendable (LibraryPattern) -> MiningStep, _ help: String) -> Option<Self> {
    Option(make("").flag, "LIB", help) { query, text throws(Failure) in
      query.steps.append(make(LibraryPattern(try Parse.name(text))))
    }
  }

  private static func step(_ step: MiningStep, _ help: String) -> Option<Self> {
    Option(switch: step.flag, help) { if $1 { $0.steps.append(step) } }
  }
}
