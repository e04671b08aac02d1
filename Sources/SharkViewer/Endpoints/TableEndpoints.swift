import SharkAnalysis
import SharkModel
import SharkReport

/// Two of the files, compared.
final class ComparedSides {
  let comparison: Comparison
  let layout: ViewOptions
  private(set) lazy var tree = LazyTree(comparison.profile, labels: comparison.labels)
  private(set) lazy var pageLabels = PageLabels(comparison.labels)
  private lazy var changes = comparison.tree()

  init(_ before: Session, _ after: Session, _ settings: Settings) throws(Failure) {
    layout = settings.layout
    comparison = try Comparison(
      try Pairing(before: before, after: after), query: settings.query, granularity: layout.granularity,
      options: settings.comparison)
  }

  /// Its tint, from -1 for less to 1 for more, and what to say of it.
  func change(of branch: LazyTree.Branch) -> Value {
    let change = branch.stacks.first.map { changes.changes[changes.tree.node(of: $0).index] } ?? comparison.whole
    return [
      "tint": .number(change.amount > 0 ? change.strength : -change.strength),
      "text": .text(change.tooltip(in: comparison.profile.column.unit).joined(separator: " · ")),
    ]
  }
}

extension Workbench {
  /// The first file is the baseline.
  func comparedSide(of question: Question) -> Int { side(of: question) == 0 ? files.count - 1 : side(of: question) }

  func comparedSides(_ question: Question) throws(Failure) -> ComparedSides {
    guard files.count > 1 else { throw Failure("a diff needs two files.", "Run: shark view BEFORE AFTER") }
    if let known = comparisons[key(of: question)] { return known }
    let made = try ComparedSides(files[0].session, files[comparedSide(of: question)].session, try Settings(question))
    comparisons[key(of: question)] = made
    return made
  }

  private func report(_ question: Question, as format: Format) throws(Failure) -> Report {
    let (name, display) = (question.view ?? "", Display(width: 200))
    if name == "info" { return file(of: question).information }
    if name == "diff" {
      let sides = try comparedSides(question)
      let names = (files[0].path, files[comparedSide(of: question)].path)
      var result = BenchmarkResult(name: "", sides: names, outcome: .success(sides.comparison))
      result.layout = sides.layout
      result.layout.top = .max
      return try Report(comparing: [result], notices: [], format: format, display: display)
    }
    let analysis = try analysis(question, for: try View.named(name))
    var layout = analysis.settings.layout
    (layout.view, layout.top, layout.depth) = (name, .max, 6)
    guard !["heavy", "tree", "callers"].contains(name) else {
      throw Failure("the \(name) view is an outline, not a table.")
    }
    return try Report(analysis.profile, layout, format: format, display: display)
  }

  private func sheet(_ question: Question, as format: Format) throws(Failure) -> Sheet {
    let key = key(of: question, question.view ?? "", format.name)
    if let known = sheets[key] { return known }
    let made = try Sheet(try report(question, as: format))
    sheets[key] = made
    return made
  }

  func table(_ question: Question) throws(Failure) -> Value {
    try sheet(question, as: .text).window(
      question.window, sortedBy: question.sort.flatMap { Int($0) }, open: Set(question.open ?? []),
      search: question.search ?? "")
  }

  /// The chart of the heap or the counters, over the times that are in sight.
  func lanes(_ question: Question) throws(Failure) -> Value {
    var zoomed = question.keepingFlags { $0 != "from" && $0 != "to" }
    zoomed.flags =
      (zoomed.flags ?? []) + [["from", "\(question.times.lowerBound)ns"], ["to", "\(question.times.upperBound)ns"]]
    return try sheet(zoomed, as: .svg).lanes
  }
}
