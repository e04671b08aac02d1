import SharkModel

/// Writes the readings of counters. A row is of the whole target, and is filed under one of its threads.
package final class CounterWriter: SeriesWriter {
  /// Readings are not events.
  let eventCount = 0
  private var series: Series
  private let id: SeriesID
  private let tasks: TaskTable
  private let admission: Admission
  private var owner: TrackedThread?

  /// Make it while the target is still there, since that may have ended by its first row.
  package init(_ series: Series, in pipeline: Pipeline) {
    self.series = series
    id = pipeline.catalog.declare(series)
    tasks = pipeline.tasks.table
    admission = pipeline.admission
    owner = tasks.oldestThread
    pipeline.register(self)
  }

  /// A row is known only at its end, and the last ends after the recording does. So only a pause drops one.
  package func add(_ row: CounterRow) {
    if owner == nil || owner?.record.end != nil { owner = tasks.oldestThread ?? owner }
    guard let owner, !admission.isPaused else { return }
    series.events.threads.append(owner.id)
    series.events.stacks.append(.absent)
    series.events.times.append(tasks.elapsed(at: row.times.lowerBound).count)
    series.events.durations.append((row.times.upperBound - row.times.lowerBound).count)
    for (column, value) in row.values.enumerated() { series.events.weights[column].append(value) }
    for (column, value) in row.details.enumerated() { series.events.details[column].append(value) }
  }

  func flush(into update: inout SessionUpdate, at time: Nanoseconds) {
    update.events.append((id, series.events))
    series = series.emptied
  }
}
