import SharkAnalysis
import SharkModel

/// The files of the page that the viewer and an HTML report share, each after those that it imports.
package enum PageWidgets {
  package static let files: KeyValuePairs<String, [UInt8]> = [
    "theme.css": PackageResources.theme_css, "widgets.css": PackageResources.widgets_css,
    "types.js": PackageResources.types_js,
    "dom.js": PackageResources.dom_js, "units.js": PackageResources.units_js, "paint.js": PackageResources.paint_js,
    "list.js": PackageResources.list_js, "outline.js": PackageResources.outline_js,
    "flame.js": PackageResources.flame_js,
    "chrome.js": PackageResources.chrome_js,
  ]
}

extension Format {
  static let html: Format = Format(name: "html", extensions: ["html", "htm"], medium: .picture, contents: [.stacks]) {
    report, _, output throws(Failure) in
    guard report.sections.count == 1, case .stacks(let profile, let labels) = report.sections[0].result.shape else {
      throw Format.html.refusal(of: report, because: "it is not one stack tree")
    }
    let files = (PageWidgets.files + [(key: "report.js", value: PackageResources.report_js)]).map {
      (name: $0.key, text: String(decoding: $0.value, as: UTF8.self))
    }
    // One script cannot import another from the same file, so they become one module.
    let script = files.filter { $0.name.hasSuffix(".js") }.flatMap { $0.text.split(separator: "\n") }
      .filter { !$0.hasPrefix("import ") && $0 != "export {};" }.map { $0.trimmingPrefix("export ") }
    try output.line(
      """
      <!doctype html>
      <html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
      <meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
      <title>\(report.header.subject.xml) · Shark</title><link rel="icon" href="data:,">
      <style>\(files.filter { $0.name.hasSuffix(".css") }.map(\.text).joined())</style>
      <body><noscript>This report needs JavaScript.</noscript><script type="application/json" id="data">
      """)
    // A name could end the script.
    for byte in HTMLData(report, profile, labels).value.json {
      if byte == UInt8(ascii: "<") { output.add("\\u003c") } else { output.bytes.append(byte) }
    }
    try output.line("</script><script type=\"module\">\n\(script.joined(separator: "\n"))\n</script></html>")
  }
}

/// Both outlines, as flat rows of depth, label, self and total.
private struct HTMLData {
  private(set) var value = Value.null

  private static let mostRows = 100_000

  init(_ report: Report, _ profile: Profile, _ labels: Labels) {
    let (tree, total) = (LazyTree(profile, labels: labels), profile.total)
    var (used, notes) = (Set<LabelID>(), [String]())
    func rows(_ direction: LazyTree.Direction, named name: String) -> Value {
      var (least, rows) = (Int64(0), [Outline.Row]())
      while true {
        var pending = tree.children(of: tree.root(direction)).prefix(Self.mostRows / 2).reversed().map {
          (branch: $0, depth: Int32(0))
        }
        while rows.count <= Self.mostRows, let (branch, depth) = pending.popLast() {
          rows.append(
            Outline.Row(
              label: branch.row.label, depth: depth, selfWeight: branch.row.selfWeight, total: branch.row.total))
          guard branch.weight > least else { continue }
          pending += tree.children(of: branch).prefix { $0.weight > least }.reversed().map { ($0, depth + 1) }
        }
        if rows.count <= Self.mostRows { break }
        (least, rows) = (max(1, total / 10_000, least * 2), [])
      }
      if least > 0 { notes.append("The \(name) leaves out calls of up to \(profile.column.unit.describe(least)).") }
      if tree.children(of: tree.root(direction)).count > Self.mostRows / 2 {
        notes.append("The \(name) has only its heaviest \((Self.mostRows / 2).grouped) top rows.")
      }
      used.formUnion(rows.map(\.label))
      return .list(
        rows.flatMap { [Value($0.depth), Value($0.label.rawValue), .integer($0.selfWeight), .integer($0.total)] })
    }
    let (heavy, calls) = (rows(.bottomUp(allBranches: false), named: "heavy view"), rows(.topDown, named: "tree"))
    value = [
      "header": report.pageHeader, "heavy": heavy, "tree": calls,
      "labels": .list(used.sorted().map(PageLabels(labels).value)),
      "notes": Value(notes),
    ]
  }
}
