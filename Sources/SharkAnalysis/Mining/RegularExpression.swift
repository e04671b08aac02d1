import Glibc
import SharkModel

/// A POSIX extended regular expression, with the Perl habits that people type: `\d`, `(?:…)` and a leading `(?i)`.
/// The C library's matcher is many times faster over a session's names than Swift's.
final class RegularExpression {
  private var compiled = regex_t()

  /// Nil unless `text` stands between slashes.
  init?(between text: String) throws(Failure) {
    guard text.count > 2, text.hasPrefix("/"), text.hasSuffix("/") else { return nil }
    let body = text.dropFirst().dropLast()
    let flags = REG_EXTENDED | REG_NOSUB | (body.hasPrefix("(?i)") ? REG_ICASE : 0)
    let code = regcomp(&compiled, Self.posix(body.trimmingPrefix("(?i)")), flags)
    guard code == 0 else {
      var reason = [UInt8](repeating: 0, count: 200)
      let length = min(regerror(code, &compiled, &reason, reason.count), reason.count)
      throw Failure(
        "\(text) is not a valid regular expression: \(String(decoding: reason[..<(length - 1)], as: UTF8.self).lowercased()).",
        "Put a backslash before a bracket, + or * that is part of a name.")
    }
  }

  deinit { regfree(&compiled) }

  func isFound(in text: String) -> Bool { regexec(&compiled, text, 0, nil, 0) == 0 }

  private static func posix(_ pattern: Substring) -> String {
    var (result, rest, isInSet) = ("", pattern, false)
    while let character = rest.popFirst() {
      if character == "\\", let escaped = rest.popFirst() {
        let set: String? = ["d": "0-9", "w": "[:alnum:]_", "s": "[:space:]"][escaped]
        // The C library reads `\<` and `\>` as word boundaries, where a user means the brackets of a template.
        let literal = escaped == "D" ? "[^0-9]" : isInSet || "<>".contains(escaped) ? String(escaped) : "\\\(escaped)"
        result += set.map { isInSet ? $0 : "[\($0)]" } ?? literal
        continue
      }
      result.append(character)
      if character == "(" && !isInSet { rest = rest.trimmingPrefix("?:") }
      if character == "[" || character == "]" { isInSet = character == "[" }
    }
    return result
  }
}
