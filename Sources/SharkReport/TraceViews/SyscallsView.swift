import SharkAnalysis
import SharkModel

extension View {
  static let syscalls = View(
    name: "syscalls", summary: "Of a trace: each system call's count, errors, times and callers",
    subject: .series(.syscalls),
    needs: Needs(by: [.detail(.name), .error], weights: Profile.summedWeights), spreads: Latencies.needs()
  ) { profile, labels, context in
    let labels = labels ?? context.labels(for: profile)
    let error = profile.value(of: .error)
    let latencies = Latencies(context.spreads)
    let breakdown = Breakdown(
      profile: profile, labels: labels, context: context, keys: [.name], title: "System call", noun: "system call"
    ) { rows in
      let errors = Column("errors", "Errors", .quantity(.count)) { row in
        Value(profile.count(of: rows[row].events.filter { error($0) != nil }))
      }
      let sums = profile.sumColumns { rows[$0].events }
      return sums.prefix(1) + [errors] + sums.dropFirst() + latencies.columns { rows[$0].name }
    }
    return ViewResult(.stacks(profile, labels), makeTable: breakdown.table)
  }
}
