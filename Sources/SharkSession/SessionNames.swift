import SharkModel
import SharkSystem

/// Names for session files.
package enum SessionNames {
  /// `LABEL.shk` while that is free; else, and with no label, one past the highest `LABEL_NNN.shk` or `session_NNN.shk`.
  package static func next(in folder: String = ".", label: String = "") -> String {
    let (prefix, taken) = (
      folder == "." ? "" : folder.hasSuffix("/") ? folder : folder + "/", Files.entries(in: folder)
    )
    let stem = (label.isEmpty ? "session" : label) + "_"
    let numbers = taken.compactMap {
      $0.hasPrefix(stem) && $0.hasSuffix(".shk") ? UInt32($0.dropFirst(stem.count).dropLast(4)) : nil
    }
    if !label.isEmpty && numbers.isEmpty && !taken.contains(label + ".shk") { return prefix + label + ".shk" }
    let number = String(Int(numbers.max() ?? (label.isEmpty ? 0 : 1)) + 1)
    return prefix + stem + String(repeating: "0", count: max(0, 3 - number.count)) + number + ".shk"
  }

  /// A label as part of a file name that stays in its folder, is not hidden, and does not look like a flag.
  package static func safe(_ label: String) -> String {
    var name = ""
    for scalar in label.unicodeScalars where name.utf8.count < 120 {
      let isUnsafe =
        scalar == "/" || scalar.isControlCode || (name.allSatisfy { $0 == "_" } && (scalar == "." || scalar == "-"))
      name.unicodeScalars.append(isUnsafe ? "_" : scalar)
    }
    return name
  }
}
