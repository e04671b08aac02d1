import SharkAnalysis
import SharkCode
import SharkModel

/// Applies the code rules to every function of some binaries, and makes an ordinary session of what they find.
package struct StaticAnalysis {
  package private(set) var session = Session()
  package private(set) var findings = Series.findings
  package private(set) var functions = Series.functions
  private var names: [FrameName] = []

  package init(run: Run, host: RecordedHost, readers: [CodeReader]) {
    session.hosts = [host]
    session.runs = [run]
    session.processes = [RecordedProcess(run: RunID(0), pid: nil, name: readers.first?.image.path.baseName ?? "")]
    session.threads = [RecordedThread(process: ProcessID(0), tid: nil, name: session.processes[0].name)]
    session.texts = CodeRule.all.map(\.rule.name)
    for reader in readers { analyse(reader) }
    session.series = [findings, functions]
    session.names.assign(names)
  }

  private mutating func analyse(_ reader: CodeReader) {
    let image = session.images.add(reader.image)
    let extents = reader.namer.extents
    let named = extents.map { reader.namer.function(at: FileAddress($0.lowerBound)) }
    // Several versions of a function share its name.
    let sizes = Dictionary(zip(named.map(\.name), extents.map(\.count)), uniquingKeysWith: max)
    func stack(at address: UInt64, _ chain: [SourceLocation]) -> StackID {
      let frame = session.frames.add(Frame(.code, image: image, address: FileAddress(address)))
      names.append(FrameName(frame: frame, locations: chain))
      return session.stacks.add(frame, under: .absent)
    }
    for (extent, function) in zip(extents, named) {
      guard let body = reader.function(at: extent, withLines: false) else { continue }
      var (own, seen) = (SourceLocation(function), Set<[UInt32]>())
      let hasLoops = body.depths.contains { $0 > 0 }
      // Its callers have the finding.
      let isHelper = body.patterns?.isAtomicHelper(function.name) == true
      for (number, rule) in CodeRule.all.enumerated() where !isHelper && (hasLoops || !rule.needsLoop) {
        for line in rule.occurrences(in: body).map(\.lowerBound) where body.depths[line] > 0 || !rule.needsLoop {
          guard
            rule.rule.name != CodeRule.pltCall.rule.name
              || sizes[String(body.callee(of: line)?.dropLast(4) ?? "")] ?? .max <= CodeRule.tinySize
          else { continue }
          let (address, depth) = (body.lines[line].address, rule.needsLoop ? body.depths[line] : body.depths.max() ?? 0)
          let chain = reader.namer.locations(at: FileAddress(address))
          // Rust links its library into every program, and an unrolled loop repeats its lines.
          guard chain.first?.file.isRustLibrarySource != true,
            chain.last?.line ?? 0 == 0 || seen.insert([UInt32(number)] + chain.map(\.line)).inserted
          else { continue }
          let place = stack(at: address, chain)
          findings.appendRow(at: place)
          findings.append(rule.severity << (2 * min(depth, 4)), to: .score)
          findings.append(Int64(number), toDetail: .name)
          own.function = chain.first { $0.function.kind != .marker }?.function ?? function
        }
      }
      let start = stack(at: extent.lowerBound, [own])
      functions.appendRow(at: start)
      functions.append(Int64(extent.count), to: .bytes)
    }
  }

  /// One finding for each rule in each compiled function.
  static func findings(in profile: Profile) -> [Finding] {
    let (name, score) = (profile.text(.name), profile.weight(.score))
    func site(_ event: Profile.Event) -> Site { profile.sites[profile.tree[event.stack].label] }
    return CodeRule.all.flatMap { rule in
      let own = profile.events.filter { name($0) == rule.rule.name && site($0).frame.exists }
      return Dictionary(grouping: own) { profile.sites[site($0).frame].function }.values.compactMap {
        events -> Finding? in
        guard let top = events.max(by: { score($0) < score($1) }) else { return nil }
        let depth = max(1, score(top) / rule.severity).trailingZeroBitCount / 2
        return Finding(
          rule: rule.rule, site: profile.sites[site(top).frame], weight: events.reduce(0) { $0 + $1.weight },
          evidence:
            "\(events.count.counting("place")) of severity \(rule.severity), up to \(depth.counting("loop")) deep, such as \(profile.session.frames[site(top).frame].address.value.hexadecimal)."
        )
      }
    }
  }
}

extension Series {
  /// Starts a row that counts once, on the one thread of a static analysis.
  fileprivate mutating func appendRow(at stack: StackID) {
    events.threads.append(ThreadID(0))
    events.stacks.append(stack)
    append(1, to: .count)
  }
}
