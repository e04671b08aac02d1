import SharkAnalysis
import SharkCollector
import SharkModel
import SharkReport
import SharkSession
import SharkSystem

extension Progress {
  func line(of duration: Nanoseconds?) -> String {
    let time = (Double(elapsed.count) / 1e9).fixed(1) + " s" + (duration.map { " of \($0)" } ?? "")
    return
      "\(state.rawValue) · \(time) · \(samples.counting(noun)) · \(lost.grouped) lost · Ctrl-C stops"
  }
}

extension Recorder {
  /// Reading more back would take the recorder longer, and more memory, than recording them did.
  private static var mostSummarizedEvents: Int { 1_000_000 }

  /// Says on standard error what was recorded; on a terminal, with the hottest functions.
  func summarize(_ files: RecordingFiles) throws(Failure) {
    if let audit = joinAudit {
      let wrong = share(audit.wrong, of: audit.cut).percentage
      Console.say(
        "join audit: \(audit.cut) whole stacks were cut short, \(audit.joined) of them joined, \(audit.wrong) wrongly (\(wrong))."
      )
    }
    guard let (name, isRegular) = files.main else {
      for warning in run.allWarnings { Console.warn(warning) }
      if files.saved.isEmpty {
        Console.warn(
          "nothing was started, so no session was written.",
          more: ["Start with SIGUSR1, 'shark control start' or shark_start()."])
      }
      return
    }
    let (sampleCount, byteCount) = (
      files.size.samples ?? sampleCount, (isRegular ? FileStatus(path: name)?.size : nil) ?? Int64(files.size.bytes)
    )
    let written =
      "wrote \(name): \(sampleCount.counting(run.noun)), in a file of \(WeightUnit.bytes.describe(byteCount))"
    guard let terminal = Terminal(.standardError), isRegular, sampleCount <= Self.mostSummarizedEvents else {
      let lost = run.ledger.lostCount
      Console.say(written + (lost > 0 ? ", \(lost.grouped) lost." : "."))
      for kind in run.ledger.gaps(withSignposts: true) where run.ledger.causes[kind] == nil {
        guard let effect = kind.effect else { continue }
        Console.warn("\(kind.name.sentenceCased): \(run.ledger[kind].grouped); \(effect).")
      }
      if let advice = HeapAdvice.advice(for: run) { Console.warn(advice) }
      if sampleCount == 0 { Console.warn(Report.adviceForNoSamples(in: [run])) }
      for warning in run.allWarnings { Console.warn(warning) }
      return
    }
    var options = ViewOptions()
    options.top = 5
    options.view = run.settings["trace"] == Tracing.system.rawValue ? View.summary.name : options.view
    let session = try SessionFile(path: name).session
    let view = try View.named(options.view)
    // A config's step may name a function that this run never met.
    let configured = try? view.profile(
      of: session, try Query().withDefaults(of: session).withImpliedSteps(for: session), options)
    let profile = if let configured { configured } else { try view.profile(of: session, Query(), options) }
    let display = Display(terminal: terminal)
    var report = try Report(profile, options, format: .text, display: display)
    report.showsFootnotes = false
    Console.write("\n")
    try Format.text.render(report, display: display) { Console.write(String(decoding: $0, as: UTF8.self)) }
    Console.write("\n")
    Console.say(
      written + ". Next, run:",
      more: ([""] + (session.counters == nil ? [] : [" --view totals", " --view counters"])).map {
        "shark report " + name.shellQuoted + $0
      })
  }
}
