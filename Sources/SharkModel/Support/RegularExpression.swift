import Glibc

/// A POSIX extended regular expression, with the Perl habits that people type: `\d`, `(?:…)` and a leading `(?i)`.
/// The C library's matcher is many times faster over a session's names than Swift's.
package final class RegularExpression {
  private var compiled = regex_t()

  /// Nil unless `text` stands between slashes.
  package init?(between text: String) throws(Failure) {
    guard text.count > 2, text.hasPrefix("/"), text.hasSuffix("/") else { return nil }
    let body = text.dropFirst().dropLast()
    let flags = REG_EXTENDED | REG_NOSUB | (body.hasPrefix("(?i)") ? REG_ICASE : 0)
    let pattern = Self.posix(body.trimmingPrefix("(?i)"))
    guard Self.isAffordable(pattern) else {
      throw Failure(
        "\(text.prefix(100)) has a back-reference, or is too large once its repeats are written out.",
        "Simplify it, or give the flag several times.")
    }
    let code = regcomp(&compiled, pattern, flags)
    guard code == 0 else {
      var reason = [UInt8](repeating: 0, count: 200)
      let length = min(regerror(code, &compiled, &reason, reason.count), reason.count)
      throw Failure(
        "\(text) is not a valid regular expression: \(String(decoding: reason[..<(length - 1)], as: UTF8.self).lowercased()).",
        "Put a backslash before a bracket, + or * that is part of a name.")
    }
  }

  deinit { regfree(&compiled) }

  package func isFound(in text: String) -> Bool { regexec(&compiled, text, 0, nil, 0) == 0 }

  /// The C library copies what is repeated, so nested repeats take exponential memory, as back-references take time.
  private static func isAffordable(_ pattern: String) -> Bool {
    // Parts, and the operators among them. An anchor has all that can follow it copied.
    let (part, operation, anchor) = (SIMD2(1, 0), SIMD2(1, 1), SIMD2(1, 20))
    var (rest, groupStarts) = (pattern.unicodeScalars[...], [SIMD2<Int>]())
    var (total, last) = (SIMD2(0, 0), SIMD2(0, 0))
    while let scalar = rest.popFirst() {
      var added = part
      switch scalar {
      case "\\":
        let escaped = rest.popFirst() ?? "\\"
        if ("1"..."9").contains(escaped) { return false }
        last = "bB`'".unicodeScalars.contains(escaped) ? anchor : part
        added = last
      case "[":
        rest = rest.dropFirst(rest.first == "^" ? 2 : 1).drop { $0 != "]" }.dropFirst()
        last = part
      case "(": groupStarts.append(total)
      case ")": (last, added) = (total &- (groupStarts.popLast() ?? .zero) &+ operation, operation)
      case "|": added = operation
      case "*", "?": (last, added) = (last &+ operation, operation)
      case "+", "{":
        let bounds = scalar == "{" ? String(rest.prefix { $0 != "}" }) : ""
        let most = bounds.split(separator: ",").compactMap { Int($0) }.max() ?? 1
        added = (last &+ operation) &* min(max(most, 1), 1 << 16)
        last &+= added
        if scalar == "{" { rest = rest.drop { $0 != "}" }.dropFirst() }
      case "^", "$": (last, added) = (anchor, anchor)
      default: last = part
      }
      total &+= added
      if total.x > Limits.patternParts || total.y + groupStarts.count > Limits.patternOperators { return false }
    }
    return true
  }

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
