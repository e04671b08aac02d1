import SharkModel

/// Writes a session's main series in speedscope's format, with a sampled profile for each thread.
package struct SpeedscopeExport {
  private let session: Session
  private let column: WeightColumn
  private let emit: ([UInt8]) throws(Failure) -> Void

  /// speedscope knows its own files by this.
  private static let schema = "https://www.speedscope.app/file-format-schema.json"

  /// Every frame of `session` must have a name, as in a mined session. The format has room for one `weight`.
  package static func write(
    _ session: Session, events: [EventBlock], weight: WeightColumn, to emit: @escaping ([UInt8]) throws(Failure) -> Void
  ) throws(Failure) {
    try SpeedscopeExport(session: session, column: weight, emit: emit).write(events)
  }

  private func put(_ text: some StringProtocol) throws(Failure) { try emit(Array(text.utf8)) }

  private func write(_ events: [EventBlock]) throws(Failure) {
    var functions = Interner<FunctionID>()
    let places = session.frames.ids.map { frame in session.names[frame].map { functions.intern($0.function).index } }
    let frames = functions.values.map { session.names.functions[$0] } + [.noStack]
    let head = JSONText.object([
      "$schema": JSONText.quoted(Self.schema), "exporter": JSONText.quoted("Shark " + sharkVersion),
      "name": JSONText.quoted(session.runs[0].subject),
      "shared": JSONText.object(["frames": JSONText.list(frames.map(Self.frame))]),
    ])
    try put(head.dropLast() + #","profiles":["#)
    var isFirst = true
    try events.forEachThread(of: session.mainSeries, columns: ColumnChoice(times: true, weights: [column]), in: session)
    {
      thread, pages throws(Failure) in
      try put(exchange(&isFirst, with: false) ? "{" : ",{")
      try write(thread, pages) { stack in
        stack.exists ? session.stacks.path(to: stack).flatMap { places[$0.index] } : [frames.count - 1]
      }
    }
    try put("]}\n")
  }

  private static func frame(_ function: Function) -> String {
    let name = JSONText.quoted(function.name)
    if function.file.isEmpty { return JSONText.object(["name": name]) }
    let file = JSONText.quoted(function.file)
    if function.line == 0 { return JSONText.object(["name": name, "file": file]) }
    return JSONText.object(["name": name, "file": file, "line": String(function.line)])
  }

  private func write(_ id: ThreadID, _ pages: ThreadPages, frames: @escaping (StackID) -> [Int]) throws(Failure) {
    let thread = session.threads[id]
    let weights = session.mainSeries.columns.firstIndex(of: column)
    var total: Int64 = 0
    try JSONText.putColumn("samples", of: pages, to: emit) { events, row, _ in JSONText.list(frames(events.stacks[row]))
    }
    try JSONText.putColumn("weights", of: pages, to: emit) { events, row, _ in
      let weight = weights.map { events.weights[$0][row] } ?? 1
      total += weight
      return String(weight)
    }
    let name =
      (thread.name.isEmpty ? session.process(of: id).name : thread.name) + (thread.tid.map { " (\($0))" } ?? "")
    let rest = JSONText.object([
      "type": #""sampled""#, "name": JSONText.quoted(name), "startValue": "0", "endValue": String(total),
      "unit": JSONText.quoted(column.unit == .count ? "none" : column.unit.rawValue),
    ])
    try put(rest.dropFirst())
  }
}
