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

    /// Its stacks and events, which its analyses grow with.
    package var size: Int { session.series.reduce(session.stacks.count) { $0 + $1.events.count } }

    package init(path: String, session: Session, notices: [String], information: Report, defaults: [[String]]) {
      (self.path, self.session, self.notices, self.information, self.defaults) = (
        path, session, notices, information, defaults
      )
    }
  }

  private typealias Endpoint = (Workbench) -> (Question) throws(Failure) -> Value

  let files: [File]
  let search: SymbolSearch
  /// The flags of `shark view` itself, which the page starts with.
  let startingFlags: [[String]]
  private var analyses = RecentResults<[[String]], Analysis>(capacity: 3)
  var sheets = RecentResults<[[String]], Sheet>(capacity: 3)
  var comparisons = RecentResults<[[String]], ComparedSides>(capacity: 1)

  private static var endpoints: [String: Endpoint] {
    [
      "session": Workbench.session, "header": Workbench.header, "command": Workbench.command,
      "outline": Workbench.outline,
      "flame": Workbench.flame, "chart": Workbench.chart, "flame-chart": Workbench.flameChart,
      "timeline": Workbench.timeline,
      "event": Workbench.event, "table": Workbench.table, "lanes": Workbench.lanes, "code": Workbench.code,
    ]
  }

  package init(_ files: [File], search: SymbolSearch, flags: [[String]]) {
    (self.files, self.search, startingFlags) = (files, search, flags)
  }

  /// Takes JSON, and gives the answer or the failure as JSON.
  package func answer(_ name: String, _ body: [UInt8]) -> (isAnswered: Bool, json: [UInt8]) {
    do throws(Failure) {
      guard let endpoint = Self.endpoints[name],
        let question = try? JSONDecoder().decode(Question.self, from: Data(body))
      else {
        throw Failure(
          "the server cannot read this request.", "Reload the page, or take the last change out of its address.")
      }
      return (true, try endpoint(self)(question).json)
    } catch {
      return (
        false,
        (["message": .text(error.message.printable), "advice": Value(error.advice.map(\.printable))] as Value).json
      )
    }
  }

  func side(of question: Question) -> Int { min(max(question.side ?? 0, 0), files.count - 1) }
  func file(of question: Question) -> File { files[side(of: question)] }
  func key(of question: Question, _ more: String...) -> [[String]] {
    [["\(side(of: question))"] + more] + (question.flags ?? [])
  }

  func analysis(_ question: Question, for view: View? = nil) throws(Failure) -> Analysis {
    let question = view.map(question.suiting) ?? question
    let key = key(of: question, view.flatMap { $0.series != nil || !$0.hasStacks ? $0.name : nil } ?? "")
    if let known = analyses[key] { return known }
    var settings = try Settings(question)
    if let view { settings.query = try view.adapt(settings.query, to: file(of: question).session) }
    (settings.layout.search, settings.annotation.search) = (search, search)
    let made = try Analysis(
      of: file(of: question).session, side: side(of: question), settings,
      after: analyses.values.first { $0.side == side(of: question) })
    analyses[key] = made
    return made
  }
}
