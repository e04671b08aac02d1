import SharkModel

/// Two sessions as one, in which the same function has the same identity on both sides, whatever the builds.
package struct Pairing: Sendable {
  package let session: Session
  /// The runs below this number are the baseline's.
  package let beforeRunCount: Int
  private let checkouts: Checkouts

  package init(before: Session, after: Session) throws(Failure) {
    for side in [before, after] { try side.checkRunsAreApart() }
    var (before, after) = (before, after)
    Self.alignLibraries(&before, &after)
    checkouts = Self.alignFiles(&before, to: after)
    Self.alignFunctions(&before, &after)
    beforeRunCount = before.runs.count
    do { session = try Session(merging: [before, after]) } catch {
      let configs = [before, after].map { $0.runs.first?.configName ?? "" }
      let isByConfig = configs[0] != configs[1] && !configs.contains("")
      let cause =
        isByConfig ? "one is of \(configs[0]), and the other of \(configs[1]), so their units differ." : error.message
      throw Failure("cannot compare these sessions: " + cause, "Record both with the same config.")
    }
  }

  /// A side with no thread in scope would seem to have become free.
  func check(_ scope: Scope) throws(Failure) {
    guard !scope.processes.isEmpty || !scope.threads.isEmpty else { return }
    let isIn = try scope.threadFilter(in: session)
    let sides = Set(
      session.threads.ids.filter { isIn[$0.index] }.map { session.process(of: $0).run.index < beforeRunCount })
    guard sides.count == 1 else { return }
    throw Failure(
      "--process and --thread match nothing in the \(sides == [true] ? "second" : "first") session.",
      "IDs differ from run to run, so give a name that both have.")
  }

  package var beforeRuns: ArraySlice<Run> { session.runs[..<beforeRunCount] }
  package var afterRuns: ArraySlice<Run> { session.runs[beforeRunCount...] }

  /// The CPU models of both sides, where they are known and not all the same.
  package var differingCPUs: [String]? {
    let models = Set(session.runs.filter(\.host.exists).map { session.hosts[$0.host].cpuModel }).subtracting([""])
    return models.count > 1 ? models.sorted() : nil
  }

  /// They cost the target differently, and charge time in the kernel to different functions.
  package var hasDifferentSamplers: Bool { Set(session.runs.compactMap(\.sampler)).count > 1 }

  /// Gives one name, `OLD|NEW`, to the two main programs and to two versions of a library. Code with no names is known
  /// only by its addresses, so where a library was rebuilt, all of that counts as one function.
  private static func alignLibraries(_ before: inout Session, _ after: inout Session) {
    let (old, new) = (
      Set(before.names.functions.compactMap(\.library?.name)), Set(after.names.functions.compactMap(\.library?.name))
    )
    func byStem(_ names: Set<String>) -> [String: [String]] {
      Dictionary(grouping: names.filter { $0.contains(".so") }) {
        Library(name: $0).spellings.min { $0.count < $1.count } ?? $0
      }
    }
    let added = byStem(new.subtracting(old))
    var pairs = byStem(old.subtracting(new)).compactMap { stem, names in
      names.count == 1 && added[stem]?.count == 1 ? (names[0], added[stem]?[0] ?? "") : nil
    }
    if let first = before.mainProgram, let second = after.mainProgram, !new.contains(first), !old.contains(second) {
      pairs.append((first, second))
    }
    let renamed = Dictionary(pairs.flatMap { [($0, "\($0)|\($1)"), ($1, "\($0)|\($1)")] }) { first, _ in first }

    let images = Dictionary(grouping: before.images + after.images) { renamed[$0.path.baseName] ?? $0.path.baseName }
    let rebuilt = Set(images.filter { _, builds in builds.contains { !$0.isSameBuild(as: builds[0]) } }.keys)
    func align(_ function: inout Function) {
      guard let name = function.library.map({ renamed[$0.name] ?? $0.name }) else { return }
      function.library?.name = name
      if function.kind == .unnamed && function.name.contains("+0x") {
        function.name = rebuilt.contains(name) ? "[unnamed]" : name + function.name.drop { $0 != "+" }
      }
    }
    for index in before.names.functions.indices { align(&before.names.functions[index]) }
    for index in after.names.functions.indices { align(&after.names.functions[index]) }
  }

  /// A source file of the second side, without the folder of its checkout.
  package func withinProject(_ path: String) -> String { checkouts.withinProject(path) }

  /// Gives the baseline's files, and its script functions, the paths and lines that they have on the second side.
  private static func alignFiles(_ before: inout Session, to after: Session) -> Checkouts {
    func scripts(of side: Session) -> [String: [ScriptFunction]] {
      Dictionary(grouping: Set(side.names.functions).compactMap(ScriptFunction.init), by: \.path)
    }
    let oldScripts = scripts(of: before)
    let newScripts = scripts(of: after)
    let old = Set(before.names.files + oldScripts.keys)
    let new = Set(after.names.files + newScripts.keys)
    let checkouts = Checkouts(before: old, after: new)
    // A baseline that has both files shows that they are not the same one.
    let moved = Dictionary(
      uniqueKeysWithValues: old.compactMap { path in checkouts.counterpart(of: path, among: new).map { (path, $0) } }
    ).filter { $0.key == $0.value || !old.contains($0.value) }

    var names: [String: String] = [:]
    for (path, functions) in oldScripts {
      guard let others = moved[path].flatMap({ newScripts[$0] }) else { continue }
      names.merge(ScriptFunction.match(functions, to: others)) { first, _ in first }
    }
    before.names.files = before.names.files.map { moved[$0] ?? $0 }
    for (index, function) in before.names.functions.enumerated() {
      before.names.functions[index].name = names[function.name] ?? function.name
      before.names.functions[index].file = moved[function.file] ?? function.file
    }
    return checkouts
  }

  /// A function whose name is unique on both sides is the same one, even if it changed its file or its parameters.
  private static func alignFunctions(_ before: inout Session, _ after: inout Session) {
    func key(_ function: Function) -> [String] { [function.name, function.library?.name ?? ""] }
    let catalogs = [FunctionCatalog(before.names.functions), FunctionCatalog(after.names.functions)]
    let ambiguous = Set(catalogs.flatMap { catalog in catalog.distinctions.keys.map { key(catalog.functions[$0]) } })
    let current = Dictionary(catalogs[1].functions.map { (key($0), $0) }) { first, _ in first }
    func align(_ function: inout Function) {
      if !ambiguous.contains(key(function)), let match = current[key(function)] { function = match }
    }
    for index in before.names.functions.indices { align(&before.names.functions[index]) }
    for index in after.names.functions.indices { align(&after.names.functions[index]) }
  }
}

extension Session {
  func checkRunsAreApart() throws(Failure) {
    guard runs.count > 1, Set(processes.map(\.run)).count < runs.count else { return }
    throw Failure(
      "cannot compare a session that was merged with --combine: its runs are no longer apart.",
      "Merge without --combine, or give the folder of sessions.")
  }

  /// The name of the executable that the most events ran in, which is not the shell that started it.
  fileprivate var mainProgram: String? {
    var programs: [ImageID] = []
    for node in stacks.nodes {
      let image = frames[node.label].image
      programs.append(
        image.exists && images[image].kind == .executable
          ? image : node.parent.exists ? programs[node.parent.index] : .absent)
    }
    let census = mainSeries.census
    var counts = [Int64](repeating: 0, count: images.count)
    for (stack, samples) in zip(census.stacks, census.stackSamples) where stack.exists && programs[stack.index].exists {
      counts[programs[stack.index].index] += samples
    }
    let byPath = Dictionary(zip(images.map(\.path), counts), uniquingKeysWith: +).filter { $0.value > 0 }
    return byPath.max { ($0.value, $0.key) < ($1.value, $1.key) }?.key.baseName
  }
}
