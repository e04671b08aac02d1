import SharkAnalysis
import SharkCollector
import SharkModel
import SharkReport
import SharkSession
import SharkSystem

/// What `top` shows, and its keys. Where the output is no terminal, it prints one report after another.
final class TopScreen {
  private let window: Window
  private let length: Nanoseconds
  private let query: Query
  private let layout: ViewOptions
  private let format: Format
  private let impliesSteps: Bool
  private let isLive: Bool
  private var keyboard: Keyboard?
  private var shown: (session: Session?, version: Int, size: [Int]) = (nil, 0, [])
  private var isPaused = false
  private var message = ""
  private var saved: [String] = []
  private(set) var failure: Failure?

  init(window: Window, length: Nanoseconds, query: Query, layout: ViewOptions, format: Format, impliesSteps: Bool) {
    (self.window, self.length, self.query, self.layout, self.format) = (window, length, query, layout, format)
    self.impliesSteps = impliesSteps
    isLive = format.name == Format.text.name && Terminal(.standardOutput) != nil
    guard isLive else { return }
    // Ctrl-C must not also reach a launched command, nor Ctrl-Z leave the screen taken.
    keyboard = Keyboard(takesSignalKeys: true)
    // The alternate screen, with no cursor.
    write("\u{1B}[?1049h\u{1B}[?25l")
  }

  /// Returns whether to go on.
  func update() -> Bool {
    var needsDrawing = false
    while let key = keyboard?.next() {
      if "qQ\u{3}\u{4}".contains(key) { return false }
      if key == " " { (isPaused, message) = (!isPaused, "") }
      if key == "s" || key == "S" { save() }
      needsDrawing = true
    }
    let terminal = Terminal(.standardOutput)
    if isLive, let terminal, shown.size != [terminal.columns, terminal.rows] {
      (shown.size, needsDrawing) = ([terminal.columns, terminal.rows], true)
    }
    if !isPaused && window.version != shown.version {
      (shown.version, shown.session, needsDrawing) = (window.version, window.session, true)
    }
    if needsDrawing { draw(on: Display(terminal: terminal)) }
    return failure == nil
  }

  /// Gives the terminal back, and leaves the last report on it.
  func close() {
    if isLive { write("\u{1B}[?25h\u{1B}[?1049l") }
    keyboard = nil
    guard failure == nil, isLive || window.version != shown.version else { return }
    if !isPaused { shown.session = window.session }
    write(report(on: Display(terminal: Terminal(.standardOutput))))
    for name in saved { Console.say("saved \(name)") }
  }

  private func draw(on display: Display) {
    guard isLive else { return write(report(on: display) + (format.name == Format.text.name ? "\n" : "")) }
    let lines = report(on: display).split(separator: "\n", omittingEmptySubsequences: false).prefix(display.height - 1)
    let status = [
      isPaused ? "Paused" : "The last \(length)", "s save", "space \(isPaused ? "resume" : "pause")", "q quit", message,
    ].filter { !$0.isEmpty }
    let footer = TextLayout.cut(status.joined(separator: " · ").printable, to: display.width - 1)
    // Line wrapping is off meanwhile, so that a narrow terminal cannot scroll.
    write(
      "\u{1B}[?7l\u{1B}[H" + lines.map { "\u{1B}[2K" + $0 + "\n" }.joined() + "\u{1B}[J\u{1B}[\(display.height);1H"
        + footer + "\u{1B}[?7h")
  }

  /// A function or process that the flags name may be missing from one window and there in the next, so that is no error.
  private func report(on display: Display) -> String {
    guard let session = shown.session else { return "Waiting for the first samples…\n" }
    var bytes: [UInt8] = []
    do throws(Failure) {
      let query = impliesSteps ? query.withImpliedSteps(for: session, keeping: layout.function?.text) : query
      let profile = try Profile(session, query, preferredWeight: format.preferredWeight)
      var report = try Report(profile, layout, format: format, display: display)
      report.showsFootnotes = !isLive
      try format.render(report, display: display) { bytes += $0 }
    } catch {
      let lines = (["In the last \(length): " + error.message] + error.advice).map(\.printable)
      if isLive { return lines.joined(separator: "\n") + "\n" }
      Console.warn(lines[0])
    }
    return String(decoding: bytes, as: UTF8.self)
  }

  /// The file has the events in scope as they were recorded, and the mining steps as its report's defaults.
  private func save() {
    guard let session = shown.session else {
      message = "nothing to save yet"
      return
    }
    do throws(Failure) {
      let file = try OutputFile(SessionNames.next())
      try SessionFiles.write(try session.restricted(to: query.scope), to: file, commits: false)
      let name = try file.commit(asFirstFree: { SessionNames.next() })
      saved.append(name)
      message = "saved \(name)"
    } catch {
      message = "not saved: " + error.message
    }
  }

  private func write(_ text: String) {
    do { try Console.print(text) } catch { failure = failure ?? error }
  }
}
