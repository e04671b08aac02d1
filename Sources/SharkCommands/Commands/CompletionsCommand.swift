import SharkAnalysis
import SharkConfig
import SharkModel
import SharkReport

struct CompletionsCommand: Command {
  private enum Shell: String, CaseIterable { case bash, zsh, fish }

  static let name = "completions"
  static let summary = "Print a shell's completions for Shark"
  static let usage = ["bash|zsh|fish"]
  static let examples: [Example] = [
    ("source <(shark completions bash)", "Where 'make install' has not put them in place"),
    ("shark completions fish | source", "The same, in fish"),
  ]
  static let groups: [OptionGroup<Self>] = []

  func run(_ invocation: Invocation<Self>) throws(Failure) -> Int32 {
    guard invocation.words.count == 1 else { throw Self.usageError("completions takes the name of a shell.") }
    let lines =
      switch try Parse.choice(invocation.words[0]) as Shell {
      case .bash: Self.bash
      case .zsh: Self.zsh
      case .fish: Self.fish
      }
    try Console.print(lines.joined(separator: "\n") + "\n")
    return 0
  }

  private static func flags(of command: any Command.Type) -> [Flag] {
    command.flagGroups.flatMap(\.flags) + [Flag(name: "help", letter: nil, placeholder: nil, help: "Show the help")]
  }

  /// The words that a command's first argument is one of, as its usage lists them.
  private static func actions(of command: any Command.Type) -> String {
    command.usage.flatMap { $0.prefix { $0 != " " }.split(separator: "|") }.filter { $0.first?.isLowercase == true }
      .joined(separator: " ")
  }

  /// The usual values, between spaces. A flag's help lists them, where they are few.
  private static func values(of flag: Flag, in command: any Command.Type) -> String {
    let listed = flag.help.prefix { $0 != "." }.split { !$0.isLetter }.map(String.init).filter { $0 != "or" }
    let values: [String] =
      switch flag.name {
      case "config": ConfigFile.builtIn.keys.sorted()
      case "view": command.name == ReportCommand.name ? View.all.map(\.name) : listed
      case "format": listed
      case "granularity": Granularity.allCases.map(\.rawValue)
      case "by": Grouping.names
      default: []
      }
    return values.joined(separator: " ")
  }

  private static var bash: [String] {
    let cases = Shark.commands.flatMap { command in
      let valued = flags(of: command).filter { $0.placeholder != nil }
      let choices = valued.map { ($0, values(of: $0, in: command)) }.filter { !$0.1.isEmpty }
      return choices.map { "    '\(command.name) --\($0.name)') words='\($1)' ;;" }
        + valued.flatMap(\.spellings).map { "'\(command.name) \($0)'" }.joined(separator: "|").split(separator: "\n")
        .map { "    \($0)) ;;" }
        + [
          "    '\(command.name) '*) words='\(actions(of: command))'",
          "      [[ $2 != -* ]] || words='\(flags(of: command).map { "--" + $0.name }.joined(separator: " "))' ;;",
        ]
    }
    return [
      "_shark() {", "  local words='' index", "  for ((index = 2; index < COMP_CWORD; index++)); do",
      "    [[ ${COMP_WORDS[index]} == -- ]] || continue",
      "    if declare -F _command_offset >/dev/null; then _command_offset $((index + 1)); fi", "    return", "  done",
      "  if ((COMP_CWORD == 1)); then words='\(Shark.commands.map { $0.name }.joined(separator: " ")) --help --version'",
      "  else case \"${COMP_WORDS[1]} $3\" in",
    ] + cases + [
      "  esac; fi", "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")", "}",
      "complete -o default -F _shark shark",
    ]
  }

  private static var zsh: [String] {
    let cases = Shark.commands.flatMap { command in
      let specifications = flags(of: command).flatMap { flag in
        let (help, values) = (
          flag.help.map { "[]:\\".contains($0) ? "\\\($0)" : "\($0)" }.joined(), values(of: flag, in: command)
        )
        let argument = flag.placeholder.map { ":\($0):" + (values.isEmpty ? "_files" : "(\(values))") } ?? ""
        return flag.spellings.map { "*\($0)[\(help)]\(argument)" }
      }
      let rest =
        command.takesCommandLine
        ? "*::command:_normal" : actions(of: command).isEmpty ? "*:file:_files" : "1:action:(\(actions(of: command)))"
      return ["  \(command.name)) _arguments -S \\"] + specifications.map { "    \($0.shellQuoted) \\" } + [
        "    \(rest.shellQuoted) ;;"
      ]
    }
    return [
      "#compdef shark", "if ((CURRENT == 2)); then",
      "  local commands=(\(Shark.commands.map { "\($0.name):\($0.summary)" }.shellCommand))",
      "  _describe command commands",
      "  return", "fi", "shift words", "((CURRENT--))", "case $words[1] in",
    ] + cases + ["esac"]
  }

  private static var fish: [String] {
    Shark.commands.flatMap { command in
      let start = "complete -c shark -n '__fish_seen_subcommand_from \(command.name)'"
      return ["complete -c shark -f -n __fish_use_subcommand -a \(command.name) -d \(command.summary.shellQuoted)"]
        + (actions(of: command).isEmpty ? [] : ["\(start) -f -a '\(actions(of: command))'"])
        + flags(of: command).map { flag in
          let values = values(of: flag, in: command)
          return "\(start) -l \(flag.name)\(flag.letter.map { " -s \($0)" } ?? "") -d \(flag.help.shellQuoted)"
            + (flag.placeholder == nil ? "" : values.isEmpty ? " -r" : " -x -a '\(values)'")
        }
    }
  }
}
