import SharkModel
import SharkSymbols
import SharkSystem

/// Reads a pprof profile. The field numbers are those of pprof's `profile.proto`.
struct PprofImport {
  /// A message's numbers by field, and the messages in it.
  private struct Entry {
    private var numbers: [Int: UInt64] = [:]
    private(set) var parts: [MessageField] = []

    init(_ message: ByteReader) throws(MalformedData) {
      try message.forEachField { if $0.contents.isAtEnd { numbers[$0.number] = $0.unsigned } else { parts.append($0) } }
    }

    subscript(field: Int) -> UInt64 { numbers[field] ?? 0 }
  }

  /// The sample type of an instruction count. Other tools' `instructions` are estimates from samples.
  static let exactInstructions = "counted-instructions"

  private var fields: [[MessageField]] = Array(repeating: [], count: 15)
  private var strings: [String] = []
  private var session = Session()
  private var frames: [UInt64: FrameID] = [:]
  private var threads: [[String]: ThreadID] = [:]
  private let binaries: StoredBinaries

  /// It starts with a few fields that pprof has.
  static func mayBeOne(_ start: [UInt8]) -> Bool {
    start.reading { reader in
      var reader = reader
      var count = 0
      while count < 8, let field = try? reader.field(), (1...15).contains(field.number) { count += 1 }
      return count >= 3
    }
  }

  static func read(_ bytes: [UInt8], name: String, search: SymbolSearch) throws(Failure) -> Import {
    try bytes.reading { message throws(Failure) in
      var (profile, message, damage) = (
        PprofImport(binaries: StoredBinaries(search, modified: nil)), message, String?.none
      )
      do {
        while let field = try message.field() { if field.number < 15 { profile.fields[field.number].append(field) } }
      } catch { damage = "is cut short or damaged" }
      profile.strings = profile.fields[6].map { $0.contents.rest[...].name }
      guard !profile.fields[1].isEmpty, profile.strings.first == "" || (damage != nil && !profile.fields[2].isEmpty)
      else {
        throw Import.unknown(
          name,
          because: damage == nil || profile.fields[1].isEmpty
            ? "its format is unknown" : "it looks like pprof, but ends before its samples")
      }
      do throws(MalformedData) {
        try profile.readLocations()
        try profile.readSamples()
      } catch {
        throw Failure(
          "cannot import \(name): it is a pprof profile, but \(error.reason).",
          error.reason.has("negative") ? "Import both sides, and use 'shark diff'." : "Copy the file again.")
      }
      return Import(profile.session, damage: damage)
    }
  }

  private func text(_ index: UInt64) -> String { index < strings.count ? strings[Int(index)] : "" }

  private func table(_ field: Int) throws(MalformedData) -> [UInt64: Entry] {
    Dictionary(try fields[field].map { field throws(MalformedData) in try Entry(field.contents) }.map { ($0[1], $0) }) {
      first, _ in first
    }
  }

