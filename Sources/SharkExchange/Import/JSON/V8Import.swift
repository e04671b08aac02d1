import SharkModel

/// A `.cpuprofile`, which is `Profiler.Profile` of Chrome's DevTools protocol. Its times are in microseconds.
struct V8Profile: Decodable {
  struct Node: Decodable {
    let id: Int
    let callFrame: CallFrame
    let hitCount: UInt64?
    let children: [Int]?
  }

  /// Lines and columns count from zero.
  struct CallFrame: Decodable {
    let functionName: String
    let url: String?
    let lineNumber: Int32?
    let columnNumber: Int32?
  }

  let nodes: [Node]
  let startTime: Double
  let endTime: Double
  /// The node of each sample, and the time since the one before.
  let samples: [Int]?
  let timeDeltas: [Double]?
}

struct V8Import {
  private var draft: SessionDraft
  private let thread: ThreadID
  private let name: String
  /// By the ID of a node.
  private var stacks: [Int: StackID] = [:]

  private init(name: String) {
    self.name = name
    draft = SessionDraft(name: name, format: "V8")
    thread = draft.addThread()
  }

  static func read(_ profile: V8Profile, name: String) throws(Failure) -> Import {
    var reader = V8Import(name: name)
    try reader.readTree(profile.nodes)
    let series = profile.samples?.isEmpty == false ? try reader.samples(of: profile) : reader.hits(of: profile.nodes)
    if series.events.count == 0 { throw reader.damaged("it has no samples") }
    return Import(reader.draft.finish(with: [series]))
  }

  private func damaged(_ reason: String) -> Failure {
    Import.damaged(name, format: "a CPU profile of V8's", because: reason)
  }

  private mutating func readTree(_ nodes: [V8Profile.Node]) throws(Failure) {
    let byID = Dictionary(nodes.map { ($0.id, $0) }) { first, _ in first }
    let children = Set(nodes.lazy.flatMap { $0.children ?? [] })
    var waiting = nodes.filter { !children.contains($0.id) }.map { (id: $0.id, parent: StackID.absent) }
    while let (id, parent) = waiting.popLast() {
      guard let node = byID[id], stacks[id] == nil else { throw damaged("its nodes make no tree") }
      let isRoot = !parent.exists && node.callFrame.functionName == "(root)"
      let stack = isRoot ? parent : draft.stack(draft.frame(Self.location(of: node.callFrame)), under: parent)
      stacks[id] = stack
      waiting += (node.children ?? []).map { ($0, stack) }
    }
    guard stacks.count == nodes.count else { throw damaged("its nodes make no tree") }
  }

  /// A sample has no line, so only the function has one.
  private static func location(of frame: V8Profile.CallFrame) -> SourceLocation {
    let path = JITName.path(ofScript: String((frame.url ?? "").prefix(Limits.nameBytes)))
    let line = UInt32(clamping: Int64(frame.lineNumber ?? -1) + 1)
    let place = line == 0 ? "" : " \(path.baseName):\(line):\(Int64(frame.columnNumber ?? 0) + 1)"
    let name = frame.functionName.isEmpty ? "(anonymous)" + place : String(frame.functionName.prefix(Limits.nameBytes))
    guard !path.isEmpty else { return SourceLocation(Function(name: name)) }
    let library = Library(name: path.hasPrefix("node:") ? path : path.baseName, path: path)
    var function = Function(name: name, library: library, kind: .unqualified)
    function.file = path
    function.line = line
    return SourceLocation(function)
  }

  /// A sample lasts until the next, as in DevTools. V8 writes some a little out of order.
  private mutating func samples(of profile: V8Profile) throws(Failure) -> Series {
    guard let nodes = profile.samples, let deltas = profile.timeDeltas, nodes.count == deltas.count else {
      throw damaged("its samples and their times differ in number")
    }
    func nanoseconds(_ microseconds: Double) -> Int64 { min(Weight(microseconds * 1000)?.rounded ?? 0, 1 << 60) }
    var elapsed = 0.0
    let times = deltas.map { delta in
      elapsed += delta
      return nanoseconds(elapsed)
    }
    var series = Series(name: "samples", kind: .plain, columns: [.count, .time])
    for sample in times.indices.sorted(by: { times[$0] < times[$1] }) {
      guard let stack = stacks[nodes[sample]] else { throw damaged("a sample is of a node that it lacks") }
      series.events.stacks.append(stack)
      series.events.times.append(times[sample])
    }
    let starts = series.events.times
    let end = max(nanoseconds(profile.endTime - profile.startTime), (starts.last ?? 0) + 1)
    series.events.threads = starts.map { [thread] _ in thread }
    series.events.weights = [starts.map { _ in 1 }, zip(starts, starts.dropFirst() + [end]).map { $1 - $0 }]
    draft.run.duration = Nanoseconds(end)
    return series
  }

  /// Of a profile that lists no samples.
  private mutating func hits(of nodes: [V8Profile.Node]) -> Series {
    var sums = StackSums(columnCount: 1)
    for node in nodes { sums.add(Weight(node.hitCount ?? 0), of: stacks[node.id] ?? .absent, on: thread) }
    return sums.samples(warning: &draft.run)
  }
}
