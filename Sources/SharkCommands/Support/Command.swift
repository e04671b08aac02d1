import SharkConfig
import SharkModel

/// A command of `shark`. Its table of options gives its parsing, its help, its part of the man page and its completions.
protocol Command: Sendable {
  static var name: String { get }
  static var summary: String { get }
  /// What follows `shark NAME`, a line for each form.
  static var usage: [String] { get }
  static var groups: [OptionGroup<Self>] { get }
  /// Paragraphs for the end of the help.
  static var notes: [String] { get }
  static var examples: [Example] { get }
  /// The exit status for an error of Shark's own.
  static var failureStatus: Int32 { get }
  /// Whether the first word that is no flag begins another program's command line.
  static var takesCommandLine: Bool { get }
  /// Whether it reads sessions, which may take all the memory that there is.
  static var readsSessions: Bool { get }

  init()
  /// Returns the exit status.
  func run(_ invocation: Invocation<Self>) throws(Failure) -> Int32
}

typealias Example = (command: String, meaning: String)

struct OptionGroup<Settings>: Sendable {
  let title: String
  let options: [Option<Settings>]

  init(_ title: String, _ options: [Option<Settings>]) {
    self.title = title
    self.options = options
  }

  init<Part>(_ title: String, _ options: [Option<Part>], in part: any WritableKeyPath<Settings, Part> & Sendable) {
    self.init(title, options.map { $0.within(part) })
  }
}

/// What the help, the man page and the completions say of an option.
struct Flag {
  let name: String
  let letter: Character?
  let placeholder: String?
  let help: String

  var spellings: [String] { (letter.map { ["-\($0)"] } ?? []) + ["--" + name] }
  var synopsis: String { spellings.joined(separator: ", ") + (placeholder.map { " " + $0 } ?? "") }
}

extension Command {
  static var flagGroups: [(title: String, flags: [Flag])] {
    groups.map { group in
      (
        group.title,
        group.options.map { Flag(name: $0.name, letter: $0.letter, placeholder: $0.placeholder, help: $0.help) }
      )
    }
  }

  static var notes: [String] { [] }
  static var failureStatus: Int32 { 2 }
  static var takesCommandLine: Bool { false }
  static var readsSessions: Bool { false }

  static func run(_ arguments: [String]) throws(Failure) -> Int32 {
    let invocation = try Invocation<Self>(arguments)
    guard !invocation.wantsHelp else {
      try Console.print(Help.page(of: Self.self))
      return 0
    }
    let outputs = invocation.flags.filter { $0.option.name == "output" }
    if outputs.count > 1, let last = outputs.last, !last.option.help.hasSuffix(Destination.mayRepeat) {
      Console.warn("\(name) writes one file, so only the last -o counts: \(last.value)")
    }
    return try invocation.applied(to: Self()).run(invocation)
  }

  static func usageError(_ message: String) -> Failure {
    Failure(message, advice: usage.map { "Usage: shark \(name) \($0)" } + ["See 'shark \(name) --help'."])
  }
}
