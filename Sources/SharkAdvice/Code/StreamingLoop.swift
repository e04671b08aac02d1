import SharkCode

/// Tells whether a loop of one block is of the kind that vectorises: it walks arrays in order, for a count that is known
/// beforehand, and carries nothing from round to round but sums.
enum StreamingLoop {
  /// An instruction, or one of the things that it does.
  struct Step {
    enum Role: Equatable {
      case move, comparison, other
      /// An operation whose order does not matter, by its kind.
      case sum(String)
    }

    let role: Role
    var reads: Set<String> = []
    var written: String?
    /// An index register is listed as often as it is scaled.
    var memory: (registers: [String], place: String, size: Int, isStore: Bool)?
    /// The number that it adds to its register.
    var increment: Int?
  }

  private static let longestLoop = 40
  static let largestIncrement = 1_000_000

  /// `read` gives nil for an instruction that has no vector form.
  static func isOne(_ lines: ArraySlice<Listing.Line>, read: (Listing.Line) -> [Step]?) -> Bool {
    guard lines.count <= longestLoop, lines.last?.flow == .branch,
      lines.contains(where: { $0.operands.utf8.contains(UInt8(ascii: "[")) })
    else { return false }
    var steps: [Step] = []
    for line in lines where !line.isPadding {
      guard let own = read(line) else { return false }
      steps += own
    }
    let writers = Dictionary(grouping: steps.filter { $0.written != nil }) { $0.written ?? "" }
    let counters = writers.compactMapValues { $0.count == 1 ? $0[0].increment : nil }
    func isRegular(_ register: String) -> Bool { counters[register] != nil || writers[register] == nil }

    let accesses = steps.compactMap(\.memory)
    let streams = accesses.filter { $0.registers.contains { counters[$0] != nil } }
    guard !streams.isEmpty, accesses.allSatisfy({ $0.registers.allSatisfy(isRegular) }),
      accesses.count(where: \.isStore) == streams.count(where: \.isStore)
    else { return false }
    for stream in streams {
      // An unrolled loop covers its stride with several accesses. A store beside a load feeds a later round.
      let same = streams.filter { $0.registers == stream.registers }
      let (stores, places) = (Set(same.filter(\.isStore).map(\.place)), Set(same.map(\.place)))
      let stride = abs(stream.registers.reduce(0) { $0 + (counters[$1] ?? 0) })
      let isInPlace =
        same.filter(\.isStore).count == same.filter { !$0.isStore }.count && stride == stores.count * stream.size
      guard stride > 0, stride <= places.count * stream.size, stores.isEmpty || stores == places || isInPlace else {
        return false
      }
    }
    guard let test = steps.last(where: { $0.role == .comparison || $0.increment != nil }), test.memory == nil,
      test.reads.allSatisfy(isRegular),
      steps.count(where: { $0.role == .comparison }) <= 1
    else { return false }

    let carried = writers.keys.filter { register in
      counters[register] == nil
        && steps.first { $0.reads.contains(register) || $0.written == register }?.reads.contains(register) == true
    }
    return carried.allSatisfy { isSum($0, in: steps) } && (!carried.isEmpty || streams.contains(where: \.isStore))
  }

  /// Whether the register's value is only ever added to, wherever it moves meanwhile, and ends up there again.
  private static func isSum(_ register: String, in steps: [Step]) -> Bool {
    var (holders, kinds) = (Set([register]), Set<String>())
    for step in steps {
      guard !step.reads.isDisjoint(with: holders) else {
        if let written = step.written { holders.remove(written) }
        continue
      }
      guard let written = step.written, step.role != .other else { return false }
      if case .sum(let kind) = step.role { (holders, kinds) = ([], kinds.union([kind])) }
      holders.insert(written)
    }
    return holders.contains(register) && kinds.count == 1
  }
}
