import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// The events that take stacks on their overflow.
///
/// One that samples every occurrence can outrun any ring of stack copies. So each occurrence also has a small record, on
/// a ring of its own, which is what counts. Where the stack was lost, that record's place is left for a join.
final class OverflowSet {
  /// A ring holds records of one layout.
  enum Lane: CaseIterable, Sendable {
    case fixed, varying, occurrences, twins
  }

  struct Source {
    let series: Int
    let lane: Lane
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
      // The kernel runs the newest event first, so a twin comes just before its occurrence.
      let forms: [(Lane, [EventAttributes])] =
        plan.hasTwin
        ? [(.occurrences, attributes.map { $0.withoutStack(registers: Converter.placeMask) }), (.twins, attributes)]
        : [(plan.rate.period ?? 1 == 1 ? .varying : .fixed, attributes)]
      sources += forms.map { Source(series: plan.series, lane: $0, plan: plan, attributes: $1) }
    }
  }

  var eventsPerCPU: Int { sources.count }
  var layouts: [Lane: RecordLayout] {
    Dictionary(sources.map { ($0.lane, $0.attributes[0].layout) }) { first, _ in first }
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
        guard let ring = cpu.overflows[source.lane],
          let kind = source.plan.source.event.encodings.firstIndex(where: { $0.cpus?.contains(cpu.cpu) != false })
        else { continue }
        let attributes = source.attributes[kind].copying(stackBytes: source.lane == .occurrences ? 0 : rings.stackBytes)
        let event = try PerfEvent(
          attributes.disabled(inherited: tid != nil, untilExec: fromExec), on: subject, cpu: cpu.cpu)
        try event.write(to: ring)
        _ = byIdentifier.insert(try event.identifier(), orUse: UInt32(index))
        events.append(event)
      }
      groups += (tid == nil ? events.map { [$0] } : [events]).map { Group(source: index, tid: tid, events: $0) }
    }
  }

  func setSampling(_ isOn: Bool) throws(SystemError) {
    // An occurrence's twin is on first and off last.
    for group in isOn ? groups.reversed() : groups {
      for event in group.events { try isOn ? event.enable() : event.disable() }
    }
  }

  private func totals(of source: Int, without inheritors: Set<Int32>) -> PerfEvent.Reading {
    groups.filter { $0.source == source && $0.tid.map(inheritors.contains) != true }.reduce(into: .init()) {
      sum, group in
      let part = PerfEvent.Reading(sharingTime: group.events.compactMap { try? $0.read() })
      (sum.count, sum.enabled) = (sum.count + part.count, sum.enabled + part.enabled)
      (sum.running, sum.lost) = (sum.running + part.running, sum.lost + part.lost)
    }
  }

  /// Looks, ten times a second, at how much of the time each hardware event has had a register.
  func rescale() {
    guard .now >= nextScaling else { return }
    for index in sources.indices where sources[index].plan.source.event.isOnEveryCore {
      let reading = totals(of: index, without: [])
      guard reading.running > 0 else { continue }
      let scale = Double(reading.enabled) / Double(reading.running)
      (sources[index].scale, nextScaling) = (scale < 1.02 ? 1 : scale, .now + .milliseconds(100))
    }
  }

  /// Adds the kernel's own counts where the samples cover all that time, and returns the samples that were lost.
  func describe(in run: inout Run, without inheritors: Set<Int32>, isWhole: Bool) -> Int64 {
    sources.enumerated().filter { $1.lane != .twins }.reduce(0) { lost, entry in
      let (reading, event) = (totals(of: entry.offset, without: inheritors), entry.element.plan.source.event)
      let ran = share(reading.running, of: reading.enabled)
      if event.isOnEveryCore && reading.enabled > 0 && ran < 0.98 {
        run.warnings.append(
          "\(event.name) had a register for \(ran.percentage) of the time, so its weights are scaled estimates. Ask for fewer events."
        )
      } else if isWhole {
        run.eventCounts[event.name] = reading.count
      }
      return lost + reading.lost
    }
  }

  func close() { groups = [] }
}

extension NamedEvent {
  /// Whether it is a hardware event for which any time without a register is time that it missed. An event of one
  /// kind of core is also off while its thread runs on the other.
  var isOnEveryCore: Bool { kind == .hardware && (encodings.count > 1 || encodings[0].cpus == nil || isCPUWide) }
}
