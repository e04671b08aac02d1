import Glibc
import SharkModel
import SharkPerf
import SharkSystem

/// The rings of a recording. Samples wake the recorder in batches. Mappings, forks and exits wake it at once, and in a
/// ring of their own a flood of samples cannot crowd them out.
struct RingSet: Sendable {
  struct Ring: Sendable {
    let kind: RingKind
    let cpu: Int32
    let layout: RecordLayout
    let buffer: RingBuffer
  }

  /// A ring that each CPU has, for a base size.
  private struct Shape {
    let kind: RingKind
    let layout: RecordLayout
    let size: Int
    /// The bytes at which it wakes the recorder.
    let watermark: Int
    var holdsStacks = true
  }

  let cpus = Machine.onlineCPUs
  /// Task records come last, so that those of a harvest reach as far as its samples do.
  private(set) var all: [Ring] = []
  /// The most stack that a sample may copy.
  private(set) var stackBytes = 0
  /// What the kernel is to run as it takes each stack.
  var stackProgram: FileDescriptor?
  private var buffers: [RingKind: [Int: RingBuffer]] = [:]

  private static let smallest = 32 << 10
  private static let largest = 32 << 20
  /// Rings over `alwaysAllowed` bytes must keep to this in all.
  private static let largestTotal = 128 << 20
  private static let alwaysAllowed = 1 << 20
  private static let fewestSamples = 16
  private static let wantedSamples: Int64 = 128
  private static let wantedSpan = Nanoseconds.milliseconds(64)
  /// What an ordinary user has left beside a full stack copy, on up to 15 CPUs.
  private static let smallestAccounts = 16 << 10
  private static let largestAccounts = 128 << 10

  /// Takes the largest rings that the user may lock, up to `wantedSamples` full samples or `wantedSpan` of them.
  init(
    _ plan: KernelPlan, timer: Timer, layout: EventLayout, probes: ProbeSet? = nil,
    overflows: [OverflowRing: RecordLayout] = [:], keepsAccounts: Bool
  ) throws(Failure) {
    let sampleCount = max(Self.wantedSamples, Self.wantedSpan.count / plan.options.interval.count)
    let wanted = plan.tracing == .system || !overflows.isEmpty ? Int.max : plan.options.stackBytes * Int(sampleCount)
    var size = Self.smallest
    while size < min(wanted, Self.largest) && (size < Self.alwaysAllowed || size * cpus.count < Self.largestTotal) {
      size *= 2
    }
    while true {
      stackBytes = min(plan.options.stackBytes, size / Self.fewestSamples)
      do {
        let shapes = Self.shapes(
          size: size, plan: plan, timer: timer, layout: layout, probes: probes, overflows: overflows)
        all = try open(shapes + (keepsAccounts ? [Self.accounts(size: size, layout: layout)] : []))
        break
      } catch {
        guard error.operation == "mmap", error.code == EPERM || error.code == ENOMEM else {
          throw Refusal.explain(error, subject: .shark)
        }
        guard size > Self.smallest else { throw Refusal.lockedMemory }
        size /= 2
      }
    }
    for ring in all { buffers[ring.kind, default: [:]][Int(ring.cpu)] = ring.buffer }
  }

  subscript(kind: RingKind, cpu: Int) -> RingBuffer? { buffers[kind]?[cpu] }

  /// Opens an event that writes to one of the rings.
  func open(_ attributes: EventAttributes, on subject: PerfEvent.Subject, into kind: RingKind, cpu: Int)
    throws(SystemError) -> PerfEvent
  {
    guard let ring = self[kind, cpu] else { throw SystemError("set output", code: EINVAL) }
    let event = try PerfEvent(attributes, on: subject, cpu: cpu)
    try event.write(to: ring)
    // An event that takes no program costs only a runtime's frames, and the report counts those that are missing.
    if let stackProgram, attributes.takesSampleProgram { try? event.attach(program: stackProgram) }
    return event
  }

  private func open(_ shapes: [Shape]) throws(SystemError) -> [Ring] {
    var rings: [Ring] = []
    for shape in shapes {
      for cpu in cpus {
        let buffer = try RingBuffer(
          cpu: cpu, size: shape.size, watermark: shape.watermark, stackBytes: shape.holdsStacks ? stackBytes : 0)
        rings.append(Ring(kind: shape.kind, cpu: Int32(cpu), layout: shape.layout, buffer: buffer))
      }
    }
    return rings
  }

  /// It never wakes the recorder: the task record of the same exit does.
  private static func accounts(size: Int, layout: EventLayout) -> Shape {
    let limit = layout == .perThreadTimerOnly ? smallestAccounts : largestAccounts
    return Shape(
      kind: .accounts, layout: EventAttributes.tracker.layout, size: min(size / 8, limit), watermark: size,
      holdsStacks: false)
  }

  private static func shapes(
    size: Int, plan: KernelPlan, timer: Timer, layout: EventLayout, probes: ProbeSet?,
    overflows: [OverflowRing: RecordLayout]
  ) -> [Shape] {
    var shapes: [Shape] = []
    if let probes {
      let isSystem = plan.tracing == .system
      if timer.includesKernel {
        let size = isSystem ? size / 4 : size
        shapes.append(Shape(kind: .waitStacks, layout: probes.stackLayout, size: size, watermark: size / 16))
      }
      if isSystem {
        shapes.append(Shape(kind: .otherStacks, layout: probes.stackLayout, size: size, watermark: size / 16))
      }
      if probes.seesWakeUps {
        shapes.append(
          Shape(kind: .wakeUps, layout: probes.traceLayout, size: size / 2, watermark: size / 16, holdsStacks: false))
      }
      // Where stacks are read from blocked threads, each switch wakes the recorder.
      shapes.append(
        Shape(
          kind: .trace, layout: probes.traceLayout, size: size / 2, watermark: isSystem ? size / 16 : 1,
          holdsStacks: false))
    }
    if plan.samplesTime {
      let size = overflows.isEmpty ? size : min(size, 4 << 20)
      shapes.append(Shape(kind: .samples, layout: timer.attributes.layout, size: size, watermark: size / 4))
    }
    for (ring, layout) in overflows {
      let isSmall = ring == .occurrences
      let size = isSmall ? size / 2 : size
      shapes.append(
        Shape(kind: .overflows(ring), layout: layout, size: size, watermark: size / 16, holdsStacks: !isSmall))
    }
    if layout != .perThreadTimerOnly {
      let size = min(size / 4, 512 << 10)
      shapes.append(
        Shape(kind: .tasks, layout: EventAttributes.tracker.layout, size: size, watermark: 1, holdsStacks: false))
    }
    return shapes
  }
}
