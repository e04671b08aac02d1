import SharkModel

/// How a query's names find a series and its weight.
extension Profile {
  package static func series(named name: String?, in session: Session, _ selector: Selector) throws(Failure) -> Series {
    guard let name else { return session.series.first(where: selector.hasChosenEvents) ?? session.mainSeries }
    guard
      let series = session.series(named: name)
        ?? session.series.first(where: { $0.name.lowercased() == name.lowercased() })
    else {
      if session.counters?.column(named: name) != nil {
        throw Failure(
          "--series: \(name) was counted, and has no stacks.", "See it with --view counters or --view totals.")
      }
      throw Failure(
        "--series: the session has no series '\(name)'.",
        "It has: " + session.series.map(\.name).joined(separator: ", "))
    }
    return series
  }

  package static func column(named name: String?, preferring preferred: String?, in series: Series) throws(Failure)
    -> Int
  {
    // The events of all thread states differ in length, so their number means little.
    guard let name else {
      if series.isCounters { return 0 }
      return (series.traceKind == .threadStates ? nil : preferred.flatMap(series.column)) ?? series.columns.count - 1
    }
    guard
      let index = series.column(named: name) ?? series.columns.firstIndex(where: {
        $0.name.quantityKey == name.quantityKey
      })
        ?? ["samples": "count", "instructions": "count", "cpu": "time"][name].flatMap(series.column)
    else {
      throw Failure(
        "--weight: the session has no weight '\(name)'.",
        "It has: " + series.offeredColumns.map(\.name).joined(separator: ", "))
    }
    return index
  }
}
