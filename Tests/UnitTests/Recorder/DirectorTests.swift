import SharkConvert
import SharkModel
import Testing

@testable import SharkCollector

/// A director whose saves, replies and messages are lines of text.
private final class Stage: SessionKeeper {
  var canSave = true
  var lines: [String] = []
  let time = TestClock()
  let admission: Admission
  private let plan: RecordingPlan
  private let hasOwnTargets: Bool
  lazy var director = Director(
    plan: plan, keeper: self, admission: admission, hasOwnTargets: hasOwnTargets, clock: time.clock
  ) { [unowned self] in lines.append($0) }

  init(hasOwnTargets: Bool = true, _ adjust: (inout RecordingOptions) -> Void = { _ in }) throws {
    var options = RecordingOptions()
    options.measure.sampling.fuzz = false
    adjust(&options)
    plan = try options.plan(isLaunched: true)
    admission = Admission(isPaused: plan.retention.startsPaused)
    self.hasOwnTargets = hasOwnTargets
  }

  func save(_ request: Request, endsRegion: Bool, at time: Nanoseconds) {
    lines.append("\(endsRegion ? "region" : "snapshot") '\(request.label)' \(time.count)")
  }

  func discard(upTo time: Nanoseconds) { lines.append("discard \(time.count)") }

  func ask(_ action: Request.Action, _ label: String = "", at time: Int64) throws {
    let request = Request(action: action, label: label) { [unowned self] in
      if case .failure(let failure) = $0 { lines.append(failure.message) }
    }
    try director.perform(request, at: Nanoseconds(time))
  }

  func send(_ action: Request.Action) throws {
    try director.handle(.request(Request(action: action)), from: TaskID(pid: 1, tid: 1), at: .zero)
  }

  func poll(at milliseconds: Int64) -> [Request.Action] {
    time.now = .milliseconds(milliseconds)
    return director.poll(horizon: time.now) { [] }.map(\.action)
  }
}

@Suite struct DirectorTests {
  @Test func aRegionHasTheLabelOfItsStartUnlessItsStopGivesOne() throws {
    let stage = try Stage {
      $0.keeping.isBatch = true
      $0.keeping.isPaused = true
    }
    try stage.ask(.start, "one", at: 1)
    try stage.ask(.start, "two", at: 2)
    #expect(stage.admission.isOpen)
    try stage.ask(.stop, "renamed", at: 3)
    try stage.ask(.stop, at: 4)
    try stage.ask(.snapshot, at: 5)
    #expect(!stage.admission.isOpen)
    #expect(
      stage.lines == [
        "discard 1", "region 'one' 2", "region 'renamed' 3", "it is paused already.",
        "it is paused, so there is nothing to save.",
      ])
  }

  @Test func withoutABatchAPauseSavesNothing() throws {
    let stage = try Stage()
    try stage.ask(.toggle, at: 1)
    #expect(stage.admission.isPaused)
    try stage.ask(.snapshot, at: 2)
    try stage.ask(.toggle, at: 3)
    stage.canSave = false
    try stage.ask(.snapshot, at: 4)
    #expect(stage.admission.isOpen && stage.director.ending == nil)
    #expect(stage.lines == ["snapshot 'snapshot' 2", "cannot take a snapshot of a recording that goes to a pipe."])
    try stage.ask(.finish, at: 5)
    #expect(stage.director.ending != nil && stage.director.finish().count == 1)
  }

  @Test func aScheduleKeepsItsGridAndSkipsWhatItMissed() throws {
    let stage = try Stage {
      $0.keeping.every = .milliseconds(100)
      $0.span.duration = .milliseconds(20)
    }
    #expect([0, 19, 23, 104, 119, 120].map(stage.poll) == [[.start], [], [.stop], [.start], [], [.stop]])
    #expect(stage.director.nextDeadline == .milliseconds(200))
    #expect([950, 959, 960, 1039, 1040].map(stage.poll) == [[.start], [], [.stop], [], [.start]])
  }

  @Test func periodsThatTouchHaveNoStopBetweenThem() throws {
    let stage = try Stage { $0.keeping.every = .milliseconds(100) }
    #expect([0, 99, 100, 203].map(stage.poll) == [[.start], [], [.start], [.start]])
  }

  @Test(arguments: [(true, true), (true, false), (false, true)])
  func aProgramIsObeyedOnlyWhereItIsATargetAndWasAskedFor(isTarget: Bool, isBatch: Bool) throws {
    let stage = try Stage(hasOwnTargets: isTarget) { $0.keeping.isBatch = isBatch }
    try stage.send(.stop)
    #expect(stage.admission.isPaused == (isTarget && isBatch))
  }

  @Test func aProgramCannotFillTheDisk() throws {
    let stage = try Stage()
    for _ in 0..<Limits.programSnapshots + 20 { try stage.send(.snapshot) }
    #expect(stage.lines.count { $0.hasPrefix("snapshot") } == Limits.programSnapshots)
    #expect(stage.lines.count { $0.hasPrefix("warning") } == 1)
  }

  @Test func ofSlowIntervalsThatOverlapOnlyTheFirstIsSaved() throws {
    let stage = try Stage {
      $0.keeping.triggers.slowLimits = ["request": Nanoseconds(10), "misspelt": Nanoseconds(10)]
    }
    for (start, end) in [(0, 9), (5, 20), (15, 30), (20, 35)] as [(Int64, Int64)] {
      try stage.director.handle(
        interval: "request", of: TaskID(pid: 1, tid: 1), during: Nanoseconds(start)..<Nanoseconds(end))
    }
    #expect(stage.lines == ["snapshot 'slow' 20", "snapshot 'slow' 35"])
    _ = stage.director.finish()
    #expect(stage.lines.count == 3 && stage.lines[2].contains("'misspelt'"))
  }

  @Test func aSpikeFiresOnceAndAgainAfterALull() throws {
    let stage = try Stage { $0.keeping.triggers.cpuLimit = 0.8 }
    let fired = (Int64(1)...3000).filter { time in
      if time <= 1000 || time > 2000 { stage.director.noteTimerSample(at: .milliseconds(time)) }
      return stage.poll(at: time) == [.snapshot]
    }
    #expect(fired == [400, 2400])
  }
}
