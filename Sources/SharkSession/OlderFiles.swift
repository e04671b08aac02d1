import SharkModel

/// Infers what the files of release 1.0.0 do not store. Nothing else may tell these from a name or a position.
enum OlderFiles {
  static func kind(of series: StoredSeries) -> Series.Kind {
    func isLike(_ model: Series) -> Bool { series.name == model.name && series.columns == model.columns }
    if let trace = TraceSeries(rawValue: series.name) { return .trace(trace) }
    if series.name == Series.cpuClockName { return .timeSamples }
    if series.name == Series.countersName { return .counters }
    if isLike(.allocations) { return series.details.contains(.name) ? .objects : .allocations }
    if let model = [Series.releases, .calls, .findings, .functions].first(where: isLike) { return model.kind }
    if let unit = periodUnit(of: series), series.columns == [.count, .events(in: unit)] { return .overflows }
    return .plain
  }

  static func periodUnit(of series: StoredSeries) -> WeightUnit? { series.columns.last?.unit }

  /// Gives the hosts' architecture to each image that has none. An image does not say which host it is from, so hosts
  /// that differ give nothing.
  static func inferArchitectures(in session: inout Session) {
    let architectures = Set(session.hosts.map(\.architecture))
    guard architectures.count == 1, let architecture = architectures.first else { return }
    for index in session.images.indices where session.images[index].architecture == .unknown {
      session.images[index].architecture = architecture
    }
    for index in session.code.indices where session.code[index].image.architecture == .unknown {
      session.code[index].image.architecture = architecture
    }
  }
}
