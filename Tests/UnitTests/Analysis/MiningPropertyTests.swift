import SharkAnalysis
import SharkModel
import Testing

/// Checks the engine, which works on the tree, against the definitions applied to one sample at a time.
@Suite struct MiningPropertyTests {
  typealias Sample = (stack: [String], weight: Int64)

  static let libraries = ["a": "app", "b": "app", "c": "L", "d": "L", "e": "libc", "f": "libc", "k": "[kernel]"]
  static let names = libraries.keys.sorted()

  func randomSamples(_ generator: inout SeededGenerator) -> [Sample] {
    let random: [Sample] = (0..<25).map { _ in
      (
        (0..<Int.random(in: 1...8, using: &generator)).map { _ in Self.names[.random(in: 0..<7, using: &generator)] },
        .random(in: 1...9, using: &generator)
      )
    }
    return random + [(Self.names, 1)]
  }

  func session(of samples: [Sample]) throws -> Session {
    try Session(
      folded: samples.map {
        $0.stack.map { "\(Self.libraries[$0] ?? "")`\($0)" }.joined(separator: ";") + " \($0.weight)"
      }.joined(separator: "\n"))
  }

  func randomStep(_ generator: inout SeededGenerator) -> MiningStep {
    let name = FunctionPattern(Self.names[.random(in: 0..<7, using: &generator)])
    let library = LibraryPattern(["app", "L", "libc"][.random(in: 0..<3, using: &generator)])
    let steps: [MiningStep] = [
      .charge(name), .hide(name), .chargeLibrary(library), .flattenLibrary(library), .remove(name), .retain(name),
      .only(name), .focus(name),
      .focusLibrary(library), .focusCallers(name), .focusCallersLibrary(library), .flattenRecursion, .chargeSystem,
      .flattenSystem, .chargeKernel, .removeKernel,
    ]
    return steps[.random(in: steps.indices, using: &generator)]
  }

  func naively(_ steps: [MiningStep], on recorded: [String]) -> [String] {
    let isRetained = steps.contains { if case .retain(let name) = $0 { recorded.contains(name.text) } else { false } }
    return steps.reduce(recorded) { stack, step in
      func matches(_ frame: String) -> Bool {
        switch step {
        case .chargeSystem, .flattenSystem: "efk".contains(frame)
        case .chargeKernel, .removeKernel: frame == "k"
        default: frame == step.argument || Self.libraries[frame] == step.argument
        }
      }
      let first = stack.firstIndex(where: matches)
      switch step {
      case .only: return first == nil ? [] : stack
      case .focus, .focusLibrary: return first.map { Array(stack[$0...]) } ?? []
      case .focusCallers, .focusCallersLibrary: return first.map { Array(stack[...$0]) } ?? []
      case .flattenRecursion: return stack.indices.filter { $0 == 0 || stack[$0] != stack[$0 - 1] }.map { stack[$0] }
      case _ where isRetained, .retain: return stack
      case .charge: return Array(stack[..<(first ?? stack.count)])
      case .remove, .removeKernel: return first == nil ? stack : []
      case .flattenLibrary, .flattenSystem:
        return stack.indices.filter { $0 == 0 || !matches(stack[$0]) || !matches(stack[$0 - 1]) }.map { stack[$0] }
      default: return stack.filter { !matches($0) }
      }
    }
  }

  @Test func randomChainsAgreeWithTheNaiveVersion() throws {
    var generator = SeededGenerator(state: 1)
    for _ in 0..<400 {
      let samples = randomSamples(&generator)
      var query = Query()
      query.steps = (0..<Int.random(in: 0...5, using: &generator)).map { _ in randomStep(&generator) }
      let mined = samples.map { (stack: naively(query.steps, on: $0.stack), weight: $0.weight) }.filter {
        !$0.stack.isEmpty
      }
      let lines = Dictionary(mined.map { ($0.stack.joined(separator: ";"), $0.weight) }, uniquingKeysWith: +).map {
        "\($0) \($1)"
      }.sorted()
      let session = try session(of: samples)
      try #require(try session.folded(query.steps) == lines, "\(query.steps.map(\.commandLine))")

      let profile = try Profile(session, query)
      let heavy = HeavyTree(profile, labels: Labels(profile.sites, of: session, by: .function))
      #expect(heavy.selfWeights.reduce(0, +) == mined.reduce(0) { $0 + $1.weight })
      #expect(profile.total + profile.steps.reduce(0) { $0 + $1.droppedWeight } == profile.sessionWeight)
      for (index, label) in heavy.labels.all.enumerated() {
        #expect(heavy.totals[index] == mined.filter { $0.stack.contains(label.name) }.reduce(0) { $0 + $1.weight })
        #expect(heavy.selfWeights[index] == mined.filter { $0.stack.last == label.name }.reduce(0) { $0 + $1.weight })
      }
    }
  }

  @Test func chargingKeepsTheWeightOfEveryStackThatItDoesNotEmpty() throws {
    var generator = SeededGenerator(state: 2)
    for name in Self.names {
      let samples = randomSamples(&generator)
      var query = Query()
      query.steps = [.charge(FunctionPattern(name))]
      #expect(
        try Profile(try session(of: samples), query).total
          == samples.filter { $0.stack[0] != name }.reduce(0) { $0 + $1.weight })
    }
  }

  @Test(arguments: [false, true])
  func theCallersOfARowSplitItsWeight(allBranches: Bool) throws {
    var generator = SeededGenerator(state: 3)
    for _ in 0..<30 {
      let samples = randomSamples(&generator)
      let profile = try Profile(try session(of: samples), Query())
      let heavy = HeavyTree(profile, labels: Labels(profile.sites, of: profile.session, by: .function))
      var chain: [String] = []
      for row in heavy.outline(Outline.Limits(order: .total), allBranches: allBranches).rows {
        chain = chain.prefix(Int(row.depth)) + [heavy.labels[row.label].name]
        let through = samples.filter { sample in
          let end = allBranches ? sample.stack.firstIndex(of: chain[0]) : sample.stack.count - 1
          return end.map { sample.stack[...$0].reversed().starts(with: chain) } ?? false
        }
        #expect(row.selfWeight == through.filter { $0.stack.last == chain[0] }.reduce(0) { $0 + $1.weight })
        if allBranches || row.depth > 0 { #expect(row.total == through.reduce(0) { $0 + $1.weight }) }
      }
    }
  }
}
