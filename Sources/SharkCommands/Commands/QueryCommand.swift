import SharkAnalysis
import SharkConfig
import SharkModel
import SharkQuery
import SharkReport
import SharkSystem

struct QueryCommand: Command {
  private var query = Query()
  private var statementPath: String?
  private var layout = ViewOptions()
  private var destination = Destination(for: nil)
  private var search = SymbolSearch()
  private var configName: String?

  static let name = "query"
  static let summary = "Ask a session anything, in SQL"
  static let readsSessions = true
  static let usage = ["[FILE] 'SELECT …' [FLAGS]", "[FILE] -f FILE [FLAGS]", "[FILE]"]
  static let examples: [Example] = [
    ("shark query trace.shk", "Its tables, their columns, and the functions for stacks"),
    (
      "shark query trace.shk 'SELECT name, percentile(duration, 99) FROM syscalls GROUP BY name'",
      "Tail latency by call"
    ),
    (
      "shark query trace.shk 'SELECT stack, duration AS weight FROM syscalls WHERE result < 0' -o failed.svg",
      "A flame graph of any rows"
    ),
  ]
  static let notes = [
    "The SQL is SQLite's, and can only read. Each series is a table; scopes and mining steps apply before the statement does.",
    "The formats folded, svg and html need a result with the columns stack and weight.",
  ]

  static let groups: [OptionGroup<Self>] = [
    OptionGroup(
      "Statement",
      [
        Option("file", letter: "f", "FILE", "Read the statement from FILE, or - for standard input") {
          command, text throws(Failure) in
          command.statementPath = try Parse.name(text)
        },
        Option("top", "N", "Show N rows; 0 shows all (text fits the screen)") { command, text throws(Failure) in
          command.layout.top = try Parse.top(text)
        },
      ]),
    OptionGroup("Output", Destination.table(for: nil), in: \.destination),
    OptionGroup("Scope", Query.scopeTable, in: \.query), OptionGroup("Mining", Query.miningTable, in: \.query),
    OptionGroup(
      "Config and names", [Query.configOption(\.configName)] + SymbolSearch.table.map { $0.within(\.search) }),
  ]

  func run(_ invocation: Invocation<Self>) throws(Failure) -> Int32 {
    let (path, text) = try pathAndStatement(invocation.words)
    try destination.check()
    let opened = try OpenedSession(path, search: search, for: .part)
    let database = try Database(opened.session, try query.withDefaults(of: opened.session, config: configName))
    defer { for warning in database.warnings { Console.warn(warning.message, more: warning.advice) } }
    let statement = try text.flatMap { text throws(Failure) in try Statement(text, in: database) }
    guard statement != nil || text == nil else {
      throw Failure(
        "\(statementPath ?? "the statement") holds no SQL.", "Give a SELECT, or leave it out to list the tables.")
    }
    for one in destination.each {
      let format = try one.format()
      try one.write(inputs: [opened.path] + [statementPath].compactMap { $0 }) { display throws(Failure) in
        let notices = display.isTerminal ? [] : opened.notices
        guard let statement else { return try Report(tablesOf: database, format: format, notices: notices) }
        return try Report(answering: statement, top: layout.top, format: format, display: display, notices: notices)
      }
    }
    return 0
  }

  private func pathAndStatement(_ words: [String]) throws(Failure) -> (path: String?, statement: String?) {
    guard words.count <= (statementPath == nil ? 2 : 1) else {
      throw Self.usageError(
        "query takes one session and one statement. Put the statement in quotes, or give it with -f.")
    }
    if let statementPath {
      guard statementPath != "-" || words != ["-"] else {
        throw Failure("standard input cannot be both the session and the statement.")
      }
      return (words.first, try Self.statement(at: statementPath))
    }
    guard let last = words.last, words.count == 2 || Self.isStatement(last) else { return (words.first, nil) }
    guard words.count == 2 else { return (nil, last) }
    return Self.isStatement(words[0]) && !Self.isStatement(last) ? (last, words[0]) : (words[0], last)
  }

  private static func isStatement(_ word: String) -> Bool {
    word.contains(where: \.isWhitespace) && !word.hasSuffix(".shk") && FileStatus(path: word) == nil
  }

  private static func statement(at path: String) throws(Failure) -> String {
    let file = try Files.openInput(path)
    let bytes = try attempt("read \(path)") { () throws(SystemError) in try file.read(upTo: Limits.configBytes + 1) }
    guard bytes.count <= Limits.configBytes else {
      throw Failure(
        "\(path) is over \(WeightUnit.bytes.describe(Int64(Limits.configBytes))), which is too long for a statement.")
    }
    return String(decoding: TextDecoding.utf8(from: bytes), as: UTF8.self)
  }
}
