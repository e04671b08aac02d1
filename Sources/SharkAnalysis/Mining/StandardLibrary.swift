import SharkModel

extension Function {
  /// Whether it is of Rust's or C++'s standard library, wherever it was compiled to.
  package var isStandardLibrary: Bool {
    if let library, ["libstdc++.", "libc++.", "libstd-"].contains(where: library.name.hasPrefix) { return true }
    // A program's own `std::hash` is known by its file. A symbol table gives only the name of a source file.
    if file.has("/") {
      return file.isRustLibrarySource || file.hasPrefix("/rust/deps/") || (file.has("/include/") && file.has("/c++/"))
    }
    // A C++ namespace may be called `core` too, but its functions have parameter lists.
    return module == "std" || module == "__gnu_cxx"
      || (["core", "alloc", "hashbrown"].contains(module) && parameters.isEmpty)
  }
}

extension Profile {
  /// The step that makes a report lead with the program's own functions. It is nil where that would change under 1%, or
  /// where a step or `subject` names a part of the standard library.
  package func stepToOwnCode(subject: FunctionPattern? = nil) throws(Failure) -> MiningStep? {
    // A container allocates in functions of its own, which are not inlined.
    let step: MiningStep = series.isAllocations ? .chargeStandardLibrary : .chargeInlinedStandardLibrary
    guard !query.steps.contains(step), !query.steps.contains(.chargeStandardLibrary) else { return nil }
    var miner = try Miner(sites)
    let charged = try miner.matches(of: step).matches
    let isTouched = tree.scan(false) { $0 || charged[$1.index] }
    let touched = events.reduce(0) { $0 + (isTouched[$1.stack.index] ? $1.weight : 0) }
    guard touched > total / 100 else { return nil }
    let asked = query.steps.filter { $0.argument != nil && $0.definition.rewrite?.selects != false }
    for other in asked + (subject.map { [.only($0)] } ?? []) {
      // The view says so where its subject matches nothing.
      guard let named = try? miner.matches(of: other).matches else { continue }
      let places = named.indices.filter { named[$0] }
      let isOfLibrary = places.allSatisfy { sites.function(at: FrameID($0)).isStandardLibrary }
      if isOfLibrary && places.contains(where: { charged[$0] }) { return nil }
    }
    return step
  }
}
