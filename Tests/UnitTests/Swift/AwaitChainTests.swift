import SharkModel
import Testing

@testable import SharkAnalysis
@testable import SharkRuntimes
@testable import SharkSymbols

@Suite struct AwaitChainTests {
  /// Code is below 0x1000.
  private struct Code: RunningCode {
    var ownResume: UInt64?

    func isCode(_ address: UInt64) -> Bool { (1..<0x1000).contains(address) }
    func isCallee(resumingAt resume: UInt64, foundBy evidence: AwaitChain.Evidence) -> Bool { resume == ownResume }
  }

  /// A task's memory, built as the runtime would. Its first context is at 0x100 past its start.
  private struct Task {
    let address: UInt64
    var id: UInt64 = 1
    var anchor: UInt64 = 0
    var allocations: [TaskWalkEntry] = []
    var end = [TaskWalkEntry(address: 2, first: 0, second: 0)]
    private(set) var context: UInt64

    init(at address: UInt64, id: UInt64 = 1, anchor: UInt64 = 0) {
      self.address = address
      self.id = id
      self.anchor = anchor
      context = address + 0x100
    }

    @discardableResult
    mutating func allocate(_ first: UInt64 = 0, _ second: UInt64 = 0) -> UInt64 {
      let start = address + 0x1000 + 0x40 * UInt64(allocations.count)
      allocations.append(TaskWalkEntry(address: start, first: first, second: second))
      return start
    }

    mutating func call(resumingAt resume: UInt64) { context = allocate(context, resume) }

    mutating func suspend(on context: TaskWalkEntry, at code: UInt64) {
      end = [context, TaskWalkEntry(address: context.address | 3, first: code, second: 0)]
    }

    var entries: [TaskWalkEntry] {
      [TaskWalkEntry(address: address | 1, first: id, second: anchor)] + allocations.reversed() + end
    }
  }

  private func steps(_ tasks: Task..., held: HeldContexts = HeldContexts(), code: Code = Code()) -> [AwaitChain.Step] {
    AwaitChain(TaskReading(entries: tasks.flatMap(\.entries)), held: held, code: code).steps
  }

  private func awaited(_ resumes: UInt64...) -> [AwaitChain.Step] { resumes.map { .code($0, .awaited) } }

  @Test func staleBytesNeverChangeTheCallersOfAFunctionThatHoldsItsContext() {
    var generator = SeededGenerator(state: 24)
    for _ in 0..<500 {
      var task = Task(at: 0x10000)
      var truth: [AwaitChain.Step] = []
      for _ in 0..<Int.random(in: 1...30, using: &generator) {
        let resume = UInt64.random(in: 1..<0x1000, using: &generator)
        if Bool.random(using: &generator) {
          task.call(resumingAt: resume)
          truth.append(.code(resume, .awaited))
        } else {
          let stale = [0, task.context, task.address + 0x100] + task.allocations.map(\.address)
          task.allocate(stale.randomElement(using: &generator) ?? 0, resume)
        }
      }
      #expect(steps(task, held: HeldContexts(inRegister: task.context)) == truth)
      #expect(steps(task, held: HeldContexts(inFrame: task.context, inRegister: task.allocations[0].address)) == truth)
    }
  }

  @Test func withNoContextInHandTheNewestCounts() {
    var task = Task(at: 0x10000)
    task.allocate(0x20100, 9)
    task.call(resumingAt: 1)
    task.call(resumingAt: 2)
    task.allocate(task.context, 0x5000)
    task.allocate(0x30100, 9)
    #expect(steps(task, held: HeldContexts(inRegister: 7)) == awaited(1, 2))
    #expect(steps(task, code: Code(ownResume: 2)) == awaited(1))
  }

  @Test func aChildStandsUnderTheFunctionThatHasItWhereverItsParentIsNow() {
    var parent = Task(at: 0x10000)
    parent.call(resumingAt: 1)
    let owner = parent.allocations[0]
    var child = Task(at: 0x50000, id: 2, anchor: parent.allocate() + 16)
    child.call(resumingAt: 8)
    let below = [.childTask] + awaited(8)

    let hidden = AwaitChain.Owner(parent: 1, child: 2, depth: 1, role: .groupOwner)
    #expect(steps(child, parent) == awaited(1) + [.hiddenOwner(hidden)] + below)
    var waiting = parent
    waiting.suspend(on: owner, at: 5)
    #expect(steps(child, waiting) == awaited(1) + [.code(5, .groupOwner)] + below)
    waiting.suspend(on: TaskWalkEntry(address: owner.address + 16, first: owner.address, second: 6), at: 0x999)
    #expect(steps(child, waiting) == awaited(1) + [.code(6, .groupOwner)] + below)
    parent.call(resumingAt: 2)
    parent.call(resumingAt: 3)
    #expect(steps(child, parent) == awaited(1) + [.code(2, .groupOwner)] + below)
    parent.end = []
    #expect(steps(child, parent) == [.unknown(.broken)] + below)
  }

  @Test func aHiddenOwnerIsNamedOnlyByASampleFromItsChildsLifetime() {
    var owners = HiddenOwners()
    let owner = AwaitChain.Owner(parent: 1, child: 2, depth: 1, role: .letOwner)
    owners.noteSample(ofTask: 1, in: ProcessID(0)) { [10, 11] }
    #expect(owners.address(of: owner, in: ProcessID(0)) == nil)
    owners.noteSample(ofTask: 1, in: ProcessID(1)) { [10, 12] }
    #expect(owners.address(of: owner, in: ProcessID(0)) == nil)
    owners.noteSample(ofTask: 1, in: ProcessID(0)) { [10, 13, 14] }
    #expect(owners.address(of: owner, in: ProcessID(0)) == 13)
  }

  @Test func aWalkThatRanOutOfRoomIsTooDeep() {
    var task = Task(at: 0x10000)
    for _ in 1..<TaskReading.mostEntries { task.call(resumingAt: 1) }
    task.end = []
    #expect(steps(task) == [.unknown(.tooDeep)])
  }

  @Test(arguments: [
    (
      "_ZN5swift9RefCountsINS_13RefCountBitsTILNS_19RefCountInlinednessE1EEEE15doDecrementSlowILNS_13PerformDeinitE1EEEbS3_j",
      "swift_release"
    ),
    ("_ZN5swift9RefCountsINS_21SideTableRefCountBitsEE13incrementSlowES1_j", "swift_retain"),
    ("_ZN5swift9RefCountsINS_21SideTableRefCountBitsEE20incrementUnownedSlowEj", "swift_unownedRetain"),
    ("__swift_release_", "swift_release"), ("async_MainTQ0_", "async_Main"),
  ])
  func theRuntimesPartsReadAsWhatTheyDo(symbol: String, name: String) {
    #expect(Function(symbol: symbol, library: nil).name == name)
  }

  @Test func theCompilersOwnFunctionsArePlumbing() {
    let generated = [
      "$s1m1SVWOy", "$s1m1SVwcp", "$s1m1SVwxx", "$s1m1fyyFTA", "$sIeg_ytIegr_TR", "$s1m1SVAA1PA2aDP1fyyFTW",
    ]
    #expect(generated.filter { !Function(symbol: $0, library: nil).isSwiftPlumbing } == [])
    #expect(
      ["$s1m1fyyF", "$s1m7destroyyyF", "$s1m1fyyFyycfU_"].allSatisfy {
        !Function(symbol: $0, library: nil).isSwiftPlumbing
      })
  }
}
