import SharkModel
import SharkSystem

/// Writes a Perfetto trace. The field numbers are those of Perfetto's `perfetto_trace.proto`.
package struct PerfettoExport {
  private let session: Session
  private var trace = MessageWriter()
  private var tracks = Interner<[Int]>()

  /// `session` has the mined stacks of `samples`. `others` are the series of its trace, signposts and counters.
  package static func write(
    _ session: Session, samples: [EventBlock]?, others: [(series: Series, blocks: [EventBlock])],
    to emit: ([UInt8]) throws(Failure) -> Void
  ) throws(Failure) {
    var export = PerfettoExport(session: session)
    func flush() throws(Failure) { try emit(exchange(&export.trace, with: MessageWriter()).bytes) }
    export.packet(flags: 1) { _ in }
    if let samples {
      export.putFrames()
      var known = [Bool](repeating: false, count: session.stacks.count)
      try samples.forEachTable(of: ColumnChoice(times: true, cpus: true)) { events throws(Failure) in
        export.putSamples(events, known: &known)
        try flush()
      }
    }
    for (series, blocks) in others {
      guard !series.isCounters else {
        export.putCounters(series.holding(try blocks.joined(.all, onto: series.events)))
        continue
      }
      var ends: [ThreadID: [Int64]] = [:]
      let order = TimeOrder([blocks], columns: .extents + .allDetails, runOfThread: session.runOfThread)
      while let page = try order.next() {
        export.putSlices(of: series.holding(page.joined(onto: series.events)), ends: &ends)
        try flush()
      }
    }
    try flush()
  }

  /// A sequence's flags are 1 where it starts, and 2 where a packet uses what was interned.
  private mutating func packet(at time: Int64? = nil, flags: Int? = nil, _ fill: (inout MessageWriter) -> Void) {
    trace.putMessage(1) {
      $0.put(8, unsigned: time)
      $0.put(10, unsigned: 1)
      $0.put(13, unsigned: flags)
      fill(&$0)
    }
  }

  /// IDs repeat between runs, so each later run's are moved up by ten million.
  private func ids(of id: ThreadID) -> (pid: Int, tid: Int) {
    let (thread, process) = (session.threads[id], session.process(of: id))
    let shift = process.run.index % 200 * 10_000_000
    return (
      shift + Int(max(0, process.pid ?? Int32(thread.process.index + 1))),
      shift + Int(max(0, thread.tid ?? Int32(id.index + 1)))
    )
  }

  /// Describes a track when it is first asked for.
  private mutating func track(_ key: [Int], under parent: Int? = nil, _ describe: (inout MessageWriter) -> Void) -> Int
  {
    if let known = tracks[key] { return known.index + 1 }
    let uuid = tracks.intern(key).index + 1
    packet {
      $0.putMessage(60) {
        $0.put(1, unsigned: uuid)
        $0.put(5, unsigned: parent)
        describe(&$0)
      }
    }
    return uuid
  }

  private mutating func track(of id: ThreadID) -> Int {
    if let known = tracks[[1, id.index]] { return known.index + 1 }
    let (thread, process, (pid, tid)) = (session.threads[id], session.process(of: id), ids(of: id))
    let owner = track([0, thread.process.index]) {
      $0.putMessage(3) {
        $0.put(1, unsigned: pid)
        $0.put(6, text: process.name)
      }
    }
    return track([1, id.index], under: owner) {
      $0.putMessage(4) {
        $0.put(1, unsigned: pid)
        $0.put(2, unsigned: tid)
        $0.put(5, text: thread.name)
      }
    }
  }

  private mutating func putFrames() {
    let session = session
    var libraries = Interner<String>()
    func putText(_ text: String, id: Int, as field: Int, in data: inout MessageWriter) {
      data.putMessage(field) {
        $0.put(1, unsigned: id)
        $0.putItem(2, text.utf8)
      }
    }
    for frame in session.frames.ids {
      let function = session.names[frame].last.map { session.names.functions[$0.function] } ?? .unknown(in: nil)
      let (isNew, library) = (
        libraries[function.library?.name ?? ""] == nil, libraries.intern(function.library?.name ?? "").index + 1
      )
      packet(flags: 2) {
        $0.putMessage(12) { data in
          if isNew {
            putText(function.library?.name ?? "[unknown]", id: library, as: 17, in: &data)
            data.putMessage(19) { for field in [1, 7] { $0.put(field, unsigned: library) } }
          }
          putText(function.name, id: frame.index + 1, as: 5, in: &data)
          data.putMessage(6) {
            for (field, value) in [(1, frame.index + 1), (2, frame.index + 1), (3, library), (4, frame.index + 1)] {
              $0.put(field, unsigned: value)
            }
          }
        }
      }
    }
  }

  /// `known` says which stacks have been described.
  private mutating func putSamples(_ events: EventTable, known: inout [Bool]) {
    for row in 0..<events.count where events.stacks[row].exists {
      let (stack, (pid, tid)) = (events.stacks[row], ids(of: events.threads[row]))
      let path = exchange(&known[stack.index], with: true) ? [] : session.stacks.path(to: stack)
      let isInKernel = session.frames[session.stacks[stack].label].kind == .kernel
      _ = track(of: events.threads[row])
      packet(at: events.time(at: row)?.count, flags: 2) { packet in
        if !path.isEmpty {
          packet.putMessage(12) {
            $0.putMessage(7) { callstack in
              callstack.put(1, unsigned: stack.index + 1)
              for frame in path { callstack.put(2, unsigned: frame.index + 1) }
            }
          }
        }
        packet.putMessage(66) {
          for (field, value) in [
            (1, events.cpu(at: row) ?? 0), (2, pid), (3, tid), (4, stack.index + 1), (5, isInKernel ? 1 : 2),
          ] { $0.put(field, unsigned: value) }
        }
      }
    }
  }

  /// An event's type is 1 where a slice begins, 2 where it ends, 3 for an instant and 4 for a counter.
  private mutating func putEvent(
    _ type: Int, on track: Int, at time: Int64, _ fill: (inout MessageWriter) -> Void = { _ in }
  ) {
    packet(at: time) {
      $0.putMessage(11) {
        $0.put(9, unsigned: type)
        $0.put(11, unsigned: track)
        fill(&$0)
      }
    }
  }

  /// Slices that overlap go on tracks of their own, since those of one track must nest. The events are in time order,
  /// and `ends` has the end of each thread's tracks so far.
  private mutating func putSlices(of series: Series, ends: inout [ThreadID: [Int64]]) {
    let (session, events, names, state) = (session, series.events, series[.name], series.traceKind?.state)
    let kind = state == nil ? TraceSeries.allCases.firstIndex { $0 == series.traceKind } ?? 0 : -1
    for row in events.times.indices where events.times[row] >= 0 {
      let (thread, start, length) = (events.threads[row], events.times[row], events.duration(at: row)?.count ?? 0)
      guard state == nil || length > 0 else { continue }
      let lane = ends[thread]?.firstIndex { $0 <= start } ?? ends[thread]?.count ?? 0
      if lane == ends[thread]?.count ?? 0 { ends[thread, default: []].append(0) }
      ends[thread]?[lane] = start + length
      let track = track([2, thread.index, kind, lane], under: track(of: thread)) {
        $0.put(2, text: state == nil ? series.name : "state")
      }
      // Slices of three series share the track of states, so one ends just before the next begins.
      let end = start + length - (state != nil && length > 1 ? 1 : 0)
      putEvent(length > 0 ? 1 : 3, on: track, at: start) { event in
        event.put(22, text: series.name)
        event.put(23, text: state?.rawValue ?? names.flatMap { session.text($0[row]) } ?? series.noun)
        for (detail, values) in zip(series.details, events.details)
        where values[row] != .unknown && detail.kind != .stack {
          guard detail != .name || state != nil, detail != .cut || values[row] != 0 else { continue }
          event.putMessage(4) {
            $0.put(10, text: detail == .name ? "reason" : detail.name)
            if detail.kind == .text {
              $0.put(6, text: session.text(values[row]) ?? "")
            } else {
              $0.put(4, unsigned: UInt64(bitPattern: values[row]))
            }
          }
        }
      }
      if length > 0 { putEvent(2, on: track, at: end) }
    }
  }

  /// Each value is that of the interval that starts there.
  private mutating func putCounters(_ series: Series) {
    for (index, column) in series.columns.enumerated() {
      for row in series.events.times.indices where series.events.times[row] >= 0 {
        let run = session.process(of: series.events.threads[row]).run.index
        let track = track([3, run, index]) {
          $0.put(2, text: column.name + (run == 0 ? "" : ", run \(run + 1)"))
          $0.putMessage(8) { $0.put(3, unsigned: column.unit == .nanoseconds ? 1 : column.unit == .count ? 2 : 3) }
        }
        putEvent(4, on: track, at: series.events.times[row]) { $0.put(30, unsigned: series.events.weights[index][row]) }
      }
    }
  }
}
