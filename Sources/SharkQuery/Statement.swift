import CSQLite
import SharkModel
import SharkSystem

/// One SELECT, which gives its rows as it finds them.
package final class Statement {
  package let database: Database
  /// No two are the same.
  package private(set) var columnNames: [String] = []
  private let text: SQLText
  private var handle: OpaquePointer?
  private var isDone = false

  /// Nil where the text is only blanks and comments.
  package init?(_ sql: String, in database: Database) throws(Failure) {
    self.database = database
    text = SQLText(sql)
    if let zero = text.bytes.firstIndex(of: 0) { throw text.failure("it holds a zero byte", at: zero) }
    var offset = 0
    while offset < text.bytes.count {
      let start = offset
      guard let next = try prepare(from: &offset) else { continue }
      guard handle == nil else {
        sqlite3_finalize(next)
        throw text.failure(
          "there is a second statement", at: text.firstWord(from: start), "Run one at a time; WITH names a step.")
      }
      handle = next
    }
    guard handle != nil else { return nil }
    guard sqlite3_stmt_readonly(handle) != 0, sqlite3_column_count(handle) > 0 else { throw Self.readOnly }
    guard sqlite3_bind_parameter_count(handle) == 0 else {
      throw Failure("the statement has a parameter, and nothing gives it a value.", "Write the value in its place.")
    }
    for column in 0..<sqlite3_column_count(handle) {
      let given = String(cString: sqlite3_column_name(handle, column))
      let free = (1...).lazy.map { $0 == 1 ? given : "\(given):\($0)" }.first { !self.columnNames.contains($0) }
      columnNames.append(free ?? given)
    }
    var quicker: OpaquePointer?
    if let sql = database.presummed(text.bytes),
      sqlite3_prepare_v2(database.handle, sql, -1, &quicker, nil) == SQLITE_OK
    {
      sqlite3_finalize(exchange(&handle, with: quicker))
    }
  }

  deinit { sqlite3_finalize(handle) }

  private static let readOnly = Failure(
    "a query can only read the session: it cannot write, attach a file, load an extension or set a pragma.",
    "Give one SELECT. WITH names a step of it, and -o FILE saves its result.")

  private func prepare(from offset: inout Int) throws(Failure) -> OpaquePointer? {
    var prepared: OpaquePointer?
    let start = offset
    let code = (text.bytes[start...] + [0]).withUnsafeBufferPointer { bytes in
      bytes.withMemoryRebound(to: CChar.self) { sql in
        var tail = sql.baseAddress
        let code = sqlite3_prepare_v2(database.handle, sql.baseAddress, -1, &prepared, &tail)
        if let tail, let first = sql.baseAddress { offset += max(1, tail - first) }
        return code
      }
    }
    guard code == SQLITE_OK else { throw failure(code, inTextFrom: start) }
    return prepared
  }

  /// Nil after the last.
  package func nextRow() throws(Failure) -> [SQLValue]? {
    let code = isDone ? SQLITE_DONE : sqlite3_step(handle)
    isDone = code != SQLITE_ROW
    guard code == SQLITE_ROW || code == SQLITE_DONE else { throw failure(code, inTextFrom: nil) }
    return isDone ? nil : (0..<Int32(columnNames.count)).map { SQLValue(sqlite3_column_value(handle, $0)) }
  }

  /// So that its rows come again.
  package func rewind() {
    sqlite3_reset(handle)
    isDone = false
  }

  private func failure(_ code: Int32, inTextFrom start: Int?) -> Failure {
    if let own = database.takeFailure() { return own }
    let message = String(cString: sqlite3_errmsg(database.handle))
    if code == SQLITE_NOMEM { Memory.exhausted() }
    if code == SQLITE_AUTH || message.hasPrefix("not authorized") || message.hasSuffix("may not be modified") {
      return Self.readOnly
    }
    if [SQLITE_FULL, SQLITE_CANTOPEN, SQLITE_IOERR].contains(code) {
      return Failure("the query cannot write its temporary file: \(message).", "Set TMPDIR to a folder that has room.")
    }
    guard let start else { return Failure("the query failed: \(message).") }
    let missing =
      message.hasPrefix("no such ") ? message.split(separator: ": ", maxSplits: 1).last.map(String.init) : nil
    let place = Int(sqlite3_error_offset(database.handle))
    let guessed = message == "incomplete input" ? text.end : missing.flatMap { text.place(ofWord: $0, from: start) }
    let hints = missing.map { advice(for: $0, in: message) } ?? advice(onSyntax: message, atStart: place == 0)
    return text.failure(message, at: place >= 0 ? start + place : guessed, advice: hints)
  }

  /// For what Shark's flags or SQLite's shell would take, and SQL does not.
  private func advice(onSyntax message: String, atStart: Bool) -> [String] {
    if message.hasPrefix("unrecognized token: \""),
      message.drop(while: { $0 != "\"" }).dropFirst().first?.isNumber == true
    {
      return ["Numbers take no unit. Times are nanoseconds, so 1 ms is 1e6; sizes are bytes."]
    }
    guard message.hasSuffix("syntax error") else { return [] }
    if atStart {
      return ["A statement starts with SELECT or WITH. -f FILE reads one; with none, the tables are listed."]
    }
    guard message.hasPrefix("near \"-\"") else { return [] }
    let typed = database.session.series.map(\.name).filter {
      $0.contains("-") && text.place(ofWord: $0, from: 0) != nil
    }
    return typed.map { "The table of \($0) is \($0.fieldName)." }
  }

  private func advice(for missing: String, in message: String) -> [String] {
    let tables = database.tables
    var names = tables.map(\.name)
    var listing = "The tables: " + names.joined(separator: ", ")
    if message.hasPrefix("no such column") {
      if missing.lowercased() == "end" { return ["An event ends at: start + duration"] }
      let mentioned = tables.filter { text.place(ofWord: $0.name, from: 0) != nil }
      names = (mentioned.isEmpty ? tables : mentioned).flatMap { (try? $0.columns()) ?? [] }.map(\.name)
      listing = "Text takes single quotes. With no statement, 'shark query' lists the columns."
    } else if message.hasPrefix("no such function") {
      names = database.functions.map { String($0.usage.prefix { $0 != "(" }) }
      listing = "Beside SQLite's functions, there are: " + names.joined(separator: ", ")
    }
    let guess = suggestion(for: String(missing.split(separator: ".").last ?? ""), among: names).trimmed
    return (guess.isEmpty ? [] : [guess]) + [listing]
  }
}
