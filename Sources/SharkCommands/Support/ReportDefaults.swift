import FoundationEssentials
import SharkAnalysis
import SharkConfig
import SharkModel
import SharkReport
import SharkSystem

/// What a config says of reports: the view and the query that they start from. A session stores it as JSON.
struct ReportDefaults: Codable, Equatable {
  var view: String?
  private(set) var query = Query()

  private static let options: [Option<Self>] =
    [
      Option("view", "VIEW", "") { defaults, text throws(Failure) in defaults.view = try ReportCommand.view(named: text)
      }
    ]
    + (Query.miningTable + Query.scopeTable.filter { ["equation", "where", "series", "weight"].contains($0.name) })
    .map { $0.within(\.query) }

  /// From flags in the form `--name=value`, as a config gives them and as release 1.0.0 stored them. A session may come
  /// from a stranger, so they reach no file.
  init(flags: [String]) throws(Failure) {
    for flag in flags {
      let parts = flag.trimmingPrefix("--").split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false)
      guard let option = Self.options.first(where: { $0.name == parts[0] }) else {
        throw Failure("a config cannot give the flag --\(parts[0]).")
      }
      do { try option.apply(&self, parts.count > 1 ? String(parts[1]) : "true") } catch {
        throw error.about("--" + option.name)
      }
    }
  }

  /// Those of the named config, or else those that were stored in the session.
  init(of session: Session, orOf config: String?) throws(Failure) {
    if let config {
      try self.init(flags: try Config(checking: config).recording.reportDefaults)
      return
    }
    let run = session.runs.first ?? Run()
    let stored =
      run.reportQuery.isEmpty
      ? try? Self(flags: run.reportDefaults) : try? JSONDecoder().decode(Self.self, from: Data(run.reportQuery.utf8))
    guard let stored, (try? Self(flags: stored.flags)) == stored else {
      throw Failure(
        "the session holds flags for reports that no config can give: \(run.reportDefaults.shellCommand.prefix(200))",
        "Leave them out with: --config time-profile")
    }
    self = stored
  }

  mutating func implySteps(for session: Session) { query = query.withImpliedSteps(for: session) }

  /// Empty where it changes nothing.
  var json: String {
    let encoder = JSONEncoder()
    encoder.outputFormatting = .sortedKeys
    return flags.isEmpty ? "" : (try? encoder.encode(self)).map { String(decoding: $0, as: UTF8.self) } ?? ""
  }

  /// The query's flags, each as its name and its value.
  var queryFlags: [[String]] {
    let choices = [("series", query.series), ("weight", query.weight)].compactMap { name, value in
      value.map { [name, $0] }
    }
    return choices + query.scope.equations.map { ["equation", $0.source] }
      + query.scope.conditions.map { ["where", $0.source] }
      + (query.systemLibraries ?? []).map { ["system-library", $0.source] }
      + query.steps.map { [$0.flag, $0.argument ?? "true"] }
  }

  var flags: [String] { ((view.map { [["view", $0]] } ?? []) + queryFlags).map { "--\($0[0])=\($0[1])" } }
}

extension RecordingOptions {
  /// Gives the flags for reports the typed form that the session stores.
  mutating func settleReportDefaults() throws(Failure) { reportQuery = try ReportDefaults(flags: reportDefaults).json }
}

extension Config {
  /// The config, once its flags for a report are known to be valid too.
  init(checking name: String) throws(Failure) {
    try self.init(named: name)
    do { _ = try ReportDefaults(flags: recording.reportDefaults) } catch { throw error.about("config \(name)") }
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
    let stored = try ReportDefaults(of: session, orOf: config).query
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

extension Invocation {
  /// `--charge-interpreter=false` adds no step, and keeps Shark from adding one.
  var allowsImpliedSteps: Bool { !flags.contains { $0.option.name == MiningStep.chargeInterpreter.flag } }
}
