import SharkAnalysis
import SharkModel

extension View {
  static let faults = View(
    name: "faults",
    summary: "Of a trace: page faults by kind, by the library or memory that they are in, and by caller",
    subject: .series(.faults), needs: Needs(by: [.detail(.name), .detail(.mapping)], weights: Profile.summedWeights)
  ) { profile, labels, context in
    let labels = labels ?? context.labels(for: profile)
    let breakdown = Breakdown(
      profile: profile, labels: labels, context: context, keys: [.name, .mapping], title: "Kind, and mapping",
      noun: "kind"
    ) { rows in profile.sumColumns { rows[$0].events } }
    return ViewResult(.stacks(profile, labels), makeTable: breakdown.table)
  }
}
