import SharkAnalysis
import SharkModel

extension View {
  static let syscalls = View(
    name: "syscalls", summary: "Of a trace: each system call's count, errors, times and callers", series: .syscalls
  ) { profile, labels, context in
    let labels = labels ?? context.labels(for: profile)
    let result = profile.detail(.result)
    let breakdown = Breakdown(
      profile: profile, labels: labels, context: context, keys: [.name], title: "System call", noun: "system call"
    ) { rows in
      let errors = Column("errors", "Errors", .quantity(.count)) { row in
        Value(rows[row].events.count { SystemCall.isError(result($0) ?? 0, of: rows[row].name) })
      }
      let sums = profile.sumColumns { rows[$0].events }
      return sums.prefix(1) + [errors] + sums.dropFirst() + profile.latencyColumns(rows.map(\.events))
    }
    return ViewResult(.stacks(profile, labels), makeTable: breakdown.table)
  }
}