  private mutating func readLocations() throws(MalformedData) {
    let mappings = try table(3)
    let functions = try table(5)
    var names = [FrameName]()
    var namers = [UInt64: (image: ImageID, bias: UInt64, namer: ImageNamer)]()
    for (id, location) in try table(4).sorted(by: { $0.key < $1.key }) {
      let mapping = mappings[location[2]]
      let path = text(mapping?[5] ?? 0)
      let library = path.isEmpty ? nil : Library(imported: path)
      var chain = try location.parts.filter { $0.number == 4 }.reversed().map { part throws(MalformedData) in
        let line = try Entry(part.contents)
        let entry = functions[try Entry(part.contents)[1]]
        let name = text(entry?[2] ?? 0)
        let symbol = text(entry?[3] ?? 0)
        let file = text(entry?[4] ?? 0)
        var function = name.isEmpty && symbol.isEmpty ? .unknown(in: library) : Function(name: name, library: library)
        if name.hasPrefix("_") || (name.isEmpty && !symbol.isEmpty) {
          function = Function(symbol: name.isEmpty ? symbol : name, library: library)
        }
        if file.hasSuffix(".go") || file.hasSuffix(".s") { function.module = SymbolName.goPackage(of: name) }
        function.file = file
        function.line = UInt32(clamping: entry?[5] ?? 0)
        return SourceLocation(function, file: file, line: UInt32(clamping: line[2]))
      }
      var frame = Frame(
        library?.kind == .kernel ? .kernel : chain.map(\.function.name) == [Function.truncated.name] ? .cut : .name)
      if chain.isEmpty, let mapping, path.hasPrefix("/"), mapping[2] < mapping[3] {
        if namers[location[2]] == nil {
          var region = MappedRegion(
            range: RuntimeAddress(mapping[2])..<RuntimeAddress(mapping[3]), fileOffset: mapping[4], path: path)
          let digits = Array(text(mapping[6]))
          region.buildID = stride(from: 0, to: digits.count - 1, by: 2).compactMap {
            UInt8(String(digits[$0...$0 + 1]), radix: 16)
          }
          let (image, bias, namer) = binaries.namer(for: region)
          namers[location[2]] = (session.images.add(image), bias, namer)
        }
        if let (image, bias, namer) = namers[location[2]] {
          frame = Frame(.code, image: image, address: FileAddress(location[3] &+ bias))
          chain = namer.locations(at: frame.address)
        }
      }
      let added = session.frames.add(frame)
      frames[id] = added
      if frame.kind != .cut {
        names.append(
          FrameName(frame: added, locations: chain.isEmpty ? [SourceLocation(.unknown(in: library))] : chain))
      }
    }
    session.names.assign(names)
  }

  /// pprof's names of units, each with Shark's unit and the factor to that.
  private static let units: [String: (unit: WeightUnit, factor: Int64)] = [
    "nanoseconds": (.nanoseconds, 1), "microseconds": (.nanoseconds, 1000), "milliseconds": (.nanoseconds, 1_000_000),
    "seconds": (.nanoseconds, 1_000_000_000),
    "bytes": (.bytes, 1), "kilobytes": (.bytes, 1 << 10), "megabytes": (.bytes, 1 << 20),
  ]

  /// A longer period, in nanoseconds, is taken for damage.
  private static let longestPeriod: Int64 = 1 << 40

  /// The period, if it is a time. Its unit is that of `period_type`; a file that names none is taken to use `factor`.
  private func timerPeriod(defaultFactor factor: Int64) throws(MalformedData) -> Nanoseconds? {
    var factor = factor
    if let type = fields[11].last, case let name = text(try Entry(type.contents)[2]).lowercased(), !name.isEmpty {
      guard let known = Self.units[name], known.unit == .nanoseconds else { return nil }
      factor = known.factor
    }
    guard let amount = fields[12].last?.unsigned, amount > 0, amount < Self.longestPeriod / factor else { return nil }
    return Nanoseconds(Int64(amount) * factor)
  }

  /// Each sample type with its place among a sample's values, and the factor to its unit. The default comes last.
  private func columns() throws(MalformedData) -> [(column: WeightColumn, place: Int, factor: Int64)] {
    guard fields[1].count <= Limits.counters else { throw MalformedData("it has over \(Limits.counters) sample types") }
    var taken = Set<String>()
    var chosen = fields[1].count - 1
    let all = try fields[1].enumerated().map { place, field throws(MalformedData) in
      let type = try Entry(field.contents)
      let (unit, factor) = Self.units[text(type[2]).lowercased()] ?? (.count, 1)
      var name =
        ["samples": "count", "sample": "count", "": "value"][text(type[1])]
        ?? (text(type[1]) == "cpu" && unit == .nanoseconds ? "time" : text(type[1]))
      while !taken.insert(name).inserted { name += "'" }
      if type[1] != 0 && type[1] == fields[14].last?.unsigned { chosen = place }
      return (column: WeightColumn(name: name, unit: unit), place: place, factor: factor)
    }
    return all.filter { $0.place != chosen } + [all[chosen]]
  }

