import SharkAnalysis
import SharkModel

/// A flame graph: callers below their callees, each as wide as its total, in order of name.
struct FlameGraph {
  private struct Box {
    let label: Label
    let depth: Int
    let start: Int64
    let weight: Int64
    /// In the graph of a comparison, what gives it its colour.
    var change: Change?
  }

  private let report: Report
  private var boxes: [Box] = []
  private var libraryWeights: [String: Int64] = [:]
  private var isPruned = false
  private let total: Int64

  private static let rowHeight = 16.0
  /// Frames under this share are left out. They would be a tenth of a pixel wide.
  private static let narrowest: Int64 = 10_000

  init(_ report: Report) throws(Failure) {
    self.report = report
    var (changes, whole): ([Change], Change?) = ([], nil)
    var trees: [(title: String?, tree: CallTree, weight: Int64)] = []
    for section in report.sections {
      if case .comparison(let comparison) = section.result.shape {
        let compared = try comparison.tree()
        (changes, whole) = (compared.changes, comparison.whole)
        trees.append((nil, compared.tree, comparison.profile.total))
      } else if case .stacks(let profile, let labels) = section.result.shape {
        trees.append((section.title, CallTree(profile, labels: labels), profile.total))
      }
    }
    total = trees.reduce(0) { $0 + $1.weight }
    boxes = [Box(label: Label(name: "all"), depth: 0, start: 0, weight: total, change: whole)]
    var limits = Outline.Limits(order: .name)
    limits.minimumWeight = total / Self.narrowest
    var start: Int64 = 0
    for (title, tree, weight) in trees {
      if let title { boxes.append(Box(label: Label(name: title), depth: 1, start: start, weight: weight)) }
      let outline = tree.outline(limits)
      isPruned = isPruned || outline.rows.count < tree.tree.count
      // Where the next box starts, at each depth of the current path.
      var cursors = [start]
      for row in outline.rows {
        let (depth, label) = (Int(row.depth), tree.labels[row.label])
        cursors.removeLast(cursors.count - 1 - depth)
        boxes.append(
          Box(
            label: label, depth: depth + (title == nil ? 1 : 2), start: cursors[depth], weight: row.total,
            change: changes.isEmpty ? nil : changes[row.node.index]))
        cursors.append(cursors[depth])
        cursors[depth] += row.total
        libraryWeights[label.library?.name ?? "", default: 0] += row.selfWeight
      }
      start += weight
    }
  }

  func write(to output: inout Output) throws(Failure) {
    let libraries = libraryWeights.sorted { ($1.value, $0.key) < ($0.value, $1.key) }.map(\.key)
    var notes = isPruned ? ["Frames under 0.01% are not drawn; narrow the report with --focus to see them."] : []
    let isComparison = boxes[0].change != nil
    if isComparison {
      notes.append("Red grew and blue shrank; pale frames have no verdict. Width is the weight of both sides together.")
    }
    let canvas = Canvas(report.header, notes: notes, keys: isComparison ? [] : libraries)
    let graphHeight = Double((boxes.map(\.depth).max() ?? 0) + 1) * Self.rowHeight
    let (width, bottom) = (Canvas.width - 2 * Canvas.margin, canvas.top + graphHeight)
    try canvas.open(height: bottom + 28, in: &output)
    try output.line(
      """
      <style>#frames svg, .button { cursor: pointer } #frames svg:hover rect { stroke: #1c1e21 } #frames text { pointer-events: none } \
      #frames .match rect { fill: #e055d0 } #frames .above { opacity: 0.5 } .hidden { display: none }</style>
      <text id="reset" class="button hidden" x="1110" y="22" text-anchor="end" fill="#0b62b8">Reset zoom</text>
      <text id="search" class="button" x="1190" y="22" text-anchor="end" fill="#0b62b8">Search (/)</text>
      <text id="status" x="10" y="\((bottom + 18).svg)" fill="#50555c">Click a frame to zoom; Escape resets.</text>
      <g id="frames" data-width="\(width.svg)" transform="translate(\(Canvas.margin.svg) 0)">
      """)
    for box in boxes where total > 0 {
      let (x, boxWidth) = (share(box.start, of: total) * width, share(box.weight, of: total) * width)
      let library = box.label.library?.name ?? ""
      let figures =
        box.change?.tooltip(in: report.column.unit) ?? [
          report.column.describe(box.weight, noun: report.header.noun), share(box.weight, of: report.base).percentage,
        ]
      let tooltip = [TextLayout.cut(box.label.title, to: 2000), library] + figures
      let name = TextLayout.shorten(name: box.label.title.printable, to: 160)
      let fitted = boxWidth < 24 ? "" : TextLayout.shorten(name: name, to: Int((boxWidth - 4) / 6.8))
      // With no libraries to tell apart, the colour follows the name.
      let color =
        box.change?.color
        ?? (libraries == [""] && box.depth > 0 ? Canvas.tint(for: box.label.name) : canvas.color(of: library))
      // A nested svg element clips its text, whatever the font.
      try output.line(
        """
        <svg x="\(x.svg)" y="\((bottom - Double(box.depth + 1) * Self.rowHeight).svg)" width="\(boxWidth.svg)" height="15" \
        data-at="\(box.start) \(box.weight) \(box.depth)" data-name="\(name.xml)"><title>\(tooltip.filter { !$0.isEmpty }.joined(separator: " · ").xml)</title>\
        <rect width="100%" height="15" rx="2" fill="\(color)"/><text x="3" y="11">\(fitted.xml)</text></svg>
        """)
    }
    try output.line(
      "</g>\n<script><![CDATA[\n\(String(decoding: PackageResources.flame_graph_js, as: UTF8.self))]]></script>\n</svg>"
    )
  }
}
