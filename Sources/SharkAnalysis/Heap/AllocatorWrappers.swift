import SharkModel

extension StackList {
  /// The ways into the allocator that a language's runtime adds.
  private static let wrappers: Set<String> = [
    "operator new", "operator new[]", "__rdl_alloc", "__rdl_alloc_zeroed", "__rdl_realloc", "__rust_alloc",
    "__rust_alloc_zeroed", "__rust_realloc", "swift_slowAlloc", "swift_slowAllocTyped", "swift::swift_slowAllocTyped",
    "swift_allocObject", "_swift_allocObject_",
  ]

  /// Ends each stack at the function that called the allocator, by whichever of those ways.
  mutating func trimAllocators(sites: SiteTable) {
    let isWrapper = sites.catalog.functions.map {
      Self.wrappers.contains($0.name.hasPrefix("__rustc::") ? String($0.name.dropFirst(9)) : $0.name)
        || $0.library?.name.hasPrefix("libshark-heap") == true || $0.name.hasPrefix("alloc::alloc::")
        || $0.name.hasPrefix("<alloc::alloc::")
        || ($0.library?.name.hasPrefix("ld-linux") == true && ["malloc", "calloc", "realloc"].contains($0.name))
    }
    // What is inlined into a wrapper goes with it; what it calls, such as a new-handler, is a caller in its own right.
    var ends: [StackID] = []
    for (index, node) in tree.nodes.enumerated() {
      let (site, parent) = (sites[node.label], node.parent)
      let isInlinedInOne =
        parent.exists && ends[parent.index] != parent && sites[tree[parent].label].frame == site.frame
      ends.append(
        parent.exists && (isWrapper[site.function.index] || isInlinedInOne) ? ends[parent.index] : StackID(index))
    }
    for index in leaves.indices where leaves[index].exists { leaves[index] = ends[leaves[index].index] }
  }
}
