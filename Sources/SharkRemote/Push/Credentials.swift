import Glibc
import SharkModel
import SharkSystem

/// Who is pushing. The file is read for each request, so a secret can be replaced while Shark runs.
struct Credentials: Sendable {
  private let fromEnvironment: [String: String]
  private let path: String?

  private static let names = ["USER", "PASSWORD", "TOKEN", "TENANT"].map { "SHARK_PUSH_" + $0 }

  /// It takes them out of the environment, so that a launched command does not get them.
  init(file path: String?) throws(Failure) {
    self.path = path
    fromEnvironment = Dictionary(
      uniqueKeysWithValues: Self.names.compactMap { name in Machine.environment(name).map { (name, $0) } })
    for name in Self.names { unsetenv(name) }
    _ = try read()
  }

  func read() throws(Failure) -> (headers: [String], login: (user: String, password: String)?) {
    var values = fromEnvironment
    if let path {
      guard let bytes = Files.bytes(at: path, limit: 1 << 16) else {
        throw Failure("cannot read the credentials in \(path).", "Check the path and its permissions.")
      }
      let lines = String(decoding: TextDecoding.utf8(from: bytes), as: UTF8.self).split(
        omittingEmptySubsequences: false, whereSeparator: \.isNewline)
      for (index, line) in lines.map(\.trimmed).enumerated() where !line.isEmpty && !line.hasPrefix("#") {
        let parts = line.trimmingPrefix("export ").split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false)
          .map(\.trimmed)
        guard parts.count == 2, Self.names.contains(parts[0].uppercased()) else {
          throw Failure(
            "\(path): line \(index + 1) is not NAME=VALUE.", "The names: " + Self.names.joined(separator: ", "))
        }
        let isQuoted = parts[1].count > 1 && ["\"", "'"].contains { parts[1].hasPrefix($0) && parts[1].hasSuffix($0) }
        values[parts[0].uppercased()] = isQuoted ? String(parts[1].dropFirst().dropLast()) : parts[1]
      }
    }
    let headers = [("Authorization: Bearer ", "TOKEN"), ("X-Scope-OrgID: ", "TENANT")].compactMap { start, name in
      values["SHARK_PUSH_" + name].map { start + $0.trimmed.printable }
    }
    return (headers, values["SHARK_PUSH_USER"].map { ($0, values["SHARK_PUSH_PASSWORD"] ?? "") })
  }
}
