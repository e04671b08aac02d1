import SharkSystem
import Testing

@testable import SharkCollector

/// Choices that depend on the size of the machine.
@Suite struct LayoutTests {
  typealias Given = EventLayout.Circumstances

  @Test func aSmallMachineFollowsThreadsUnlessDescriptorsRunOut() {
    #expect(EventLayout(for: Given(cpuCount: 8, mayWatchCPUs: true)) == .perThread)
    #expect(EventLayout(for: Given(cpuCount: 8)) == .perThread)
    #expect(
      EventLayout(for: Given(cpuCount: 8, threadCount: 1100, descriptorLimit: 4096, mayWatchCPUs: true))
        == .timersPerCPU)
  }

  @Test func withThePrivilegeALargeMachineTakesNoEventsForEachThreadAndCPU() {
    var given = Given(cpuCount: 256, threadCount: 1100, descriptorLimit: 65_536, mayWatchCPUs: true)
    #expect(EventLayout(for: given).descriptorCount(given) < 3000)
    given.otherEventsPerCPU = 30
    #expect(EventLayout(for: given) == .allPerCPU)
    given.isPerCPU = false
    #expect(!EventLayout(for: given).hasCPUWideTimers)
  }

  @Test func withoutItATimerThatStaysOnIsItsOwnTracker() {
    #expect(EventLayout(for: Given(cpuCount: 256)) == .perThreadTimerOnly)
    #expect(EventLayout(for: Given(cpuCount: 256, hasSteadyTimer: false)) == .perThread)
  }

  @Test(arguments: [(2, 1, 1), (2, 2, 2), (64, 8, 56), (64, 51, 13), (64, 52, 64), (64, 63, 64)])
  func theRecorderKeepsOffBusyCPUsOnlyWhileEnoughAreLeft(cpus: Int32, busy: Int32, own: Int) {
    #expect(Placement.choose(among: Set(0..<cpus), busy: Set(0..<busy)).count == own)
  }
}
