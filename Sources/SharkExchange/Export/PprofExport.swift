import SharkModel
import SharkSystem

/// Writes a session's main series in pprof's format. The field numbers are those of pprof's `profile.proto`.
package struct PprofExport {
  private let session: Session
  /// Pyroscope knows Go's names for allocations. It makes a series of each label's value, and threads are too many for that.
  private let isForPyroscope: Bool
  private var strings = Interner<String>()
  private var libraries = Interner<Library>()
  /// Those that the samples have.
  private var frames = Interner<FrameID>()
  private var profile = MessageWriter()

  /// The sums of one thread's events with one stack.
  private typealias Sample = (row: Int, values: [Int64])

  /// Pyroscope's default limits are 16,000 samples and 4 MiB for a profile, and a burst of 2 MB, all before compression.
  private static let pushLimits = (samples: 16_000, bytes: 1 << 20)

  /// Every frame of `session` must have a name, as in a mined session.
  package static func encode(_ session: Session) throws(Failure) -> [UInt8] {
    try compressed(PprofExport(session, samples: samples(of: session)[...], part: nil).profile.bytes)
  }

  /// The same, as profiles that are each within Pyroscope's limits.
  package static func encodeForPyroscope(_ session: Session) throws(Failure) -> [[UInt8]] {
    var waiting = [samples(of: session)[...]]
    var parts: [[UInt8]] = []
    while let samples = waiting.popLast() {
      if samples.count <= pushLimits.samples,
        case let bytes = PprofExport(session, samples: samples, part: parts.count).profile.bytes,
        bytes.count <= pushLimits.bytes || samples.count == 1
      {
        parts.append(try compressed(bytes))
      } else {
        waiting += [samples.dropFirst(samples.count / 2), samples.prefix(samples.count / 2)]
      }
    }
    return parts
  }

  private static func compressed(_ bytes: [UInt8]) throws(Failure) -> [UInt8] {
    guard let packed = Compression.gzip(bytes) else { throw Failure("cannot compress the profile: out of memory.") }
    return packed
  }

  private static func samples(of session: Session) -> [Sample] {
    let events = session.mainSeries.events
    var positions = IndexMap()
    var samples: [Sample] = []
    for row in 0..<events.count {
      let position = Int(positions.number(IndexMap.key(events.threads[row].rawValue, events.stacks[row].rawValue)))
      if position == samples.count { samples.append((row, events.weights.map { _ in 0 })) }
      for column in events.weights.indices { samples[position].values[column] += events.weights[column][row] }
    }
    return samples
  }

  /// `part` numbers those for Pyroscope, which takes two profiles of one series and millisecond for copies.
  private init(_ session: Session, samples: ArraySlice<Sample>, part: Int?) {
    self.session = session
    isForPyroscope = part != nil
    _ = text("")
    put(samples, of: session.mainSeries)
    putLocations()
    putDetails(delay: .milliseconds(Int64(part ?? 0)))
  }

  private mutating func text(_ value: String) -> Int { strings.intern(value).index }

  private mutating func putType(_ field: Int, of column: WeightColumn, in series: Series) {
    var name =
      switch series.kind {
      case .instructions: PprofImport.exactInstructions
      case _ where column == .count: "samples"
      case .timeSamples: "cpu"
      case .overflows: series.name
      default: column.name
      }
    if isForPyroscope && series.isAllocations {
      name = field == 11 ? "space" : ["samples": "alloc_objects", "bytes": "alloc_space"][name] ?? name
    }
    // Pyroscope puts the type into names of its own, and refuses a hyphen.
    if isForPyroscope { name = String(name.map { $0.isASCII && ($0.isLetter || $0.isNumber) ? $0 : "_" }) }
    let type = text(name)
    let unit = text(column.unit.rawValue)
    profile.putMessage(field) {
      $0.put(1, unsigned: type)
      $0.put(2, unsigned: unit)
    }
  }

  private mutating func put(_ samples: ArraySlice<Sample>, of series: Series) {
    for column in series.columns { putType(1, of: column, in: series) }
    putType(11, of: series.defaultColumn, in: series)
    if let period = series.period, period.unit == series.defaultColumn.unit { profile.put(12, unsigned: period.amount) }
    let events = series.events
    for (row, values) in samples {
      let thread = session.threads[events.threads[row]]
      let process = session.processes[thread.process]
      let labels =
        process.pid == nil
        ? []
        : [("process", process.name), ("thread", thread.name)].prefix(isForPyroscope ? 1 : 2).map {
          (text($0), text($1))
        }
      let path = session.stacks.path(to: events.stacks[row]).reversed().map { frames.intern($0) }
      profile.putMessage(2) { sample in
        sample.putPacked(1, path) { UInt64($0.index + 1) }
        sample.putPacked(2, values) { UInt64($0) }
        for (key, value) in labels {
          sample.putMessage(3) {
            $0.put(1, unsigned: key)
            $0.put(2, unsigned: value)
          }
        }
      }
    }
  }

  private mutating func putLocations() {
    // pprof takes the first mapping for the main program.
    if let main = session.images.first(where: { $0.kind == .executable }) { _ = libraries.intern(main.library) }
    var functions = Interner<[UInt32]>()
    for (index, frame) in frames.values.enumerated() {
      let chain = session.names[frame]
      let mapping = chain.first.flatMap { session.names.functions[$0.function].library }.map {
        libraries.intern($0).index + 1
      }
      // pprof keeps a line's file with its function.
      let lines = chain.reversed().map {
        (functions.intern([$0.function.rawValue, $0.file.rawValue]).index + 1, $0.line)
      }
      let address = session.frames[frame].address.value
      profile.putMessage(4) { location in
        location.put(1, unsigned: index + 1)
        location.put(2, unsigned: mapping)
        location.put(3, unsigned: address)
        for (function, line) in lines {
          location.putMessage(4) {
            $0.put(1, unsigned: function)
            $0.put(2, unsigned: line)
          }
        }
      }
    }
    for (index, key) in functions.values.enumerated() {
      let function = session.names.functions[Int(key[0])]
      let file = FileID(rawValue: key[1])
      // pprof simplifies a name that equals its system name as if it were mangled, so that field stays empty.
      let name = text(function.name)
      let path = text(file.exists ? session.names.files[file] : function.file)
      profile.putMessage(5) {
        $0.put(1, unsigned: index + 1)
        $0.put(2, unsigned: name)
        $0.put(4, unsigned: path)
        $0.put(5, unsigned: function.line)
      }
    }
  }

  private mutating func putDetails(delay: Nanoseconds) {
    for (index, library) in libraries.values.enumerated() {
      let buildID = text(session.images.first { $0.path == library.path }?.buildID.hexadecimal ?? "")
      let path = text(library.path.isEmpty ? library.name : library.path)
      profile.putMessage(3) { mapping in
        mapping.put(1, unsigned: index + 1)
        mapping.put(5, unsigned: path)
        mapping.put(6, unsigned: buildID)
        // Has functions, files, lines and inlined frames: pprof need not look for the binary.
        for flag in 7...10 { mapping.put(flag, unsigned: 1) }
      }
    }
    profile.put(9, unsigned: session.runs.first?.date.map { ($0 + delay).count })
    profile.put(10, unsigned: session.runs.compactMap(\.duration).max()?.count)
    let comments = (session.notes + session.ledger.pprofComments).map { text($0) }
    profile.putPacked(13, comments) { UInt64($0) }
    for value in strings.values { profile.putItem(6, value.utf8) }
  }
}
