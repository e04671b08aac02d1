import SharkAnalysis
import SharkConfig
import SharkModel
import SharkSystem

extension ReportCommand {
  /// The settings that a config's flags give. A session may come from a stranger, so they reach no file.
  init(defaults: [String]) throws(Failure) {
    let allowed =
      Query.miningTable + Query.scopeTable.filter { ["equation", "where", "series", "weight"].contains($0.name) }
    self = try Invocation<Self>(defaults, options: [Self.viewOption] + allowed.map { $0.within(\.query) })
      .applied(to: Self())
  }
}

extension Config {
  /// The config, once its flags for a report are known to be valid too.
  init(checking name: String) throws(Failure) {
    try self.init(named: name)
    do { _ = try ReportCommand(defaults: recording.reportDefaults) } catch { throw error.about("config \(name)") }
  }
}

extension Query {
  /// With the equations that were stored in the session, before its own.
  func withEquations(of session: Session) throws(Failure) -> Query {
    var result = self
    result.scope.equations = try ReportCommand(defaults: session.runs.first?.reportDefaults ?? []).query.scope.equations
    for equation in scope.equations { try result.scope.equations.define(equation) }
    return result
  }
}
