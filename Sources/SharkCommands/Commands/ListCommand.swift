import SharkAgents
import SharkCollector
import SharkConfig
import SharkModel
import SharkReport
import SharkSystem

struct ListCommand: Command {
  private var destination = Destination()
  private var target = TargetFlags()
  private var search = SymbolSearch()

  static let name = "list"
  static let summary = "Show the configs, events or probes, and which of them work on this machine"
  static let usage = [
    "configs [NAME] [FLAGS]", "events [TEXT] [FLAGS]", "probes FILE | --pid N | --name NAME | kernel [TEXT] [FLAGS]",
  ]
  static let examples: [Example] = [
    ("shark list configs", "The built-in configs, and your own"),
    ("shark list configs ipc >mine.json5", "One config's text, to start from"),
    ("shark list events", "What --event and --counters take"),
    ("shark list events sched:", "The events whose names contain this"),
    ("shark list events cycles:u", "One event, with its encoding"),
    ("shark list probes ./server parse", "The functions and USDT probes of a binary whose names contain this"),
    ("shark list probes kernel block:", "Tracepoints, with their fields"),
  ]
  static let groups: [OptionGroup<Self>] = [
    OptionGroup("Flags", Destination.table(), in: \.destination),
    OptionGroup(
      "For probes",
      TargetFlags.table.filter { ["pid", "name"].contains($0.name) }.map { $0.within(\.target) }
        + SymbolSearch.table.map { $0.within(\.search) }),
  ]

  func run(_ invocation: Invocation<Self>) throws(Failure) -> Int32 {
    if invocation.words.first?.lowercased() == "probes" { return try listProbes(Array(invocation.words.dropFirst())) }
    guard (1...2).contains(invocation.words.count) else {
      throw Self.usageError("list takes 'configs', 'events' or 'probes', and at most one name.")
    }
    let (view, name) = (
      try Parse.choice(invocation.words[0], among: ["configs", "events", "probes"]), invocation.words.dropFirst().first
    )
    let report: Report
    if view == "events" {
      report = Report(
        offers: try Survey.events(matching: name), view: view, subject: "Events for --event and --counters",
        note: "'counts' works only with --counters. Add :u or :k for user code or the kernel alone.")
    } else if let name, try destination.path.hasSuffix(".json5") ? true : destination.format().name == "text" {
      return try copy(try ConfigFile(named: name))
    } else {
      let names = name.map { [$0] } ?? Self.configNames
      if let name { _ = try ConfigFile(named: name) }
      report = Report(
        offers: names.map(Self.offer), view: view, subject: "Configs for 'shark record --config'",
        note:
          "'shark list configs NAME' prints one. Your own go in \(ConfigFile.userFolder ?? "$XDG_CONFIG_HOME/shark/configs")."
      )
    }
    try destination.write(inputs: []) { _ in report }
    return 0
  }

  private func listProbes(_ given: [String]) throws(Failure) -> Int32 {
    var words = given[...]
    let process = try target.resolve(command: [], for: Self.self)
    let source = process == nil ? words.popFirst() : "the process"
    guard let source, words.count <= 1 else {
      throw Self.usageError(
        "list probes takes a binary, a running process or 'kernel', and at most one text to look for.")
    }
    let probes =
      if let process {
        try ProbeSurvey.probes(of: process, matching: words.first, search: search)
      } else if source == "kernel" {
        try ProbeSurvey.tracepoints(matching: words.first)
      } else {
        try ProbeSurvey.probes(inFile: source, matching: words.first, search: search)
      }
    let report = Report(probes: probes, subject: "What --probe takes in \(source == "kernel" ? "the kernel" : source)")
    try destination.write(inputs: process == nil ? [source] : []) { _ in report }
    return 0
  }

  private func copy(_ config: ConfigFile) throws(Failure) -> Int32 {
    let lines = String(decoding: TextDecoding.utf8(from: config.bytes), as: UTF8.self).split(
      omittingEmptySubsequences: false, whereSeparator: \.isNewline)
    let text = lines.map { $0.replacing("\t", with: "  ") }.map { String($0).printable }.joined(separator: "\n")
    for one in destination.each {
      let file = try OutputFile(one.path, sparing: config.path.map { [$0] } ?? [], isPrivate: false)
      try file.write(Array(text.utf8))
      try file.commit()
    }
    return 0
  }

  static var configNames: [String] { ConfigFile.builtIn.keys.sorted() + ConfigFile.ofUser.map(\.path).sorted() }

  /// A config with a mistake is listed with it, so that it does not hide the others.
  static func offer(_ name: String) -> Offer {
    let own = ConfigFile.ofUser.first { $0.path == name }
    let shown = own?.name ?? name
    let source = (try? ConfigFile(named: name)).map { $0.path ?? "built in" } ?? name
    do throws(Failure) {
      let config = try Config(checking: name)
      let isHidden = own.map { ConfigFile.builtIn[$0.name.lowercased()] != nil } == true
      var options = config.recording
      // What cannot fall back is refused again below, in fewer words.
      let fallsBack = (try? options.chooseSampler(for: .command([]))) != nil
      return Offer(
        name: shown, kind: source, summary: config.summary + (fallsBack ? " (by ptrace here)" : ""),
        obstacle: isHidden
          ? "a built-in config has its name, so it works only by its path."
          : try obstacle(to: options))
    } catch { return Offer(name: shown, kind: source, summary: "", obstacle: error.message) }
  }

  private static func obstacle(to given: RecordingOptions) throws(Failure) -> String? {
    guard !given.measure.isStatic else { return nil }
    guard !given.measure.countsInstructions else {
      return Callgrind.obstacle.map { ([$0.message] + $0.advice).joined(separator: " ") }
    }
    var options = given
    // The classes of a call trace come with the command.
    if options.measure.java == .calls { options.measure.includedClasses = ["*"] }
    let measure = try options.plan(isLaunched: true).measure
    return Agents.obstacle(to: measure) ?? Survey.obstacle(to: measure)
  }
}
