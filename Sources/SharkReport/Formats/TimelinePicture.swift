import SharkModel

/// A timeline: a lane a row, under a time axis.
struct TimelinePicture {
  private let report: Report
  private let lanes: [Lane]
  private let notes: [String]
  private let times: Range<Nanoseconds>

  private static let titleWidth = 300.0
  private static let plotWidth = Canvas.width - titleWidth - 2 * Canvas.margin

  init(_ report: Report, table: Table, times: Range<Nanoseconds>) throws(Failure) {
    guard let column = table.columns.first(where: { $0.kind == .lane }) else {
      throw Format.svg.refusal(of: report, because: "this session has no times")
    }
    (self.report, self.times, notes) = (report, times, table.footnotes)
    lanes = table.rows.compactMap { if case .lane(let lane) = column.cell($0) { lane } else { nil } }
  }

  private var length: Int64 { (times.upperBound - times.lowerBound).count }

  private func x(_ time: Nanoseconds) -> Double {
    Canvas.margin + Self.titleWidth + Self.plotWidth
      * min(1, max(0, share((time - times.lowerBound).count, of: length)))
  }

  func write(to output: inout Output) throws(Failure) {
    var extents: [String: Double] = [:]
    for mark in lanes.lazy.flatMap(\.marks) {
      extents[mark.colorKey, default: 0] += x(mark.times.upperBound) - x(mark.times.lowerBound)
    }
    let canvas = Canvas(
      report.header, notes: notes, keys: extents.sorted { ($1.value, $0.key) < ($0.value, $1.key) }.map(\.key))
    let isChart = lanes.contains(where: \.isChart)
    let hasTiers = lanes.contains { $0.marks.contains { $0.lift > 0 } }
    let laneHeight = isChart ? Double(max(40, min(200, 500 / max(1, lanes.count)))) : hasTiers ? 26 : 16
    let (top, bottom) = (canvas.top + 18, canvas.top + 18 + laneHeight * Double(lanes.count))
    try canvas.open(height: bottom + 12, in: &output)
    for tick in ticks {
      try output.line(
        """
        <path d="M\(x(tick).svg) \((top - 4).svg)V\(bottom.svg)" stroke="#e3e5e8"/>\
        <text x="\(x(tick).svg)" y="\((top - 8).svg)" text-anchor="\(x(tick) > Canvas.width - 40 ? "end" : "middle")" fill="#50555c">\(tick)</text>
        """)
    }
    for (index, lane) in lanes.enumerated() {
      let (base, indent) = (top + laneHeight * Double(index + 1) - 1, min(lane.level, 12) * 8)
      try output.line(
        "<text x=\"\(10 + indent)\" y=\"\((lane.isChart ? base - laneHeight + 16 : base - 4).svg)\">\(TextLayout.cut(lane.title.printable, to: (290 - indent) / 7).xml)</text>"
      )
      for mark in lane.marks {
        let (start, height) = (x(mark.times.lowerBound), max(1, mark.height * (laneHeight - (isChart ? 6 : 2))))
        try output.line(
          """
          <rect x="\(start.svg)" y="\((base - height - mark.lift * (laneHeight - 2)).svg)" width="\(max(1, x(mark.times.upperBound) - start).svg)" height="\(height.svg)" \
          fill="\(canvas.color(of: mark.colorKey))" shape-rendering="crispEdges"><title>\(mark.tooltip.xml)</title></rect>
          """)
      }
    }
    try output.line("</svg>")
  }

  /// At most ten, at multiples of 1, 2 or 5 times a power of ten.
  private var ticks: [Nanoseconds] {
    var power: Int64 = 1
    while length / power > 50 { power *= 10 }
    let step = power * ([1, 2, 5].first { length / (power * $0) <= 10 } ?? 5)
    return stride(
      from: (times.lowerBound.count + step - 1) / step * step, through: times.upperBound.count, by: Int(step)
    ).map(Nanoseconds.init)
  }
}
