import SharkAnalysis
import SharkConfig
import SharkModel
import SharkReport

extension Workbench {
  private static let mostChoices = 1000

  /// What the page's pickers, menus and tabs offer.
  func session(_ question: Question) throws(Failure) -> Value {
    let (file, session) = (file(of: question), file(of: question).session)
    var counts = session.threads.map { _ in 0 }
    for series in session.series where !series.isCounters {
      for thread in series.events.threads { counts[thread.index] += 1 }
    }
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
    let last = session.series.compactMap { $0.events.times.max() }.max()
    var start = question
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
      "isTrace": .boolean(session[.running] != nil), "isHeap": .boolean(session.allocations != nil),
      "isStatic": .boolean(session.series.contains(where: \.isStatic)),
    ]
  }

  /// Nil also for flags that fail, which the page's next question is told.
  private func stepToOwnCode(_ question: Question) -> MiningStep? { try? analysis(question).profile.stepToOwnCode() }

  func header(_ question: Question) throws(Failure) -> Value {
    let profile = try analysis(question).profile
    return [
      "header": Report(headerOf: profile, notices: file(of: question).notices + profile.warnings.map(\.message))
        .pageHeader,
      "dropped": .list(profile.steps.map { .integer($0.droppedWeight) }), "series": .text(profile.series.name),
      "whole": .integer(profile.sessionWeight), "isCPUTime": .boolean(profile.series.timerPeriod != nil),
    ]
  }

  /// The command line that gives the same numbers.
  func command(_ question: Question) throws(Failure) -> Value {
    let (file, name) = (file(of: question), question.view ?? "heavy")
    var (words, question) = (["shark"], question.keepingFlags { $0 != "all-branches" || name == "heavy" })
    switch name {
    case "info": (words, question.flags) = (["shark", "info", file.path], [])
    case "diff": words += ["diff", files[0].path, files[comparedSide(of: question)].path]
    case "code":
      words += ["annotate", file.path, question.function]
      question = question.keepingFlags { $0 != "granularity" }
    default:
      // The config's own flags are among the page's, and must not apply twice.
      words +=
        ["report", file.path]
        + (file.session.runs.first?.reportDefaults.isEmpty == false ? ["--config", "time-profile"] : [])
      words += name == "flame" ? ["-o", "flame.svg"] : name == "heavy" ? [] : ["--view", name]
      if ["heavy", "tree"].contains(name), let order = question.sort.flatMap(Outline.Order.init) {
        words += ["--sort", order.rawValue]
      }
      if name == "heavy" && question.search?.isEmpty == false { words.append("--all-branches") }
      if name != "flame", try View.named(name).leadsWithOwnCode, stepToOwnCode(question) != nil {
        words.append("--show-std")
      }
      if name != "flame" { question = question.suiting(try View.named(name)) }
    }
    let places =
      search.places.flatMap { ["--symbols", $0] }
      + search.sourceMap.flatMap { ["--source-map", $0.joined(separator: "=")] }
      + (search.sysroot.map { ["--sysroot", $0] } ?? [])
    return [
      "command": .text(
        (words + Settings.words(of: question) + (["info", "diff"].contains(name) ? [] : places)).shellCommand)
    ]
  }
}
