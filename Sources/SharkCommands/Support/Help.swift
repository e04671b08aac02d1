import SharkReport

enum Help {
  static let tagline = "sampling profiler and system-trace analyzer for Linux processes"
  private static let width = 100

  static var overview: String {
    let examples = [
      ("shark record -- python3 script.py", "Profile a command until it exits"),
      ("shark record --pid 1234", "Profile a running process for 30 s"),
      ("shark report", "See where the time went"), ("shark report -o flame.svg", "Draw a flame graph"),
    ]
    let blocks = [
      ["Shark is a \(tagline).", "", "Usage: shark COMMAND [FLAGS]"],
      ["Commands:"] + columns(Shark.commands.map { ($0.name, $0.summary) }), ["Examples:"] + columns(examples),
      ["'shark COMMAND --help' gives a command's flags and examples."],
    ]
    return join(blocks)
  }

  static func page(of command: any Command.Type) -> String {
    var blocks = [
      [command.summary + "."],
      command.usage.enumerated().map { "\($0 == 0 ? "Usage:" : "      ") shark \(command.name) \($1)" },
    ]
    blocks.append(["Examples:"] + command.examples.flatMap { ["  # " + $0.meaning, "  " + $0.command] })
    for group in command.flagGroups {
      blocks.append([group.title + ":"] + columns(group.flags.map { ($0.synopsis, $0.help) }))
    }
    return join(blocks + command.notes.map { $0.contains("\n") ? [$0] : TextLayout.wrap($0, to: width) })
  }

  static func columns(_ rows: [(String, String)]) -> [String] {
    let left = (rows.map(\.0.count).max() ?? 0) + 4
    return rows.flatMap { name, text in
      TextLayout.wrap(text, to: width - left).enumerated().map { index, line in
        let start = index == 0 ? "  " + name : ""
        return start + String(repeating: " ", count: left - start.count) + line
      }
    }
  }

  private static func join(_ blocks: [[String]]) -> String {
    blocks.map { $0.joined(separator: "\n") + "\n" }.joined(separator: "\n")
  }
}
