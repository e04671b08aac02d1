import SharkModel

/// Writes a session's main series in version 47 of the Firefox Profiler's processed format, which later versions upgrade.
package struct FirefoxExport {
  private let session: Session
  private let series: Series
  private let column: WeightColumn
  private let threadCounts: [Int32?: Int]
  private let emit: ([UInt8]) throws(Failure) -> Void

  /// Every frame of `session` must have a name, as in a mined session. The format has room for one `weight`.
  package static func write(
    _ session: Session, events: [EventBlock], weight: WeightColumn, to emit: @escaping ([UInt8]) throws(Failure) -> Void
  ) throws(Failure) {
    let counts = Dictionary(session.threads.map { ($0.tid, 1) }, uniquingKeysWith: +)
    try FirefoxExport(session: session, series: session.mainSeries, column: weight, threadCounts: counts, emit: emit)
      .write(events)
  }

  private func put(_ text: String) throws(Failure) { try emit(Array(text.utf8)) }

  private static func milliseconds(_ time: Nanoseconds?) -> String {
    time.map { String(Double($0.count) / 1e6) } ?? "null"
  }

  private func write(_ events: [EventBlock]) throws(Failure) {
    let categories = [("Other", "grey"), ("User", "yellow"), ("Kernel", "orange")].map {
      JSONText.object(["name": JSONText.quoted($0), "color": JSONText.quoted($1), "subcategories": #"["Other"]"#])
    }
    let meta = JSONText.object([
      "version": "27", "preprocessedProfileVersion": "47", "product": JSONText.quoted(session.runs[0].subject),
      "importedFrom": #""Shark""#, "processType": "0", "stackwalk": "1",
      "interval": Self.milliseconds(series.timerPeriod ?? .milliseconds(1)),
      "startTime": Self.milliseconds(session.runs[0].date ?? .zero), "symbolicated": "true",
      "categories": JSONText.list(categories), "markerSchema": "[]", "usesOnlyOneStackType": "true",
      "doesNotUseFrameImplementation": "true", "sourceCodeIsNotOnSearchfox": "true",
      "sampleUnits": #"{"time":"ms","eventDelay":"ms","threadCPUDelta":"ns"}"#,
    ])
    try put(JSONText.object(["meta": meta, "libs": "[]", "pages": "[]"]).dropLast() + #","threads":["#)
    var isFirst = true
    let columns = ColumnChoice(times: true, weights: [column, cpuColumn ?? column])
    try events.forEachThread(of: series, columns: columns, in: session) {
      thread, pages throws(Failure) in
      if !exchange(&isFirst, with: false) { try put(",") }
      try write(thread, pages)
    }
    try put("]}\n")
  }

  /// Each thread has tables of its own.
  private func write(_ id: ThreadID, _ pages: ThreadPages) throws(Failure) {
    let (thread, process) = (session.threads[id], session.process(of: id))
    var (strings, libraries, functions, frames) = (
      Interner<String>(), Interner<String>(), Interner<FunctionID>(), Interner<FrameID>()
    )
    var used: Set<StackID> = []
    try pages { events in
      for var node in events.stacks {
        while node.exists && used.insert(node).inserted { node = session.stacks[node].parent }
      }
    }
    let stacks = used.sorted()
    func place(of stack: StackID) -> String { stack.exists ? String(stacks.partitionPoint { $0 >= stack }) : "null" }
    func location(_ frame: FrameID) -> NameTable.Location {
      session.names[frame].last ?? NameTable.Location(function: FunctionID(0))
    }
    func category(_ frame: FrameID) -> Int {
      session.names.functions[location(frame).function].library?.kind == .kernel ? 2 : 1
    }
    func all(_ value: String, _ count: Int) -> String { JSONText.list(repeatElement(value, count: count)) }
    func line(_ number: UInt32) -> String { number == 0 ? "null" : String(number) }
    let stackTable = JSONText.object([
      "length": String(stacks.count), "prefix": JSONText.list(stacks.map { place(of: session.stacks[$0].parent) }),
      "frame": JSONText.list(stacks.map { frames.intern(session.stacks[$0].label).index }),
      "category": JSONText.list(stacks.map { category(session.stacks[$0].label) }),
      "subcategory": all("0", stacks.count),
    ])
    let count = frames.values.count
    let frameTable = JSONText.object([
      "length": String(count),
      "func": JSONText.list(frames.values.map { functions.intern(location($0).function).index }),
      "line": JSONText.list(frames.values.map { line(location($0).line) }),
      "category": JSONText.list(frames.values.map(category)), "subcategory": all("0", count),
      "address": all("-1", count),
      "inlineDepth": all("0", count),
      "nativeSymbol": all("null", count), "innerWindowID": all("0", count), "implementation": all("null", count),
      "column": all("null", count),
    ])
    let named = functions.values.map { session.names.functions[$0] }
    let funcTable = JSONText.object([
      "length": String(named.count), "name": JSONText.list(named.map { strings.intern($0.name).index }),
      "resource": JSONText.list(named.map { $0.library.map { libraries.intern($0.name).index } ?? -1 }),
      "fileName": JSONText.list(named.map { $0.file.isEmpty ? "null" : String(strings.intern($0.file).index) }),
      "lineNumber": JSONText.list(named.map { line($0.line) }),
      "columnNumber": all("null", named.count), "isJS": all("false", named.count),
      "relevantForJS": all("false", named.count),
    ])
    let resourceTable = JSONText.object([
      "length": String(libraries.values.count),
      "name": JSONText.list(libraries.values.map { strings.intern($0).index }),
      "lib": all("null", libraries.values.count),
      "host": all("null", libraries.values.count), "type": all("0", libraries.values.count),
    ])
    // IDs repeat between runs and are reused within one, and the profiler takes text for those.
    let isShared = threadCounts[thread.tid] != 1 || thread.tid == nil
    let tables = JSONText.object([
      "name": JSONText.quoted(thread.name.isEmpty ? process.name : thread.name),
      "processName": JSONText.quoted(process.name),
      "processType": #""default""#,
      "pid": JSONText.quoted(
        "\(process.pid ?? 0)" + (session.runs.count > 1 || process.pid == nil ? ".\(thread.process.index)" : "")),
      "tid": isShared ? JSONText.quoted("\(thread.tid ?? 0).\(id.index)") : String(thread.tid ?? 0),
      "isMainThread": String(thread.tid == process.pid),
      "processStartupTime": Self.milliseconds(process.start ?? .zero),
      "processShutdownTime": Self.milliseconds(process.end),
      "registerTime": Self.milliseconds(thread.start ?? .zero), "unregisterTime": Self.milliseconds(thread.end),
      "pausedRanges": "[]",
      "stackTable": stackTable, "frameTable": frameTable, "funcTable": funcTable,
      "resourceTable": resourceTable,
      "markers": #"{"length":0,"name":[],"startTime":[],"endTime":[],"phase":[],"category":[],"data":[]}"#,
      "nativeSymbols": #"{"length":0,"libIndex":[],"address":[],"name":[],"functionSize":[]}"#,
      "stringArray": JSONText.list(strings.values.map(JSONText.quoted)),
    ])
    try put(String(tables.dropLast()))
    try writeSamples(pages, place: place)
    try put("}")
  }

  /// The column of each sample's CPU time. Without it, the profiler draws a thread as busy from one sample to the next.
  private var cpuColumn: WeightColumn? {
    let column: WeightColumn = series.kind == .timeSamples ? .time : .cpuTime
    return series.columns.contains(column) ? column : nil
  }

  /// Samples with no times stand a millisecond apart.
  private func writeSamples(_ pages: ThreadPages, place: @escaping (StackID) -> String) throws(Failure) {
    // The format has counts, milliseconds and bytes.
    let unit = column.unit
    let weights = series.columns.firstIndex(of: column)
    try put(#","samples":{"#)
    let count = try JSONText.putColumn("stack", of: pages, to: emit) { events, row, _ in place(events.stacks[row]) }
    try JSONText.putColumn("time", of: pages, to: emit) { events, row, number in
      Self.milliseconds(events.time(at: row) ?? .milliseconds(Int64(number)))
    }
    try JSONText.putColumn("weight", of: pages, to: emit) { events, row, _ in
      let weight = weights.map { events.weights[$0][row] } ?? 1
      return unit == .nanoseconds ? Self.milliseconds(Nanoseconds(weight)) : String(weight)
    }
    if let cpu = cpuColumn.flatMap(series.columns.firstIndex(of:)) {
      try JSONText.putColumn("threadCPUDelta", of: pages, to: emit) { events, row, _ in String(events.weights[cpu][row])
      }
    }
    let type = JSONText.quoted(unit == .nanoseconds ? "tracing-ms" : unit == .bytes ? "bytes" : "samples")
    try put(String(JSONText.object(["length": String(count), "weightType": type]).dropFirst()))
  }
}
