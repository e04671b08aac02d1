import SharkAnalysis
import SharkCode
import SharkModel

/// Applies the code rules to a profile's hot functions, and weighs what they find by its samples. The system's code is
/// left out, since it is not the user's to change.
struct HotCode {
  private let stacks: Stacks
  private let finder: CodeFinder
  private let floor: Int64
  /// By compiled function: the stacks that end in its code.
  private var leaves: [FunctionID: [(stack: StackID, weight: Int64)]] = [:]
  private(set) var obstacles: Set<String> = []

  init(_ stacks: Stacks, search: SymbolSearch, floor: Int64) {
    (self.stacks, self.floor, finder) = (
      stacks, floor, CodeFinder(stacks.profile.session, search: search, withLines: false)
    )
    for leaf in stacks.weighted {
      let frame = stacks.site(of: leaf.stack).frame
      guard frame.exists, stacks.profile.session.frames[frame].kind == .code, stacks.isOwn(stacks.profile.sites[frame])
      else { continue }
      leaves[stacks.profile.sites[frame].function, default: []].append(leaf)
    }
  }

  /// The code around a node, and the line that it is at.
  private mutating func locate(_ node: StackID) -> (body: FunctionBody, line: Int)? {
    let id = stacks.site(of: node).frame
    guard id.exists, case let frame = stacks.profile.session.frames[id], frame.kind == .code else { return nil }
    do {
      let body = try finder.function(around: frame)
      return body.listing.index(of: frame.address.value).map { (body, $0) }
    } catch {
      obstacles.insert(error.message)
      return nil
    }
  }

  mutating func findings() -> [Finding] {
    var (findings, unoptimised) = ([Finding](), [String: Finding]())
    // Several small functions can add up to a finding about their library, or about their stubs.
    for (id, own) in leaves.sorted(by: { $0.key < $1.key }) where own.reduce(0, { $0 + $1.weight }) >= floor / 2 {
      // The heaviest stack stands for all that end at one site.
      let bySite = Dictionary(grouping: own) { [stacks] in stacks.profile.tree[$0.stack].label }.sorted {
        $0.key < $1.key
      }
      .compactMap { _, all in
        all.max { $0.weight < $1.weight }.map { (stack: $0.stack, weight: all.reduce(0) { $0 + $1.weight }) }
      }
      let placed = bySite.compactMap { leaf in locate(leaf.stack).map { (body: $0.body, line: $0.line, leaf: leaf) } }
      for samples in Dictionary(grouping: placed, by: \.body.code.start).values {
        let body = samples[0].body
        for rule in CodeRule.all where rule.isInLines {
          let found = rule.occurrences(in: body)
          let hits = samples.filter { sample in found.contains { $0.contains(sample.line) } }
          guard var top = hits.max(by: { $0.leaf.weight < $1.leaf.weight }),
            let lines = found.first(where: { $0.contains(top.line) })
          else { continue }
          if rule.rule.name == CodeRule.scalarLoop.rule.name {
            top = hits.filter { lines.contains($0.line) }.min { rank($0.leaf) < rank($1.leaf) } ?? top
          }
          let weight = hits.reduce(0) { $0 + $1.leaf.weight }
          let isHelper = body.patterns?.isAtomicHelper(stacks.profile.sites.catalog.functions[id].name) == true
          let user = stacks.path(from: top.leaf.stack).dropFirst(isHelper ? 1 : 0).first { _ in true } ?? top.leaf.stack
          let site = stacks.ownSite(from: user) ?? stacks.profile.tree[user].label
          var finding = Finding(rule: rule.rule, site: stacks.profile.sites[site], weight: weight, evidence: "")
          guard rule.rule.name == CodeRule.unoptimised.rule.name else {
            let first = body.lines[lines.lowerBound]
            let what =
              lines.count > 2
              ? "in a loop of \(lines.count) scalar instructions that walks arrays in order,"
              : "on or just after '\(first.text)'"
            let inner = stacks.function(of: stacks.site(of: top.leaf.stack)).name.withoutTemplateArguments(
              leaving: "<…>")
            let relation = isHelper ? "is in" : "was inlined from"
            let origin = site == stacks.profile.tree[top.leaf.stack].label ? "" : ", which \(relation) \(inner)"
            finding.evidence = "\(stacks.describe(weight)) is \(what) at \(first.address.hexadecimal)\(origin)."
            findings.append(finding)
            continue
          }
          let library = body.code.image.path.baseName
          finding.weight += unoptimised[library]?.weight ?? 0
          if weight < unoptimised[library]?.weight ?? 0 { finding.site = unoptimised[library]?.site }
          finding.evidence =
            "\(stacks.describe(finding.weight)) is in functions of \(library) that keep every variable in memory, as at -O0."
          unoptimised[library] = finding
        }
        if body.code.bytes.count <= CodeRule.tinySize && !body.depths.contains(where: { $0 > 0 }) {
          findings += callsThroughStub(to: id, size: body.code.bytes.count, own)
        }
      }
    }
    return findings + (debugBuild().map { [$0] } ?? Array(unoptimised.values))
  }

