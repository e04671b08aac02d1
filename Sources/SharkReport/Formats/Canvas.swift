import SharkModel

/// What every picture has: a frame with the report's header, and a legend of colours. It needs no network.
struct Canvas {
  static let width = 1200.0
  static let margin = 10.0

  private let header: Header
  private let lines: [String]
  private var colors: [String: String] = [:]
  private var legend: [(name: String, color: String)] = []

  /// Light tints of the Okabe and Ito palette, which colour-blind readers can tell apart, and a few more.
  private static let palette = [
    "#f2b661", "#8ccbee", "#74cbb0", "#f2ea86", "#e2a7c8", "#eb9a68", "#8fa9de", "#bcd88a", "#c9b3e6", "#d9bf9f",
  ]
  static let neutral = "#cfd2d6"
  /// What a trace's timeline shows has the same colour in every picture.
  private static let fixed = [
    "running": "#009e73", "runnable": "#e69f00", "blocked": neutral, "system call": "#0072b2", "fault": "#d55e00",
    "interrupt": "#1c1e21", "signpost": "#cc79a7",
  ]

  /// `keys` are the things to colour, the most important first.
  init(_ header: Header, notes: [String], keys: [String]) {
    self.header = header
    lines = (header.qualityLines(width: .max) + header.advice + header.selection + notes).flatMap {
      TextLayout.wrap($0.printable, to: 170)
    }
    var used = 0.0
    for (index, key) in keys.filter({ !$0.isEmpty }).enumerated() {
      let color = Self.fixed[key] ?? Self.palette[index % Self.palette.count]
      colors[key] = color
      let name = TextLayout.cut(key.printable, to: 28)
      used += Self.legendWidth(name)
      if index < Self.palette.count && used < Self.width { legend.append((name, color)) }
    }
  }

  private static func legendWidth(_ name: String) -> Double { 30 + 7 * Double(name.columns) }

  func color(of key: String) -> String { colors[key] ?? Self.neutral }

  /// One of the warm colours, always the same for a name.
  static func tint(for name: String) -> String {
    palette[[0, 3, 5, 9][name.utf8.reduce(0) { ($0 * 31 + Int($1)) % 1009 } % 4]]
  }

  /// Where the picture's own content may start.
  var top: Double { 62 + 16 * Double(lines.count) }

  func open(height: Double, in output: inout Output) throws(Failure) {
    try output.line(
      """
      <?xml version="1.0" encoding="UTF-8"?>
      <svg xmlns="http://www.w3.org/2000/svg" width="\(Self.width.svg)" height="\(height.svg)" viewBox="0 0 \(Self.width.svg) \(height.svg)" \
      font-family="Verdana, DejaVu Sans, sans-serif" font-size="11" fill="#1c1e21">
      <rect width="100%" height="100%" fill="#ffffff"/>
      <text x="10" y="22" font-size="14" font-weight="bold">\(TextLayout.cut(header.title, to: 105).xml)</text>
      """)
    for (index, line) in lines.enumerated() {
      try output.line("<text x=\"10\" y=\"\(40 + 16 * index)\" fill=\"#50555c\">\(line.xml)</text>")
    }
    var x = Self.margin
    for (name, color) in legend {
      try output.line(
        "<rect x=\"\(x.svg)\" y=\"\((top - 25).svg)\" width=\"10\" height=\"10\" fill=\"\(color)\"/><text x=\"\((x + 14).svg)\" y=\"\((top - 16).svg)\">\(name.xml)</text>"
      )
      x += Self.legendWidth(name)
    }
  }
}

extension Double {
  var svg: String { self == rounded() ? fixed(0) : fixed(2) }
}
