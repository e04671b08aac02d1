import CLinux
import SharkModel
import SharkSystem

/// Finds events by name. It does not ask the kernel whether they work.
package final class EventCatalog {
  private let sources: [MonitoringUnit]
  private lazy var tracefs = try? TraceFileSystem()

  package init(devices: String = "/sys/bus/event_source/devices") {
    sources = Files.entries(in: devices).sorted().compactMap { MonitoringUnit($0, in: devices) }
  }

  /// Nil where nothing has that name.
  package func event(named typed: String) throws(Failure) -> NamedEvent? {
    var (base, modifiers) = (typed, "")
    if let mark = typed.lastIndex(where: { $0 == ":" || $0 == "/" }),
      case let tail = typed[mark...].dropFirst().lowercased(),
      Self.areModifiers(tail)
    {
      (base, modifiers) = (typed[..<mark] + (typed[mark] == "/" ? "/" : ""), tail)
    }
    guard var event = try find(base) else { return nil }
    if modifiers.contains("u") != modifiers.contains("k") { event.level = modifiers.contains("u") ? .user : .kernel }
    // As in perf, each `p` is a level of precision, and `P` is the most that there is.
    if modifiers.contains("p") {
      event.mostPrecision = typed.dropFirst(base.count).contains("P") ? 3 : modifiers.count { $0 == "p" }
    }
    event.name += typed.dropFirst(base.count).lowercased()
    return event
  }

  private static func areModifiers(_ text: String) -> Bool {
    let most: [Character: Int] = ["u": 1, "k": 1, "p": 3]
    return !text.isEmpty && text.allSatisfy { letter in text.count { $0 == letter } <= most[letter] ?? 0 }
  }

  /// With what each is, but without the tracepoints, of which there are thousands.
  package var names: [(name: String, summary: String)] {
    GenericEvents.all.map { ($0.event.name, $0.event.summary) }
      + sources.flatMap { source in source.eventNames.map { ("\(source.name)/\($0)/", "") } }
      + (CPUEvents.shared?.names ?? [])
  }

  /// Nil where this user cannot read tracefs.
  package var tracepoints: [String]? { tracefs?.tracepoints }
  /// Whether libpfm4 is there, but older than this CPU.
  package var lacksThisCPU: Bool { CPUEvents.shared?.names.isEmpty == true }
  package var knowsCPUEvents: Bool { CPUEvents.shared != nil }

  private func find(_ name: String) throws(Failure) -> NamedEvent? {
    let plain = name.lowercased()
    if var generic = GenericEvents.all.first(where: {
      $0.event.name.lowercased() == plain || $0.aliases.contains(plain)
    })?
    .event {
      // A trace has a series named "faults".
      if generic.name.lowercased() != plain && plain != "faults" { generic.name = plain }
      return onEachKindOfCore(generic)
    }
    if plain.hasPrefix("r"), let code = UInt64(plain.dropFirst().trimmingPrefix("0x"), radix: 16), !plain.contains("+")
    {
      return onEachKindOfCore(NamedEvent(plain, .hardware, [.init(type: PERF_TYPE_RAW.rawValue, config: code)]))
    }
    if let slash = plain.firstIndex(of: "/") {
      let terms = plain[slash...].dropFirst()
      guard terms.count > 1, terms.firstIndex(of: "/") == terms.indices.last else { return nil }
      return try sources.first { $0.name.lowercased() == plain[..<slash] }?.event(String(terms.dropLast()))
    }
    return tracepoint(name) ?? tracepoint(plain) ?? CPUEvents.shared?.event(name).map(placed)
  }

  private func tracepoint(_ name: String) -> NamedEvent? {
    let parts = name.split(separator: ":", omittingEmptySubsequences: false)
    guard parts.count == 2, !name.contains("."), let tracefs,
      let found = Tracepoint(parts.joined(separator: "/"), in: tracefs)
    else { return nil }
    var event = NamedEvent(name, .tracepoint, [.init(type: PERF_TYPE_TRACEPOINT.rawValue, config: found.identifier)])
    // These few come with the user's registers.
    event.isOfKernel = !["syscalls", "uprobes", "probe_", "sdt_"].contains(where: name.hasPrefix)
    return event
  }

  /// A hybrid CPU has a unit for each kind of core. A generic event names its unit in the high half of its config.
  private func onEachKindOfCore(_ event: NamedEvent) -> NamedEvent {
    let (units, plain) = (sources.filter { $0.cores?.isEmpty == false }, event.encodings[0])
    guard event.kind == .hardware, units.count > 1 else { return event }
    var hybrid = event
    hybrid.encodings = units.map {
      plain.type == PERF_TYPE_RAW.rawValue
        ? .init(type: $0.type, config: plain.configs[0], cpus: $0.cores)
        : .init(type: plain.type, config: plain.configs[0] | UInt64($0.type) << 32, cpus: $0.cores)
    }
    return hybrid
  }

  /// Adds the CPUs of the unit that libpfm4 chose.
  private func placed(_ event: NamedEvent) -> NamedEvent {
    let source = sources.first { $0.type == event.encodings[0].type }
    var event = event
    (event.encodings[0].cpus, event.isCPUWide) = (source?.cores ?? source?.readers, source?.readers != nil)
    return event
  }
}
