import Glibc
import SharkCode
import SharkExchange
import SharkModel
import SharkSession
import SharkSystem

/// `record` with the instruction-count config.
struct CountedRecording {
  /// The dumps between a start and a stop.
  private struct Region {
    var label = ""
    var parts: [InstructionCount.Part] = []
  }

  let options: RecordingOptions
  let search: SymbolSearch
  let output: String?

  private static let startTrigger = "Client Request: shark:start:"
  private static let stopTrigger = "Client Request: shark:stop:"

  /// Returns the command's exit status.
  func record(_ target: Target) throws(Failure) -> Int32 {
    guard case .command(let command) = target else {
      throw Failure(
        "instructions can be counted only in a command that Shark launches, since it must run under valgrind.",
        "For a running process on a CPU with counters, use --event instructions.")
    }
    try checkOptions()
    if let error = SystemError(launching: command[0]) {
      Console.report(error.failure(toRun: command[0]))
      return error.statusOfFailedLaunch
    }
    let signals = try SignalQueue([SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT])
    let callgrind = try Callgrind()
    try checkOutput()
    var run = Run()
    run.date = .since1970
    let sharesOutput = output.map(OutputFile.isStandardOutput) == true
    let status = try callgrind.run(command, signals: signals, output: sharesOutput ? .standardError : .untouched)
    run.duration = run.date.map { .since1970 - $0 }
    run.host = HostID(0)
    run.command = options.launch.storesArguments ? command : [command[0]]
    run.subject = run.command.shellCommand
    run.configName = options.configName
    run.settings[Run.countInstructions] = "true"
    run.reportDefaults = options.reportDefaults
    run.reportQuery = options.reportQuery
    run.sharkVersion = sharkVersion
    run.exitStatus = Int(status)
    run.ledger = callgrind.ledger
    run.warnings = callgrind.warnings

    let regions = regions(of: callgrind.parts)
    if regions.isEmpty {
      let cause =
        "No region was started. The program must call shark_start(), and be built with this release's shark.h."
      run.ledger.add(1, of: .missingRegions, because: cause)
    }
    for region in options.keeping.isBatch ? regions : [Region(parts: regions.flatMap(\.parts))] {
      run.label = region.label
      try write(try InstructionCount(region.parts, run: run, search: search).session)
    }
    for warning in run.allWarnings { Console.warn(warning) }
    return status
  }

  private func checkOptions() throws(Failure) {
    var plain = RecordingOptions()
    plain.measure.countsInstructions = true
    plain.keeping.isPaused = options.keeping.isPaused
    plain.keeping.isBatch = options.keeping.isBatch
    guard
      options.measure != plain.measure || options.span != plain.span || options.keeping != plain.keeping
        || options.launch.namesJITCode
    else { return }
    throw Failure(
      "an instruction count takes no flag about samples, events, time limits, windows or triggers.",
      "It counts a whole command, or with --paused or --batch the regions that it marks through shark.h.")
  }

  private func checkOutput() throws(Failure) {
    if options.keeping.isBatch {
      guard output != "-" else {
        throw Failure("--batch writes several files, so it needs a folder.", "Give one with -o DIR.")
      }
      try attempt("create the folder \(output ?? ".")") { () throws(SystemError) in
        try Files.createFolder(output ?? ".")
      }
    }
    try file(for: "").refuseTerminal(for: "a session")
  }

  /// A dump holds what ran before its trigger.
  private func regions(of parts: [InstructionCount.Part]) -> [Region] {
    var regions = options.keeping.isPaused ? [] : [Region()]
    var isOpen = !options.keeping.isPaused
    for part in parts {
      if isOpen { regions[regions.count - 1].parts.append(part) }
      if part.header.trigger.hasPrefix(Self.startTrigger) {
        regions.append(Region(label: String(part.header.trigger.dropFirst(Self.startTrigger.count))))
        isOpen = true
      }
      if part.header.trigger.hasPrefix(Self.stopTrigger) { isOpen = false }
    }
    return regions
  }

  private func file(for label: String) throws(Failure) -> OutputFile {
    guard options.keeping.isBatch else { return try OutputFile(output ?? SessionNames.next()) }
    return try OutputFile(SessionNames.next(in: output ?? ".", label: SessionNames.safe(label)))
  }

  private func write(_ counted: Session) throws(Failure) {
    var session = counted
    session.hosts = [Machine.host]
    for problem in options.embedded.isEmpty ? [] : session.embed(options.embedded, search: search) {
      Console.warn(problem)
    }
    let file = try file(for: session.runs[0].label)
    try SessionFiles.write(session, to: file, commits: false)
    try file.commit(keepingOld: true)
    Console.say("wrote \(file.name): \(session.sampleCount.counting(session.noun)).")
  }
}
