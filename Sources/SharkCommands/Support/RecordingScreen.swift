import SharkAnalysis
import SharkCollector
import SharkModel
import SharkReport
import SharkSession
import SharkSystem

/// What `record` shows on standard error while it runs and when it ends.
struct RecordingScreen {
  private let terminal = Terminal(.standardError)
  private var lastDrawn = Nanoseconds.now
  private var shownLength = 0

  mutating func show(_ progress: Progress, of duration: Nanoseconds?) {
    guard let terminal, .now - lastDrawn >= .milliseconds(200), Terminal.isForeground(.standardError) else { return }
    lastDrawn = .now
    let time = (Double(progress.elapsed.count) / 1e9).fixed(1) + " s" + (duration.map { " of \($0)" } ?? "")
    let line = TextLayout.cut(
      "shark: \(progress.isWaiting ? "waiting" : "recording") · \(time) · \(progress.samples.counting("sample")) · \(progress.lost.grouped) lost · Ctrl-C stops",
      to: terminal.columns / 4 * 3)
    // The line stands at the right edge and the cursor goes back, so the command's own output stays readable.
    shownLength = max(shownLength, line.count)
    draw(String(repeating: " ", count: shownLength - line.count) + line, on: terminal)
  }

  mutating func clear() {
    guard let terminal, shownLength > 0 else { return }
    draw("\u{1B}[K", on: terminal)
    shownLength = 0
  }

  private func draw(_ text: String, on terminal: Terminal) {
    Console.write(
      "\u{1B}7\u{1B}[\(max(1, terminal.columns - shownLength))G\(terminal.showsColor ? "\u{1B}[2m" + text + "\u{1B}[0m" : text)\u{1B}8"
    )
  }

  /// `path` is nil where the session cannot be read back.
  func summarize(_ recorder: Recorder, path: String?, name: String, byteCount: Int) throws(Failure) {
    let written =
      "wrote \(name): \(recorder.sampleCount.counting("sample")), \(WeightUnit.bytes.describe(Int64(byteCount)))"
    guard let terminal, let path else {
      let lost = recorder.run.anomalies[.lostSamples] ?? 0
      Console.say(written + (lost > 0 ? ", \(lost.grouped) lost." : "."))
      if recorder.sampleCount == 0 { Console.warn(Report.adviceForNoSamples(in: [recorder.run])) }
      for warning in recorder.run.warnings { Console.warn(warning) }
      return
    }
    var options = ViewOptions()
    options.top = 5
    let display = Display(terminal: terminal)
    var report = try Report(
      try Profile(try SessionFile(path: path).session, Query()), options, format: .text, display: display)
    report.showsFootnotes = false
    Console.write("\n")
    try Format.text.render(report, display: display) { Console.write(String(decoding: $0, as: UTF8.self)) }
    Console.write("\n")
    Console.say(written + ". Next, run:", more: ["shark report \(path.shellQuoted)"])
  }
}
