import SharkAnalysis
import SharkConfig
import SharkModel
import SharkReport

struct CommandRequest: Decodable, AboutFunction {
  /// A view's name, or one of the workbench's own pages.
  let view: String?
  let symbol: String?
  let library: String?
  let sort: String?
  let search: String?
  let statement: String?
}

extension Workbench {
  private static let mostChoices = 1000

  /// What the page's pickers, menus and tabs offer.
  func session(_ request: Request<NoDetails>) throws(Failure) -> Value {
    let file = file(of: request.subject)
    let session = file.session
    var all = Census(columnCount: 0)
    for series in session.series where !series.isCounters { all.threads += series.census.threads }
    let counts = all.eventCounts(ofThreads: session.threads.count)
    let threads = session.threads.ids.filter { counts[$0.index] > 0 }.sorted {
      (counts[$1.index], $0) < (counts[$0.index], $1)
    }
    var seen: Set<ProcessID> = []
    let processes = threads.map { session.threads[$0].process }.filter { seen.insert($0).inserted }
    // An ID holds in one file only.
    func key(_ id: Int32?, _ name: String) -> Value {
      .text(id.flatMap { files.count == 1 ? String($0) : nil } ?? name)
    }
    func name(_ id: ProcessID) -> Value { key(session.processes[id].pid, session.processes[id].name) }
    let series = session.series.filter { !$0.isCounters }.map { series -> Value in
      [
        "name": .text(series.name),
        "weights": Value(series.offeredColumns.map(\.name)),
      ]
    }
    let steps = Query.miningTable.filter { $0.name != "system-library" }.map { option -> Value in
      ["flag": .text(option.name), "takes": Value(option.placeholder), "help": .text(option.help)]
    }
    let last = session.series.map(\.census).filter(\.hasTimes).map(\.lastTime).max()
    var start = request.subject
    start.flags = file.defaults + startingFlags
    let flags = file.defaults + startingFlags + (stepToOwnCode(start).map { [[$0.flag, "true"]] } ?? [])
    return [
      "files": Value(files.map(\.path.printable)), "flags": .list(flags.map(Value.init)),
      "steps": .list(steps), "series": .list(series),
      "processes": .list(
        processes.prefix(Self.mostChoices).map {
          ["value": name($0), "title": .text(session.caption(of: $0).printable)]
        }),
      "threads": .list(
        threads.prefix(Self.mostChoices).map {
          [
            "value": key(session.threads[$0].tid, session.threads[$0].name),
            "title": .text(session.caption(of: $0).printable),
            "process": name(session.threads[$0].process),
          ]
        }),
      "duration": Value(
        last.map { max(min($0, Nanoseconds.never.count) + 1, session.runs.compactMap(\.duration?.count).max() ?? 0) }),
      "views": Value(View.all.filter { (try? $0.adapt(Query(), to: session)) != nil }.map(\.name)),
      "hasTasks": .boolean(session.runs.contains { $0.swiftReading != nil }),
      "hasObjects": .boolean(session.series.contains(where: \.isObjects)),
      "isTrace": .boolean(session[.running] != nil), "isHeap": .boolean(session.allocations != nil),
      "isStatic": .boolean(session.series.contains(where: \.isStatic)),
    ]
  }

  /// Nil also for flags that fail, which the page's next question is told.
  private func stepToOwnCode(_ subject: Subject) -> MiningStep? { try? analysis(of: subject).profile.stepToOwnCode() }

  func header(_ request: Request<NoDetails>) throws(Failure) -> Value {
    let profile = try analysis(of: request.subject).profile
    return [
      "header": Report(headerOf: profile, notices: file(of: request.subject).notices + profile.warnings.map(\.message))
        .pageHeader,
      "dropped": .list(profile.steps.map { .integer($0.droppedWeight) }), "series": .text(profile.series.name),
      "whole": .integer(profile.sessionWeight), "isCPUTime": .boolean(profile.series.timerPeriod != nil),
    ]
  }

  /// The command line that gives the same numbers.
  func command(_ request: Request<CommandRequest>) throws(Failure) -> Value {
    let file = file(of: request.subject)
    let name = request.view ?? View.heavy.name
    var subject = request.subject.keepingFlags { $0 != "all-branches" || name == View.heavy.name }
    // The config's own flags are among the page's, and must not apply twice.
    let plain = file.session.runs.first?.reportDefaults.isEmpty == false ? ["--config", "time-profile"] : []
    let words: [String]
    switch name {
    case Self.infoPage: return ["command": .text(["shark", "info", file.path].shellCommand)]
    case Self.diffPage:
      let (before, after) = try comparedFiles(of: subject)
      return [
        "command": .text((["shark", "diff", before.path, after.path] + Settings.words(of: subject)).shellCommand)
      ]
    case Self.codePage:
      words = ["annotate", file.path, request.function]
      subject = subject.keepingFlags { $0 != "granularity" }
    case Self.queryPage:
      words = ["query", file.path] + [request.statement ?? ""].filter { !$0.isEmpty } + plain
      subject = subject.keepingFlags { $0 != "granularity" }
    case Self.flamePage: words = ["report", file.path] + plain + ["-o", "flame.svg"]
    default:
      let view = try View.named(name)
      words = ["report", file.path] + plain + self.words(for: view, request, subject: subject)
      subject = subject.suiting(view)
    }
    return ["command": .text((["shark"] + words + Settings.words(of: subject) + search.arguments).shellCommand)]
  }

  private func words(for view: View, _ request: Request<CommandRequest>, subject: Subject) -> [String] {
    let isHeavy = view.name == View.heavy.name
    var words = isHeavy ? [] : ["--view", view.name]
    guard view.has(.isOutline) else { return words }
    if let order = request.sort.flatMap(Outline.Order.init) { words += ["--sort", order.rawValue] }
    if isHeavy && request.search?.isEmpty == false { words.append("--all-branches") }
    if stepToOwnCode(subject) != nil { words.append("--show-std") }
    let query = (try? Settings(subject))?.query
    if query?.withImpliedSteps(for: file(of: subject).session).areStepsImplied == true {
      words.append("--\(MiningStep.chargeInterpreter.flag)=false")
    }
    return words
  }
}
