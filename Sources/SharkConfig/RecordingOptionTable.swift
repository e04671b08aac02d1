import SharkAnalysis
import SharkModel

extension RecordingOptions {
  /// The flags of `record` that describe the measurement. Each is a config key too.
  package static let table = samplingTable + eventTable + keepingTable

  package static let samplingTable: [Option<Self>] = [
    Option("sampler", "NAME", "auto, perf or ptrace. With auto, a command gets ptrace where perf events are denied") {
      options, text throws(Failure) in
      options.measure.sampling.sampler = Sampler(
        rawValue: try Parse.choice(text, among: ["auto"] + Sampler.allCases.map(\.rawValue)))
    },
    Option("interval", "TIME", "CPU time between samples (1ms; with ptrace, 2ms), and wall time between --counters") {
      options, text throws(Failure) in
      options.measure.sampling.interval = try Parse.positiveDuration(text)
    },
    Option("duration", "TIME", "Stop after this long (a command: when it exits; otherwise 30s)") {
      options, text throws(Failure) in
      options.span.duration = try Parse.positiveDuration(text)
    },
    Option("delay", "TIME", "Start sampling after this long") { options, text throws(Failure) in
      options.span.delay = try Nanoseconds(parsing: text)
    },
    Option("limit", "N", "Stop after N samples") { options, text throws(Failure) in
      options.span.limit = try Parse.integer(text, in: 1...Int.max)
    },
    Option(switch: "keep-running", "When the recording stops first, wait for the command; don't send SIGTERM") {
      $0.launch.keepsRunning = $1
    },
    Option(
      switch: "runtime-frames",
      "Read Python's frames and Swift's awaiting callers (on; --runtime-frames=false turns it off)"
    ) {
      $0.measure.sampling.readsRuntimeFrames = $1
    },
    Option(switch: "jit", "Have a launched node or .NET, or a running .NET 8 or later, name its JIT code") {
      $0.launch.namesJITCode = $1
    },
    Option(
      switch: "per-cpu", "Use CPU-wide timers, which sample the shortest processes fairly (needs root; on from 16 CPUs)"
    ) {
      $0.measure.sampling.isPerCPU = $1
    },
    Option(switch: "no-arguments", "Leave command lines, and a trace's paths and sockets, out of the session") {
      $0.launch.storesArguments = !$1
    },
    Option(switch: "fuzz", "Shift the interval by a random amount under 1% (on; --fuzz=false turns it off)") {
      $0.measure.sampling.fuzz = $1
    },
    Option("stack-bytes", "N", "The most stack that a sample copies (65528, the kernel's limit)") {
      options, text throws(Failure) in
      options.measure.sampling.stackBytes = try Parse.integer(text, in: 512...SamplingOptions.largestStackCopy) & ~7
    },
    Option("trace", "WHAT", "What to record exactly: none, thread-states, system or malloc, as the built-in configs do")
    {
      options, text throws(Failure) in options.measure.tracing = try Parse.choice(text)
    },
    Option("stack-rate", "N", "The stacks a second that a trace takes of each kind of event under a flood (2000)") {
      options, text throws(Failure) in options.measure.stackRate = try Parse.integer(text, in: 1...10_000_000)
    },
    Option("sample-bytes", "SIZE", "In a trace of allocations, keep about one for each SIZE, such as 512k") {
      options, text throws(Failure) in options.measure.sampleBytes = try Parse.size(text)
    },
    Option(switch: "python-objects", "In a malloc trace, also trace Python's small objects, as python-alloc-trace does")
    {
      $0.measure.tracesPythonObjects = $1
    },
    Option("java", "WHAT", "What to record of a JVM: none, time, allocations or calls, as the built-in configs do") {
      options, text throws(Failure) in options.measure.java = try Parse.choice(text)
    },
    Option(
      "include", "CLASSES",
      "In a Java call trace, the classes or packages to trace; a list, with * for any text, and may repeat"
    ) {
      options, text throws(Failure) in
      for part in text.split(separator: ",", omittingEmptySubsequences: false).map(\.trimmed) {
        guard (1...500).contains(part.utf8.count), options.measure.includedClasses.count < 100,
          part.allSatisfy({ $0.isLetter || $0.isNumber || "_$.*/".contains($0) })
        else {
          throw Failure(
            "'\(part.prefix(80))' is not a class or a package, or is one of over 100.",
            "For example: com.example.Parser, com.example, or '*Test'")
        }
        options.measure.includedClasses.append(String(part))
      }
    },
    Option(switch: "static", "Run nothing, and apply the rules of advice to the code, as static-analysis does") {
      $0.measure.isStatic = $1
    },
    Option(switch: "count-instructions", "Count every instruction under valgrind, as instruction-count does") {
      $0.measure.countsInstructions = $1
    },
    Option(
      "embed", "source,code", "Store the source or the code of the sampled functions, for 'shark annotate' elsewhere"
    ) {
      options, text throws(Failure) in options.embedded = try Parse.embedding(text)
    },
    Option("audit-joins", "N", "Also cut each stack at N bytes, join those, and count the wrong joins") {
      options, text throws(Failure) in
      options.measure.sampling.auditBytes = try Parse.integer(text, in: 64...SamplingOptions.largestStackCopy)
    },
  ]

