import SharkAnalysis

/// Fits text into a number of terminal columns.
package enum TextLayout {
  /// Breaks at spaces. A word longer than a line stays whole, so that a path can still be copied.
  package static func wrap(_ text: String, to width: Int) -> [String] {
    if text.columns <= width { return [text] }
    var (lines, line, used) = ([String](), "", 0)
    for word in text.split(separator: " ") {
      let length = String(word).columns
      if used > 0 && used + 1 + length > width {
        lines.append(line)
        (line, used) = ("", 0)
      }
      line += (used > 0 ? " " : "") + word
      used += (used > 0 ? 1 : 0) + length
    }
    return lines + [line]
  }

  package static func cut(_ text: String, to width: Int) -> String {
    text.columns <= width ? text : String(head(of: text, width: width - 1)) + "…"
  }

  /// Gives up the folders of a path after the name first. Then template arguments, parameters and the outer scopes go,
  /// then the rest of that path, and the function's own name last.
  package static func shorten(name: String, to width: Int) -> String {
    if name.columns <= width { return name }
    guard let (function, opening, path) = splittingPath(from: name) else { return shorten(function: name, to: width) }
    let place = opening + (path.baseName == path ? "" : "…/") + path.baseName
    let bare = function.withoutTemplateArguments(leaving: "<…>")
    let leastRoom = min(bare.columns, String(bare.dropFirst(parts(of: bare).ownStart)).columns + 1)
    guard width - place.columns >= leastRoom else { return shorten(function: function, to: width) }
    return shorten(function: function, to: width - place.columns) + place
  }

  /// A script's function is followed by its path, as in `draw /app/a.js:3:1` and `py::draw:/app/a.py`. So is, in
  /// brackets, a function that has a namesake, or a line of one.
  private static func splittingPath(from name: String) -> (function: String, opening: String, path: String)? {
    if name.hasSuffix(")"), let open = name.ranges(of: " (").last, name[open.upperBound...].contains("."),
      !name[open.upperBound...].dropLast().contains(where: { "<>()".contains($0) })
    {
      return (String(name[..<open.lowerBound]), " (", String(name[open.upperBound...]))
    }
    guard !name.hasPrefix("/"), let slash = name.firstIndex(of: "/"), !name[..<slash].contains("<"),
      let gap = name[..<slash].lastIndex(of: " ") ?? name[..<slash].lastIndex(of: ":"),
      !name[..<slash].hasSuffix("operator")
    else { return nil }
    return (String(name[..<gap]), String(name[gap]), String(name[gap...].dropFirst()))
  }

  private static func shorten(function name: String, to width: Int) -> String {
    if name.columns <= width { return name }
    var text = name.withoutTemplateArguments(leaving: "<…>")
    if text.columns <= width { return text }
    let (ownStart, list) = parts(of: text)
    if let list { text.replaceSubrange(list, with: "(…)") }
    if text.columns <= width { return text }
    let own = String(text.dropFirst(ownStart))
    if own.columns >= width { return cut(own, to: width) }
    let tail = String(head(of: text.reversed(), width: width - 1).reversed())
    let scopes = tail.dropLast(own.count)
    let boundary = ["::", ".", "/"].lazy.compactMap { scopes.firstRange(of: $0) }.first
    return "…" + scopes[(boundary?.lowerBound ?? scopes.endIndex)...] + own
  }

  /// Without scopes and template arguments.
  static func ownName(of name: String) -> String {
    let bare = name.withoutTemplateArguments(leaving: "")
    return String(bare.dropFirst(parts(of: bare).ownStart))
  }

  /// How many characters precede the last part of the name, and where that part's parameter list is.
  private static func parts(of name: String) -> (ownStart: Int, list: Range<String.Index>?) {
    var (ownStart, list, depth) = (0, Range<String.Index>?.none, 0)
    var (open, previous) = (name.startIndex, Character(" "))
    let isPath = name.hasPrefix("/")
    for (offset, index) in name.indices.enumerated() {
      let character = name[index]
      if "([{".contains(character) {
        if depth == 0 { open = index }
        depth += 1
      } else if ")]}".contains(character) && depth > 0 {
        depth -= 1
        let followsName = open > name.startIndex && name[name.index(before: open)] != " "
        if depth == 0 && character == ")" && followsName && name.distance(from: open, to: index) > 2 {
          list = open..<name.index(after: index)
        }
      } else if depth == 0 && (isPath ? character == "/" : character == "." || (character == ":" && previous == ":")) {
        (ownStart, list) = (offset + 1, nil)
      }
      previous = character
    }
    return (ownStart, list)
  }

  private static func head(of text: some Sequence<Character>, width: Int) -> [Character] {
    var used = 0
    return Array(
      text.prefix {
        used += $0.columns
        return used <= width
      })
  }
}

extension String {
  /// Its width on a terminal.
  var columns: Int { utf8.allSatisfy { $0 < 0x80 } ? utf8.count : reduce(0) { $0 + $1.columns } }
}

extension Character {
  fileprivate var columns: Int {
    guard let scalar = unicodeScalars.first, scalar.value >= 0x1100 else { return 1 }
    let wide: [ClosedRange<UInt32>] = [
      0x1100...0x115F, 0x2E80...0xA4CF, 0xAC00...0xD7A3, 0xF900...0xFAFF, 0xFF00...0xFF60, 0x20000...0x3FFFD,
    ]
    return scalar.properties.isEmojiPresentation || wide.contains { $0.contains(scalar.value) } ? 2 : 1
  }
}
