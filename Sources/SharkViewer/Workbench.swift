import FoundationEssentials
import SharkModel
import SharkReport

/// The open sessions, and what has lately been worked out from them.
package final class Workbench {
  package struct File {
    let path: String
    let session: Session
    let notices: [String]
    /// What `shark info` says.
    let information: Report
    /// The flags that its config gave, each as its name and its value.
    let defaults: [[String]]

    package init(path: String, session: Session, notices: [String], information: Report, defaults: [[String]]) {
      (self.path, self.session, self.notices, self.information, self.defaults) = (
        path, session, notices, information, defaults
      )
    }
  }

  /// It takes the body of a request; it gives nil where it cannot read that.
  private typealias Endpoint = (Workbench, Data) throws(Failure) -> Value?

  /// What tells one remembered result from another.
  struct Key: Equatable {
    let side: Int
    let baseline: Int
    let flags: [[String]]
    let topic: [String]
  }

  private(set) var files: [File]
  /// Counts the changes to `files`.
  private(set) var revision = 0
  let recorder: (any WindowRecorder)?
  let search: SymbolSearch
  /// The flags of `shark view` itself, which the page starts with.
  let startingFlags: [[String]]
  private var analyses = RecentResults<Key, Analysis>(capacity: 3)
  var sheets = RecentResults<Key, Sheet>(capacity: 3)
  var comparisons = RecentResults<Key, ComparedSides>(capacity: 1)
  /// When the SQL statement that is running must end.
  var statementDeadline = Nanoseconds.zero

  /// The only one that needs no session.
  private static let recordingEndpoint = "recording"

  private static var endpoints: [String: Endpoint] {
    [
      "session": endpoint(session), "header": endpoint(header), "command": endpoint(command),
      "outline": endpoint(outline), "flame": endpoint(flame), "chart": endpoint(chart),
      "flame-chart": endpoint(flameChart), "timeline": endpoint(timeline), "event": endpoint(event),
      "table": endpoint(table), "lanes": endpoint(lanes), "code": endpoint(code), "query": endpoint(query),
      recordingEndpoint: endpoint(recording),
    ]
  }

  private static func endpoint<Details>(_ method: @escaping (Workbench) -> (Request<Details>) throws(Failure) -> Value)
    -> Endpoint
  {
    { workbench, body throws(Failure) in
      try (try? JSONDecoder().decode(Request<Details>.self, from: body)).map(method(workbench))
    }
  }

  package init(_ files: [File], search: SymbolSearch, flags: [[String]], recorder: (any WindowRecorder)? = nil) {
    self.files = files
    self.search = search
    self.recorder = recorder
    startingFlags = flags
  }

  /// Takes a new recording, or a longer copy of the last.
  func update(_ file: File) {
    if files.last?.path == file.path { files.removeLast() }
    files.append(file)
    revision += 1
    analyses.removeAll()
    sheets.removeAll()
    comparisons.removeAll()
  }

  /// Takes JSON, and gives the answer or the failure as JSON.
  package func answer(_ name: String, _ body: [UInt8]) -> (isAnswered: Bool, json: [UInt8]) {
    do throws(Failure) {
      if files.isEmpty && name != Self.recordingEndpoint { throw Failure("there is no recording yet.", "Press Start.") }
      guard let answer = try Self.endpoints[name]?(self, Data(body)) else {
        throw Failure(
          "the server cannot read this request.", "Reload the page, or take the last change out of its address.")
      }
      return (true, answer.json)
    } catch {
      return (
        false,
        (["message": .text(error.message.printable), "advice": Value(error.advice.map(\.printable))] as Value).json
      )
    }
  }

  func side(of subject: Subject) -> Int { min(max(subject.side ?? 0, 0), files.count - 1) }
  func baseline(of subject: Subject) -> Int { min(max(subject.baseline ?? 0, 0), files.count - 1) }
  func file(of subject: Subject) -> File { files[side(of: subject)] }
  func key(of subject: Subject, _ topic: String...) -> Key {
    Key(side: side(of: subject), baseline: baseline(of: subject), flags: subject.flags ?? [], topic: topic)
  }

  func analysis(of asked: Subject, for view: View? = nil) throws(Failure) -> Analysis {
    let subject = view.map(asked.suiting) ?? asked
    let key = key(of: subject, view.flatMap { $0.subject == .chosenSeries ? nil : $0.name } ?? "")
    if let known = analyses[key] { return known }
    let session = file(of: subject).session
    var settings = try Settings(subject)
    if let view { settings.query = try view.adapt(settings.query, to: session) }
    settings.layout.search = search
    settings.annotation.search = search
    let made = try Analysis(of: session, side: key.side, settings, after: analyses.values.first { $0.side == key.side })
    analyses[key] = made
    return made
  }
}