  private mutating func readSamples() throws(MalformedData) {
    let columns = try columns()
    var series = Series(name: "samples", kind: .plain, columns: columns.map(\.column))
    if series.columns.map(\.name) == [Self.exactInstructions] { series = .instructions }
    if series.columns == [.count, .time], let time = columns.first(where: { $0.column == .time }) {
      series = .timeProfile(period: try timerPeriod(defaultFactor: time.factor))
    }
    var stacks = StackTreeBuilder<Frame>()
    for sample in fields[2] {
      var lists = [[UInt64]](repeating: [], count: 3)
      var labels = [String: String]()
      try sample.contents.forEachField { field throws(MalformedData) in
        if field.number == 3, case let label = try Entry(field.contents) { labels[text(label[1])] = text(label[2]) }
        guard field.number == 1 || field.number == 2 else { return }
        // A list is packed, or else each number is a field.
        var packed = field.contents
        if packed.isAtEnd { lists[field.number].append(field.unsigned) }
        while !packed.isAtEnd { lists[field.number].append(try packed.varint()) }
      }
      guard lists[2].count == columns.count else {
        throw MalformedData(
          "a sample has \(lists[2].count.counting("value")) for \(columns.count.counting("sample type"))")
      }
      guard lists[2].allSatisfy({ $0 >> 63 == 0 }) else {
        throw MalformedData("it has negative values, as a difference does")
      }
      for (index, (_, place, factor)) in columns.enumerated() {
        series.events.weights[index].append(
          Int64(min(lists[2][place], UInt64((Limits.totalWeight + 1) / factor))) * factor)
      }
      series.events.stacks.append(
        lists[1].reversed().filter { $0 != 0 }.reduce(StackID.absent) { stacks.intern(frame($1), under: $0) })
      series.events.threads.append(
        thread(process: labels["process"] ?? "", name: labels["thread"] ?? labels["thread_name"] ?? ""))
    }
    var run = Run()
    func time(_ field: Int) -> Nanoseconds? {
      fields[field].last.flatMap {
        (1..<UInt64(Nanoseconds.never.count)).contains($0.unsigned) ? Nanoseconds(Int64($0.unsigned)) : nil
      }
    }
    (run.date, run.duration, run.settings, run.warnings) = (
      time(9), time(10), [Run.importedFrom: "pprof"], binaries.warnings(for: session.images)
    )
    session.runs = [run]
    session.series = [series]
    session.stacks = stacks.tree
    var comments: [String] = []
    for field in fields[13] {
      var packed = field.contents
      if packed.isAtEnd && field.unsigned != 0 { comments.append(text(field.unsigned)) }
      while !packed.isAtEnd { comments.append(text(try packed.varint())) }
    }
    for comment in comments where !session.runs[0].ledger.add(pprofComment: comment) { session.notes.append(comment) }
  }

  /// A cut file lacks some of its locations.
  private mutating func frame(_ id: UInt64) -> FrameID {
    if let known = frames[id] ?? frames[0] { return known }
    frames[0] = session.frames.add(Frame(.name))
    return frame(0)
  }

  private mutating func thread(process: String, name: String) -> ThreadID {
    if let known = threads[[process, name]] { return known }
    let title = process.isEmpty ? "[unknown]" : process
    let owner =
      threads[[process]].map { session.threads[$0].process }
      ?? session.processes.add(RecordedProcess(run: RunID(0), pid: nil, name: title))
    let thread = session.threads.add(RecordedThread(process: owner, tid: nil, name: name.isEmpty ? title : name))
    threads[[process, name]] = thread
    threads[[process]] = thread
    return thread
  }
}
