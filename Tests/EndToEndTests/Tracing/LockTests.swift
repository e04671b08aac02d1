import Testing

@Suite(.enabled(if: canTrace, "a system trace needs root and tracefs")) struct LockTests {
  private let work: Workspace

  init() throws { work = try Workspace() }

  private func locks(builtBy compiler: String) throws -> JSON {
    try work.run("\(compiler) -o locks; shark record -o a.shk --config system-trace -- ./locks >waited")
    return try work.json("report a.shk --view locks")
  }

  @Test func theBlameGoesToWhoeverKeptTheLock() throws {
    let locks = try locks(builtBy: "g++ -O2 -g -std=c++17 -pthread $P/locks.cpp")
    let queue = locks.row("queue_lock")
    #expect(queue.holder.text == "hog" && queue.waiting_in[0].name.text == "victim" && queue.waiters.items.count >= 3)
    let held = queue.holders.items.reduce(0) { $0 + $1.time.number }
    #expect(queue.holders[0].time.number > 0.8 * held)
    #expect(held + queue.waking_time.number + queue.unknown_time.number == queue.wait_time.number)
    #expect(isNear(queue.wait_time.number / (try #require(Double(work.read("waited").dropLast()))), 1, within: 0.1))

    #expect(
      locks.row("shop::catalog_lock").holder.text == "reload" && locks.row("shop::catalog_lock").kind.text == "rwlock")
    #expect(locks.rows.items.contains { $0.name.text.hasPrefix("0x") && $0.holder.text == "resize" })
    #expect(locks.row("has_work").count.number.isNaN && locks.condition_time.number > 0.3e9)
    // Mining removes the frames that tell a lock from a condition variable.
    #expect(
      try work.json("report a.shk --view locks --charge-system").row("queue_lock").wait_time.number
        == queue.wait_time.number)
    #expect(try work.json("report a.shk --view advice").rows[0].rule.text == "lock-contention")
  }

  @Test func rustsMutex() throws {
    let locks = try locks(builtBy: "rustc -O -g $P/locks.rs")
    #expect(locks.rows[0].name.text == "locks::TABLE" && locks.rows[0].holder.text == "locks::hog")
    #expect(locks.row("locks::INDEX").holder.text == "locks::rebuild")
    #expect(locks.row("locks::IDLE").count.number.isNaN && locks.condition_time.number > 0.1e9)
  }

  @Test func swiftsMutex() throws {
    let locks = try locks(builtBy: "swiftc -O -g $P/locks.swift")
    #expect(locks.rows[0].name.text.contains("Shared.table") && locks.rows[0].holder.text.contains("hog()"))
  }
}
