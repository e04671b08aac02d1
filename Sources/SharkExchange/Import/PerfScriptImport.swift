import SharkModel
import SharkSymbols
import SharkSystem

/// Reads the text of `perf script`: for each sample a heading, and under it a line for each frame, from the leaf up.
struct PerfScriptImport {
  private typealias Line = PerfScriptLine

  private var session = Session()
  private var run = Run()
  private var host = RecordedHost()
  private var stacks = StackTreeBuilder<Frame>()
  private var frames: [[TextKey]: FrameID] = [:]
  private var goSchedulerFrames: Set<FrameID> = []
  private var threads: [[Int32?]: [String: ThreadID]] = [:]
  private var processes: [Int32: ProcessID] = [:]
  private var events = Interner<String>()
  private var tables: [Samples] = []
  private var skipped = SkippedLines()

  /// The sample that is being read. A frame is its line, and with `-F srcline` the one after.
  private var heading: Line.Heading?
  private var chain: [[TextKey]] = []

  private static func isFrame(_ line: TextSlice) -> Bool {
    guard line.first.map(\.isBlank) == true else { return false }
    if line.first == 0x09 { return true }
    // With no call chains, a heading is indented too, and a command may be called `cc1` or `dd`.
    let words = line.split(maxSplits: 2, whereSeparator: \.isBlank)
    guard words.first.map(Line.isHexadecimal) == true else { return false }
    if let address = Line.address(in: line) { return address.startIndex == words[0].startIndex }
    return words.count > 1 && !Line.Heading.isField(words[1]) && words[1].last != Line.colon
  }

  static func isOne(_ start: [UInt8]) -> Bool {
    start.withUnsafeBytes { text in
      text.split(whereSeparator: TextLines.isBreak).lazy.filter { $0.first != UInt8(ascii: "#") }.prefix(20).contains {
        line in
        guard !line.contains(UInt8(ascii: ";")) || line.last == UInt8(ascii: ")") else { return false }
        let heading = Line.Heading(line)
        let first = line.trimmed.prefix { !$0.isBlank }
        let isPlaced = heading.tid != nil || heading.cpu != nil
        if isFrame(line) {
          return Line.isHexadecimal(first) && (line.last == UInt8(ascii: ")") || first.endIndex - line.startIndex >= 16)
        }
        // A folded stack's weight may be padded too.
        if heading.hasAddress && heading.rest?.allSatisfy({ $0.isBlank || $0 &- 0x30 < 10 }) == false {
          return true
        }
        return heading.time != nil
          ? isPlaced || heading.event != nil || heading.rest == nil
          : heading.event != nil && (isPlaced || heading.rest == nil)
      } || (text.starts(with: "# ========".utf8) && start.firstRange(of: "# captured on".utf8) != nil)
    }
  }

  static func read(_ text: [UInt8], name: String) throws(Failure) -> Import {
    var reader = PerfScriptImport()
    var damage: String?
    var contentCount = 0
    text.withUnsafeBytes { text in
      var lineCount = 0
      for (number, line) in TextLines(text) {
        if let reason = reader.read(line) { reader.skipped.add(number, because: reason) }
        contentCount += line.isEmpty || line.first == UInt8(ascii: "#") ? 0 : 1
        lineCount = number
      }
      // perf ends every line. The callers of the last sample are missing, unless an editor only took the newline away.
      let last = reader.chain.last?.last?.bytes.last
      if text.last.map(TextLines.isBreak) == false && last != UInt8(ascii: ")")
        && reader.frames.keys.contains(where: { $0[0].bytes.last == UInt8(ascii: ")") }) && reader.heading?.rest == nil
      {
        reader.heading = nil
        damage = "is cut short in line \(lineCount.grouped)"
      }
      reader.endSample()
      reader.frames = [:]
    }
    try reader.skipped.refuseIfMost(of: contentCount, name: name)
    guard !reader.tables.isEmpty else { throw Import.unknown(name, because: "it has no samples") }
    return Import(reader.finish(), skipped: reader.skipped, damage: damage)
  }

