import SharkAnalysis
import SharkConfig
import SharkModel
import SharkReport
import SharkSystem

struct ReportCommand: Command {
  private var query = Query()
  private var layout = ViewOptions()
  private var destination = Destination(for: nil)
  private var search = SymbolSearch()
  private var configName: String?

  static let name = "report"
  static let summary = "Show where the time went"
  static let readsSessions = true
  static let usage = ["[FILE] [FLAGS]"]
  static let examples: [Example] = [
    ("shark report", "The hottest functions of the newest session in this folder"),
    ("shark report session_001.shk --focus parse --view tree", "What one function spends its time on"),
    ("shark report --charge-system --granularity line", "The lines of your own code that cost the most"),
    ("shark report --view callers malloc", "Who calls a function, and what it calls"),
    ("shark report -o flame.svg", "A flame graph"),
  ]
  static let notes = [
    (["Views:"] + Help.columns(View.all.map { ($0.name, $0.summary) })).joined(separator: "\n"),
    "Mining steps apply in the order given. SYM is a function's whole name as the report shows it, with or without its parameter list. LIB is a library's file name or stem (libc), or module:NAME for a Swift module, Rust crate, C++ namespace or Go package. /…/ is a regular expression.",
  ]

  private static let viewsByOtherMeans = [
    "flame": "-o flame.svg", "flamegraph": "-o flame.svg", "leaks": "--weight live-bytes",
  ]

  static func view(named text: String) throws(Failure) -> String {
    if let flags = viewsByOtherMeans[text.lowercased()] {
      throw Failure("there is no view '\(text)'.", "For that, give: \(flags)")
    }
    return try Parse.choice(text, among: View.all.map(\.name))
  }

  private static let viewOption = Option<Self>("view", "VIEW", "One of the views below (heavy)") {
    command, text throws(Failure) in command.layout.view = try view(named: text)
  }

  static let groups: [OptionGroup<Self>] = [
    OptionGroup("View", [viewOption] + ViewOptions.table.map { $0.within(\.layout) }),
    OptionGroup("Output", Destination.table(for: nil), in: \.destination),
    OptionGroup("Scope", Query.scopeTable, in: \.query),
    OptionGroup("Mining", Query.miningTable, in: \.query),
    OptionGroup(
      "Config and names",
      [Query.configOption(\.configName)] + SymbolSearch.table.map { $0.within(\.search) }),
  ]

  func run(_ invocation: Invocation<Self>) throws(Failure) -> Int32 {
    var words = invocation.words
    let function = try View.named(layout.view).has(.takesFunction) ? Self.takeFunction(from: &words) : nil
    guard words.count <= 1 else {
      throw Failure(
        "report takes one session, and got \(words.count): \(words.shellCommand)",
        "Join sessions first with: shark merge FILE… -o FILE")
    }
    try destination.check()
    let opened = try OpenedSession(words.first, search: search, for: query.scope.hasTimes ? .part : .whole)
    let defaults = try ReportDefaults(of: opened.session, orOf: configName)
    do {
      for one in destination.each {
        try report(on: opened, invocation, defaults: defaults, function: function, to: one)
      }
      return 0
    } catch {
      let view = try View.named(defaults.view ?? View.heavy.name)
      guard !defaults.flags.isEmpty, (try? view.profile(of: opened.session, defaults.query, ViewOptions())) == nil
      else { throw error }
      throw Failure(
        error.message,
        advice: error.advice + [
          "The config gave these flags: \(defaults.flags.shellCommand)", "Leave them out with: --config time-profile",
        ])
    }
  }

  private func report(
    on opened: OpenedSession, _ invocation: Invocation<Self>, defaults: ReportDefaults, function: String?,
    to destination: Destination
  ) throws(Failure) {
    let format = try destination.format()
    var start = Self()
    start.query = defaults.query
    start.layout.view = defaults.view ?? start.layout.view
    var command = try invocation.applied(to: start)
    command.layout.function = function.map { FunctionPattern($0) }
    command.layout.search = search
    if !invocation.flags.contains(where: { $0.option.name == "view" }),
      asksForStacks(over: try View.named(command.layout.view), in: format)
    {
      command.layout.view = layout.view
    }
    let view = try View.named(command.layout.view)
    // A config's steps, series and weight do not get in the way of a view or a series that they were not meant for.
    if !view.hasStacks { command.query.steps = query.steps }
    if view.subject != .chosenSeries { command.query.series = query.series }
    if view.subject != .chosenSeries || query.series != nil { command.query.weight = query.weight }
    if view.hasStacks { command.query.scope = command.query.scope.narrowedToStall(in: opened.session) }
    if format.name == Format.text.name && view.hasStacks && invocation.allowsImpliedSteps {
      command.query = command.query.withImpliedSteps(for: opened.session, keeping: function)
    }

    let profile: Profile
    do {
      profile = try view.profile(
        of: opened.session, command.query, command.layout, preferredWeight: format.preferredWeight)
    } catch {
      var inlining = command.query
      inlining.showsInlined = true
      guard !command.query.showsInlined, (try? view.profile(of: opened.session, inlining, command.layout)) != nil else {
        throw error
      }
      throw Failure(error.message, "It exists only inlined, so leave out --no-inline.")
    }
    Console.warn(about: profile)
    try destination.write(inputs: [opened.path]) { display throws(Failure) in
      // On a terminal, the warnings about the file have just been shown.
      try Report(
        profile, command.layout, format: format, display: display, notices: display.isTerminal ? [] : opened.notices)
    }
  }

  /// Whether the flags ask for what a config's view cannot show.
  private func asksForStacks(over view: View, in format: Format) -> Bool {
    let isChart = view.name == View.counters.name && format.isPicture && format.contents.contains(.timeline)
    guard view.has(.givesWayToStacks), !isChart else { return false }
    return query.series != nil || query.weight != nil || !format.contents.contains(.table) || layout.grouping != nil
      || (view.has(.givesWayToKinds) && query.scope.picksKinds)
  }

  /// The function of `--view callers SYM`, which may stand before or after the file.
  private static func takeFunction(from words: inout [String]) -> String? {
    func isSession(_ word: String) -> Bool { word == "-" || word.hasSuffix(".shk") }
    let index =
      words.count == 1
      ? words.firstIndex { !isSession($0) }
      : words.lastIndex { !isSession($0) && FileStatus(path: $0) == nil } ?? words.lastIndex { !isSession($0) }
    return index.map { words.remove(at: $0) }
  }
}
