import SharkModel
import SharkSystem

package struct PushOptions: Sendable {
  package var url: String?
  package var labels: [String: String] = [:]
  package var credentialsFile: String?
  package var spool: String?
  package var spoolBytes: Int64 = 64 << 20
  package var timeout = Nanoseconds.seconds(10)

  package init() {}

  /// Pyroscope's limits, and Prometheus's rule for names.
  package mutating func add(label text: String) throws(Failure) {
    let parts = text.split(separator: "=", maxSplits: 1).map(\.trimmed)
    guard parts.count == 2, !parts[1].isEmpty, parts[1].utf8.count <= 2048, !parts[0].hasPrefix("__"),
      parts[0].first?.isNumber == false,
      parts[0].allSatisfy({ $0.isASCII && ($0.isLetter || $0.isNumber || $0 == "_") }), labels.count < 24
    else {
      throw Failure(
        "'\(text)' is not a label.",
        "Give up to 24 of NAME=VALUE, where a name has letters, digits and _, such as service=api.")
    }
    labels[parts[0]] = parts[1]
  }
}