  /// Returns what is wrong with the line, if anything is.
  private mutating func read(_ line: TextSlice) -> String? {
    let text = line.trimmed
    if text.isEmpty {
      endSample()
    } else if line.first == UInt8(ascii: "#") {
      readComment(line.text)
    } else if Self.isFrame(line) {
      if heading == nil { heading = Line.Heading() }
      chain.append([TextKey(text)])
      // With only -F ip,sym, each line is a sample.
      if line.first != 0x09 && heading?.event == nil && heading?.command == "" && heading?.tid == nil
        && heading?.time == nil && heading?.period == nil && heading?.cpu == nil
      {
        endSample()
      }
    } else if case let found = Line.Heading(line),
      found.time != nil || found.hasAddress || (found.event != nil && found.tid != nil) || line.first != 0x20
        || heading == nil
    {
      endSample()
      if let rest = found.rest, rest.starts(with: "PERF_RECORD_".utf8) || found.event?.hasPrefix("PERF_RECORD_") == true
      {
        let words = rest.text.split(separator: " ")
        if words[0] == "PERF_RECORD_LOST", let count = words.last.flatMap({ UInt32($0) }) {
          run.ledger.add(Int64(count), of: .lostSamples)
        }
        return nil
      }
      if found.event?.hasPrefix("PERF_RECORD_") == true || found.command.hasPrefix("PERF_RECORD_") { return nil }
      // What perf wrote to standard error is often in the file too.
      let isPlain =
        found.time == nil && !found.hasAddress
        && (found.tid == nil || (found.event == nil && tables.contains { !$0.events.times.allSatisfy { $0 < 0 } }))
      if isPlain
        && (found.rest != nil || found.command.utf8.count > 16 || found.event == "Warning" || found.event == "Error")
      {
        return "is neither a sample nor a frame"
      }
      heading = found
    } else if !chain.isEmpty {
      chain[chain.count - 1].append(TextKey(text))
    }
    return nil
  }

  private mutating func readComment(_ line: String) {
    let parts = line.dropFirst().split(separator: ":", maxSplits: 1).map(\.trimmed)
    guard parts.count == 2 else { return }
    switch parts[0] {
    case "hostname": host.name = parts[1]
    case "os release": host.kernel = parts[1]
    case "arch": host.architecture = Architecture(name: parts[1])
    case "cpudesc": host.cpuModel = parts[1]
    case "nrcpus online": host.cpuCount = Int(UInt16(parts[1]) ?? 0)
    case "cmdline": run.subject = parts[1].prefix { $0 != " " }.baseName + parts[1].drop { $0 != " " }
    default: break
    }
  }

  private mutating func endSample() {
    defer { (heading, chain) = (nil, []) }
    guard let heading, heading.time != nil || heading.event != nil || heading.rest != nil || !chain.isEmpty else {
      return
    }
    if chain.isEmpty, let rest = heading.rest, Line.isHexadecimal(rest.prefix { !$0.isBlank }) {
      chain = [[TextKey(rest)]]
    }
    var stack = StackID.absent
    var outer = TextKey?.none
    for (depth, lines) in chain.enumerated().reversed() {
      let isInlined = lines.contains { $0.bytes.reversed().starts(with: "(inlined)".utf8.reversed()) }
      let frame = frame(lines, within: isInlined ? outer : nil)
      // What stands above Go's scheduler is left from a goroutine that no longer runs on this thread.
      if depth > 0 && goSchedulerFrames.contains(frame) { stack = .absent }
      stack = stacks.intern(frame, under: stack)
      if !isInlined { outer = lines[0] }
    }
    let index = events.intern(heading.event ?? "samples").index
    if index == tables.count { tables.append(Samples()) }
    tables[index].hasPeriods = tables[index].hasPeriods && heading.period != nil
    tables[index].events.threads.append(thread(of: heading))
    tables[index].events.stacks.append(stack)
    tables[index].events.times.append(heading.time ?? -1)
    tables[index].events.cpus.append(max(-1, heading.cpu ?? -1))
    tables[index].periods.append(min(max(0, heading.period ?? 0), Limits.totalWeight))
  }

