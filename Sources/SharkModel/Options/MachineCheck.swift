/// One finding about what a machine and a user can record.
package struct MachineCheck: Sendable {
  package enum Status: String, Sendable {
    case available = "ok"
    case limited, missing, unknown
  }

  package let name: String
  package let status: Status
  package let detail: String
  /// The command that would make it available; empty where it is.
  package let fix: String

  package init(_ name: String, _ status: Status, _ detail: String, fix: String = "") {
    (self.name, self.status, self.fix) = (name, status, status == .available ? "" : fix)
    self.detail = detail.hasPrefix("kernel.") ? detail : detail.sentenceCased
  }
}
