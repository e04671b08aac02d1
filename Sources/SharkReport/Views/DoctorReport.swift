import SharkModel

extension Report {
  /// What `shark doctor` says.
  package init(checks: [MachineCheck]) {
    self.init(
      view: "doctor", header: Header(subject: "What this machine and this user can record"), column: .count,
      total: Int64(checks.count))
    let columns = [
      Column("name", "", .text) { .text(checks[$0].name) },
      Column("status", "", .text) { .text(checks[$0].status.rawValue) },
      Column("detail", nil, .text) { .text(checks[$0].detail) }, Column("fix", nil, .text) { Value(checks[$0].fix) },
      Column(nil, "", .paragraph) {
        Value([checks[$0].detail] + (checks[$0].fix.isEmpty ? [] : ["→ " + checks[$0].fix]))
      },
    ]
    sections = [
      Section(title: nil, weight: total, result: ViewResult { Table(rowCount: checks.count, columns: columns) })
    ]
  }
}
