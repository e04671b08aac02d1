import SharkAnalysis
import SharkModel

extension View {
  static let locks = View(
    name: "locks", summary: "Of a system trace: each contended lock, with its waiters and who held it meanwhile",
    subject: .series(.syscalls), traits: [.refusesGrouping, .choosesItsWeights], needs: LockContention.needs
  ) { profile, _, context throws(Failure) in
    let view = LocksView(contention: try LockContention(profile), context: context)
    var result = ViewResult(makeTable: view.table)
    result.details = [
      ("condition_time", .integer(view.contention.otherWaits[.condition] ?? 0)),
      ("other_futex_time", .integer(view.contention.otherWaits[.unknown] ?? 0)),
    ]
    return result
  }
}

private struct LocksView {
  let contention: LockContention
  let context: ViewContext

  private static let shownFunctions = 3

  private var session: Session { contention.waits.session }

  private func name(of lock: LockContention.Lock) -> String {
    lock.symbol ?? UInt64(bitPattern: lock.place.address).hexadecimal
  }

  private func list(_ shares: [LockContention.Share]) -> Value {
    .list(shares.map { ["name": Value($0.name), "time": .integer($0.time)] })
  }

  private func lines(of lock: LockContention.Lock) -> Value {
    func parts(_ shares: [(name: String, time: Int64)]) -> String {
      shares.filter { $0.time > lock.waits.sum / 200 }.sorted { $0.time > $1.time }.prefix(Self.shownFunctions).map {
        "\($0.name) \(share($0.time, of: lock.waits.sum).percentage)"
      }.joined(separator: ", ")
    }
    func named(_ shares: [LockContention.Share]) -> [(name: String, time: Int64)] {
      shares.map { (TextLayout.shorten(name: $0.name ?? Function.noStack.name, to: 40), $0.time) }
    }
    let isOfSeveral = session.processes.count > 1 && lock.place.process.exists
    let owner = isOfSeveral ? " in " + session.processes[lock.place.process].name : ""
    let rest = [("[waking up]", lock.blame.waking), ("[unknown]", lock.blame.unknown)]
    return Value([
      "\(name(of: lock)) (\(lock.use.rawValue)\(owner))", "  held by: " + parts(named(lock.holders) + rest),
      "  \(lock.threads.count.counting("thread")) waited in: " + parts(named(lock.waiters)),
    ])
  }

  func table() throws(Failure) -> Table {
    let locks = contention.locks
    let labels = context.labels(for: contention.releases)
    func holder(_ row: Int) -> LockContention.Share? { locks[row].holders.first { $0.name != nil } }
    func time(_ key: String, _ title: String?, _ value: @escaping (LockContention.Lock) -> Int64?) -> Column {
      Column(key, title, .quantity(.nanoseconds)) { Value(value(locks[$0])) }
    }
    let columns = [
      Column("name", nil, .text) { .text(name(of: locks[$0])) }, time("weight", nil, \.waits.sum),
      time("wait_time", "Waiting", \.waits.sum),
      Column("count", "Count", .quantity(.count)) { .integer(locks[$0].waits.count) },
      time("maximum", "Max", \.waits.maximum), Column("kind", nil, .text) { .text(locks[$0].use.rawValue) },
      Column("address", nil, .identifier) { .integer(locks[$0].place.address) },
      Column("pid", nil, .identifier) {
        Value(locks[$0].place.process.exists ? session.processes[locks[$0].place.process].pid : nil)
      },
      Column("waiters", nil, .text) { Value(locks[$0].threads.sorted().map(session.title)) },
      Column("waiting_in", nil, .text) { list(locks[$0].waiters) },
      Column("holder", nil, .text) { Value(holder($0)?.name) },
      Column("holder_stack", nil, .text) {
        holder($0).map { Value(contention.releases.names(of: $0.stack, labels: labels)) } ?? .null
      },
      Column("holders", nil, .text) { list(locks[$0].holders) }, time("waking_time", nil, \.blame.waking),
      time("unknown_time", nil, \.blame.unknown),
      Column(nil, "Lock, and who kept it", .lines) { lines(of: locks[$0]) },
    ]
    var fitted = context
    fitted.lineBudget = context.lineBudget.map { max(3, $0 / 3) }
    var table = try Table(rowCount: locks.count, columns: columns).arranged(for: fitted, noun: "lock")
    let others: KeyValuePairs<FutexUse, String> = [
      .condition: "on condition variables, semaphores and joins", .unknown: "on futexes of no known kind",
    ]
    let apart = others.compactMap { use, text in contention.otherWaits[use].map { "\(Nanoseconds($0)) \(text)" } }
    let note = apart.isEmpty ? nil : "Left out: \(apart.joined(separator: ", and ")). --view waits has those."
    if locks.isEmpty {
      table.whenEmpty = ["No thread slept on a lock.", note].compactMap { $0 }.joined(separator: " ")
    }
    table.footnotes += [note].compactMap { $0 }
    return table
  }
}
