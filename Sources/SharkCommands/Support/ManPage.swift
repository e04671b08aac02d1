import SharkModel

/// `shark.1`, in roff.
enum ManPage {
  static var text: String {
    let start = [
      ".TH SHARK 1 \"\" \"Shark \(sharkVersion)\"", ".ad l", ".nh", ".SH NAME", #"shark \- "# + Help.tagline,
      ".SH SYNOPSIS",
      ".B shark", "COMMAND [FLAGS]", ".SH DESCRIPTION",
      "Shark records where a program spends its time, waits and allocates, into a session file that opens on any machine. "
        + "Start with", #".B shark record \-\- COMMAND"#, "and then", ".BR \"shark report\" .", ".SH COMMANDS",
    ]
    let end = [
      ".SH EXIT STATUS",
      "record exits with the status of its command, or with 125 where Shark itself fails. "
        + "Other commands exit 0, 1 for a failed gate, and 2 for an error.", ".SH SEE ALSO",
      "The manual is in share/doc/shark, under the prefix that Shark is installed in.",
    ]
    return (start + Shark.commands.flatMap(section) + end).joined(separator: "\n") + "\n"
  }

  private static func section(of command: any Command.Type) -> [String] {
    func entry(_ term: String, _ text: String) -> [String] {
      [".TP", #"\fB"# + escaped(term) + #"\fR"#, escaped(text)]
    }
    var lines = [".SS " + command.name, escaped(command.summary + "."), ".PP"]
    lines += command.usage.flatMap { [escaped("shark \(command.name) \($0)"), ".br"] }.dropLast()
    for group in command.flagGroups {
      lines += [".PP", escaped(group.title + ":")] + group.flags.flatMap { entry($0.synopsis, $0.help) }
    }
    for note in command.notes {
      let parts = note.split(separator: "\n").map { escaped(String($0)) }
      lines += [".PP"] + (parts.count > 1 ? [".nf"] + parts + [".fi"] : parts)
    }
    return lines + [".PP", "Examples:"] + command.examples.flatMap { entry($0.command, $0.meaning) }
  }

  private static func escaped(_ text: String) -> String {
    let special: [Unicode.Scalar: String] = ["\\": #"\e"#, "-": #"\-"#, "'": #"\(aq"#, "…": "..."]
    return #"\&"#
      + text.unicodeScalars.map { scalar in
        let digits = String(scalar.value, radix: 16, uppercase: true)
        return special[scalar]
          ?? (scalar.isASCII ? String(scalar) : #"\[u"# + ("000" + digits).suffix(max(4, digits.count)) + "]")
      }.joined()
  }
}
