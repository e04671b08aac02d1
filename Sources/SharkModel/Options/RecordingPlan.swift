/// A recording as it will be made. What cannot go together cannot be written in it.
package struct RecordingPlan: Sendable {
  package let configName: String
  package let reportDefaults: [String]
  package let reportQuery: String
  package let measure: Measure
  package let span: Span
  package let retention: Retention
  package let launch: LaunchOptions
  package let probes: [String]

  /// What shapes the measurement, by config key, to be stored with it.
  package var settings: [String: String] {
    var settings = measure.settings.merging(retention.settings) { own, _ in own }
    settings["duration"] = span.duration?.description
    settings["delay"] = span.delay == .zero ? nil : span.delay.description
    settings["limit"] = span.limit.map(String.init)
    settings["probe"] = probes.isEmpty ? nil : probes.joined(separator: " ")
    settings["jit"] = launch.namesJITCode ? "true" : nil
    return settings
  }
}

/// What a recording measures, which decides its sources.
package enum Measure: Sendable {
  case kernel(KernelPlan)
  case allocations(HeapPlan)
  /// The kernel's timer samples the threads that no agent does.
  case javaTime(KernelPlan)
  case javaAllocations(sampleBytes: Int64)
  case javaCalls(classes: [String])

  package var kernel: KernelPlan? {
    switch self {
    case .kernel(let plan), .javaTime(let plan): plan
    case .allocations, .javaAllocations, .javaCalls: nil
    }
  }

  fileprivate var settings: [String: String] {
    var settings = kernel?.settings ?? [:]
    switch self {
    case .kernel: break
    case .allocations(let plan):
      settings["trace"] = Tracing.malloc.rawValue
      settings["sample-bytes"] = plan.sampleBytes.map(String.init)
      settings["runtime-frames"] = plan.readsRuntimeFrames ? nil : "false"
      settings["python-objects"] = plan.tracesPythonObjects ? "true" : nil
    case .javaTime: settings["java"] = JavaMeasure.time.rawValue
    case .javaAllocations(let sampleBytes):
      settings["java"] = JavaMeasure.allocations.rawValue
      settings["sample-bytes"] = String(sampleBytes)
    case .javaCalls(let classes):
      settings["java"] = JavaMeasure.calls.rawValue
      settings["include"] = classes.joined(separator: ",")
    }
    return settings
  }
}

/// What a malloc trace keeps.
package struct HeapPlan: Sendable {
  /// With it, about one allocation is kept for each that many bytes.
  package let sampleBytes: Int64?
  package let readsRuntimeFrames: Bool
  package let tracesPythonObjects: Bool
}

/// What to ask of the kernel's perf events, or of the ptrace sampler in their place.
package struct KernelPlan: Sendable {
  package enum Kind: Equatable, Sendable {
    /// With no `events`, the timer takes the samples.
    case samples(events: [String], rate: SamplingRate?)
    /// `stackRate` is the stacks a second of each kind of event under a flood.
    case threadStates(stackRate: Int)
    case systemTrace(stackRate: Int)
  }

  package let kind: Kind
  package let options: SamplingOptions
  /// The interval after its random shift.
  package let period: Nanoseconds

  package init(_ kind: Kind, _ options: SamplingOptions) {
    self.kind = kind
    self.options = options
    let reach = options.fuzz ? options.interval.count / 101 : 0
    period = options.interval + Nanoseconds(.random(in: -reach...reach))
  }

  package var tracing: Tracing {
    switch kind {
    case .samples: .none
    case .threadStates: .threadStates
    case .systemTrace: .system
    }
  }

  /// Nil unless it is a trace.
  package var stackRate: Int? {
    switch kind {
    case .samples: nil
    case .threadStates(let rate), .systemTrace(let rate): rate
    }
  }

  package var sampler: Sampler { options.sampler ?? .perf }
  package var events: [String] { if case .samples(let events, _) = kind { events } else { [] } }
  package var rate: SamplingRate? { if case .samples(_, let rate) = kind { rate } else { nil } }
  /// An audit measures the joins of native stacks.
  package var readsRuntimeFrames: Bool { options.readsRuntimeFrames && options.auditBytes == nil }
  package var samplesTime: Bool { tracing != .system && (events.isEmpty || events.contains(Series.cpuClockName)) }

  fileprivate var settings: [String: String] {
    var settings: [String: String] = [:]
    if tracing != .system {
      settings["interval"] = options.interval.description
      settings["fuzz"] = String(options.fuzz)
      settings[Sampler.settingKey] = sampler.rawValue
    }
    settings["trace"] = tracing == .none ? nil : tracing.rawValue
    settings["stack-rate"] = stackRate.map(String.init)
    settings["per-cpu"] = options.isPerCPU == true ? "true" : nil
    settings["runtime-frames"] = readsRuntimeFrames ? nil : "false"
    settings["event"] = events.isEmpty ? nil : events.joined(separator: ",")
    settings["counters"] = options.counters.isEmpty ? nil : options.counters.joined(separator: ",")
    settings["period"] = rate?.period.map(String.init)
    settings["frequency"] = rate?.frequency.map(String.init)
    return settings
  }
}

/// Which stretches of a recording are kept, and in which files.
package struct Retention: Sendable {
  package enum Regions: Equatable, Sendable {
    /// All that is kept goes into one file.
    case whole(startsPaused: Bool)
    /// A file for each start and stop.
    case onRequest(startsPaused: Bool)
    case scheduled(every: Nanoseconds, length: Nanoseconds)
  }

  package var regions = Regions.whole(startsPaused: false)
  package var window: (length: WindowLength, segmentLength: Nanoseconds)?
  package var triggers: Triggers
  /// How many regions and snapshots to keep; older ones are deleted.
  package var keepCount: Int?

  package var isBatch: Bool { if case .whole = regions { false } else { true } }
  package var isScheduled: Bool { if case .scheduled = regions { true } else { false } }

  /// A stall that lasts this long is saved without waiting for its end, while the window still holds its start.
  package var longestStall: Nanoseconds {
    guard case .time(let length) = window?.length else { return Self.longestStallInSamples }
    return Nanoseconds(length.count / 5 * 4)
  }

  private static let longestStallInSamples = Nanoseconds.seconds(4)

  package var startsPaused: Bool {
    switch regions {
    case .whole(let isPaused), .onRequest(let isPaused): isPaused
    case .scheduled: true
    }
  }

  fileprivate var settings: [String: String] {
    var settings: [String: String] = [:]
    if case .scheduled(let every, _) = regions {
      settings["every"] = every.description
    } else if startsPaused {
      settings["paused"] = "true"
    }
    let slowLimits = triggers.slowLimits.map { "\($0)=\($1)" }.sorted()
    settings["window"] = window?.length.description
    settings["on-slow"] = slowLimits.isEmpty ? nil : slowLimits.joined(separator: " ")
    settings["on-stall"] = triggers.stallLimit?.description
    settings[Run.longestStallKey] = triggers.stallLimit.map { max($0, longestStall).description }
    settings["on-cpu"] = triggers.cpuLimit.map { ($0 * 100).fixed(0) + "%" }
    return settings
  }
}