  /// An inlined function is in the file of the `outer` frame.
  private mutating func frame(_ lines: [TextKey], within outer: TextKey?) -> FrameID {
    let key = lines + (outer.map { [$0] } ?? [])
    if let known = frames[key] { return known }
    let (symbol, own) = Line.frame(lines[0].bytes[...])
    let path = (own == "inlined" ? outer.flatMap { Line.frame($0.bytes[...]).file } : own).map(\.withoutDeletedMark)
    var library = path.flatMap { $0 == "[unknown]" || $0 == "unknown" || $0.isEmpty ? nil : Library(imported: $0) }
    if library?.kind == .unknown && lines[0].bytes.starts(with: "ffff".utf8)
      && lines[0].bytes.prefix(while: { !$0.isBlank }).count == 16
    {
      library?.kind = .kernel
    }
    // perf takes an old Rust name for C++, and leaves its hash and its escapes.
    let isHashed =
      symbol.utf8.dropLast(16).reversed().starts(with: "h::".utf8) && symbol.suffix(16).allSatisfy(\.isHexDigit)
    var location = SourceLocation(
      symbol.isEmpty || symbol == "[unknown]"
        ? .unknown(in: library)
        : library == .jit
          ? Function(jitName: symbol)
          : Function(
            symbol: isHashed && !symbol.has("<")
              ? "_ZN\(symbol.split(separator: "::").map { "\($0.utf8.count)\($0)" }.joined())E"
              : isHashed ? String(symbol.dropLast(19)) : symbol, library: library))
    if lines.count > 1, case let place = lines[1].bytes[...].name.replacing(" (inlined)", with: ""),
      let colon = place.lastIndex(of: ":"),
      let line = UInt32(place[colon...].dropFirst()), line > 0
    {
      location.file = String(place[..<colon])
      location.line = line
    }
    let frame = session.frames.add(Frame(library?.kind == .kernel ? .kernel : .name))
    let inlined = library == .jit ? JITName.javaInlineChain(symbol) : nil
    let locations = inlined?.map { SourceLocation(Function(jitName: $0)) } ?? [location]
    session.names.assign([FrameName(frame: frame, locations: locations)])
    if Go.schedulerEntries.contains(location.function.name) { goSchedulerFrames.insert(frame) }
    frames[key] = frame
    return frame
  }

  /// With one ID only, perf prints the thread's, so each thread is a process of its own.
  private mutating func thread(of heading: Line.Heading) -> ThreadID {
    if let known = threads[[heading.pid, heading.tid]]?[heading.command] { return known }
    let name = heading.command.isEmpty ? "[unknown]" : heading.command
    let process =
      heading.pid.flatMap { processes[$0] }
      ?? session.processes.add(RecordedProcess(run: RunID(0), pid: heading.pid ?? heading.tid, name: name))
    if let pid = heading.pid { processes[pid] = process }
    if heading.pid == heading.tid { session.processes[process].name = name }
    let thread = session.threads.add(RecordedThread(process: process, tid: heading.tid, name: name))
    threads[[heading.pid, heading.tid], default: [:]][heading.command] = thread
    return thread
  }

  private mutating func finish() -> Session {
    let times = tables.flatMap(\.events.times).filter { $0 >= 0 }
    let origin = times.min() ?? 0
    (run.host, run.duration, run.settings) = (
      HostID(0), times.max().map { Nanoseconds($0 - origin + 1) }, [Run.importedFrom: "perf script"]
    )
    session.hosts = [host]
    session.runs = [run]
    session.stacks = stacks.tree
    let blanks = Series.named(afterEvents: Array(zip(events.values, tables.map(\.commonPeriod))))
    session.series = zip(blanks, tables).map { blank, table in
      var series = blank
      series.events = table.events
      let counts = table.periods.map { _ in Int64(1) }
      if table.hasPeriods {
        series.events.weights = series.columns.map { $0 == .count ? counts : table.periods }
      } else {
        // With no periods, it is unknown how many occurrences the samples of an event stand for.
        series.kind = blank.kind == .timeSamples ? .timeSamples : .plain
        series.period = nil
        series.columns = [.count]
        series.events.weights = [counts]
      }
      series.events.times =
        table.events.times.allSatisfy { $0 < 0 } ? [] : table.events.times.map { $0 < 0 ? -1 : $0 - origin }
      if table.events.cpus.allSatisfy({ $0 < 0 }) { series.events.cpus = [] }
      return series
    }
    return session
  }
}

/// The samples of one event. Their weights wait in `periods` until it is known which columns their series has.
private struct Samples {
  var events = EventTable(columnCount: 0)
  var periods: [Int64] = []
  var hasPeriods = true

  /// The period, if all have the same.
  var commonPeriod: Int64? {
    guard let first = periods.first, first > 0, periods.allSatisfy({ $0 == first }) else { return nil }
    return first
  }
}
