import SharkAnalysis
import SharkModel
import SharkQuery
import SharkReport
import SharkSystem

/// Two of the files, compared.
final class ComparedSides {
  let comparison: Comparison
  let layout: ViewOptions
  private(set) lazy var tree = LazyTree(comparison.profile, labels: comparison.labels)
  private(set) lazy var pageLabels = PageLabels(comparison.labels)
  private var treeChanges: (tree: CallTree, changes: [Change])?

  init(_ before: Session, _ after: Session, _ settings: Settings) throws(Failure) {
    layout = settings.layout
    comparison = try Comparison(
      try Pairing(before: before, after: after), query: settings.query, granularity: layout.granularity,
      options: settings.comparison)
  }

  /// Its tint, from -1 for less to 1 for more, and what to say of it.
  func change(of branch: LazyTree.Branch) throws(Failure) -> Value {
    let changes = if let treeChanges { treeChanges } else { try comparison.tree() }
    treeChanges = changes
    let change = branch.stacks.first.map { changes.changes[changes.tree.node(of: $0).index] } ?? comparison.whole
    return [
      "tint": .number(change.amount > 0 ? change.strength : -change.strength),
      "text": .text(change.tooltip(in: comparison.profile.column.unit).joined(separator: " · ")),
    ]
  }
}

struct TableRequest: Decodable, Paged {
  /// A view's name, or one of the workbench's own pages.
  let view: String?
  let offset: Int?
  let count: Int?
  /// The place of a column.
  let sort: String?
  let search: String?
  /// The IDs of the rows that show those under them, or with `startsOpen` of those that do not.
  let open: [Int]?
  let startsOpen: Bool?
}

struct QueryRequest: Decodable, Paged {
  let statement: String?
  let offset: Int?
  let count: Int?
  let sort: String?
  let search: String?
}

struct LanesRequest: Decodable, Timed {
  let view: String?
  let from: Int64?
  let to: Int64?
}

extension Workbench {
  /// The page's tabs that are no views.
  static let infoPage = "info"
  static let diffPage = "diff"
  static let codePage = "code"
  static let flamePage = "flame"
  static let queryPage = "query"

  /// The server answers nothing else while a statement runs.
  private static let longestStatement = Nanoseconds.seconds(30)
  private static let display = Display(width: 200)

  /// Where the chosen file is the baseline itself, the last of the others stands against it.
  func comparedFiles(of subject: Subject) throws(Failure) -> (before: File, after: File) {
    let before = baseline(of: subject)
    guard let after = side(of: subject) == before ? files.indices.last(where: { $0 != before }) : side(of: subject)
    else {
      throw Failure("a diff needs two files.", "Run: shark view BEFORE AFTER")
    }
    return (files[before], files[after])
  }

  func comparedSides(of subject: Subject) throws(Failure) -> ComparedSides {
    let (before, after) = try comparedFiles(of: subject)
    if let known = comparisons[key(of: subject)] { return known }
    let made = try ComparedSides(before.session, after.session, try Settings(subject))
    comparisons[key(of: subject)] = made
    return made
  }

  private func report(_ name: String, of subject: Subject, as format: Format) throws(Failure) -> Report {
    if name == Self.infoPage { return file(of: subject).information }
    if name == Self.diffPage {
      let sides = try comparedSides(of: subject)
      let (before, after) = try comparedFiles(of: subject)
      var result = BenchmarkResult(name: "", sides: (before.path, after.path), outcome: .success(sides.comparison))
      result.layout = sides.layout
      result.layout.top = .max
      return try Report(comparing: [result], notices: [], format: format, display: Self.display)
    }
    let view = try View.named(name)
    guard !view.has(.isOutline) else { throw Failure("the \(name) view is an outline, not a table.") }
    let analysis = try analysis(of: subject, for: view)
    var layout = analysis.settings.layout
    layout.view = name
    layout.top = .max
    layout.depth = name == View.processes.name ? nil : 6
    return try Report(analysis.profile, layout, format: format, display: Self.display)
  }

  private func sheet(for key: Key, make: () throws(Failure) -> Report) throws(Failure) -> Sheet {
    if let known = sheets[key] { return known }
    let made = try Sheet(try make())
    sheets[key] = made
    return made
  }

  private func sheet(_ name: String, of subject: Subject, as format: Format) throws(Failure) -> Sheet {
    try sheet(for: key(of: subject, name, format.name)) { () throws(Failure) in
      try report(name, of: subject, as: format)
    }
  }

  func table(_ request: Request<TableRequest>) throws(Failure) -> Value {
    let toggled = Set(request.open ?? [])
    return try sheet(request.view ?? "", of: request.subject, as: .text).window(
      request.window, sortedBy: request.sort.flatMap { Int($0) }, search: request.search ?? ""
    ) { toggled.contains($0) != (request.startsOpen == true) }
  }

  /// The rows of a statement, or with none the list of tables.
  func query(_ request: Request<QueryRequest>) throws(Failure) -> Value {
    let (file, text) = (file(of: request.subject), request.statement ?? "")
    statementDeadline = .now + Self.longestStatement
    let sheet = try sheet(for: key(of: request.subject, Self.queryPage, "", text)) { () throws(Failure) in
      let database = try Database(file.session, try Settings(request.subject).query) { [unowned self] in interruption }
      guard let statement = try Statement(text, in: database) else {
        return try Report(tablesOf: database, format: .text, notices: [])
      }
      return try Report(answering: statement, top: .max, format: .text, display: Self.display, notices: [])
    }
    return try sheet.window(
      request.window, sortedBy: request.sort.flatMap { Int($0) }, search: request.search ?? ""
    ) { _ in false }
  }

  private var interruption: Failure? {
    if SignalQueue.isEndingPending { return Failure("the server is ending.") }
    guard .now > statementDeadline else { return nil }
    return Failure(
      "the statement was stopped after \(Self.longestStatement).", "Run it with 'shark query', which has no limit.")
  }

  /// The chart of the heap or the counters, over the times that are in sight.
  func lanes(_ request: Request<LanesRequest>) throws(Failure) -> Value {
    var zoomed = request.subject.timeless
    zoomed.flags =
      (zoomed.flags ?? []) + [["from", "\(request.times.lowerBound)ns"], ["to", "\(request.times.upperBound)ns"]]
    return try sheet(request.view ?? "", of: zoomed, as: .svg).lanes
  }
}
