import SharkAnalysis
import SharkConfig
import SharkExchange
import SharkModel
import SharkReport
import SharkSystem

struct ExportCommand: Command {
  private enum Kind: String, CaseIterable { case pprof, firefox, perfetto, speedscope }

  private var output: String?
  private var kind: Kind?
  private var query = Query()
  private var search = SymbolSearch()
  private var configName: String?

  static let name = "export"
  static let summary = "Write a session in another tool's format"
  static let readsSessions = true
  static let usage = ["[FILE] --format pprof|firefox|perfetto|speedscope -o FILE [FLAGS]"]
  static let examples: [Example] = [
    ("shark export session_001.shk --format pprof -o cpu.pb.gz", "For go tool pprof"),
    ("shark export --format firefox --focus parse -o parse.json", "For profiler.firefox.com, after scopes and mining"),
    ("shark export trace.shk --format perfetto -o trace.pftrace", "For ui.perfetto.dev"),
    ("shark export -o job.speedscope.json", "For speedscope.app"),
  ]

  static let groups: [OptionGroup<Self>] = [
    OptionGroup(
      "Output",
      [
        Option(
          "format", "FORMAT",
          "pprof, firefox, perfetto or speedscope. Folded stacks come from 'shark report --format folded'"
        ) { command, text throws(Failure) in
          command.kind = try Parse.choice(text) as Kind
        },
        Option("output", letter: "o", "FILE", "The file to write") { $0.output = $1 },
      ]),
    OptionGroup("Scope", Query.scopeTable, in: \.query), OptionGroup("Mining", Query.miningTable, in: \.query),
    OptionGroup(
      "Config and names", [Query.configOption(\.configName)] + SymbolSearch.table.map { $0.within(\.search) }),
  ]

  func run(_ invocation: Invocation<Self>) throws(Failure) -> Int32 {
    guard let output else { throw Self.usageError("export needs a file to write: -o FILE") }
    let kind =
      kind ?? (output.hasSuffix(".speedscope.json") ? .speedscope : output.hasSuffix("trace") ? .perfetto : nil)
    if let format = Format.forFile(output), kind == nil {
      throw Failure(
        "export writes pprof unless --format says otherwise, and \(output) is named like \(format.name).",
        "Give --format firefox, perfetto or speedscope, or for that format run: shark report -o \(output.shellQuoted)")
    }
    let opened = try OpenedSession(try invocation.onlyWord(), search: search)
    let file = try OutputFile(output, sparing: [opened.path], isPrivate: false)
    if kind != .firefox && kind != .speedscope { try file.refuseTerminal(for: "that format") }
    let profile = try Profile(opened.detachedSession, try query.withDefaults(of: opened.session, config: configName))
    Console.warn(about: profile)
    if case let others = try profile.companions().map(\.series.name), !others.isEmpty, query.series == nil {
      Console.say("this has only \(profile.series.name). For \(others.joined(separator: " or ")), give --series.")
    }
    switch kind ?? .pprof {
    case .pprof: try file.write(try PprofExport.encode(try profile.summedSession()))
    case .firefox:
      // Unless another weight is asked for, a timer's samples are counted, as the profiler's own are.
      let weight = profile.series.kind == .timeSamples && query.weight == nil ? .count : profile.column
      try json(profile, weight: weight, to: file, by: FirefoxExport.write)
    case .speedscope: try json(profile, weight: profile.column, to: file, by: SpeedscopeExport.write)
    case .perfetto: try perfetto(profile, to: file)
    }
    try file.commit()
    let steps = profile.steps.isEmpty ? "" : ", after " + profile.steps.map(\.step.commandLine).joined(separator: " ")
    let count =
      profile.series.columns.contains(.count) ? profile.weighted(by: .count).total : profile.count(of: profile.events)
    Console.say("wrote \(file.name): \(count.counting(profile.series.noun))\(steps).")
    return 0
  }

  private typealias JSONWriter = (
    Session, [EventBlock], WeightColumn, @escaping ([UInt8]) throws(Failure) -> Void
  ) throws(Failure) -> Void

  private func json(_ profile: Profile, weight: WeightColumn, to file: OutputFile, by write: JSONWriter) throws(Failure)
  {
    let isCompressed = output?.hasSuffix(".gz") == true
    let deflater = isCompressed ? Deflater() : nil
    if isCompressed && deflater == nil { Memory.exhausted() }
    let (session, blocks) = try profile.minedEvents()
    try write(session, blocks, weight) { bytes throws(Failure) in
      try file.write(deflater?.compress(bytes, isLast: false) ?? bytes)
    }
    try file.write(deflater?.compress([], isLast: true) ?? [])
  }

  private func perfetto(_ profile: Profile, to file: OutputFile) throws(Failure) {
    guard profile.hasTimes || profile.events.isEmpty else {
      throw Failure("Perfetto needs times, and this session has none.", "Export it with --format pprof or firefox.")
    }
    var others = try profile.profiles(of: TraceSeries.allCases.filter { $0 != .threadStates })
    if let counters = profile.session.counters {
      var counted = Query()
      counted.series = counters.name
      counted.scope.from = query.scope.from
      counted.scope.to = query.scope.to
      others.append(try profile.answering(counted))
    }
    let hasSamples = profile.series.traceKind.map { $0 == .threadStates } ?? !profile.series.isCounters
    let (session, samples) = try profile.runningPart.minedEvents()
    let series = try others.map { other throws(Failure) in
      (series: other.series.emptied, blocks: try other.stream().blocks)
    }
    try PerfettoExport.write(session, samples: hasSamples ? samples : nil, others: series, to: file.write)
  }
}
