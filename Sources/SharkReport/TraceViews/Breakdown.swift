import SharkAnalysis
import SharkModel

/// A trace's events in groups, by one text after another, each last group opening to its callers.
struct Breakdown {
  struct Row {
    let name: String
    let depth: Int
    /// The events of a group; none for a caller, which has only a weight.
    var events: [Profile.Event] = []
    var count: Int64 = 0
    let weight: Int64
    var label: Label?
    var isCaller: Bool { events.isEmpty }
  }

  let profile: Profile
  let labels: Labels
  let context: ViewContext
  let keys: [DetailColumn]
  let title: String
  let noun: Noun
  /// The view's own columns, which a caller's row leaves empty.
  let figures: ([Row]) -> [Column]

  func table() throws(Failure) -> Table {
    let groups = self.groups(of: profile.events, depth: 0)
    let top = try Table(rowCount: groups.count, columns: columns(for: groups)).arranged(for: context, noun: noun)
    // On one screen, the heaviest groups open as far as there is room. A program gets callers only if it asks.
    var room = context.lineBudget.map { max($0 - top.rows.count, $0 / 3) } ?? .max
    var rows: [Row] = []
    for group in top.rows.map({ groups[$0] }) {
      let isTelling = context.lineBudget == nil || group.weight >= context.base / 50
      let below = isTelling ? try open(group).prefix(context.lineBudget == nil ? .max : min(room, 4 * keys.count)) : []
      rows += [group] + below
      room -= below.count
    }
    let shown = context.lineBudget.map { Array(rows.prefix($0)) } ?? rows
    var table = Table(rowCount: shown.count, columns: columns(for: shown))
    let left = groups.count - shown.count { $0.depth == 0 }
    if left > 0 { table.footnotes.append("Not shown: \(noun.more(left)). --top 0 shows all.") }
    if context.options.depth == nil {
      table.footnotes.append("--depth N opens each row to its callers (←), N levels deep.")
    }
    return table
  }

  private func groups(of events: [Profile.Event], depth: Int) -> [Row] {
    let value = profile.detail(keys[depth])
    return Dictionary(grouping: events, by: value).map { key, events in
      Row(
        name: key.flatMap(profile.session.text) ?? Latencies.unknownName, depth: depth, events: events,
        count: profile.count(of: events), weight: events.reduce(0) { $0 + $1.weight })
    }.sorted { ($1.weight, $1.count, $0.name) < ($0.weight, $0.count, $1.name) }
  }

  private func open(_ group: Row) throws(Failure) -> [Row] {
    let depth = group.depth + 1
    guard depth <= context.options.depth ?? (context.lineBudget == nil ? keys.count - 1 : .max) else { return [] }
    let least = context.lineBudget == nil ? context.minimumWeight : group.weight / 20
    if depth < keys.count {
      let inner = groups(of: group.events, depth: depth).filter { $0.weight >= least }.prefix(
        context.options.top ?? .max)
      return try inner.map { row throws(Failure) in [row] + (try open(row)) }.flatMap { $0 }
    }
    let part = profile.keeping(group.events)
    if context.lineBudget != nil {
      let lines = Dictionary(grouping: part.events, by: \.stack).map {
        ($1.reduce(0) { $0 + $1.weight }, part.line(of: $0, labels: labels))
      }
      let merged = Dictionary(lines.map { ($1, $0) }, uniquingKeysWith: +).filter { $1 >= least }
      return merged.sorted { ($1.value, $0.key) < ($0.value, $1.key) }.prefix(keys.count == 1 ? 4 : 2).map {
        Row(name: $0, depth: depth, weight: $1)
      }
    }
    var limits = Outline.Limits(order: .selfWeight)
    (limits.depth, limits.top) = ((context.options.depth ?? depth) - depth, context.options.top ?? .max)
    limits.minimumWeight = context.minimumWeight
    return HeavyTree(part, labels: labels).outline(limits, allBranches: false).rows.map {
      Row(name: labels[$0.label].name, depth: depth + Int($0.depth), weight: $0.selfWeight, label: labels[$0.label])
    }
  }

  private func columns(for rows: [Row]) -> [Column] {
    [Column("depth", nil, .identifier) { Value(rows[$0].depth) }, Column("name", nil, .text) { .text(rows[$0].name) }]
      + context.weightColumns(profile) { rows[$0].weight }
      + figures(rows).map { column in
        // The weight has its column already.
        let title = column.key == profile.column.name.replacing("-", with: "_") ? nil : column.title
        return Column(column.key, title, column.kind) { rows[$0].isCaller ? .null : column.cell($0) }
      } + [
        Column(nil, title, .text) {
          .name(rows[$0].label?.title ?? rows[$0].name, level: rows[$0].depth, mark: rows[$0].isCaller ? "← " : "")
        },
        Column("library", nil, .text) { Value(rows[$0].label?.library?.name) },
      ]
  }
}
