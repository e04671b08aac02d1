import SharkModel

/// Which native functions are the Python interpreter's own, and not an extension's.
package struct PythonInterpreter {
  /// The libraries that hold the evaluator. One may be a program that has the interpreter linked in.
  private let hosts: Set<String>

  private static let filePrefixes = ["python", "libpython", "platform-python"]

  package init(among functions: [Function]) {
    hosts = Set(functions.lazy.filter { $0.name == Function.pythonEvaluatorName }.compactMap(\.library?.name))
  }

  /// In a program of another name, only the functions of Python's own API can be told from that program's.
  package func contains(_ function: Function) -> Bool {
    guard let library = function.library, library.kind != .python else { return false }
    if Self.isInterpreter(fileName: library.name) { return true }
    return hosts.contains(library.name) && (function.name.hasPrefix("Py") || function.name.hasPrefix("_Py"))
  }

  /// Such as `python`, `python3.13t` or `libpython3.9.so.1.0`.
  package static func isInterpreter(fileName name: String) -> Bool {
    guard let prefix = filePrefixes.first(where: name.hasPrefix) else { return false }
    return name.dropFirst(prefix.count).first?.isNumber ?? true
  }
}

extension Query {
  /// The query that a person is shown by default: a Python profile with no mining step has its interpreter charged.
  /// `subject` is a function that the view is about, which must stay.
  package func withImpliedSteps(for session: Session, keeping subject: String? = nil) -> Query {
    guard steps.isEmpty, session.hasPythonFrames else { return self }
    let functions = session.names.functions
    let interpreter = PythonInterpreter(among: functions)
    if functions.contains(where: { $0.name == subject && interpreter.contains($0) }) { return self }
    var query = self
    query.steps = [.chargeInterpreter]
    query.areStepsImplied = true
    return query
  }
}
