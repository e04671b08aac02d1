import SharkModel
import SharkSystem

/// The `PushRequest` of Pyroscope's `push/v1/push.proto`.
enum PushRequest {
  /// The server's rate limit is for a whole request, so each has one profile.
  static func all(for session: Session, labels: [String: String], encode: Pusher.Encoder) throws(Failure) -> [[UInt8]] {
    var requests: [[UInt8]] = []
    for series in session.series
    where series.events.count > 0 && (series.name == session.mainSeries.name || series.isSampled) {
      let labels = labels.merging(defaultLabels(for: series, of: session, service: labels["service"])) { own, _ in own }
      requests += try encode(session, series.name).map { request(with: $0, labels: labels) }
    }
    return requests
  }

  /// The server needs `__name__` and `service_name`.
  private static func defaultLabels(for series: Series, of session: Session, service: String?) -> [String: String] {
    let name =
      switch series.kind {
      case .timeSamples: "process_cpu"
      case .allocations, .objects: "memory"
      default: String(series.name.map { $0.isASCII && $0.isLetter ? $0 : "_" })
      }
    let program =
      session.runs[0].command.first?.baseName ?? (session.processes.count == 1 ? session.processes[0].name : "")
    var labels = ["__name__": name, "service_name": service ?? (program.isEmpty ? "shark" : program)]
    labels["hostname"] = Machine.host.name
    // The server would take allocations for running totals, as Go's are, and subtract the period before.
    if series.isAllocations { labels["__delta__"] = "false" }
    return labels
  }

  private static func request(with profile: [UInt8], labels: [String: String]) -> [UInt8] {
    var request = MessageWriter()
    request.putMessage(1) { series in
      for (name, value) in labels.sorted(by: <) {
        series.putMessage(1) { for (field, text) in [(1, name), (2, value)] { $0.put(field, text: text) } }
      }
      series.putMessage(2) { $0.put(1, bytes: profile) }
    }
    return request.bytes
  }
}
