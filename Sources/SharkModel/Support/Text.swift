extension StringProtocol where UTF8View: BidirectionalCollection {
  /// The part after the last slash.
  package var baseName: String {
    guard let slash = utf8.lastIndex(of: UInt8(ascii: "/")) else { return String(self) }
    return String(decoding: utf8[utf8.index(after: slash)...], as: UTF8.self)
  }

  /// The part before the last slash; `.` where there is none.
  package var directoryName: String {
    guard let slash = utf8.lastIndex(of: UInt8(ascii: "/")) else { return "." }
    return slash == utf8.startIndex ? "/" : String(decoding: utf8[..<slash], as: UTF8.self)
  }

  /// Like `contains`, by bytes, which is many times faster.
  package func has(_ part: String) -> Bool {
    var (text, first) = (String(self), part.utf8.first)
    return first == nil
      || text.withUTF8 { bytes in bytes.indices.contains { bytes[$0] == first && bytes[$0...].starts(with: part.utf8) }
      }
  }

  package var trimmed: String {
    var rest = drop(while: \.isWhitespace)
    while rest.last?.isWhitespace == true { rest = rest.dropLast() }
    return String(rest)
  }
}

extension String {
  /// The path without `.` parts, and without the `..` parts that can be folded away.
  package var normalizedPath: String {
    var parts: [Substring] = []
    for part in split(separator: "/") where part != "." {
      if part == "..", let last = parts.last, last != ".." { parts.removeLast() } else { parts.append(part) }
    }
    return (hasPrefix("/") ? "/" : "") + parts.joined(separator: "/")
  }

  /// The kernel appends this mark to the path of a file that has been unlinked.
  package var withoutDeletedMark: String { hasSuffix(" (deleted)") ? String(dropLast(10)) : self }

  package var sentenceCased: String { prefix(1).uppercased() + dropFirst() }

  /// The text with control codes spelled out, so that it stays on one line and cannot command a terminal.
  package var printable: String {
    if utf8.allSatisfy({ $0 >= 0x20 && $0 < 0x7F }) { return self }
    var result = ""
    for scalar in unicodeScalars {
      if let byte = Self.escapedByte(scalar) {
        result += "\\x" + [byte].hexadecimal
        continue
      }
      switch scalar.value {
      case 0x0A: result += "\\n"
      case 0x09: result += "\\t"
      case _ where !scalar.isControlCode: result.unicodeScalars.append(scalar)
      case ...0xFF: result += "\\x" + [UInt8(scalar.value)].hexadecimal
      default: result += "\\u{\(String(scalar.value, radix: 16))}"
      }
    }
    return result
  }

  /// The text as one word of a shell command.
  package var shellQuoted: String {
    let isPlain = !isEmpty && allSatisfy { $0.isASCII && ($0.isLetter || $0.isNumber || "-_./=:,+@%".contains($0)) }
    return isPlain
      ? self : "'" + split(separator: "'", omittingEmptySubsequences: false).joined(separator: "'\\''") + "'"
  }
}

extension Unicode.Scalar {
  /// The C0 and C1 codes, the line separators, and the marks that reorder the text around them.
  package var isControlCode: Bool {
    value < 0x20 || (0x7F...0x9F).contains(value) || (0x2028...0x202E).contains(value)
      || (0x2066...0x2069).contains(value)
  }
}

extension [String] {
  package var shellCommand: String { map(\.shellQuoted).joined(separator: " ") }
}

extension Collection<UInt8> {
  /// The words between zero bytes, as in `/proc/PID/cmdline` without its last zero.
  package var zeroSeparatedWords: [String] {
    split(separator: 0, omittingEmptySubsequences: false).map { String(decoding: $0, as: UTF8.self) }
  }
}

extension Sequence<UInt8> {
  package var hexadecimal: String {
    map { ($0 < 16 ? "0" : "") + String($0, radix: 16) }.joined()
  }
}
