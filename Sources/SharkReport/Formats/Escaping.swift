import SharkModel

extension String {
  /// With each scalar for which `replacement` has one replaced. It works on scalars, because a combining mark after a
  /// special character would hide it from a search by character.
  func escaping(_ replacement: (Unicode.Scalar) -> String?) -> String {
    var result = ""
    for scalar in unicodeScalars {
      if let text = replacement(scalar) { result += text } else { result.unicodeScalars.append(scalar) }
    }
    return result
  }

  var xml: String {
    printable.escaping {
      ["<": "&lt;", ">": "&gt;", "&": "&amp;", "\"": "&quot;", "\u{FFFE}": "\u{FFFD}", "\u{FFFF}": "\u{FFFD}"][$0]
    }
  }
}
