import CHeapProtocol
import SharkBinary
import SharkConvert
import SharkModel
import Testing

@testable import SharkAgents
@testable import SharkCollector

/// The recorder's side of the agent's shared memory, on bytes that no agent wrote.
@Suite struct SharedRingTests {
  let untraced = UntracedCode()
  let headerSize = Int(SHARK_HEAP_HEADER_BYTES)

  private func family(takenRings: UInt64, capacity: Int) throws -> ProcessFamily {
    let header = withUnsafeBytes(of: takenRings, Array.init)
    let file = try FuzzTarget.sealedFile(header, at: 0, size: headerSize + capacity * HeapRing.size)
    return try ProcessFamily(file, name: "job", hasOwnPIDs: false, untraced: untraced)
  }

  /// Its ring holds `noteCount` notes, and its head is at `head`.
  private func process(noteCount: Int, head: UInt64) throws -> AgentProcess {
    let header =
      1 | UInt64(SHARK_HEAP_NOTE) << SHARK_HEAP_KIND_SHIFT | UInt64(SHARK_HEAP_STATUS) << SHARK_HEAP_DETAIL_SHIFT
    let ringHeader = [head] + repeatElement(0, count: headerSize / 8 - 1)
    let slots: [UInt64] = repeatElement([header, 5, 0, 0], count: noteCount).flatMap { $0 }
    let file = try FuzzTarget.sealedFile((ringHeader + slots).withUnsafeBytes(Array.init), at: 0, size: HeapRing.size)
    let ring = try HeapRing(file, offset: 0)
    let context = HeapContext(in: Pipeline(), sampleBytes: nil, untraced: untraced)
    let arrival = Arrival(greeting: Greeting(ring.greeting), pid: 1 << 22, ring: ring, inheritance: Inheritance())
    return AgentProcess(arrival, ring: ring, context: context)
  }

  @Test func ringsThatWereTakenAndNeverGreetedInAreCounted() throws {
    let family = try family(takenRings: 3, capacity: 8)
    #expect(family.poll(at: .now).isEmpty && untraced.count == 0)
    family.closeBooks(at: .now)
    #expect(untraced.count == 2)
  }

  @Test func aCountOfRingsThatWasOverwrittenIsAGap() throws {
    _ = try family(takenRings: .max, capacity: 100_000).poll(at: .now)
    #expect(untraced.warnings == [Obstacle.overwritten.warning(about: "job")])
  }

  @Test func aReadThatIsOutOfTimePausesAndGoesOnLater() throws {
    let process = try process(noteCount: 10, head: 10)
    #expect(try process.read(upTo: .never, stage: .running, pausingAt: .zero) == .outOfTime)
    #expect(process.ring.backlog == 9)
    #expect(try process.read(upTo: .never, stage: .running, pausingAt: .never) == .caughtUp)
    process.closeBooks()
    #expect(process.lostCount == 0 && untraced.count == 0)
  }

  @Test(arguments: [(AgentProcess.Stage.processEnded, Int64(3)), (.recordingEnded, 0)])
  func slotsThatWereClaimedAndNeverFilledAreLostIfTheirWriterDied(stage: AgentProcess.Stage, lost: Int64) throws {
    let process = try process(noteCount: 2, head: 5)
    _ = try process.read(upTo: .never, stage: stage, pausingAt: .never)
    process.closeBooks()
    #expect(process.lostCount == lost && untraced.count == min(lost, 1))
  }
}
