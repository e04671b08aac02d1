import SharkConvert
import SharkModel
import SharkSystem

/// Moves what the converter has found into the sink, and has its frames named.
final class Flusher {
  private let converter: Converter
  private let sink: any SessionSink
  private let naming: NamingThread
  private let segmentLength: Nanoseconds?
  private var segment: Int?
  /// Early flushes let the naming thread load its tables while the target still runs.
  private var pause = Nanoseconds.milliseconds(200)
  private(set) var nextFlush: Nanoseconds

  /// With the drain's 50 ms and the time to write, a killed recorder loses less than a second.
  private static let longestPause = Nanoseconds.milliseconds(850)

  /// With a `segmentLength`, each flush is a segment of that length, for a sink that drops old ones.
  init(converter: Converter, sink: any SessionSink, search: SymbolSearch, segmentLength: Nanoseconds?)
    throws(SystemError)
  {
    (self.converter, self.sink, self.segmentLength) = (converter, sink, segmentLength)
    naming = try NamingThread(sink: sink, search: search)
    nextFlush = .now + (segmentLength ?? .milliseconds(50))
  }

  func describe(_ run: Run, host: RecordedHost? = nil) throws(Failure) {
    var update = SessionUpdate()
    (update.hosts, update.runs) = (host.map { [(run.host, $0)] } ?? [], [(RunID(0), run)])
    try sink.write(update)
  }

  func flush(_ run: Run, isFinal: Bool = false, endingSegment: Bool = false) throws(Failure) {
    var output = converter.takeOutput(
      after: run.duration ?? .zero, isFinal: isFinal, endingSegment: endingSegment || segmentLength != nil)
    output.update.runs = [(RunID(0), run)]
    let number = if let segment { segment } else { try sink.beginSegment() }
    try sink.write(output.update)
    naming.add(NamingThread.Job(segment: number, requests: output.origins, endsSegment: output.endsSegment))
    segment = output.endsSegment ? nil : number
    (nextFlush, pause) = (.now + (segmentLength ?? pause), min(pause + pause, Self.longestPause))
  }

  /// Ends the segment, and waits until the sink has all of it, with its joins and names.
  func settle(_ run: Run) throws(Failure) {
    try flush(run, endingSegment: true)
    naming.waitUntilIdle()
  }

  /// Waits for the last names, and returns what the user should hear about them.
  func finishNames() -> [String] { naming.finish() }
}
