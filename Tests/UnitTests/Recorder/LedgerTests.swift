import SharkAnalysis
import SharkConvert
import SharkModel
import SharkSession
import Testing

@testable import SharkExchange

@Suite struct LedgerTests {
  private func refusal(of kind: Anomaly, withSignposts: Bool = false) -> String {
    var run = Run()
    run.ledger.add(3, of: kind, because: "This is why.")
    return failure { try run.checkFitForGate(withSignposts: withSignposts) }
  }

  @Test(arguments: [
    Anomaly.lostSamples, .lostEvents, .fullRings, .lateProbes, .untracedCode, .unfollowedTasks, .lostTaskRecords,
    .unreadCounters, .throttles, .malformedRecords, .skippedLines, .incompleteFiles,
    Anomaly(name: "of a later release"),
  ])
  func noGapPassesAGate(kind: Anomaly) {
    #expect(refusal(of: kind).contains("\(kind.name): 3") && refusal(of: kind).contains("This is why."))
  }

  @Test func whatLeavesTheWeightsRightIsNoGap() {
    #expect([.unwalkedStacks, .unreadImages, .lostThreadTimes, .lostSignposts].allSatisfy { refusal(of: $0).isEmpty })
    #expect(!refusal(of: .lostSignposts, withSignposts: true).isEmpty)
  }

  @Test func aFileKeepsTheCountsAndTheCauses() throws {
    var session = try Session(folded: "main;work 1")
    session.runs[0].ledger.add(2, of: .unfollowedTasks, because: "One cause.")
    session.runs[0].ledger.add(1, of: .unfollowedTasks, because: "Another.")
    let ledger = try SessionFile(bytes: try session.encoded).session.runs[0].ledger
    #expect(ledger[.unfollowedTasks] == 3 && ledger.allCauses == ["Another.", "One cause."])
  }

  @Test func pprofCommentsCarryTheCounts() {
    var ledger = Ledger()
    ledger.add(12, of: .lostSamples)
    ledger.add(1, of: .incompleteFiles)
    var read = Ledger()
    let notes = (ledger.pprofComments + ["Shark counted sheep"]).filter { !read.add(pprofComment: $0) }
    #expect(read == ledger && notes == ["Shark counted sheep"])
  }
}
