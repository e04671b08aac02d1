import SharkModel

/// speedscope's own format, after its `file-format-spec.ts`.
struct SpeedscopeFile: Decodable {
  struct Frame: Decodable {
    let name: String
    let file: String?
    let line: Int?
  }

  struct Shared: Decodable { let frames: [Frame] }

  /// It has either samples with their weights, or events.
  struct Profile: Decodable {
    let name: String?
    let unit: Unit
    let samples: [Sample]?
    let weights: [Double]?
    let events: [Event]?
  }

  /// These are most of a file, and an array's own decoding takes a much slower, generic way for each number.
  struct Sample: Decodable {
    /// From the root to the leaf.
    private(set) var frames: [UInt32] = []

    init(from decoder: any Decoder) throws {
      var list = try decoder.unkeyedContainer()
      frames.reserveCapacity(list.count ?? 0)
      while !list.isAtEnd { frames.append(try list.decode(UInt32.self)) }
    }
  }

  struct Event: Decodable {
    enum Kind: String, Decodable {
      case open = "O"
      case close = "C"
    }

    let type: Kind
    let at: Double
    let frame: UInt32
  }

  enum Unit: String, Decodable { case none, nanoseconds, microseconds, milliseconds, seconds, bytes }

  let shared: Shared
  let profiles: [Profile]
}

/// Each profile becomes a thread, and each kind of unit a series.
struct SpeedscopeImport {
  private typealias Profile = SpeedscopeFile.Profile

  private var draft: SessionDraft
  private let name: String
  private var frames: [FrameID] = []

  private static let (weightColumn, countColumn) = (0, 1)

  static func read(_ file: SpeedscopeFile, name: String) throws(Failure) -> Import {
    var reader = SpeedscopeImport(draft: SessionDraft(name: name, format: "speedscope"), name: name)
    reader.frames = file.shared.frames.map { reader.draft.frame(location(of: $0)) }
    var series: [Series] = []
    for column in [WeightColumn.time, .count, .bytes] {
      let profiles = file.profiles.filter { scale(of: $0.unit).column == column }
      guard var own = try reader.series(of: profiles, in: column) else { continue }
      if !series.isEmpty { own.name = column.name }
      series.append(own)
    }
    if series.isEmpty { throw reader.damaged("it has no samples") }
    return Import(reader.draft.finish(with: series))
  }

  private func damaged(_ reason: String) -> Failure {
    Import.damaged(name, format: "a file of speedscope's", because: reason)
  }

  /// Some tools give the line of a function, and others that of a sample.
  private static func location(of frame: SpeedscopeFile.Frame) -> SourceLocation {
    let file = String((frame.file ?? "").prefix(Limits.nameBytes))
    let name = frame.name.isEmpty ? Function.unknown(in: nil).name : String(frame.name.prefix(Limits.nameBytes))
    var function = Function(name: name, kind: name == "[unknown]" ? .unnamed : file.isEmpty ? .named : .fileLocal)
    function.file = file
    return SourceLocation(function, file: file, line: UInt32(clamping: frame.line ?? 0))
  }

  private static func scale(of unit: SpeedscopeFile.Unit) -> (column: WeightColumn, factor: Double) {
    switch unit {
    case .none: (.count, 1)
    case .bytes: (.bytes, 1)
    case .nanoseconds: (.time, 1)
    case .microseconds: (.time, 1e3)
    case .milliseconds: (.time, 1e6)
    case .seconds: (.time, 1e9)
    }
  }

  private mutating func series(of profiles: [Profile], in column: WeightColumn) throws(Failure) -> Series? {
    var sums = StackSums(columnCount: 2)
    for profile in profiles {
      let thread = draft.addThread(named: profile.name.map { String($0.prefix(Limits.nameBytes)) })
      if let events = profile.events {
        try add(events, in: profile.unit, on: thread, to: &sums)
      } else {
        try addSamples(of: profile, on: thread, to: &sums)
      }
    }
    if sums.isEmpty { return nil }
    if column == .count { return sums.samples(warning: &draft.run) }
    let (weights, counts) = (sums.columns[Self.weightColumn].rounded, sums.columns[Self.countColumn].rounded)
    let hasCounts = profiles.allSatisfy { $0.events == nil }
    let blank = Series(name: "samples", kind: .plain, columns: hasCounts ? [.count, column] : [column])
    return sums.series(blank, weights: hasCounts ? [counts, weights] : [weights])
  }

  private mutating func stack(_ index: UInt32, under parent: StackID) throws(Failure) -> StackID {
    guard index < frames.count else { throw damaged("it lacks frame \(index)") }
    return draft.stack(frames[Int(index)], under: parent)
  }

  private func weight(_ value: Double, in unit: SpeedscopeFile.Unit) throws(Failure) -> Weight {
    let scaled = value * Self.scale(of: unit).factor
    guard let weight = Weight(unit == .none ? scaled : scaled.rounded()) else {
      throw damaged("it has a negative weight, or its events go back in time")
    }
    return weight
  }

  private mutating func addSamples(of profile: Profile, on thread: ThreadID, to sums: inout StackSums) throws(Failure) {
    guard let samples = profile.samples, let weights = profile.weights, samples.count == weights.count else {
      throw damaged("its samples and their weights differ in number")
    }
    for (sample, value) in zip(samples, weights) {
      var leaf = StackID.absent
      for index in sample.frames { leaf = try stack(index, under: leaf) }
      sums.add(try weight(value, in: profile.unit), to: Self.weightColumn, of: leaf, on: thread)
      sums.add(Weight(UInt64(1)), to: Self.countColumn, of: leaf, on: thread)
    }
  }

  private mutating func add(
    _ events: [SpeedscopeFile.Event], in unit: SpeedscopeFile.Unit, on thread: ThreadID, to sums: inout StackSums
  ) throws(Failure) {
    var open: [(frame: UInt32, stack: StackID)] = []
    var last = events.first?.at ?? 0
    for event in events {
      let passed = try weight(event.at - last, in: unit)
      last = event.at
      if let leaf = open.last?.stack { sums.add(passed, to: Self.weightColumn, of: leaf, on: thread) }
      if event.type == .open {
        open.append((event.frame, try stack(event.frame, under: open.last?.stack ?? .absent)))
      } else if open.popLast()?.frame != event.frame {
        throw damaged("an event closes frame \(event.frame), which is not the innermost open one")
      }
    }
    if !open.isEmpty { throw damaged("it ends with frames open") }
  }
}
