import CLinux
import SharkModel
import SharkSystem

/// An event as a user names it, with all that the kernel needs to know it by.
package struct NamedEvent: Sendable {
  package enum Kind: String, Sendable {
    case hardware, software, clock, tracepoint
    /// From a source in sysfs that is not a CPU core's.
    case device
  }

  /// `:u` and `:k`.
  package enum Level: Sendable { case both, user, kernel }

  /// The event on one kind of core.
  package struct Encoding: Equatable, Sendable {
    package var type: UInt32
    /// `config`, `config1` and `config2`.
    package var configs: [UInt64]
    /// The CPUs that have it; nil for all.
    package var cpus: [Int]?

    package init(type: UInt32, config: UInt64, cpus: [Int]? = nil) {
      self.type = type
      configs = [config, 0, 0]
      self.cpus = cpus
    }
  }

  package var name: String
  package let kind: Kind
  package var encodings: [Encoding]
  package var summary = ""
  package var level = Level.both
  /// The most `precise_ip` to ask for. At 3, Alder Lake and Sapphire Rapids have only one counter for all events.
  package var mostPrecision = 2
  /// Whether it occurs only in the kernel, so that it counts nothing without that.
  package var isOfKernel = false
  /// Whether it counts for a whole socket or machine, on the CPUs of its encoding, and cannot follow a thread.
  package var isCPUWide = false
  /// What one count is worth, where sysfs says.
  package var scale: String?

  init(_ name: String, _ kind: Kind, _ encodings: [Encoding], summary: String = "") {
    self.name = name
    self.kind = kind
    self.encodings = encodings
    self.summary = summary
  }

  package var unit: WeightUnit { kind == .clock ? .nanoseconds : .count }
}

extension EventAttributes {
  /// Counts the event, and says for how long it did.
  package init(_ encoding: NamedEvent.Encoding, level: NamedEvent.Level) {
    self.init(software: PERF_COUNT_SW_DUMMY, includesKernel: level != .user)
    (raw.type, raw.config, raw.config1, raw.config2) = (
      encoding.type, encoding.configs[0], encoding.configs[1], encoding.configs[2]
    )
    // Sources that cannot tell the levels apart, such as msr, refuse any exclusion.
    raw.exclude_user = level == .kernel ? 1 : 0
    raw.exclude_hv = level == .both ? 0 : 1
    raw.read_format = UInt64(PERF_FORMAT_TOTAL_TIME_ENABLED.rawValue | PERF_FORMAT_TOTAL_TIME_RUNNING.rawValue)
  }

  /// Samples on overflow. `precision` is `precise_ip`, from 0 to 3.
  package func sampling(at rate: SamplingRate, precision: Int, registers: UInt64) -> Self {
    var event = self
    event.raw.freq = rate.period == nil ? 1 : 0
    event.raw.precise_ip = UInt64(precision)
    event.raw.sample_period = UInt64(rate.period ?? rate.frequency ?? 1)
    event.raw.sample_type |= SampleFields([.address, .callChain, .userRegisters, .userStack]).rawValue
    // With a fixed period, asking for it makes a software event sample every occurrence.
    if rate.period ?? 1 == 1 { event.raw.sample_type |= SampleFields.period.rawValue }
    event.raw.sample_regs_user = registers
    return event.copying(stackBytes: SamplingOptions.largestStackCopy)
  }

  /// The same samples, with nothing of the stack but these registers.
  package func withoutStack(registers: UInt64) -> Self {
    var event = copying(stackBytes: 0)
    event.raw.sample_type &= ~SampleFields([.callChain, .userStack]).rawValue
    event.raw.sample_regs_user = registers
    return event
  }
}

extension NamedEvent {
  /// Leaves out the kinds of core on which `attempt` fails, and returns its results for the others. It throws only where
  /// all fail.
  package mutating func keepKindsOfCore<Result, Refusal: Error>(
    where attempt: (Encoding) throws(Refusal) -> Result
  ) throws(Refusal) -> [Result] {
    var results: [Result] = []
    var accepted: [Encoding] = []
    var firstRefusal: Refusal?
    for encoding in encodings {
      do {
        results.append(try attempt(encoding))
        accepted.append(encoding)
      } catch {
        firstRefusal = firstRefusal ?? error
      }
    }
    if accepted.isEmpty, let firstRefusal { throw firstRefusal }
    encodings = accepted
    return results
  }

  /// Those of `cpus` on which a thread runs without being counted.
  package func uncovered(among cpus: [Int]) -> [Int] {
    guard kind == .hardware, !isCPUWide else { return [] }
    return cpus.filter { cpu in encodings.allSatisfy { $0.cpus?.contains(cpu) == false } }
  }

  /// What a reader should know, where only some of `cpus` have it.
  package func coverageNote(among cpus: [Int]) -> String? {
    let missing = uncovered(among: cpus)
    guard !missing.isEmpty else { return nil }
    let covered = Machine.text(ofCPUs: cpus.filter { !missing.contains($0) })
    return
      "\(name) exists only on CPUs \(covered), so what ran on CPUs \(Machine.text(ofCPUs: missing)) is not covered. "
      + "To keep the target on those that have it, start it with: taskset -c \(covered)"
  }
}
