import CLinux

/// The events that perf names alike on every machine.
enum GenericEvents {
  /// Each list is in the order of its enumeration in `linux/perf_event.h`. A name comes first, and then its aliases.
  private static let hardware: KeyValuePairs = [
    "cycles cpu-cycles": "CPU cycles", "instructions": "Instructions retired",
    "cache-references": "Accesses to a cache: the last level on Intel, and L2 on AMD Zen",
    "cache-misses": "Misses of a cache: the last level on Intel, and L2 on AMD Zen",
    "branches branch-instructions": "Branches retired",
    "branch-misses": "Mispredicted branches", "bus-cycles": "Bus cycles",
    "stalled-cycles-frontend idle-cycles-frontend": "Cycles in which nothing could be issued",
    "stalled-cycles-backend idle-cycles-backend": "Cycles in which nothing could be retired",
    "ref-cycles": "Cycles at a fixed frequency",
  ]
  private static let software: KeyValuePairs = [
    "cpu-clock": "CPU time, by a timer", "task-clock": "CPU time, by the scheduler's clock",
    "page-faults faults": "Page faults", "context-switches cs": "Times that a thread left a CPU",
    "cpu-migrations migrations": "Times that a thread moved to another CPU",
    "minor-faults": "Page faults that needed no disk", "major-faults": "Page faults that read from disk",
    "alignment-faults": "Unaligned accesses that the kernel fixed up; none on x86",
    "emulation-faults": "Instructions that the kernel emulated; none on x86",
  ]
  /// The caches, with the operations that each has.
  private static let caches: KeyValuePairs = [
    "L1-dcache": [0, 1, 2], "L1-icache": [0, 2], "LLC": [0, 1, 2], "dTLB": [0, 1, 2], "iTLB": [0], "branch": [0],
    "node": [0, 1, 2],
  ]
  private static let operations = [("load", "loads"), ("store", "stores"), ("prefetch", "prefetches")]

  static let all: [(event: NamedEvent, aliases: [String])] = {
    func entry(_ names: String, _ kind: NamedEvent.Kind, _ type: perf_type_id, _ config: Int, _ summary: String) -> (
      event: NamedEvent, aliases: [String]
    ) {
      let names = names.split(separator: " ").map(String.init)
      var event = NamedEvent(names[0], kind, [.init(type: type.rawValue, config: UInt64(config))], summary: summary)
      event.isOfKernel = ["context-switches", "cpu-migrations"].contains(names[0])
      return (event, Array(names.dropFirst()))
    }
    var all = hardware.enumerated().map { entry($1.key, .hardware, PERF_TYPE_HARDWARE, $0, $1.value) }
    all += software.enumerated().map { entry($1.key, $0 < 2 ? .clock : .software, PERF_TYPE_SOFTWARE, $0, $1.value) }
    for (index, (cache, used)) in caches.enumerated() {
      for operation in used {
        let ((one, many), config) = (operations[operation], index | operation << 8)
        all.append(entry("\(cache)-\(many)", .hardware, PERF_TYPE_HW_CACHE, config, "\(cache) \(many)"))
        all.append(
          entry(
            "\(cache)-\(one)-misses", .hardware, PERF_TYPE_HW_CACHE, config | 1 << 16, "\(cache) \(many) that missed"))
      }
    }
    return all
  }()
}
