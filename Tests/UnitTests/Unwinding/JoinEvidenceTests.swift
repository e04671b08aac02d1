import SharkModel
import Testing

@testable import SharkConvert

@Suite struct JoinEvidenceTests {
  @Test func forgettingEndedThreadsSavesMemoryAndChangesNoJoin() {
    var (generator, builder) = (SeededGenerator(state: 5), StackTreeBuilder<Frame>())
    var (whole, pruned) = (JoinEvidence(), JoinEvidence())
    let cutFrame = FrameID(99)
    for thread in (0..<200).map({ ThreadID($0) }) {
      for _ in 0..<3 {
        let frames = (0..<6).map { FrameID(2 * $0 + Int.random(in: 0...1, using: &generator)) }
        let top = Int.random(in: 0..<4, using: &generator) == 0 ? 2 : 0
        var node = StackID.absent
        if top > 0 {
          let place = JoinEvidence.Place(thread: thread, frame: frames[top], stackPointer: UInt64(100 - top))
          node = whole.cut(at: place) { builder.tree.add(cutFrame, under: .absent) }
          _ = pruned.cut(at: place) { node }
        }
        for depth in top..<frames.count {
          node = builder.intern(frames[depth], under: node)
          let sighting = JoinEvidence.Sighting(thread: thread, node: node, stackPointer: UInt64(100 - depth))
          whole.add(sighting, from: .sample)
          pruned.add(sighting, from: .sample)
        }
      }
      pruned.forget([thread], in: builder.tree)
    }
    let joins = [whole, pruned].map {
      JoinSolver.joins(in: builder.tree, cutFrames: [cutFrame], evidence: $0).map { [$0.cut, $0.parent] }
    }
    #expect(joins[0].count > 20 && joins[0] == joins[1] && pruned.count < whole.count / 4)
  }
}
