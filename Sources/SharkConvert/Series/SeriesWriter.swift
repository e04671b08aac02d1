import SharkModel

/// Collects the events of some series between two updates. It declares those series, with their kinds and units, and
/// asks the pipeline's `Admission` about each event.
protocol SeriesWriter: AnyObject {
  /// All that it has kept, as the user would count them.
  var eventCount: Int { get }
  /// Whether it holds so much that it should be flushed before its time.
  var isFull: Bool { get }

  /// Moves what it holds into `update`. Events that are under way go in as they stand at `time`.
  func flush(into update: inout SessionUpdate, at time: Nanoseconds)
  /// A kept stretch starts or ends, so what is under way is cut here.
  func restart(at time: Nanoseconds)
  /// The segment ends. `carry` gives a stack that the writer still holds its ID in the next.
  func moveStacks(_ carry: (StackID) -> StackID)
}

extension SeriesWriter {
  package var isFull: Bool { false }
  package func restart(at time: Nanoseconds) {}
  package func moveStacks(_ carry: (StackID) -> StackID) {}
}

/// Numbers a run's series, and the texts that their details refer to.
final class SeriesCatalog {
  private var series: [Series] = []
  private var describedCount = 0
  private var texts = Interner<String>()
  private var flushedTextCount = 0
  private var argumentTexts = (count: 0, bytes: 0)

  private static let overflowText = "[too many names]"

  /// A report shows the first series unless it is asked for another.
  func declare(_ blank: Series) -> SeriesID { series.add(blank) }

  func text(_ text: String) -> Int64 {
    let hasRoom = texts.values.count - argumentTexts.count < Limits.traceTexts
    return Int64((texts[text] ?? texts.intern(hasRoom ? text : Self.overflowText)).index)
  }

  /// Paths and sockets have room of their own, so that a flood of them leaves other names alone.
  func argumentText(_ text: String) -> Int64 {
    if let known = texts[text] { return Int64(known.index) }
    guard argumentTexts.count < Limits.argumentTexts, argumentTexts.bytes < Limits.argumentTextBytes else {
      return self.text(Self.overflowText)
    }
    argumentTexts.count += 1
    argumentTexts.bytes += text.utf8.count
    return Int64(texts.intern(text).index)
  }

  /// Nil where it is unknown, or had no room.
  func spelling(of text: Int64) -> String? {
    text == .unknown || texts.values[Int(text)] == Self.overflowText ? nil : texts.values[Int(text)]
  }

  /// Comes after the writers' own flushes.
  func flush(into update: inout SessionUpdate) {
    update.series = series.ids.dropFirst(describedCount).map { ($0, series[$0]) }
    update.texts = texts.values.ids.dropFirst(flushedTextCount).map { ($0, texts.values[$0]) }
    describedCount = series.count
    flushedTextCount = texts.values.count
    // Only an update that has events, if none but an empty table, replaces those that were under way.
    if update.events.isEmpty, let first = series.ids.first { update.events = [(first, series[first].events)] }
  }
}
