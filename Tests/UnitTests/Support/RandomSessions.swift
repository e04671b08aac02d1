import SharkAnalysis
import SharkModel

/// Sessions of made-up events, out of time order as a recorder's are, with queries to ask of them.
struct RandomSessions {
  var generator: SeededGenerator

  static let length: Int64 = 100_000
  private static let stacks =
    "main 1\nmain;a 1\nmain;a;L`read 1\nmain;b;L`read 1\nmain;b;b;c 1\nwork;a;L`write 1\n[truncated];c 1"
  private static let texts = ["read", "write", "futex", "lock", "sleep", "request", "running", "blocked"]

  /// The durations of a leak, and of a runtime's buffer.
  private static let neverFreed: [Int64] = [-1, -1, -2]

  init(seed: UInt64) { generator = SeededGenerator(state: seed) }

  mutating func number(_ range: ClosedRange<Int64>) -> Int64 { .random(in: range, using: &generator) }
  mutating func one<Value>(of values: [Value]) -> Value { values[Int(number(0...Int64(values.count - 1)))] }

  /// Two runs, three processes and five threads, two of which share a name.
  private func frame() throws -> Session {
    var session = try Session(folded: Self.stacks)
    var run = Run()
    run.duration = Nanoseconds(2 * Self.length)
    session.runs = [run, run]
    session.processes = [0, 0, 1].enumerated().map {
      RecordedProcess(run: RunID($1), pid: Int32(10 + $0), name: "job\($0 % 2)")
    }
    session.processes[1].end = Nanoseconds(Self.length)
    session.threads = [0, 0, 1, 2, 2].enumerated().map {
      RecordedThread(process: ProcessID($1), tid: Int32(20 + $0), name: "t\($0 % 4)")
    }
    session.texts = Self.texts
    return session
  }

  private mutating func fill(_ blank: Series, count: Int, in session: Session, names: ClosedRange<Int64> = 0...2)
    -> Series
  {
    var series = blank
    for row in 0..<count {
      let duration = one(of: [number(1...300), number(1...300), number(1...Self.length / 2)])
      let cpuTime = number(0...duration)
      series.events.threads.append(one(of: Array(session.threads.ids)))
      series.events.stacks.append(one(of: session.stacks.nodes.ids + [.absent]))
      series.events.times.append(max(0, Self.length * Int64(row) / Int64(count) - number(0...2000)))
      series.events.cpus.append(Int32(number(0...2)))
      if series.kind != .timeSamples {
        series.events.durations.append(series.isAllocations && row % 5 == 0 ? one(of: Self.neverFreed) : duration)
      }
      let weights: [WeightColumn: Int64] = [
        .count: 1, .time: duration, .cpuTime: cpuTime, .waitTime: duration - cpuTime, .temporary: number(0...1),
        .bytes: number(0...5000),
      ]
      for column in series.columns { series.append(weights[column] ?? 0, to: column) }
      for detail in series.details {
        let value =
          switch detail.kind {
          case .text: number(detail == .name ? names : 0...4)
          case .stack: one(of: [.unknown, number(0...Int64(session.stacks.count - 1))])
          case .number:
            detail == .cut ? number(0...9) / 9 : detail == .size ? number(1...999) : one(of: [.unknown, -2, 0, 7])
          }
        series.append(value, toDetail: detail)
      }
    }
    return series
  }

  mutating func trace() throws -> Session {
    var session = try frame()
    let parts: [(TraceSeries, Int, ClosedRange<Int64>)] = [
      (.syscalls, 90, 0...2), (.running, 30, 3...4), (.waits, 30, 3...4), (.faults, 15, 0...1), (.signposts, 12, 5...5),
    ]
    session.series = parts.map { fill($0.blank, count: $1, in: session, names: $2) }
    return session
  }

  mutating func timeProfile() throws -> Session {
    var session = try frame()
    session.series = [fill(.timeProfile(period: Nanoseconds(100)), count: 120, in: session)]
    return session
  }

  mutating func heap() throws -> Session {
    var session = try frame()
    let blank = Series(name: "allocations", kind: .allocations, columns: Series.allocations.columns, details: [.size])
    session.series = [fill(blank, count: 120, in: session)]
    return session
  }

  /// A scope and steps that any of the sessions can answer.
  mutating func query() throws -> Query {
    var query = Query()
    if number(0...1) == 0 { query.scope.from = Nanoseconds(number(0...Self.length / 2)) }
    if number(0...1) == 0 { query.scope.to = Nanoseconds(number(Self.length / 2 + 1...Self.length)) }
    query.scope.threads = one(of: [[], [], ["t0"], ["21", "23"]])
    query.scope.cpus = one(of: [[], [], [1]])
    query.scope.conditions = one(of: [[], [], [try Condition(parsing: "cpu != 0")]])
    query.steps = one(of: [
      [], [], [.chargeLibrary("L")], [.only("a")], [.focus("b"), .flattenRecursion], [.remove("c"), .hide("main")],
    ])
    return query
  }
}
