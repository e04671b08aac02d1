import SharkModel
import SharkSystem

/// Another tool's file, as a session.
package struct Import {
  package var session: Session
  /// The lines that were skipped, each with its number and the reason.
  package var badLines: [(number: Int, reason: String)] = []
  /// Why it may not hold all that was recorded, to follow the file's name.
  package var damage: String?

  static let formats =
    "Shark reads its own sessions, perf.data, the text of 'perf script', pprof and folded stacks (main;parse;read 12), each also gzipped."

  init(_ session: Session, badLines: [(number: Int, reason: String)] = [], damage: String? = nil) {
    (self.session, self.badLines, self.damage) = (session, badLines, damage)
  }

  /// The format is known by the content. `stream` has been decompressed.
  package init(_ stream: ByteStream, name: String, search: SymbolSearch) throws(Failure) {
    let start = Array(stream.peek(1 << 16))
    let head = TextDecoding.utf8(from: start)
    // A message of pprof may start like text, but does not go on so.
    let isText =
      head.prefix(4096).count { $0 < 9 || (14..<27).contains($0) } * 100 <= min(head.count, 4096)
      && !head.prefix(4096).contains(0)
    if PerfFile.isOne(start) {
      self = try PerfDataImport.read(stream, name: name, search: search)
    } else if start.isEmpty || !(isText || PprofImport.mayBeOne(start)) {
      throw Self.unknown(name, because: stream.damage ?? (start.isEmpty ? "it is empty" : "its format is unknown"))
    } else {
      var bytes: [UInt8] = []
      guard stream.drain(limit: Limits.importBytes, to: { bytes += $0 }) else {
        throw Failure("cannot import \(name): it is over 4 GiB.", "Split it, and merge the sessions.")
      }
      try stream.refuseExcess(name: name)
      // The last line of a cut stream may have lost some digits, or half a word.
      if isText && stream.damage != nil { bytes.removeLast(bytes.count - (bytes.lastIndex(of: 0x0A) ?? 0)) }
      if !isText {
        self = try PprofImport.read(bytes, name: name, search: search)
      } else if PerfScriptImport.isOne(head) {
        self = try PerfScriptImport.read(TextDecoding.utf8(from: bytes), name: name)
      } else {
        let folded = try FoldedImport(bytes, name: name)
        self.init(folded.session, badLines: folded.badLines)
      }
    }
    damage = stream.damage.map { "ends early: \($0)" } ?? damage
    if !badLines.isEmpty { session.runs[0].anomalies[.skippedLines] = Int64(badLines.count) }
    session.runs[0].sharkVersion = sharkVersion
    if session.runs[0].subject.isEmpty { session.runs[0].subject = name.baseName }
    for series in session.series {
      guard
        series.events.weights.allSatisfy({ $0.reduce(0) { min($0 + $1, Limits.totalWeight + 1) } <= Limits.totalWeight }
        )
      else {
        throw Failure("cannot import \(name): its weights add up to over 2^61.", "The file is probably damaged.")
      }
    }
  }

  static func unknown(_ name: String, because reason: String) -> Failure {
    Failure("cannot import \(name): \(reason).", formats)
  }
}

extension Library {
  /// A library as other tools write it.
  init(imported path: String) {
    let (name, isMap) = (path.baseName, path.baseName.hasPrefix("perf-") && path.hasSuffix(".map"))
    if ["[kernel]", "kernel"].contains(path) || path.hasPrefix("[kernel.kallsyms]") || name.hasPrefix("vmlinux") {
      self = .kernel
    } else if isMap || path == "//anon" || path.hasPrefix("[JIT]") {
      self = .jit
    } else {
      let isModule = name.hasSuffix(".ko") || name.has(".ko.")
      let kind: Kind = isModule ? .kernel : path == "[vdso]" ? .vdso : name.has(".so") ? .shared : .unknown
      self.init(name: name, path: path.has("/") ? path : "", kind: kind)
    }
  }
}

extension Series {
  /// Series for perf's events. They lose their modifiers, as in `cycles:ppp`, unless those tell two apart.
  static func named(afterEvents events: [(name: String, period: Int64?)]) -> [Series] {
    let plain = events.map { name, _ -> String in
      let tail = name.reversed().prefix { "ukhpPGHSDIWebR".contains($0) }.count
      let stem = name.dropLast(tail)
      if stem.count > 1, stem.last == ":" { return String(stem.dropLast()) }
      let parts = stem.split(separator: "/")
      guard stem.last == "/", parts.count == 2 else { return name }
      // `page-faults/period=1/` says how to sample an event; `cpu/event=0x3c/` says which one.
      let terms = parts[1].split(separator: ",").map { $0.prefix { $0 != "=" } }
      return String(
        Set(terms).isSubset(of: ["period", "freq", "call-graph", "stack-size", "max-stack"]) ? parts[0] : stem)
    }
    var taken = Set(TraceSeries.allCases.map(\.rawValue) + [countersName, allocations.name, releases.name, ""])
    return zip(events, plain).map { event, stem in
      var name = plain.count { $0 == stem } > 1 ? event.name : stem == "faults" ? "page-faults" : stem
      while !taken.insert(name).inserted { name += "'" }
      if name == cpuClockName { return .timeProfile(period: event.period.map(Nanoseconds.init)) }
      return .overflows(
        of: name, unit: stem == cpuClockName || stem == "task-clock" ? .nanoseconds : .count, period: event.period)
    }
  }
}
