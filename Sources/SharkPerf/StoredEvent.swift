import CLinux
import Glibc
import SharkModel

/// An event as a `perf.data` file describes it.
package struct StoredEvent: Sendable {
  private var raw = perf_event_attr()
  package var name: String

  /// Older kernels' attributes are shorter, and newer ones' longer.
  package init(_ bytes: UnsafeRawBufferPointer) {
    withUnsafeMutableBytes(of: &raw) { $0.copyBytes(from: bytes.prefix($0.count)) }
    // On a hybrid CPU, the upper half of a hardware event's config is its kind of core.
    let wanted = NamedEvent.Encoding(
      type: raw.type, config: raw.type == PERF_TYPE_HARDWARE.rawValue ? raw.config & 0xFFFF_FFFF : raw.config)
    name =
      GenericEvents.all.first { $0.event.encodings == [wanted] }?.event.name
      ?? "event \(raw.type):\(raw.config.hexadecimal)"
  }

  package var layout: RecordLayout {
    RecordLayout(
      fields: SampleFields(rawValue: raw.sample_type), readFormat: raw.read_format, registerMask: raw.sample_regs_user,
      branchFormat: raw.branch_sample_type, identifiesAll: raw.sample_id_all != 0)
  }

  package var type: UInt32 { raw.type }
  package var config: UInt64 { raw.config }
  package var isClock: Bool { raw.type == PERF_TYPE_SOFTWARE.rawValue && raw.config < 2 }
  package var excludesKernel: Bool { raw.exclude_kernel != 0 }
  package var hasTimes: Bool { layout.fields.contains(.time) }
  package var isOnMonotonicClock: Bool { hasTimes && raw.use_clockid != 0 && raw.clockid == CLOCK_MONOTONIC }
  package var copiesStacks: Bool { layout.fields.isSuperset(of: [.userRegisters, .userStack]) }
  /// Whether the counts in its samples are each thread's own, though all threads share the event's ID.
  package var countsEachThread: Bool { raw.inherit != 0 && layout.fields.contains(.task) }
  package var hasCallChains: Bool { layout.fields.contains(.callChain) }
  package var hasBranches: Bool { layout.fields.contains(.branches) }
  /// Whether its branches are the calls that are under way, as with `--call-graph lbr`.
  package var branchesAreCalls: Bool { raw.branch_sample_type & UInt64(PERF_SAMPLE_BRANCH_CALL_STACK.rawValue) != 0 }

  /// Nil where the kernel varied it.
  package var period: Int64? {
    if raw.freq == 0 { return Int64(exactly: raw.sample_period).flatMap { $0 > 0 ? $0 : nil } }
    return isClock && (1...1_000_000_000).contains(raw.sample_freq) ? 1_000_000_000 / Int64(raw.sample_freq) : nil
  }

  /// The ID of the event that wrote a record. perf keeps it at one place in the records of all a file's events.
  package func eventID(of record: UnsafeRawBufferPointer, isSample: Bool) -> UInt64? {
    let fields = isSample ? layout.fields : layout.trailer
    guard !fields.isDisjoint(with: [.identifier, .eventID]) else { return nil }
    let others =
      fields.contains(.identifier)
      ? 0
      : fields.intersection(isSample ? [.address, .task, .time, .dataAddress] : [.streamID, .cpu]).rawValue
        .nonzeroBitCount
    let offset = isSample ? 8 + 8 * others : record.count - 8 - 8 * others
    return (8...max(8, record.count - 8)).contains(offset) && record.count >= 16
      ? record.loadUnaligned(fromByteOffset: offset, as: UInt64.self) : nil
  }

  /// Of a group that its leader samples: each member's count so far.
  package func counts(in sample: PerfSample) -> [(id: UInt64, count: UInt64)] {
    guard raw.read_format & UInt64(PERF_FORMAT_ID.rawValue) != 0 else { return [] }
    return stride(from: 0, to: sample.groupValues.count, by: layout.valueSize).map {
      (sample.groupValues[$0 + 1], sample.groupValues[$0])
    }
  }
}
