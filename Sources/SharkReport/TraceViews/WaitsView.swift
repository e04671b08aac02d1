import SharkAnalysis
import SharkModel

extension View {
  static let waits = View(
    name: "waits", summary: "Of a trace: blocked time by stack and cause, with the stack that ended the wait",
    subject: .series(.waits),
    needs: Needs(
      by: [.thread] + [.name, .call, .waker, .wakerStack, .cut, .file, .kernelStack].map(EventKey.detail),
      weights: Profile.summedWeights,
      longest: true, weightless: true)
  ) { profile, labels, context in
    let labels = labels ?? context.labels(for: profile)
    return ViewResult(.stacks(profile, labels)) { () throws(Failure) in
      try WaitsView(profile: profile, labels: labels, context: context).table()
    }
  }
}

private struct WaitsView {
  /// Waits that are alike. Its stacks are nodes of call trees, in which equal ones are the same.
  private struct Key: Hashable {
    let cause: String?
    let call: String?
    let stack: CallTree.NodeID
    let waker: String?
    let wakerStack: CallTree.NodeID
  }

  private let profile: Profile
  private let labels: Labels
  private let context: ViewContext
  private let wakers: Profile
  private let wakerStacks: [Int32: StackID]
  private let kernel: Profile
  private let kernelStacks: [Int32: StackID]
  private let rows: [(key: Key, events: [Profile.Event], weight: Int64)]

  init(profile: Profile, labels: Labels, context: ViewContext) throws(Failure) {
    (self.profile, self.labels, self.context) = (profile, labels, context)
    func stacks(of detail: DetailColumn, carved: Bool) throws(Failure) -> (Profile, [Int32: StackID]) {
      let (hasStack, other) = (profile.detail(detail), try profile.withStacks(of: detail, carved: carved))
      let byRow = other.events.filter { hasStack($0) != nil }.map { ($0.row, $0.stack) }
      return (other, Dictionary(uniqueKeysWithValues: byRow))
    }
    let (wakers, wakerStacks) = try stacks(of: .wakerStack, carved: true)
    (self.wakers, self.wakerStacks) = (wakers, wakerStacks)
    (kernel, kernelStacks) = try stacks(of: .kernelStack, carved: false)
    let (own, theirs) = (CallTree(profile, labels: labels), CallTree(wakers, labels: labels))
    let (cause, call, waker) = (profile.text(.name), profile.text(.call), profile.text(.waker))
    rows = Dictionary(grouping: profile.events.filter { $0.weight > 0 }) {
      Key(
        cause: cause($0), call: call($0), stack: own.node(of: $0.stack), waker: waker($0),
        wakerStack: wakerStacks[$0.row].map(theirs.node) ?? .absent)
    }.map { ($0, $1, $1.reduce(0) { $0 + $1.weight }) }.sorted { ($1.2, $0.1[0].row) < ($0.2, $1.1[0].row) }
  }

  /// The values that a row's waits have, the heaviest first.
  private func ranked<Part: Hashable & Comparable>(in row: Int, by part: (Profile.Event) -> Part?) -> [Part] {
    var weights: [Part: Int64] = [:]
    for event in rows[row].events { if let own = part(event) { weights[own, default: 0] += event.weight } }
    return weights.sorted { ($1.value, $0.key) < ($0.value, $1.key) }.map(\.key)
  }

  /// The heaviest, from its root.
  private func kernelStack(_ row: Int) -> [String]? {
    ranked(in: row) { kernelStacks[$0.row] }.first.map { stack in
      kernel.tree.path(to: stack).map { kernel.sites.function(at: $0).name }
    }
  }

  /// Only where the call does not say it all. The way in and the scheduler are the same for every wait.
  private func kernelLine(_ row: Int) -> String? {
    let causes = [WaitCause.inputOutput, .pageFault, .other].map(\.rawValue)
    guard rows[row].key.cause.map(causes.contains) == true, let names = kernelStack(row) else { return nil }
    let telling = names.filter { name in !["schedule", "syscall_", "SYSCALL_", "_sys_"].contains(where: name.has) }
    return telling.isEmpty ? nil : "  in the kernel: " + telling.reversed().joined(separator: " ← ")
  }

  func table() throws(Failure) -> Table {
    let (session, isCut) = (profile.session, profile.detail(.cut))
    func stack(_ row: Int) -> StackID { rows[row].events[0].stack }
    func wakerStack(_ row: Int) -> StackID? { wakerStacks[rows[row].events[0].row] }
    func threads(_ row: Int) -> [String] { Set(rows[row].events.map(profile.thread)).sorted().map(session.title) }
    let file = profile.text(.file)
    func files(_ row: Int) -> [String] { ranked(in: row, by: file) }
    func place(_ row: Int) -> String {
      let files = files(row)
      return (rows[row].key.call.map { " in " + $0 } ?? "") + (files.first.map { " on " + $0 } ?? "")
        + (files.count > 1 ? " and \((files.count - 1).grouped) more" : "")
    }
    func lines(_ row: Int) -> Value {
      let (key, threads) = (rows[row].key, threads(row))
      let who =
        threads.count == 1
        ? session.caption(of: profile.thread(of: rows[row].events[0])) : threads.count.counting("thread")
      let isUnfinished = key.waker == nil && rows[row].events.allSatisfy { isCut($0) == 1 }
      let ending = isUnfinished ? "still waiting at an edge of the recording" : "woken by \(key.waker ?? "unknown")"
      let lines = [
        profile.line(of: stack(row), labels: labels), kernelLine(row),
        "  \(who)\(place(row)), \(ending)" + (wakerStack(row) == nil ? "" : ":"),
        wakerStack(row).map { "  " + wakers.line(of: $0, labels: labels) },
      ]
      return Value(lines.compactMap { $0 })
    }
    let sums = profile.sumColumns { rows[$0].events }.filter { $0.key == "count" || $0.key == "time" }
    let columns =
      context.weightColumns(profile) { rows[$0].weight }
      + sums.map { Column($0.key, $0.key == profile.column.name ? nil : $0.title, $0.kind, cell: $0.cell) } + [
        Column("maximum", "Max", .quantity(.nanoseconds)) { Value(rows[$0].events.map(profile.longest).max()) },
        Column("cause", "Cause", .identifier) { Value(rows[$0].key.cause) },
        Column("call", nil, .text) { Value(rows[$0].key.call) },
        Column("file", nil, .text) { Value(files($0).first) }, Column("files", nil, .text) { Value(files($0)) },
        Column("kernel_stack", nil, .text) { kernelStack($0).map(Value.init) ?? .null },
        Column("name", nil, .text) { Value(profile.names(of: stack($0), labels: labels).last) },
        Column("stack", nil, .text) { Value(profile.names(of: stack($0), labels: labels)) },
        Column("waiters", nil, .text) { Value(threads($0)) },
        Column("waker", nil, .text) { .text(rows[$0].key.waker ?? "unknown") },
        Column("waker_stack", nil, .text) {
          wakerStack($0).map { Value(wakers.names(of: $0, labels: labels)) } ?? .null
        },
        Column(nil, "Stack, and its waker's", .lines, cell: lines),
      ]
    var fitted = context
    fitted.lineBudget = context.lineBudget.map { max(3, $0 * 3 / 10) }
    var table = try Table(rowCount: rows.count, columns: columns).arranged(for: fitted, noun: "wait")
    table.footnotes.append(session.wakeUpNote)
    return table
  }
}
