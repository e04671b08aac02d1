import SharkModel
import SharkPerf
import SharkSystem

/// Finds the events that a user names, and says what would work in place of those that do not.
struct EventChooser {
  let catalog = EventCatalog()
  let includesKernel: Bool

  /// `verb` says what it is wanted for.
  func choose(_ name: String, to verb: String) throws(Failure) -> WorkingEvent {
    let found: NamedEvent?
    do { found = try catalog.event(named: name) } catch {
      throw Failure("cannot \(verb) '\(name)': \(error.message)", advice: error.advice)
    }
    guard let found else { throw unknown(name, verb: verb) }
    do { return try WorkingEvent(found, includesKernel: includesKernel) } catch {
      throw Failure("cannot \(verb) '\(name)': \(error.message)", advice: alternatives(to: name) + error.advice)
    }
  }

  private func works(_ name: String) -> Bool {
    SystemCounter(rawValue: name) != nil
      || (try? catalog.event(named: name)).flatMap { try? WorkingEvent($0, includesKernel: includesKernel) } != nil
  }

  private func unknown(_ name: String, verb: String) -> Failure {
    var advice = alternatives(to: name)
    var cause = "there is no such event."
    if name.hasPrefix("cpu") && name.contains("/") && !Machine.hasHardwareCounters {
      cause = "this machine has no hardware counters."
    }
    if Machine.hasHardwareCounters && catalog.lacksThisCPU {
      cause = "it is no generic event, and the installed libpfm4 does not know this CPU's own."
      advice.append("Install a later libpfm4, or give the event's code, as in cpu/event=0xd1,umask=0x20/")
    }
    let known = nearestNames(to: name, among: catalog.names.map(\.name)).first
    if let known, !works(known) { cause += " The nearest name, \(known), does not work here." }
    if name.contains(":") && catalog.tracepoints?.isEmpty != false {
      advice.append("If it is a tracepoint, that needs root: this user cannot read tracefs.")
    }
    if !catalog.knowsCPUEvents { advice.append("For the names of this CPU's own events, install libpfm4.") }
    return Failure("cannot \(verb) '\(name)': \(cause)", advice: advice)
  }

  private func alternatives(to name: String) -> [String] {
    let names =
      catalog.names.map(\.name) + SystemCounter.allCases.map(\.rawValue)
      + (name.contains(":") ? catalog.tracepoints ?? [] : [])
    let plain = String(name.prefix { $0 != ":" })
    let near = (nearestNames(to: name, among: names, limit: 8) + nearestNames(to: plain, among: names, limit: 3))
    let isOfMemory = ["cache", "llc", "tlb", "mem", "node"].contains { name.lowercased().contains($0) }
    let kin = isOfMemory ? ["cache-misses", "page-faults"] : ["cycles", Series.cpuClockName]
    return (near + kin).first(where: works).map {
      ["The nearest that works here is \($0); 'shark list events' shows all."]
    } ?? []
  }
}
