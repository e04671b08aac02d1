import SharkModel

/// Writes a series whose events each have a count and one other weight: the samples of a timer or of another event, and
/// a JVM's calls.
package final class SampleWriter: SeriesWriter {
  private struct Row {
    let thread: ThreadID
    let stack: StackID
    let cpu: Int32
    let time: Nanoseconds
    let count: Int64
    let weight: Int64
    let task: Int64
    let taskName: Int64
  }

  private(set) var eventCount = 0
  private let series: Series
  private let id: SeriesID
  private let origin: Nanoseconds
  private let admission: Admission
  private let catalog: SeriesCatalog
  private var rows: [Row] = []

  init(_ series: Series, in pipeline: Pipeline) {
    self.series = series
    id = pipeline.catalog.declare(series)
    origin = pipeline.origin
    admission = pipeline.admission
    catalog = pipeline.catalog
    pipeline.register(self)
  }

  var name: String { series.name }

  /// Whether a sample would be kept. Asking first saves making its stack.
  package var isOpen: Bool { admission.isOpen }

  /// `weight` is in the unit of the series' default column.
  package func add(
    _ stack: StackID, count: Int = 1, weight: Int64, of thread: ThreadID, cpu: Int32 = -1, task: SwiftTask? = nil,
    at time: Nanoseconds
  ) {
    guard admission.isOpen else { return }
    rows.append(
      Row(
        thread: thread, stack: stack, cpu: cpu, time: time, count: Int64(count), weight: weight,
        task: task.map { Int64($0.id) } ?? .unknown, taskName: task?.name.map(catalog.text) ?? .unknown))
    eventCount += count
    // Of several sampled events, `--limit` counts the first.
    if id.index == 0 { admission.spend(count) }
  }

  func flush(into update: inout SessionUpdate, at time: Nanoseconds) {
    var table = series.events
    table.threads = rows.map { $0.thread }
    table.stacks = rows.map { $0.stack }
    table.cpus = rows.map { $0.cpu }
    table.times = rows.map { max(.zero, $0.time - origin).count }
    table.weights = series.columns.map { column in column == .count ? rows.map { $0.count } : rows.map { $0.weight } }
    table.details = series.details.map { detail in detail == .task ? rows.map { $0.task } : rows.map { $0.taskName } }
    update.events.append((id, table))
    rows.removeAll(keepingCapacity: true)
  }
}