  package static let eventTable: [Option<Self>] = [
    Option("event", letter: "e", "NAME", "Take stacks on this event, and not on the timer; a list, and may repeat") {
      options, text throws(Failure) in try Parse.events(text, into: &options.measure.events)
    },
    Option("period", "N", "Take a stack at every Nth occurrence (1, for software events and tracepoints)") {
      options, text throws(Failure) in options.measure.rate = .period(Int64(try Parse.integer(text, in: 1...1 << 40)))
    },
    Option("frequency", "N", "Take N stacks in each second of CPU time (one an interval, for hardware events)") {
      options, text throws(Failure) in
      options.measure.rate = .frequency(Int64(try Parse.integer(text, in: 1...1_000_000)))
    },
    Option("counters", "A,B", "Read these at every interval; 'shark list events' shows them") {
      options, text throws(Failure) in try Parse.events(text, into: &options.measure.sampling.counters)
    },
    Option(
      "probe", "WHAT",
      "Make signposts of a function's calls, a USDT probe, a tracepoint, or BEGIN..END of those; may repeat"
    ) { options, text throws(Failure) in
      guard options.measure.probes.count < Limits.probedFunctions else {
        throw Failure("there are over \(Limits.probedFunctions) probes.", "Probe fewer at a time.")
      }
      options.measure.probes.append(try Parse.name(text.trimmed))
    },
    Option("equation", "NAME=FORMULA", "A column for the reports, such as 'ipc=instructions/cycles'; may repeat") {
      options, text throws(Failure) in
      _ = try Equation(parsing: text)
      options.reportDefaults.append("--equation=" + text)
    },
  ]

  /// Which stretches to keep, and when to write them.
  package static let keepingTable: [Option<Self>] = [
    Option("window", "TIME|N", "Run on in bounded memory, and write only the last stretch, or the last N samples") {
      options, text throws(Failure) in
      options.keeping.window =
        Int(text.trimmed) != nil
        ? .samples(try Parse.integer(text, in: 1...100_000_000)) : .time(try Parse.positiveDuration(text))
    },
    Option(switch: "paused", "Keep nothing until SIGUSR1, 'shark control start' or shark_start()") {
      $0.keeping.isPaused = $1
    },
    Option(switch: "batch", "Write a session for each start and stop, into the folder that -o names") {
      $0.keeping.isBatch = $1
    },
    Option("every", "TIME", "Record a batch on a schedule: a period of --duration this often") {
      options, text throws(Failure) in
      options.keeping.every = try Parse.positiveDuration(text)
    },
    Option("keep", "N", "Keep only the last N files that this recording wrote") { options, text throws(Failure) in
      options.keeping.keepCount = try Parse.integer(text, in: 1...Int.max)
    },
    Option("on-stall", "TIME", "Save the window when an event loop stays away for this long") {
      options, text throws(Failure) in
      options.keeping.triggers.stallLimit = try Parse.positiveDuration(text)
    },
    Option("on-slow", "NAME=TIME", "Save the window when a signpost interval has taken this long; may repeat") {
      options, text throws(Failure) in
      guard let sign = text.lastIndex(of: "="), sign > text.startIndex else {
        throw Failure("'\(text)' is not a name and a time.", "For example: --on-slow request=50ms")
      }
      options.keeping.triggers.slowLimits[String(text[..<sign])] = try Parse.positiveDuration(
        String(text[sign...].dropFirst()))
    },
    Option("on-cpu", "SHARE", "Save the window when CPU use reaches this share of one CPU, such as 80%") {
      options, text throws(Failure) in
      options.keeping.triggers.cpuLimit = try Parse.share(text, upTo: 1000)
      guard options.keeping.triggers.cpuLimit != 0 else {
        throw Failure("0% is always reached.", "Give a share above zero, such as 80%.")
      }
    },
  ]
}
