import SharkModel
import SharkSession
import SharkSystem
import Testing

@testable import SharkCollector

/// Writes segments of 100 ns into a sink. Each has a thread and a function of its own, and a sample every nanosecond.
private final class Segments {
  let sink: any SessionSink
  var run = Run()
  private var count = 0

  init(into sink: any SessionSink) { self.sink = sink }

  func write(isNamed: Bool = true) throws {
    let start = Int64(count) * 100
    let series = Series.timeProfile(period: Nanoseconds(1))
    var thread = RecordedThread(process: ProcessID(0), tid: Int32(count), name: "thread \(count)")
    thread.end = Nanoseconds(start + 100)
    run.duration = thread.end
    var table = series.events
    table.times = Array(start..<start + 100)
    table.threads = table.times.map { _ in ThreadID(count) }
    table.stacks = table.times.map { _ in StackID(0) }
    table.weights = series.columns.map { _ in table.times.map { _ in 1 } }
    var update = SessionUpdate()
    update.runs = [(RunID(0), run)]
    update.series = count == 0 ? [(SeriesID(0), series)] : []
    update.processes = [(ProcessID(0), RecordedProcess(run: RunID(0), pid: 1, name: "job"))]
    update.threads = [(ThreadID(count), thread)]
    update.frames = [Frame(.name)]
    update.stacks = [StackNode(parent: .absent, label: FrameID(0))]
    update.events = [(SeriesID(0), table)]
    _ = try sink.beginSegment()
    try sink.write(update)
    if isNamed { try name(count) }
    count += 1
  }

  func name(_ segment: Int) throws {
    try sink.write(
      [FrameName(frame: FrameID(0), locations: [SourceLocation(Function(name: "f\(segment)"))])], segment: segment)
    sink.complete(segment: segment)
  }
}

@Suite struct WindowTests {
  @Test(arguments: [WindowLength.time(Nanoseconds(230)), .samples(230)])
  func itKeepsExactlyTheLastStretch(length: WindowLength) throws {
    let window = Window(length: length)
    let segments = Segments(into: window)
    for _ in 0..<10 { try segments.write() }
    #expect(window.contents.segments.count == 3)
    var count = 0
    let file = try SessionFile(bytes: try sessionBytes { count = try window.contents.write(to: $0) })
    #expect(count == 230 && file.damage == nil)
    for session in [window.session, file.session] {
      #expect(try session.folded() == ["f7 30", "f8 100", "f9 100"])
      #expect(session.threads.map(\.name) == ["thread 7", "thread 8", "thread 9"])
      #expect(try session.series[0].loaded().events.times == Array(0..<230))
      #expect(session.runs[0].duration == Nanoseconds(230))
    }
  }

  @Test func aCopyGetsItsLateNamesAndNothingLater() throws {
    let window = Window(length: nil)
    let segments = Segments(into: window)
    try segments.write()
    try segments.write(isNamed: false)
    #expect(try window.session.folded() == ["f0 100"])
    let region = window.contents
    window.clear()
    try segments.name(1)
    try segments.write()
    #expect(try region.session().folded() == ["f0 100", "f1 100"] && window.session.folded() == ["f2 100"])
  }

  @Test func lossesLeaveWithTheirSegmentButWhatIsStillMissingStays() throws {
    let window = Window(length: .time(Nanoseconds(200)))
    let segments = Segments(into: window)
    segments.run.ledger.add(5, of: .lostSamples)
    segments.run.ledger.add(1, of: .unfollowedTasks, because: "It was left out.")
    for _ in 0..<4 { try segments.write() }
    segments.run.ledger.add(2, of: .lostSamples)
    try segments.write()
    let run = window.session.runs[0]
    #expect(run.ledger.counts == [.lostSamples: 2, .unfollowedTasks: 1] && run.allWarnings == ["It was left out."])
  }

  @Test func eachRegionWithinAGapIsIncomplete() throws {
    let window = Window(length: nil)
    let segments = Segments(into: window)
    segments.run.marks = [Mark(name: Mark.gapName, detail: "", start: Nanoseconds(150), end: Nanoseconds(350))]
    let gaps = try (0..<5).map { _ in
      try segments.write()
      defer { window.clear() }
      return window.session.runs[0].ledger[.fullRings]
    }
    #expect(gaps == [0, 1, 1, 1, 0])
  }

  @Test func aSnapshotOfAFileHasItsLateNamesAndNothingLater() throws {
    let folder = try Files.createPrivateFolder()
    defer { Files.removeFlatFolder(folder) }
    let main = try OutputFile(folder + "/main.shk")
    let writer = try SessionWriter(main)
    let segments = Segments(into: writer)
    try segments.write()
    try segments.write(isNamed: false)
    let checkpoint = writer.checkpoint()
    var run = segments.run
    run.label = "early"
    try segments.write(isNamed: false)
    for segment in 1...2 { try segments.name(segment) }
    let snapshot = try OutputFile(folder + "/snapshot.shk")
    try checkpoint.copy(from: main, to: snapshot, endingWith: run)
    let file = try SessionFile(path: snapshot.ownPath)
    #expect(try file.damage == nil && file.session.runs == [run] && file.session.folded() == ["f0 100", "f1 100"])
  }
}
