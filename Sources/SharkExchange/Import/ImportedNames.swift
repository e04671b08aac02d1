import SharkModel
import SharkSystem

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
