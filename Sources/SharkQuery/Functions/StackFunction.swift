import CSQLite
import SharkAnalysis
import SharkModel

/// A function of SQL whose first argument is a stack. It gives NULL where any argument is NULL.
final class StackFunction {
  typealias Body = (Call) throws(Failure) -> SQLValue

  struct Call {
    let stacks: StackCatalog
    let stack: CallTree.NodeID
    /// The second argument, where it has one.
    let text: String?
    fileprivate let function: StackFunction

    /// From the innermost.
    var nodes: some Sequence<CallTree.NodeID> {
      sequence(first: stack) { [tree = stacks.tree] in tree[$0].parent.exists ? tree[$0].parent : nil }
    }

    /// Whether any of its functions is one that `find` marks for the second argument.
    func has(_ find: (String) throws(Failure) -> [Bool]) throws(Failure) -> SQLValue {
      let isMatch = try function.matches(of: text ?? "", find)
      return .integer(nodes.contains { isMatch[stacks.tree[$0].label.index] } ? 1 : 0)
    }
  }

  let name: String
  let usage: String
  let meaning: String
  private let argumentCounts: ClosedRange<Int32>
  private let body: Body
  private var subject: Subject?
  private var fail: (Failure) -> Void = { _ in }
  private var knownMatches: [String: [Bool]] = [:]

  private static let mostKnownMatches = 256

  private init(_ usage: String, arguments: ClosedRange<Int32> = 1...1, _ meaning: String, body: @escaping Body) {
    name = String(usage.prefix { $0 != "(" })
    self.usage = usage
    self.meaning = meaning
    argumentCounts = arguments
    self.body = body
  }

  static var all: [StackFunction] {
    [
      StackFunction("stack_leaf(stack)", "The name of its innermost function") {
        .text($0.stacks.function(at: $0.stack).name)
      },
      StackFunction("stack_caller(stack)", "The stack without its innermost function") { call in
        call.nodes.dropFirst().first { _ in true }.map { .integer(Int64($0.index)) } ?? .null
      },
      StackFunction("stack_depth(stack)", "The number of its functions") {
        .integer($0.nodes.reduce(0) { count, _ in count + 1 })
      },
      StackFunction("stack_text(stack[, separator])", arguments: 1...2, "Its names from the root, joined by ';'") {
        call in
        .text(call.nodes.map { call.stacks.function(at: $0).name }.reversed().joined(separator: call.text ?? ";"))
      },
      StackFunction("stack_has(stack, SYM)", arguments: 2...2, "Whether it holds the function, as --only finds it") {
        call throws(Failure) in
        try call.has { text throws(Failure) in try call.stacks.functions(matching: FunctionPattern(text)) }
      },
      StackFunction("stack_has_library(stack, LIB)", arguments: 2...2, "Whether it passes through the library") {
        call throws(Failure) in
        try call.has { text throws(Failure) in try call.stacks.functions(in: LibraryPattern(text)) }
      },
    ]
  }

  /// The function must outlive the database.
  func register(in database: OpaquePointer?, for subject: Subject, fail: @escaping (Failure) -> Void) {
    self.subject = subject
    self.fail = fail
    for count in argumentCounts {
      sqlite3_create_function(
        database, name, count, SQLITE_UTF8 | SQLITE_DETERMINISTIC, Unmanaged.passUnretained(self).toOpaque(),
        { context, count, values in
          let function = Unmanaged<StackFunction>.fromOpaque(sqlite3_user_data(context)).takeUnretainedValue()
          do throws(Failure) {
            try function.result(for: SQLValue(values?[0]), count > 1 ? SQLValue(values?[1]) : nil).give(to: context)
          } catch {
            function.fail(error)
            sqlite3_result_error_code(context, SQLITE_ERROR)
          }
        }, nil, nil)
    }
  }

  private func result(for first: SQLValue, _ second: SQLValue?) throws(Failure) -> SQLValue {
    guard first != .null, second != .null, let stacks = try subject?.stacks() else { return .null }
    guard case .integer(let id) = first, id >= 0, id < stacks.tree.count else {
      throw Failure(
        "\(usage): its first argument is not a stack.", "Give it the column stack, or an id of the table stacks.")
    }
    var text: String?
    if let second {
      guard case .text(let given) = second else {
        throw Failure("\(usage): its second argument is not text.", "Put it in single quotes.")
      }
      text = given
    }
    return try body(Call(stacks: stacks, stack: CallTree.NodeID(Int(id)), text: text, function: self))
  }

  private func matches(of text: String, _ find: (String) throws(Failure) -> [Bool]) throws(Failure) -> [Bool] {
    if let known = knownMatches[text] { return known }
    if knownMatches.count == Self.mostKnownMatches { knownMatches = [:] }
    let found = try find(text)
    knownMatches[text] = found
    if !found.contains(true) {
      subject?.warn(
        "\(name): nothing in the session matches '\(text)'. Names match whole; /…/ is a regular expression.")
    }
    return found
  }
}
