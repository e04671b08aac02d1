import SharkConvert
import SharkModel
import Testing

@testable import SharkCollector

private final class Journal: AgendaListener {
  var lines: [String] = []

  func messageArrived(_ message: ProgramMessage, from task: TaskID) { lines.append("arrived") }
  func handle(_ message: ProgramMessage, from task: TaskID, at time: Nanoseconds) {
    lines.append("message \(time.count)")
  }
  func perform(_ request: Request, at time: Nanoseconds) { lines.append("\(request.action) \(time.count)") }
  func noteTimerSample(at time: Nanoseconds) {}
}

/// A source whose events are just times.
private final class ScriptedSource: EventSource {
  let nextDeadline = Nanoseconds.never
  var horizon = Nanoseconds.never
  private var times: ArraySlice<Int64>
  private let note: (Int64) -> Void

  init(_ times: [Int64], note: @escaping (Int64) -> Void) {
    self.times = times[...]
    self.note = note
  }

  var nextTime: Nanoseconds { times.first.map(Nanoseconds.init) ?? .never }

  func receive() -> Nanoseconds { horizon }
  func deliver(upTo time: Nanoseconds) { while !times.isEmpty && nextTime <= time { note(times.removeFirst()) } }
  func stop() -> Nanoseconds { .never }
  func describe(in run: inout Run) {}
  func closeBooks(in run: inout Run) -> Bool { true }
  func close() {}
}

@Suite struct AgendaTests {
  private let time = TestClock()
  private let admission = Admission()
  private let journal = Journal()
  private let agenda: Agenda
  private let source: ScriptedSource

  init() {
    agenda = Agenda(admission: admission, clock: time.clock)
    agenda.listener = journal
    source = ScriptedSource([10, 20, 30, 40]) { [journal, admission] in
      journal.lines.append(admission.isOpen ? "kept \($0)" : "dropped \($0)")
    }
  }

  private func release(upTo horizon: Int64) throws {
    try agenda.release(upTo: Nanoseconds(horizon), deliver: source.deliver)
  }

  @Test func aRequestWaitsForTheEventsFromBeforeIt() throws {
    time.now = Nanoseconds(25)
    agenda.add(Request(action: .stop))
    try release(upTo: 15)
    #expect(journal.lines == ["kept 10"] && agenda.hasRequests)
    try release(upTo: 35)
    #expect(journal.lines == ["kept 10", "kept 20", "stop 25", "kept 30"] && !agenda.hasRequests)
  }

  @Test func aMessageTakesItsTurnByItsOwnTimeHoweverLateItArrives() throws {
    time.now = Nanoseconds(35)
    agenda.add(Request(action: .snapshot))
    let task = TaskID(pid: 1, tid: 1)
    #expect(agenda.add(mappedPath: "/memfd:shark:heartbeat (deleted)", of: task, at: Nanoseconds(15)))
    #expect(!agenda.add(mappedPath: "/usr/lib/libc.so.6", of: task, at: Nanoseconds(16)))
    try release(upTo: 100)
    #expect(journal.lines == ["arrived", "kept 10", "message 15", "kept 20", "kept 30", "snapshot 35", "kept 40"])
  }

  @Test func theDeadlineCutsByTimeStamp() throws {
    admission.setDeadline(Nanoseconds(20))
    admission.setDeadline(Nanoseconds(35))
    try release(upTo: 100)
    #expect(journal.lines == ["kept 10", "kept 20", "dropped 30", "dropped 40"] && admission.isOver)
  }

  @Test func switchingTakesEffectAmongTheEvents() throws {
    for (moment, isOn) in [(15, false), (35, true)] as [(Int64, Bool)] {
      time.now = Nanoseconds(moment)
      agenda.setOn(isOn)
    }
    try release(upTo: 100)
    #expect(journal.lines == ["kept 10", "dropped 20", "dropped 30", "kept 40"] && !admission.isOver)
  }

  @Test(arguments: 0..<20 as Range<UInt64>) func theMergerMakesOneStreamInTimeOrder(seed: UInt64) throws {
    var generator = SeededGenerator(state: seed)
    var merger = Merger()
    var all: [Int64] = []
    var delivered: [Int64] = []
    for horizon in Int64(70)...73 {
      let times = (0..<Int.random(in: 0...30, using: &generator)).map { _ in Int64.random(in: 0...99, using: &generator)
      }
      let source = ScriptedSource(times.sorted()) { delivered.append($0) }
      source.horizon = Nanoseconds(horizon)
      merger.add(source)
      all += times
    }
    try merger.deliver(upTo: merger.receive())
    #expect(delivered == all.sorted().filter { $0 <= 70 })
    try merger.deliver(upTo: .never)
    #expect(delivered == all.sorted())
  }
}
