import SharkModel

extension Format {
  package static let svg: Format = Format(
    name: "svg", extensions: ["svg"], medium: .picture, contents: [.stacks, .comparison, .timeline]
  ) {
    report, _, output throws(Failure) in
    switch report.sections.first?.result.shape {
    case .stacks, .comparison: try FlameGraph(report).write(to: &output)
    case .timeline(let times):
      try TimelinePicture(report, table: try report.sections[0].result.makeTable(), times: times).write(to: &output)
    default: throw Format.svg.refusal(of: report, because: "it is neither a stack tree nor a timeline")
    }
  }
}
