import SharkModel

/// A decoded function, with its loops.
package struct FunctionBody: Sendable {
  package let code: MachineCode
  /// In the default syntax, which the advice rules read.
  package let listing: Listing
  private let decoder: any InstructionDecoder
  /// For each line, the number of loops that it is in.
  package private(set) var depths: [Int] = []
  /// The lines of each loop that is one basic block.
  package private(set) var simpleLoops: [Range<Int>] = []

  /// Code that follows a call to one of these is not reached from it.
  private static let deadEnds = [
    "abort", "exit", "_exit", "__stack_chk_fail", "__assert_fail", "__chk_fail", "__libc_fatal", "_Unwind_Resume",
    "__cxa_throw",
  ]

  /// `listing` is that of `code`, where the caller has it already.
  init(_ code: MachineCode, decoder: any InstructionDecoder, listing: Listing? = nil) {
    self.code = code
    self.decoder = decoder
    self.listing = listing ?? Listing(lines: decoder.lines(of: code, syntax: .intel))
    depths = Array(repeating: 0, count: lines.count)
    guard
      lines.indices.contains(where: {
        destination(of: $0) ?? .max <= $0 || lines[$0].flow == .jump && lines[$0].target == nil
      })
    else { return }
    let (blocks, successors) = flowGraph()
    for (header, members) in Self.loops(successors) {
      for block in members where block < blocks.count { for line in blocks[block] { depths[line] += 1 } }
      if members.count == 1 && header < blocks.count { simpleLoops.append(blocks[header]) }
    }
  }

  package var lines: [Listing.Line] { listing.lines }

  package func listing(in syntax: Syntax) -> Listing {
    syntax == .intel ? listing : Listing(lines: decoder.lines(of: code, syntax: syntax))
  }

  /// The line that a jump leads to, if it is one of this function's.
  package func destination(of index: Int) -> Int? {
    let line = listing.lines[index]
    return (line.flow == .jump || line.flow == .branch) && !line.isIndirect ? line.target.flatMap(listing.index) : nil
  }

  /// What a call, or a jump out of the function, leads to.
  package func callee(of index: Int) -> String? { listing.lines[index].target.flatMap { code.targets[$0] } }

  private func endsFlow(_ index: Int) -> Bool {
    let flow = listing.lines[index].flow
    guard flow == .call, let name = callee(of: index)?.prefix(while: { $0 != "@" }) else {
      return flow == .jump || flow == .stop
    }
    return Self.deadEnds.contains(String(name)) || name.hasPrefix("std::__throw_") || name.hasPrefix("core::panicking")
  }

  /// The basic blocks, and one node more: jumps through a table lead to it, and it to all that nothing else reaches.
  private func flowGraph() -> (blocks: [Range<Int>], successors: [[Int]]) {
    var isStart = [Bool](repeating: false, count: lines.count + 1)
    for index in lines.indices where listing.lines[index].flow != .next {
      if let destination = destination(of: index) { isStart[destination] = true }
      if listing.lines[index].flow != .call || endsFlow(index) { isStart[index + 1] = true }
    }
    let starts = [0] + lines.indices.dropFirst().filter { isStart[$0] }
    let blocks = zip(starts, starts.dropFirst() + [lines.count]).map { $0..<$1 }
    var successors: [[Int]] = blocks.enumerated().map { number, block in
      let last = block.upperBound - 1
      if listing.lines[last].flow == .jump && listing.lines[last].target == nil { return [blocks.count] }
      return (endsFlow(last) || number + 1 == blocks.count ? [] : [number + 1])
        + (destination(of: last).map { line in [starts.partitionPoint { $0 > line } - 1] } ?? [])
    }
    // Padding is reached by nothing, and must not hide the case that follows it.
    func isPadding(_ block: Int) -> Bool {
      listing.lines[blocks[block]].allSatisfy(\.isPadding)
    }
    var isReached = blocks.indices.map { $0 == 0 } + [true]
    for block in blocks.indices where !isPadding(block) || isReached[block] {
      for next in successors[block] { isReached[next] = true }
    }
    successors.append(blocks.indices.filter { !isReached[$0] && !isPadding($0) })
    return (blocks, successors)
  }

  /// A depth-first search meets each loop as an edge back to a block that it has not yet left.
  private static func loops(_ successors: [[Int]]) -> [(header: Int, members: [Int])] {
    var (entered, left) = (successors.map { _ in -1 }, successors.map { _ in Int.max })
    var (predecessors, latches) = (successors.map { _ in [Int]() }, [Int: [Int]]())
    var (path, clock) = ([(block: 0, next: 0)], 1)
    entered[0] = 0
    while let (block, next) = path.popLast() {
      guard next < successors[block].count else {
        left[block] = clock
        continue
      }
      let successor = successors[block][next]
      path.append((block, next + 1))
      predecessors[successor].append(block)
      if entered[successor] < 0 {
        (entered[successor], clock) = (clock, clock + 1)
        path.append((successor, 0))
      } else if left[successor] == .max {
        latches[successor, default: []].append(block)
      }
    }
    var lastLoop = successors.map { _ in -1 }
    return latches.sorted { $0.key < $1.key }.map { header, latches in
      var (members, pending) = ([header], latches)
      lastLoop[header] = header
      while let block = pending.popLast() {
        guard lastLoop[block] != header, (entered[header]..<left[header]).contains(entered[block]) else { continue }
        lastLoop[block] = header
        members.append(block)
        pending += predecessors[block]
      }
      return (header, members)
    }
  }
}
