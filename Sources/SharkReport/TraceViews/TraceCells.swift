import SharkAnalysis
import SharkModel

extension Profile {
  /// The names in a stack, from its root.
  func names(of stack: StackID, labels: Labels) -> [String] {
    path(through: tree.path(to: stack)[...], labels: labels).map { labels[$0].name }
  }

  private func path(through sites: ArraySlice<FrameID>, labels: Labels) -> [LabelID] {
    var path: [LabelID] = []
    for site in sites where !labels.mergesRuns || path.last != labels[site: site] {
      path.append(labels[site: site])
    }
    return path
  }

  /// A stack on one line, from the call by which the program's own code left for the system. The inner workings of the
  /// system, and the start-up frames, are left out.
  func line(of stack: StackID, labels: Labels) -> String {
    let system = (try? SystemCode(libraries: query.systemLibraries)) ?? SystemCode()
    var path = tree.path(to: stack)[...]
    func isOwn(_ site: FrameID) -> Bool {
      let function = sites.function(at: site)
      return function.kind != .marker && !system.contains(function) && !function.isStandardLibrary && !isInC(site)
    }
    func isInC(_ site: FrameID?) -> Bool {
      site.map(sites.function).map { $0.library?.name.hasPrefix("libc.so") == true || $0.name == "_start" } ?? false
    }
    if let innermost = path.lastIndex(where: isOwn) {
      let entry = path[innermost...].dropFirst().prefix(1)
      path = (path[...innermost].filter { !sites.function(at: $0).isStandardLibrary } + entry).drop(while: isInC)
    } else if !path.allSatisfy(isInC) {
      while isInC(path.last) && isInC(path.dropLast().last) { path.removeLast() }
      path = path.drop(while: isInC)
    }
    let shown = self.path(through: path, labels: labels)
    let names = shown.suffix(Self.longestLine).reversed().map {
      TextLayout.shorten(name: labels[$0].name.withoutTemplateArguments(leaving: "<…>"), to: Self.widestName)
    }
    return (names + (shown.count > Self.longestLine ? ["…"] : [])).joined(separator: " ← ")
  }

  private static let longestLine = 40
  private static let widestName = 40

  /// What `sumColumns` needs.
  static let summedWeights: [WeightColumn] = [.count, .time, .cpuTime, .waitTime]

  /// The count of some events, and the sums of their times.
  func sumColumns(_ events: @escaping (Int) -> [Event]) -> [Column] {
    let sums: [(String, String, WeightColumn)] = [
      ("count", "Count", .count), ("time", "Time", .time), ("cpu_time", "CPU time", .cpuTime),
      ("wait_time", "Waiting", .waitTime),
    ]
    return sums.filter { series.columns.contains($0.2) }.map { key, title, column in
      let weight = weight(column)
      return Column(key, title, .quantity(column.unit)) { .integer(events($0).reduce(0) { $0 + weight($1) }) }
    }
  }
}
