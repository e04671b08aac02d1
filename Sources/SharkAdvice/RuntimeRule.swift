import SharkModel

/// A rule about time in some functions of a runtime. Its place is the line of the user's code that leads there the most.
struct RuntimeRule: Sendable {
  let rule: Rule
  /// What the functions are, in words.
  let subject: String
  /// Under this share, it is only what healthy programs spend there.
  let least: Double
  let matches: @Sendable (Function) -> Bool

  private static func named(_ names: String..., prefixes: [String] = []) -> @Sendable (Function) -> Bool {
    { function in
      let name = function.name.utf8.drop { $0 == UInt8(ascii: "_") }.prefix { $0 != UInt8(ascii: "@") }
      return names.contains { name.elementsEqual($0.utf8) } || prefixes.contains { name.starts(with: $0.utf8) }
    }
  }

  static let all = [
    RuntimeRule(
      rule: Rule(
        "allocator",
        "Reuse blocks, reserve capacity, or keep small objects on the stack. '--config malloc-trace' with '--weight temporary' shows which."
      ),
      subject: "the allocator", least: 0.2,
      matches: named(
        "malloc", "calloc", "realloc", "free", "cfree", "aligned_alloc", "posix_memalign", "memalign",
        prefixes: ["operator new", "operator delete"])),
    RuntimeRule(
      rule: Rule(
        "memcpy", "Pass a reference or a view, move and do not copy, or reserve room so that a buffer need not grow."),
      subject: "memcpy and memmove", least: 0.2,
      matches: named("memcpy", "memmove", "mempcpy", prefixes: ["memcpy_", "memmove_", "mempcpy_"])),
    RuntimeRule(
      rule: Rule("exceptions", "Return an error where failure is common, and throw only for what is rare."),
      subject: "throwing exceptions", least: 0.05,
      matches: named("cxa_throw", "cxa_rethrow", "Unwind_RaiseException", "Unwind_Resume", "cxa_allocate_exception")),
    RuntimeRule(
      rule: Rule(
        "dynamic-loader",
        "Start fewer processes, link statically or against fewer libraries, or keep libraries and symbols once they are looked up."
      ),
      subject: "the dynamic loader", least: 0.2
    ) { $0.library?.name.hasPrefix("ld-linux") == true && !$0.name.contains("tls_get_addr") },
    RuntimeRule(rule: CodeRule.mathCall.rule, subject: "functions of the mathematics library", least: 0.1) { function in
      // Linked statically, they are known by name: `pow`, `__floor_sse41`. A function of the user's own has a source file.
      let stem = function.name.trimmingPrefix("__ieee754_").drop { $0 == "_" }.prefix {
        $0 != "@" && ($0 != "_" || !function.name.hasPrefix("__"))
      }
      return function.library?.name.hasPrefix("libm.so") == true || function.library?.name.hasPrefix("libm-") == true
        || (function.parameters.isEmpty && (function.file.isEmpty || function.file.has("libm"))
          && CodeRule.mathFunctions.contains(String(stem)))
    },
    RuntimeRule(
      rule: Rule(
        "swift-retain-release",
        "Use structs that hold no references, take arguments as borrowing, or work through a buffer pointer."),
      subject: "retain and release", least: 0.2,
      matches: named(prefixes: [
        "swift_retain", "swift_release", "swift_bridgeObjectRetain", "swift_bridgeObjectRelease",
      ])),
    RuntimeRule(
      rule: Rule(
        "swift-exclusivity",
        "Work on a local copy or an inout argument, and not on a class's property or a global. -enforce-exclusivity=unchecked removes the checks."
      ),
      subject: "checks of exclusive access", least: 0.05, matches: named("swift_beginAccess", "swift_endAccess")),
    RuntimeRule(
      rule: Rule(
        "swift-casts",
        "Replace 'as?' and 'is' with an enum, a generic or a protocol's method, or cast once outside the loop."),
      subject: "dynamic casts", least: 0.05,
      matches: named(prefixes: ["swift_dynamicCast", "swift_conformsToProtocol"])),
    RuntimeRule(
      rule: Rule(
        "swift-generics",
        "Let it be specialised: mark it @inlinable, build the whole module with -O, or give it concrete types."),
      subject: "looking up types for unspecialised generics", least: 0.05,
      matches: named(prefixes: [
        "swift_getGenericMetadata", "swift_getAssociatedTypeWitness", "swift_getAssociatedConformanceWitness",
        "swift_getWitnessTable",
        "swift_getTupleTypeMetadata", "swift_checkMetadataState", "swift_instantiateGenericMetadata",
      ])),
  ]

  func apply(to stacks: Stacks) -> Finding? {
    let (tree, isMatch) = (stacks.profile.tree, stacks.profile.sites.catalog.functions.map(matches))
    guard isMatch.contains(true) else { return nil }
    // For each node, the outermost match above it since the user's own code, which a callback or a constructor is.
    var entries = [StackID](repeating: .absent, count: tree.count)
    let isSiteMatch = stacks.profile.sites.sites.map { isMatch[$0.function.index] }
    for (index, node) in tree.nodes.enumerated() {
      let above = node.parent.exists ? entries[node.parent.index] : .absent
      guard above.exists || isSiteMatch[node.label.index] else { continue }
      let site = stacks.profile.sites[node.label]
      // A runtime that is linked statically is in the user's file, and has no lines.
      let isBack =
        above.exists && stacks.isOwn(site)
        && (site.line > 0 || stacks.function(of: site).library != stacks.function(of: stacks.site(of: above)).library)
      entries[index] = isMatch[site.function.index] ? (above.exists ? above : StackID(index)) : isBack ? .absent : above
    }
    var (weights, callers) = ([StackID: Int64](), [FrameID: Int64]())
    for (leaf, weight) in stacks.weighted where entries[leaf.index].exists {
      weights[entries[leaf.index], default: 0] += weight
    }
    let weight = weights.values.reduce(0, +)
    guard share(weight, of: stacks.profile.total) >= least, let top = weights.heaviest?.key else { return nil }
    for (entry, weight) in weights where tree[entry].parent.exists {
      if let caller = stacks.ownSite(from: tree[entry].parent) { callers[caller, default: 0] += weight }
    }
    let line = stacks.heaviestLine(of: callers)
    let part = line.map { ", and \(share($0.weight, of: weight).percentage) of that comes from here" } ?? ""
    return Finding(
      rule: rule, site: line?.site ?? stacks.site(of: top), weight: weight,
      evidence:
        "\(stacks.describe(weight)) is in \(subject), such as \(stacks.function(of: stacks.site(of: top)).name)\(part)."
    )
  }
}
