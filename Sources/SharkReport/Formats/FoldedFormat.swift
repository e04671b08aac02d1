import SharkAnalysis
import SharkModel

extension Format {
  static let folded: Format = Format(
    name: "folded", extensions: ["folded", "collapsed"], medium: .program, contents: [.stacks],
    preferredWeight: WeightColumn.count.name
  ) { report, _, output throws(Failure) in
    // A semicolon would start a new frame.
    func frame(_ name: String) -> String { name.printable.escaping { $0 == ";" ? ":" : nil } }
    var merged: Labels?
    for section in report.sections {
      guard case .stacks(let profile, let labels) = section.result.shape else {
        throw Format.folded.refusal(of: report, because: "it has no stacks")
      }
      let names = merged ?? labels.merged { frame($0.name) }
      merged = names
      // The path so far, and where each of its frames ends.
      var path = section.title.map { Array((frame($0) + ";").utf8) } ?? []
      var ends = [path.count]
      for row in CallTree(profile, labels: names).outline(Outline.Limits(order: .name)).rows {
        ends.removeLast(ends.count - 1 - Int(row.depth))
        path.removeLast(path.count - ends[ends.count - 1])
        path += names[row.label].name.utf8
        if row.selfWeight > 0 {
          output.bytes += path
          try output.line(" \(row.selfWeight)")
        }
        path.append(UInt8(ascii: ";"))
        ends.append(path.count)
      }
    }
  }
}
