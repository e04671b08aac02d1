import SharkAnalysis
import SharkModel

/// A profile's stacks, for rules that look at callers.
final class Stacks {
  let profile: Profile
  let weighted: [(stack: StackID, weight: Int64)]
  private let isSystem: [Bool]

  init(_ whole: Profile) throws(Failure) {
    profile = whole.runningPart
    (weighted, isSystem) = (profile.weightsByStack, try whole.systemFunctions())
  }

  func site(of node: StackID) -> Site { profile.sites[profile.tree[node].label] }
  func function(of site: Site) -> Function { profile.sites.catalog.functions[site.function] }
  func isOwn(_ site: Site) -> Bool { !isSystem[site.function.index] && function(of: site).kind != .marker }
  func path(from leaf: StackID) -> some Sequence<StackID> {
    sequence(first: leaf) { [tree = profile.tree] in tree[$0].parent.exists ? tree[$0].parent : nil }
  }

  /// The innermost site from here up that is the user's to change: not the system's, nor a stub, nor from a system header.
  func ownNode(from node: StackID) -> StackID? {
    path(from: node).first {
      let function = function(of: site(of: $0))
      return isOwn(site(of: $0)) && !function.name.hasSuffix("@plt") && !function.file.hasPrefix("/usr/include/")
        && !function.file.hasSuffix("<compiler-generated>") && function.name != "_start"
    }
  }

  func ownSite(from node: StackID) -> FrameID? { ownNode(from: node).map { profile.tree[$0].label } }

  /// The heaviest line, where unrolling or several calls give one line several sites. One that is known comes first.
  func heaviestLine(of weights: [FrameID: Int64]) -> (site: Site, weight: Int64)? {
    let lines = Dictionary(grouping: weights.sorted(by: <)) {
      [profile.sites[$0.key].function.rawValue, profile.sites[$0.key].line]
    }
    .values.map { (first: $0[0].key, weight: $0.reduce(0) { $0 + $1.value }) }
    let most = lines.map(\.weight).max() ?? 0
    let known = lines.filter { profile.sites[$0.first].line > 0 && $0.weight >= most / 4 }
    return (known.isEmpty ? lines : known).max { ($0.weight, $1.first) < ($1.weight, $0.first) }.map {
      (profile.sites[$0.first], $0.weight)
    }
  }

  func describe(_ weight: Int64) -> String {
    "\(share(weight, of: profile.total).percentage) (\(profile.column.unit.describe(weight)))"
  }
}

extension Dictionary where Key: Comparable, Value == Int64 {
  var heaviest: Element? { self.max { ($0.value, $1.key) < ($1.value, $0.key) } }
}
