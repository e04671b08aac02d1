import SharkAnalysis
import SharkModel

extension Report {
  /// What `shark annotate` says of a function: in one profile, or in two side by side.
  package init(
    annotating name: String, in profiles: [Profile], options: AnnotateOptions, format: Format, notices: [String]
  ) throws(Failure) {
    var options = options
    var sides = try profiles.map { profile throws(Failure) in try AnnotatedCode(name, in: profile, options: options) }
    if Set(sides.map(\.isAssembly)).count > 1 {
      let warnings = sides.flatMap(\.warnings)
      options.showsAssembly = true
      sides = try profiles.map { profile throws(Failure) in try AnnotatedCode(name, in: profile, options: options) }
      sides[0].warnings = warnings
    }
    guard let last = sides.last, Set(profiles.map(\.column)).count == 1 else {
      throw Failure(
        "cannot annotate these sessions together: their weights differ.", "Record both with the same config.")
    }
    var seen: Set<String> = []
    warnings = sides.flatMap(\.warnings).filter { seen.insert($0).inserted }
    if Set(profiles.map(\.session.runs.count)).count > 1 {
      warnings.append(
        "The sessions hold different numbers of runs, so their sums do not compare. 'shark diff' gives means.")
    }
    let (profile, function) = (last.profile, last.annotation.function)
    (view, column, total, base) = ("annotate", profile.column, profile.total, profile.total)
    header = Header(profile, notices: notices)
    header.advice += warnings
    header.selection += sides.enumerated().map { index, side in
      func part(_ weight: Int64) -> String {
        "\(side.profile.column.unit.describe(weight)) (\(share(weight, of: side.profile.total).percentage))"
      }
      let place = [side.rows.first?.file, side.annotation.function.library?.name].compactMap { $0 }.map { " · " + $0 }
        .joined()
      let runs = side.profile.session.runs.count
      return (sides.count == 1 ? "" : index == 0 ? "Before: " : "After: ")
        + "\(side.annotation.title)\(place) · self \(part(side.annotation.weights.own)) · total \(part(side.annotation.weights.total))"
        + (runs > 1 ? " · summed over \(runs.counting("run"))" : "")
    }
    details =
      Self.details(of: profile) + [
        ("function", .text(function.name)), ("library", Value(function.library?.name)),
        ("assembly", .boolean(last.isAssembly)),
        ("function_self", .integer(last.annotation.weights.own)),
        ("function_total", .integer(last.annotation.weights.total)),
      ]
    let layout = CodeLayout(sides: sides)
    sections = [
      Section(
        title: nil, weight: total,
        result: ViewResult { [options] in format.medium == .reader ? layout.readerTable(options) : layout.dataTable() })
    ]
  }
}
