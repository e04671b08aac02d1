import FoundationEssentials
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
    let series = session.mainSeries
    // A timer's samples are counted, as the profiler's own are.
    let column = series.kind == .timeSamples ? .count : weight
    try FirefoxExport(session: session, series: series, column: column, threadCounts: counts, emit: emit).write(events)
  }

  private func put(_ text: String) throws(Failure) { try emit(Array(text.utf8)) }

  private static func quoted(_ text: String) -> String {
    (try? JSONEncoder().encode(text)).map { String(decoding: $0, as: UTF8.self) } ?? "null"
  }
  private static func list(_ items: some Sequence<some CustomStringConvertible>) -> String {
    "[" + items.map(\.description).joined(separator: ",") + "]"
  }
  private static func object(_ members: KeyValuePairs<String, String>) -> String {
    "{" + members.map { "\"\($0)\":\($1)" }.joined(separator: ",") + "}"
  }
  private static func milliseconds(_ time: Nanoseconds?) -> String {
    time.map { String(Double($0.count) / 1e6) } ?? "null"
  }

  private func write(_ events: [EventBlock]) throws(Failure) {
    let categories = [("Other", "grey"), ("User", "yellow"), ("Kernel", "orange")].map {
      Self.object(["name": Self.quoted($0), "color": Self.quoted($1), "subcategories": #"["Other"]"#])
    }
    let meta = Self.object([
      "version": "27", "preprocessedProfileVersion": "47", "product": Self.quoted(session.runs[0].subject),
      "importedFrom": #""Shark""#, "processType": "0", "stackwalk": "1",
      "interval": Self.milliseconds(series.timerPeriod ?? .milliseconds(1)),
      "startTime": Self.milliseconds(session.runs[0].date ?? .zero), "symbolicated": "true",
      "categories": Self.list(categories), "markerSchema": "[]", "usesOnlyOneStackType": "true",
      "doesNotUseFrameImplementation": "true", "sourceCodeIsNotOnSearchfox": "true",
    ])
    try put(Self.object(["meta": meta, "libs": "[]", "pages": "[]"]).dropLast() + #","threads":["#)
    var isFirst = true
    try events.forEachThread(of: series, columns: ColumnChoice(times: true, weights: [column]), in: session) {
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
    func all(_ value: String, _ count: Int) -> String { Self.list(repeatElement(value, count: count)) }
    func line(_ number: UInt32) -> String { number == 0 ? "null" : String(number) }
    let stackTable = Self.object([
      "length": String(stacks.count), "prefix": Self.list(stacks.map { place(of: session.stacks[$0].parent) }),
      "frame": Self.list(stacks.map { frames.intern(session.stacks[$0].label).index }),
      "category": Self.list(stacks.map { category(session.stacks[$0].label) }),
      "subcategory": all("0", stacks.count),
    ])
    let count = frames.values.count
    let frameTable = Self.object([
      "length": String(count), "func": Self.list(frames.values.map { functions.intern(location($0).function).index }),
      "line": Self.list(frames.values.map { line(location($0).line) }),
      "category": Self.list(frames.values.map(category)), "subcategory": all("0", count), "address": all("-1", count),
      "inlineDepth": all("0", count),
      "nativeSymbol": all("null", count), "innerWindowID": all("0", count), "implementation": all("null", count),
      "column": all("null", count),
    ])
    let named = functions.values.map { session.names.functions[$0] }
    let funcTable = Self.object([
      "length": String(named.count), "name": Self.list(named.map { strings.intern($0.name).index }),
      "resource": Self.list(named.map { $0.library.map { libraries.intern($0.name).index } ?? -1 }),
      "fileName": Self.list(named.map { $0.file.isEmpty ? "null" : String(strings.intern($0.file).index) }),
      "lineNumber": Self.list(named.map { line($0.line) }),
      "columnNumber": all("null", named.count), "isJS": all("false", named.count),
      "relevantForJS": all("false", named.count),
    ])
    let resourceTable = Self.object([
      "length": String(libraries.values.count), "name": Self.list(libraries.values.map { strings.intern($0).index }),
      "lib": all("null", libraries.values.count),
      "host": all("null", libraries.values.count), "type": all("0", libraries.values.count),
    ])
    // IDs repeat between runs and are reused within one, and the profiler takes text for those.
    let isShared = threadCounts[thread.tid] != 1 || thread.tid == nil
    let tables = Self.object([
      "name": Self.quoted(thread.name.isEmpty ? process.name : thread.name), "processName": Self.quoted(process.name),
      "processType": #""default""#,
      "pid": Self.quoted(
        "\(process.pid ?? 0)" + (session.runs.count > 1 || process.pid == nil ? ".\(thread.process.index)" : "")),
      "tid": isShared ? Self.quoted("\(thread.tid ?? 0).\(id.index)") : String(thread.tid ?? 0),
      "isMainThread": String(thread.tid == process.pid),
      "processStartupTime": Self.milliseconds(process.start ?? .zero),
      "processShutdownTime": Self.milliseconds(process.end),
      "registerTime": Self.milliseconds(thread.start ?? .zero), "unregisterTime": Self.milliseconds(thread.end),
      "pausedRanges": "[]",
      "stackTable": stackTable, "frameTable": frameTable, "funcTable": funcTable,
      "resourceTable": resourceTable,
      "markers": #"{"length":0,"name":[],"startTime":[],"endTime":[],"phase":[],"category":[],"data":[]}"#,
      "nativeSymbols": #"{"length":0,"libIndex":[],"address":[],"name":[],"functionSize":[]}"#,
      "stringArray": Self.list(strings.values.map(Self.quoted)),
    ])
    try put(String(tables.dropLast()))
    try writeSamples(pages, place: place)
    try put("}")
  }

  /// A column at a time, each a page at a time. Samples with no times stand a millisecond apart.
  private func writeSamples(_ pages: ThreadPages, place: @escaping (StackID) -> String) throws(Failure) {
    var count = 0
    func putColumn(_ name: String, _ cell: @escaping (EventTable, _ row: Int) -> String) throws(Failure) {
      count = 0
      try put("\"\(name)\":[")
      try pages { events throws(Failure) in
        guard events.count > 0 else { return }
        try put((count == 0 ? "" : ",") + (0..<events.count).map { cell(events, $0) }.joined(separator: ","))
        count += events.count
      }
      try put("],")
    }
    // The format has counts, milliseconds and bytes.
    let unit = column.unit
    let weights = series.columns.firstIndex(of: column)
    try put(#","samples":{"#)
    try putColumn("stack") { place($0.stacks[$1]) }
    try putColumn("time") { Self.milliseconds($0.time(at: $1) ?? .milliseconds(Int64(count + $1))) }
    try putColumn("weight") { events, row in
      let weight = weights.map { events.weights[$0][row] } ?? 1
      return unit == .nanoseconds ? Self.milliseconds(Nanoseconds(weight)) : String(weight)
    }
    let type = Self.quoted(unit == .nanoseconds ? "tracing-ms" : unit == .bytes ? "bytes" : "samples")
    try put(String(Self.object(["length": String(count), "weightType": type]).dropFirst()))
  }
}
