import SharkModel

/// The weight within one function, by place. What is inlined into it counts as its own.
package struct Annotation {
  package typealias Weights = (own: Int64, total: Int64)

  package let function: Function
  package let title: String
  package private(set) var weights: Weights = (0, 0)
  /// Every site of the function in the session, whether or not the scope left it any weight.
  package let sites: [Site]
  /// For each stack through the function: at each of its calls, its site and those inlined there.
  private var stacks: [(weight: Int64, calls: [(chain: [Site], isLeaf: Bool)])] = []

  /// `name` may start with a library and a backquote.
  package init(of name: String, in profile: Profile) throws(Failure) {
    let (table, tree, frameCount) = (profile.sites, profile.tree, profile.session.frames.count)
    let id = try Self.find(name, in: table.catalog)
    (function, sites) = (table.catalog.functions[id], table.sites.filter { $0.function == id })
    title = function.name + (table.catalog.distinctions[id] ?? "")
    // For each node, the nearest one of the function on its way to the root.
    var nearest: [StackID] = []
    for (index, node) in tree.nodes.enumerated() {
      nearest.append(
        table[node.label].function == id ? StackID(index) : node.parent.exists ? nearest[node.parent.index] : .absent)
    }
    for (leaf, weight) in profile.weightsByStack where nearest[leaf.index].exists {
      let path = tree.path(to: leaf)
      let calls = path.indices.filter { table[path[$0]].function == id }.map { index in
        let inlined = path[(index + 1)...].prefix {
          $0.index >= frameCount && table[$0].frame == table[path[index]].frame
        }
        return (chain: ([path[index]] + inlined).map { table[$0] }, isLeaf: index + inlined.count + 1 == path.count)
      }
      stacks.append((weight, calls))
      weights = (weights.own + (calls.last?.isLeaf == true ? weight : 0), weights.total + weight)
    }
  }

  /// `places` names the places of one call's chain of sites. A stack counts once for each, however it recurses.
  package func weights<Place: Hashable>(by places: ([Site]) -> [Place]) -> [Place: Weights] {
    var result: [Place: Weights] = [:]
    for (weight, calls) in stacks {
      for place in Set(calls.flatMap { places($0.chain) }) { result[place, default: (0, 0)].total += weight }
      guard let last = calls.last, last.isLeaf else { continue }
      for place in Set(places(last.chain)) { result[place]?.own += weight }
    }
    return result
  }

  private static func find(_ name: String, in catalog: FunctionCatalog) throws(Failure) -> FunctionID {
    let tick = name.firstIndex(of: "`")
    let pattern = FunctionPattern(tick.map { String(name[$0...].dropFirst()) } ?? name)
    let isInLibrary = try tick.map { tick throws(Failure) in try LibraryPattern(String(name[..<tick])).matcher() }
    let matches = try pattern.matches(in: catalog)
    let found = catalog.functions.ids.filter {
      matches[$0.index] && catalog.functions[$0].kind != .marker && isInLibrary?(catalog.functions[$0]) != false
    }
    guard let first = found.first else { throw pattern.noMatch(in: catalog, flag: "annotate") }
    guard found.count > 1 else { return first }
    let hasLibraries = Set(found.map { catalog.functions[$0].library?.name }).count > 1
    let names = found.map { id in
      (hasLibraries ? (catalog.functions[id].library?.name ?? "") + "`" : "") + catalog.functions[id].name
        + (catalog.distinctions[id] ?? "")
    }.sorted()
    throw Failure(
      "'\(name)' matches \(found.count) functions. Choose one:",
      advice: names.prefix(20).map { "  " + $0.abridged.shellQuoted }
        + (names.count > 20 ? ["  and \(names.count - 20) more"] : []))
  }
}

extension Profile {
  /// The stacks that have weight.
  package var weightsByStack: [(stack: StackID, weight: Int64)] {
    var weights = [Int64](repeating: 0, count: tree.count)
    for event in events { weights[event.stack.index] += event.weight }
    return weights.indices.filter { weights[$0] > 0 }.map { (StackID($0), weights[$0]) }
  }

  /// For each function, whether it is part of the system, as the mining shorthands mean that.
  package func systemFunctions() throws(Failure) -> [Bool] {
    let system = try SystemCode(libraries: query.systemLibraries)
    return sites.catalog.functions.map(system.contains)
  }
}
