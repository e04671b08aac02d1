import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// The events that take stacks on their overflow.
///
/// One that samples every occurrence can outrun any ring of stack copies. So each occurrence also has a small record, on
/// a ring of its own, which is what counts. Where the stack was lost, that record's place is left for a join.
final class OverflowSet {
  struct Source {
    let series: Int
    let ring: OverflowRing
    fileprivate let plan: EventPlan.Sampled
    /// For each encoding.
    fileprivate let attributes: [EventAttributes]
    /// What makes up for the time that it had no register.
    fileprivate var scale = 1.0

    func weight(of sample: PerfSample) -> Int64 {
      Int64(min(0x1p50, Double(sample.period ?? plan.rate.period ?? 1) * scale).rounded())
    }
  }

  /// The events of one source on one thread, or on one CPU, which share its time.
  private struct Group {
    let source: Int
    let tid: Int32?
    let events: [PerfEvent]
  }

  private var sources: [Source] = []
  private var groups: [Group] = []
  private var byIdentifier = IndexMap()
  private var nextScaling = Nanoseconds.zero

  init(_ sampled: [EventPlan.Sampled], countsLosses: Bool) {
    for plan in sampled {
      let attributes = plan.attributes.map { countsLosses ? $0.countingLosses : $0 }
      let forms =
        plan.recordsEachOccurrence
        ? Self.pair(of: attributes, isSoftware: plan.source.event.kind == .software)
        : [(plan.rate.period ?? 1 == 1 ? .varyingPeriod : .fixedPeriod, attributes)]
      sources += forms.map { Source(series: plan.series, ring: $0, plan: plan, attributes: $1) }
    }
  }

  /// In the order in which they are opened. The kernel runs the newest event first, so a stack comes just before its occurrence,
  /// unless they share a sample.
  private static func pair(of attributes: [EventAttributes], isSoftware: Bool) -> [(OverflowRing, [EventAttributes])] {
    // All occurrences are in one ring, and so have one layout.
    let registers = SoftwareEvents.shareSamples ? SampleFormat.native.registerMask : SampleFormat.native.placeMask
    let pair: [(OverflowRing, [EventAttributes])] = [
      (.occurrences, attributes.map { $0.withoutStack(registers: registers) }), (.stacks, attributes),
    ]
    return isSoftware && SoftwareEvents.shareSamples ? pair.reversed() : pair
  }

  var eventsPerCPU: Int { sources.count }
  var layouts: [OverflowRing: RecordLayout] {
    Dictionary(sources.map { ($0.ring, $0.attributes[0].layout) }) { first, _ in first }
  }

  func source(of record: PerfRecord) -> (index: Int, source: Source)? {
    byIdentifier[record.eventID].map { (Int($0), sources[Int($0)]) }
  }

  /// Opens the events, disabled.
  func watch(_ subject: PerfEvent.Subject, rings: RingSet, fromExec: Bool = false) throws(SystemError) {
    var tid: Int32?
    if case .thread(let id) = subject { tid = id }
    for (index, source) in sources.enumerated() {
      var events: [PerfEvent] = []
      for cpu in rings.cpus {
        let encodings = source.plan.source.event.encodings
        guard let kind = encodings.firstIndex(where: { $0.cpus?.contains(cpu) != false }) else { continue }
        let attributes = source.attributes[kind].copying(stackBytes: source.ring == .occurrences ? 0 : rings.stackBytes)
        let event = try rings.open(
          attributes.disabled(inherited: tid != nil, untilExec: fromExec), on: subject, into: .overflows(source.ring),
          cpu: cpu)
        _ = byIdentifier.insert(try event.identifier(), orUse: UInt32(index))
        events.append(event)
      }
      groups += (tid == nil ? events.map { [$0] } : [events]).map { Group(source: index, tid: tid, events: $0) }
    }
  }

  func setSampling(_ isOn: Bool) throws(SystemError) {
    // The event of the stacks is on first and off last.
    let ordered =
      groups.filter { sources[$0.source].ring == .stacks } + groups.filter { sources[$0.source].ring != .stacks }
    for group in isOn ? ordered : ordered.reversed() {
      for event in group.events { try isOn ? event.enable() : event.disable() }
    }
  }

  private func totals(of source: Int, without inheritors: Set<Int32> = []) throws(SystemError) -> PerfEvent.Reading {
    var sum = PerfEvent.Reading()
    for group in groups where group.source == source && group.tid.map(inheritors.contains) != true {
      let part = PerfEvent.Reading(sharingTime: try group.events.map { event throws(SystemError) in try event.read() })
      sum.count += part.count
      sum.enabled += part.enabled
      sum.running += part.running
      sum.lost += part.lost
    }
    return sum
  }

  /// Looks, ten times a second, at how much of the time each hardware event has had a register.
  func rescale() {
    guard .now >= nextScaling else { return }
    for index in sources.indices where sources[index].plan.source.event.isOnEveryCore {
      // An event that cannot be read keeps its scale. The same reading fails again at the end, and is reported there.
      guard let reading = try? totals(of: index), reading.running > 0 else { continue }
      let scale = Double(reading.enabled) / Double(reading.running)
      sources[index].scale = scale < 1.02 ? 1 : scale
      nextScaling = .now + .milliseconds(100)
    }
  }

  /// The samples that the kernel dropped, by its own count.
  func lostCount() throws(SystemError) -> Int64 {
    var count: Int64 = 0
    for index in sources.indices where sources[index].ring != .stacks { count += try totals(of: index).lost }
    return count
  }

  /// Adds the kernel's own counts, where the samples cover all that time.
  func describe(in run: inout Run, without inheritors: Set<Int32>, isWhole: Bool) throws(SystemError) {
    for (index, source) in sources.enumerated() where source.ring != .stacks {
      let reading = try totals(of: index, without: inheritors)
      let event = source.plan.source.event
      let ran = share(reading.running, of: reading.enabled)
      if event.isOnEveryCore && reading.enabled > 0 && ran < 0.98 {
        run.warnings.append(
          "\(event.name) had a register for \(ran.percentage) of the time, so its weights are scaled estimates. Ask for fewer events."
        )
      } else if isWhole {
        run.eventCounts[event.name] = reading.count
      }
    }
  }

  func close() { groups = [] }
}

extension NamedEvent {
  /// Whether it is a hardware event for which any time without a register is time that it missed. An event of one
  /// kind of core is also off while its thread runs on the other.
  var isOnEveryCore: Bool { kind == .hardware && uncovered(among: Self.cpus).isEmpty }

  private static let cpus = Machine.onlineCPUs
}
