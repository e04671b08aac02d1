import SharkModel

/// The same statement, over a table whose rows are partial sums.
///
/// SQLite takes a tenth of a microsecond for each row, which is more than decoding it does. So where a statement only
/// counts and adds up the rows of one series, equal rows are added up first, on all cores. Every column that the
/// statement reads outside an aggregate keeps rows apart, so its result is the same. Any other statement runs as it is.
struct Presumming {
  /// The name of the series' table, in lower case.
  let table: String
  private(set) var partials: [Partial] = []
  private let bytes: [UInt8]
  /// What to write in place of each aggregate.
  private var replacements: [(range: Range<Int>, text: String)] = []
  private let tableRange: Range<Int>

  /// Each would let a row count other than once, or show which row it is.
  private static let forbidden: Set = [
    "select", "with", "values", "join", "over", "window", "filter", "distinct", "all", "union", "intersect", "except",
    "rowid", "oid", "_rowid_",
  ]
  private static let afterTable: Set = ["where", "group", "having", "order", "limit"]
  /// What may stand before a bracket: keywords, and functions that are known to be no aggregates and to have no state.
  private static let harmless = Set(
    """
    select where having by and or not in is between like glob case when then else cast abs coalesce format ifnull iif \
    instr length lower nullif printf replace round substr trim upper stack_leaf stack_caller stack_depth stack_text \
    stack_has stack_has_library
    """.split(separator: " ").map(String.init))

  /// Nil where the statement is of another form. `quantities` gives the columns of a table that can be added up.
  init?(_ bytes: [UInt8], quantities: (_ table: String) -> Set<String>?) {
    let tokens = SQLToken.all(in: bytes).filter { !$0.isSign(";") }
    let froms = tokens.indices.filter { tokens[$0].isWord(among: ["from"]) }
    guard tokens.first?.isWord(among: ["select"]) == true,
      !tokens.dropFirst().contains(where: { $0.name.map(Self.forbidden.contains) == true }),
      froms.count == 1, let from = froms.first, let tableToken = tokens[from...].dropFirst().first,
      let table = tableToken.name,
      tokens[from...].dropFirst(2).first?.isWord(among: Self.afterTable) != false, let quantities = quantities(table)
    else { return nil }
    self.bytes = bytes
    self.table = table
    tableRange = tableToken.range

    for index in tokens.indices.dropLast() where tokens[index + 1].isSign("(") {
      guard let function = tokens[index].name, !Self.harmless.contains(function) else { continue }
      let rest = tokens[(index + 2)...].prefix(2)
      guard rest.count == 2, let argument = rest.first, let close = rest.last, close.isSign(")"),
        argument.isSign("*") || argument.name.map(quantities.contains) == true,
        let text = replacement(for: function, of: argument.name)
      else { return nil }
      replacements.append((tokens[index].range.lowerBound..<close.range.upperBound, text))
    }
    if replacements.isEmpty { return nil }
  }

  /// `column` is nil for `*`.
  private mutating func replacement(for function: String, of column: String?) -> String? {
    func name(of operation: Partial.Operation) -> String {
      let partial = Partial(operation: operation, column: column)
      if !partials.contains(partial) { partials.append(partial) }
      return "\"\(partial.name)\""
    }
    switch function {
    case "count": return "coalesce(sum(\(name(of: .count))), 0)"
    case "sum", "total": return "\(function)(\(name(of: .sum)))"
    case "min": return "min(\(name(of: .minimum)))"
    case "max": return "max(\(name(of: .maximum)))"
    case "avg": return "(total(\(name(of: .sum))) / sum(\(name(of: .count))))"
    default: return nil
    }
  }

  /// The statement over the table of partial sums, which it still knows by the series' name.
  func text(over summedTable: String) -> String {
    let alias = String(decoding: bytes[tableRange], as: UTF8.self)
    var text = bytes
    let all = replacements + [(tableRange, "\"\(summedTable)\" AS " + alias)]
    for (range, new) in all.sorted(by: { $0.range.lowerBound > $1.range.lowerBound }) {
      text.replaceSubrange(range, with: " \(new) ".utf8)
    }
    return String(decoding: text, as: UTF8.self)
  }
}
