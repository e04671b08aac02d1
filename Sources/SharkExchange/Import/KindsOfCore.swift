import SharkModel

extension Session {
  /// On a hybrid CPU, perf records an event once for each kind of core, as `cpu_core/cycles/` and `cpu_atom/cycles/`.
  /// Those become one series, `cycles`.
  mutating func combineKindsOfCore() {
    let groups = Dictionary(grouping: series.indices) { Self.event(onOneKindOfCore: series[$0].name) }
    var absorbed: Set<Int> = []
    for case (let event?, let members) in groups.sorted(by: { $0.value[0] < $1.value[0] }) where members.count > 1 {
      var whole = series[members[0]]
      guard members.allSatisfy({ series[$0].columns == whole.columns }) else { continue }
      for other in members.dropFirst().map({ series[$0] }) {
        whole.events.append(contentsOf: other.events)
        if whole.period != other.period { whole.period = nil }
      }
      if case let times = whole.events.times, !times.isEmpty {
        whole.events = whole.events.selecting(times.indices.sorted { times[$0] < times[$1] })
      }
      if series(named: event) == nil { whole.name = event }
      series[members[0]] = whole
      absorbed.formUnion(members.dropFirst())
    }
    series = series.indices.filter { !absorbed.contains($0) }.map { series[$0] }
  }

  /// How the kernel's names for the units of Intel's and Arm's kinds of core start.
  private static let coreUnits = ["cpu_", "armv8_", "armv9_", "apple_"]

  /// `cycles:u` for `cpu_core/cycles/u`. A raw code means something else on each kind, so it has none.
  private static func event(onOneKindOfCore name: String) -> String? {
    let parts = name.split(separator: "/", omittingEmptySubsequences: false)
    guard parts.count == 3, coreUnits.contains(where: parts[0].hasPrefix),
      let event = parts[1].split(separator: ",").first, !event.contains("=")
    else { return nil }
    let levels = (event.drop { $0 != ":" } + parts[2]).filter { $0 == "u" || $0 == "k" }
    return event.prefix { $0 != ":" } + (levels.isEmpty ? "" : ":" + levels)
  }
}
