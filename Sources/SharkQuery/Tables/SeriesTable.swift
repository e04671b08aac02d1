import SharkAnalysis
import SharkModel

/// The events of a series that the scope and the steps leave. It decodes only the columns that a statement reads, and
/// only the blocks that its bounds on `start` allow.
final class SeriesTable: Relation {
  let columns: [SQLColumn]
  private let subject: Subject
  private let series: Series
  private let sources: [SeriesColumn]
  private var fields: [Int: EventField] = [:]
  private var scoped: [EventBlock]?
  /// The inner side of a join reads the same few blocks again and again.
  private var recentPages: [(block: Int, columns: [Int], page: Page)] = []
  private var groupable: [[Int]: Bool] = [:]
  /// It is called between blocks where no row reaches SQLite for a long time.
  private let checkInterruption: () throws(Failure) -> Void

  private static let mostRecentPages = 4
  /// The share of the events that a bound on one side of `start` is taken to leave.
  private static let sharePerBound = 0.03

  /// With `partials`, a row stands for all the events of a block that agree in the columns that are read.
  init(
    _ series: Series, of subject: Subject, partials: [Partial] = [],
    checkInterruption: @escaping () throws(Failure) -> Void
  ) throws(Failure) {
    self.subject = subject
    self.checkInterruption = checkInterruption
    self.series = try subject.weighted(series)
    let own = SeriesColumn.all(of: self.series, subject)
    sources = own + partials.map { SeriesColumn($0, among: own) }
    columns = sources.map(\.column)
  }

  /// The names of the columns that can be added up.
  var quantities: Set<String> { Set(sources.filter(\.isQuantity).map(\.column.name)) }

  private func field(_ column: Int) throws(Failure) -> EventField {
    if let known = fields[column] { return known }
    let field = try sources[column].field()
    fields[column] = field
    return field
  }

  func texts(of column: Int) throws(Failure) -> [String] {
    if case .text(let texts) = try field(column).kind { texts } else { [] }
  }

  private func blocks() throws(Failure) -> [EventBlock] {
    if let scoped { return scoped }
    var blocks = try subject.selector.blocks(of: series, fromAnyTime: series.columns.contains(.peakBytes))
    if !subject.query.steps.isEmpty && !series.isCounters {
      let mapping = try subject.stacks().mapping(for: series)
      warnOfDrops { !mapping[$0].exists }
      blocks = blocks.map {
        $0.changing { table in table.keepRows { [stacks = table.stacks] in mapping[stacks[$0]].exists } }
      }
    }
    scoped = blocks
    return blocks
  }

  /// A step that only rewrites stacks drops those of which it leaves no frame, which a result would not show.
  private func warnOfDrops(_ isDropped: (StackID) -> Bool) {
    guard !subject.query.steps.allSatisfy(\.mayDropStacks) else { return }
    let census = series.census
    let dropped = zip(census.stacks, census.stackSamples).reduce(0) { $0 + (isDropped($1.0) ? $1.1 : 0) }
    guard dropped > 0 else { return }
    subject.warn(
      "the steps drop \(dropped.grouped) of the \(series.sampleCount.counting(series.noun)) in \(series.name.fieldName). "
        + "An event has no row once its stack has no frame left.")
  }

  private func isStart(_ column: Int) -> Bool { columns[column].name == EventKey.start.name }

  private func isByStart(_ order: [Scan.Ordering]) -> Bool {
    order.count == 1 && isStart(order[0].column) && !order[0].isDescending
  }

  func plan(_ scan: Scan) throws(Failure) -> ScanPlan {
    let bounds = scan.constraints.filter { isStart($0.column) }.reduce(0) { $0 + ($1.isEquality ? 2 : 1) }
    let read =
      Double(series.eventCount)
      * (bounds == 0 ? 1 : bounds == 1 ? Self.sharePerBound : Self.sharePerBound * Self.sharePerBound)
    var plan = ScanPlan(rows: read + 1, cost: read + 1)
    if isByStart(scan.order) {
      plan.isOrdered = try blocks().allSatisfy { $0.bounds.starts.lowerBound >= 0 }
    } else if !scan.order.isEmpty {
      plan.isOrdered = try hasFewValues(in: scan.order.map(\.column))
    }
    return plan
  }

  /// Sorting rows into groups takes memory for each group. Stacks, texts and threads are in memory anyway; of any other
  /// column, the largest block tells.
  private func hasFewValues(in keys: [Int]) throws(Failure) -> Bool {
    if let known = groupable[keys] { return known }
    let open = keys.filter { !sources[$0].isBounded }
    var hasFew = true
    if !open.isEmpty, let block = try blocks().max(by: { $0.bounds.count < $1.bounds.count }) {
      let reader = try reader(of: open)
      let page = try reader.page(of: try block.load(reader.needs), block: 0)
      hasFew = RowGroups.number(page, by: Array(open.indices)).firstRows.count <= page.count / 4
    }
    groupable[keys] = hasFew
    return hasFew
  }

  private func reader(of columns: [Int]) throws(Failure) -> PageReader {
    let keys = try columns.map { column throws(Failure) in try field(column).key }
    let operations = columns.map { sources[$0].operation }
    return PageReader(
      keys: keys, series: series.emptied, session: subject.session,
      operations: operations.allSatisfy { $0 == nil } ? [] : operations)
  }

  func pages(of scan: Scan) throws(Failure) -> PageSource {
    let all = try blocks()
    let bounds = scan.constraints.filter { isStart($0.column) }
    let chosen = all.indices.filter { index in
      // A scope moves the start of an event that it shortens.
      let starts =
        all[index].bounds.starts
        .lowerBound...max(all[index].bounds.starts.upperBound, shortensEvents ? all[index].bounds.lastEnd : -1)
      return bounds.allSatisfy { $0.range?.overlaps(starts) == true }
    }
    var reader = try reader(of: scan.columns)
    let filter = scan.constraints.compactMap { constraint in
      scan.columns.firstIndex(of: constraint.column).map { ($0, constraint) }
    }
    if scan.order.isEmpty && chosen.count <= Self.mostRecentPages {
      var waiting = chosen[...]
      return { [self, reader] () throws(Failure) in
        guard let block = waiting.popFirst() else { return nil }
        return PageReader.filter(try recentPage(of: block, in: all, scan.columns, reader), by: filter)
      }
    }
    reader.filter = filter
    if isByStart(scan.order) { return reader.pagesByStart(of: chosen.map { all[$0] }) }
    if scan.order.isEmpty { return reader.pages(of: all, chosen: chosen) }
    let keys = try scan.order.map { ordering throws(Failure) in
      RowGroups.Key(
        place: scan.columns.firstIndex(of: ordering.column) ?? 0, isDescending: ordering.isDescending,
        texts: columns[ordering.column].isText ? try texts(of: ordering.column) : nil)
    }
    return try RowGroups(chosen.map { all[$0] }, reader: reader, by: keys, checkInterruption: checkInterruption).pages
  }

  private var shortensEvents: Bool { !series.goesByStart && !subject.query.scope.parts.isEmpty }

  private func recentPage(of block: Int, in all: [EventBlock], _ columns: [Int], _ reader: PageReader) throws(Failure)
    -> Page
  {
    if let known = recentPages.first(where: { $0.block == block && $0.columns == columns }) { return known.page }
    let page = try reader.page(of: try all[block].load(reader.needs), block: block)
    recentPages = recentPages.suffix(2 * Self.mostRecentPages - 1) + [(block, columns, page)]
    return page
  }
}
