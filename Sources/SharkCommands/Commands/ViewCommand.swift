import Glibc
import SharkAnalysis
import SharkConfig
import SharkModel
import SharkSystem
import SharkViewer

struct ViewCommand: Command {
  private var port: UInt16 = 0
  private var opensBrowser = true
  private var search = SymbolSearch()
  private var query = Query()
  private var configName: String?
  private var target = TargetFlags()

  static let name = "view"
  static let summary = "Explore sessions in a browser, and record there"
  static let readsSessions = true
  static let usage = ["[FILE] [FLAGS]", "BEFORE AFTER… [FLAGS]", "[FILE…] --pid N | --name NAME | -- COMMAND…"]
  static let examples: [Example] = [
    ("shark view", "The newest session in this folder"), ("shark view old.shk new.shk", "Two sessions, and their diff"),
    ("shark view --pid 1234", "Record a process from the page, with Start and Stop"),
    ("shark view old.shk -- ./job", "Record a command from the page, and compare with an earlier session"),
    ("shark view a.shk --no-open --port 8080", "For a tunnel: ssh -L 8080:127.0.0.1:8080 HOST"),
  ]
  static let notes = [
    "It listens on 127.0.0.1 only, and prints its address, which holds a secret token. Ctrl-C ends it. The page starts with the scope and mining flags given here."
  ]

  static let groups: [OptionGroup<Self>] = [
    OptionGroup(
      "Server",
      [
        Option("port", "N", "Listen on this port (any that is free)") { command, text throws(Failure) in
          command.port = UInt16(try Parse.integer(text, in: 0...65535))
        },
        Option(switch: "no-open", "Do not open a browser") { $0.opensBrowser = !$1 },
      ]),
    OptionGroup("Target to record", TargetFlags.table, in: \.target),
    OptionGroup(
      "Config and files", [Query.configOption(\.configName)] + SymbolSearch.table.map { $0.within(\.search) }),
    OptionGroup("Scope", Query.scopeTable, in: \.query),
    OptionGroup("Mining", Query.miningTable, in: \.query),
  ]

  func run(_ invocation: Invocation<Self>) throws(Failure) -> Int32 {
    let command = Self.command(in: invocation)
    let target = try target.resolve(command: command, for: Self.self)
    let given = invocation.words.dropLast(command.count)
    let paths: [String?] = given.isEmpty && target == nil ? [nil] : Array(given)
    let impliesSteps = query.steps.isEmpty && invocation.allowsImpliedSteps
    let files = try paths.map { path throws(Failure) in
      try Workbench.File(try OpenedSession(path, search: search), config: configName, impliesSteps: impliesSteps)
    }
    let flags = invocation.flags.map { [$0.option.name, $0.value] }.filter(Self.isOfQuery)
    let signals = try SignalQueue([SIGINT, SIGTERM])
    let recorder = try target.map { target throws(Failure) in
      try ViewRecorder(target, config: configName, search: search, signalMask: signals.originalMask)
    }
    let viewer = try Viewer(Workbench(files, search: search, flags: flags, recorder: recorder), port: port)
    try Console.print(viewer.address + "\n")
    let browser = opensBrowser ? open(viewer.address, mask: signals.originalMask) : nil
    Console.say(
      opensBrowser && browser == nil
        ? "no browser could be started; open that address in one. Ctrl-C ends the server." : "Ctrl-C ends the server.")
    viewer.serve {
      browser?.reap(isAlone: false)
      recorder?.reap()
      return signals.next() != nil
    }
    recorder?.finish()
    return 0
  }

  /// `--` also comes before files whose names start with a dash.
  private static func command(in invocation: Invocation<Self>) -> [String] {
    let words = Array(invocation.words.suffix(invocation.wordsAfterDashes))
    guard let first = words.first else { return [] }
    let isRunnable = Files.program(named: first).map { access($0.systemText, X_OK) == 0 } == true
    let isFile = first == "-" || FileStatus(path: first) != nil && (!isRunnable || first.hasSuffix(".shk"))
    return isFile ? [] : words
  }

  private static func isOfQuery(_ flag: [String]) -> Bool {
    (Query.scopeTable + Query.miningTable).contains { $0.name == flag[0] }
  }

  /// With no display, xdg-open would start a text browser. In a session of its own, a browser outlives Ctrl-C.
  private func open(_ address: String, mask: sigset_t) -> ChildProcess? {
    let hasDisplay = ["DISPLAY", "WAYLAND_DISPLAY"].contains { Machine.environment($0) != nil }
    guard let program = (Machine.environment("BROWSER") ?? (hasDisplay ? "xdg-open" : nil)).flatMap(Files.program),
      let child = try? ChildProcess(
        [Files.program(named: "setsid"), program, address].compactMap { $0 }, signalMask: mask, output: .discarded)
    else { return nil }
    return (try? child.start()).map { child }
  }
}

extension Workbench.File {
  init(_ opened: OpenedSession, config: String? = nil, impliesSteps: Bool = true) throws(Failure) {
    var defaults = try ReportDefaults(of: opened.session, orOf: config)
    if impliesSteps { defaults.implySteps(for: opened.session) }
    self.init(
      path: opened.path, session: opened.session, notices: opened.notices,
      information: opened.information(withNotices: true),
      defaults: defaults.queryFlags)
  }
}
