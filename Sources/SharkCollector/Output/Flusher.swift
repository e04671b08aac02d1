import SharkConvert
import SharkModel
import SharkSystem

/// Moves what the pipeline has collected into the sink, and has its frames named.
final class Flusher {
  let naming: NamingThread
  private(set) var nextFlush: Nanoseconds
  private let pipeline: Pipeline
  private let sink: any SessionSink
  private let segmentLength: Nanoseconds?
  private var segment: Int?
  /// Early flushes let the naming thread load its tables while the target still runs.
  private var pause = Nanoseconds.milliseconds(200)

  private static let firstPause = Nanoseconds.milliseconds(50)
  /// With the drain's 50 ms and the time to write, a killed recorder loses less than a second.
  private static let longestPause = Nanoseconds.milliseconds(850)

  /// With a `segmentLength`, it ends a segment that often, for a sink that drops old ones.
  init(pipeline: Pipeline, sink: any SessionSink, search: SymbolSearch, segmentLength: Nanoseconds?) throws(SystemError)
  {
    self.pipeline = pipeline
    self.sink = sink
    self.segmentLength = segmentLength
    naming = try NamingThread(sink: sink, search: search)
    nextFlush = .now + (segmentLength ?? Self.firstPause)
  }

  var isDue: Bool { .now >= nextFlush || pipeline.isFull }

  func describe(_ run: Run, host: RecordedHost? = nil) throws(Failure) {
    var update = SessionUpdate()
    update.hosts = host.map { [(run.host, $0)] } ?? []
    update.runs = [(RunID(0), run)]
    try sink.write(update)
  }

  /// All events of the run's `duration` have been handled.
  func flush(_ run: Run, isFinal: Bool = false, endingSegment: Bool = false) throws(Failure) {
    let isOnTime = endingSegment || .now >= nextFlush
    var output = pipeline.takeOutput(
      after: run.duration ?? .zero, isFinal: isFinal, endingSegment: endingSegment || (isOnTime && segmentLength != nil)
    )
    output.update.runs = [(RunID(0), run)]
    let number = if let segment { segment } else { try sink.beginSegment() }
    try sink.write(output.update)
    naming.name(output.origins, segment: number, endsSegment: output.endsSegment)
    segment = output.endsSegment ? nil : number
    guard isOnTime else { return }
    nextFlush = .now + (segmentLength ?? pause)
    pause = min(pause + pause, Self.longestPause)
  }
}