  /// A loop belongs to the function that holds it, not to whichever was inlined at its hottest instruction.
  private func rank(_ leaf: (stack: StackID, weight: Int64)) -> (depth: Int, lightness: Int64) {
    let frame = stacks.site(of: leaf.stack).frame
    let inlined = stacks.path(from: stacks.ownNode(from: leaf.stack) ?? leaf.stack)
    return (inlined.prefix { [stacks] in stacks.site(of: $0).frame == frame }.count, -leaf.weight)
  }

  /// In Rust and Swift, such code spends its time in generic functions of the runtime, so those count too.
  private mutating func debugBuild() -> Finding? {
    let isOfThose = stacks.profile.sites.catalog.functions.map { [".rs", ".swift"].contains(where: $0.file.hasSuffix) }
    guard isOfThose.contains(true) else { return nil }
    var byFunction: [FunctionID: [(node: StackID, weight: Int64)]] = [:]
    for (leaf, weight) in stacks.weighted {
      guard let node = stacks.ownNode(from: leaf), case let site = stacks.site(of: node), site.frame.exists,
        isOfThose[site.function.index]
      else { continue }
      byFunction[stacks.profile.sites[site.frame].function, default: []].append((node, weight))
    }
    var weights: [StackID: Int64] = [:]
    for (_, own) in byFunction.sorted(by: { $0.key < $1.key }) where own.reduce(0, { $0 + $1.weight }) >= floor / 2 {
      guard let body = locate(own[0].node)?.body, body.patterns?.isDebugBuild(body.lines) == true else { continue }
      for (node, weight) in own { weights[node, default: 0] += weight }
    }
    let weight = weights.values.reduce(0, +)
    return weights.heaviest.map {
      Finding(
        rule: CodeRule.unoptimised.rule, site: stacks.site(of: $0.key), weight: weight,
        evidence:
          "\(stacks.describe(weight)) is in functions that keep every variable in memory, as in a debug build, or in the runtime under them."
      )
    }
  }

  private mutating func callsThroughStub(to id: FunctionID, size: Int, _ own: [(stack: StackID, weight: Int64)])
    -> [Finding]
  {
    let name = stacks.profile.sites.catalog.functions[id].name
    let inStub = leaves.filter { stacks.profile.sites.catalog.functions[$0.key].name == name + "@plt" }.values.joined()
    var (callers, isThroughStub) = ([FrameID: Int64](), [FrameID: Bool]())
    for (leaf, weight) in own + inStub {
      let frame = stacks.site(of: leaf).frame
      guard let caller = stacks.path(from: leaf).first(where: { [stacks] in stacks.site(of: $0).frame != frame }) else {
        continue
      }
      let site = stacks.profile.tree[caller].label
      if isThroughStub[site] == nil {
        let callee =
          stacks.isOwn(stacks.site(of: caller)) ? locate(caller).flatMap { $0.body.callee(of: $0.line) } : nil
        isThroughStub[site] = callee == name + "@plt" || callee == name + "@got"
      }
      if isThroughStub[site] == true { callers[site, default: 0] += weight }
    }
    let weight = callers.values.reduce(0, +)
    return callers.heaviest.map {
      let evidence =
        "\(stacks.describe(weight)) is in \(name), which has only \(size) bytes of code, and in the stub that it is called through."
      return [
        Finding(rule: CodeRule.pltCall.rule, site: stacks.profile.sites[$0.key], weight: weight, evidence: evidence)
      ]
    } ?? []
  }
}
