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
  static func configOption<Settings>(_ name: any WritableKeyPath<Settings, String?> & Sendable) -> Option<Settings> {
    Option("config", "NAME|FILE", "Start from this config's keys for reports, and not from those of the recording") {
      $0[keyPath: name] = $1
    }
  }

  /// On top of what a config says of reports: the named one, or else the one that was stored in the session.
  func withDefaults(of session: Session, config: String? = nil) throws(Failure) -> Query {
    let stored = try ReportCommand(defaults: try session.reportDefaults(orOf: config)).query
    var result = self
    result.series = series ?? stored.series
    // A weight belongs to its series.
    result.weight = weight ?? (series == nil ? stored.weight : nil)
    result.steps = stored.steps + steps
    result.systemLibraries = stored.systemLibraries.map { $0 + (systemLibraries ?? []) } ?? systemLibraries
    result.scope.conditions = stored.scope.conditions + scope.conditions
    result.scope.equations = stored.scope.equations
    for equation in scope.equations { try result.scope.equations.define(equation) }
    return result
  }
}

extension Session {
  func reportDefaults(orOf config: String?) throws(Failure) -> [String] {
    if let config { return try Config(checking: config).recording.reportDefaults }
    let stored = runs.first?.reportDefaults ?? []
    guard (try? ReportCommand(defaults: stored)) != nil else {
      throw Failure(
        "the session holds flags for reports that no config can give: \(stored.shellCommand.prefix(200))",
        "Leave them out with: --config time-profile")
    }
    return stored
  }
}
