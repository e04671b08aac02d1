import SharkConfig
import SharkModel

/// A command line, split into flags and the words beside them.
struct Invocation<Subject: Command> {
  private(set) var flags: [(option: Option<Subject>, value: String)] = []
  private(set) var words: [String] = []
  /// How many of the words came after `--`.
  private(set) var wordsAfterDashes = 0
  private(set) var wantsHelp = false

  init(_ arguments: [String], options: [Option<Subject>] = Subject.groups.flatMap(\.options)) throws(Failure) {
    var rest = arguments[...]
    while let word = rest.popFirst() {
      // A statement of SQL may begin with a comment.
      if word == "--" || !word.hasPrefix("-") || word == "-" || word.hasPrefix("-- ") {
        if word != "--" { words.append(word) }
        guard word == "--" || Subject.takesCommandLine else { continue }
        words += rest
        wordsAfterDashes = word == "--" ? rest.count : 0
        break
      }
      if word == "--help" || word == "-h" {
        wantsHelp = true
        return
      }
      let (option, attached) = try Self.option(for: word, among: options)
      if option.placeholder == nil {
        flags.append((option, attached ?? "true"))
      } else if option.name == "embed", attached == nil,
        ["source", "code"].allSatisfy({ rest.first?.lowercased().hasPrefix($0) != true })
          || rest.first?.contains(".") == true
      {
        // By itself it means both.
        flags.append((option, "source,code"))
      } else if let value = attached ?? (rest.first?.hasPrefix("--") == false ? rest.popFirst() : nil) {
        flags.append((option, value))
      } else {
        throw Failure("--\(option.name) needs a value: --\(option.name) \(option.placeholder ?? "")", option.help + ".")
      }
    }
  }

  /// `settings` with the flags applied, in order.
  func applied(to settings: Subject) throws(Failure) -> Subject {
    var result = settings
    for (option, value) in flags {
      do { try option.apply(&result, value) } catch { throw error.about("--" + option.name) }
    }
    return result
  }

  /// The only word, where a command takes one or none.
  func onlyWord() throws(Failure) -> String? {
    guard words.count <= 1 else {
      throw Subject.usageError("\(Subject.name) takes one file, and got \(words.count): \(words.shellCommand)")
    }
    return words.first
  }

  private static func option(for word: String, among options: [Option<Subject>]) throws(Failure) -> (
    Option<Subject>, attached: String?
  ) {
    let parts = word.drop { $0 == "-" }.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false).map(
      String.init)
    let name = parts[0]
    let found = options.first { word.hasPrefix("--") ? $0.name == name : $0.letter.map(String.init) == name }
    if let found { return (found, parts.count > 1 ? parts[1] : nil) }
    var advice = ["See 'shark \(Subject.name) --help'."]
    if Subject.takesCommandLine {
      advice.insert(
        "A flag of the profiled program goes after its name: shark \(Subject.name) -- PROGRAM \(word)", at: 0)
    }
    let names = options.map(\.name) + ["help"]
    let meant = otherToolsFlags[name]?.first { names.contains(String($0.prefix { $0 != " " })) }
    var guess = (meant ?? nearestNames(to: name, among: names).first).map { " Did you mean --\($0)?" } ?? ""
    if guess.isEmpty, Subject.name != ReportCommand.name,
      ReportCommand.groups.flatMap(\.options).contains(where: { $0.name == name })
    {
      guess = " It is a flag of 'shark report'."
    }
    throw Failure(
      "\(Subject.name) has no flag \(word.prefix { $0 != "=" }).\(guess)",
      advice: guess.isEmpty ? advice : advice.suffix(1))
  }
}

/// What people type out of habit, and the flags that they may mean.
private let otherToolsFlags = [
  "p": ["pid", "process"], "pid": ["process"], "process": ["pid"], "t": ["thread"], "tid": ["thread"], "a": ["all"],
  "F": ["frequency"], "freq": ["frequency"], "rate": ["frequency"], "json": ["format json"], "csv": ["format csv"],
]
