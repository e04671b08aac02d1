import CPfm
import SharkSystem

/// The events of this model of CPU, from libpfm4. `LIBPFM_FORCE_PMU` makes it answer for another model.
struct CPUEvents: Sendable {
  private typealias Initialize = @convention(c) () -> pfm_err_t
  private typealias Encode =
    @convention(c) (UnsafePointer<CChar>, Int32, pfm_os_t, UnsafeMutableRawPointer) -> pfm_err_t
  private typealias DescribeUnit = @convention(c) (pfm_pmu_t, UnsafeMutablePointer<pfm_pmu_info_t>) -> pfm_err_t
  private typealias Describe = @convention(c) (Int32, pfm_os_t, UnsafeMutablePointer<pfm_event_info_t>) -> pfm_err_t
  private typealias DescribePart =
    @convention(c) (Int32, Int32, pfm_os_t, UnsafeMutablePointer<pfm_event_attr_info_t>) -> pfm_err_t
  private typealias Next = @convention(c) (Int32) -> Int32

  private let encode: Encode
  private let describeUnit: DescribeUnit
  private let describe: Describe
  private let describePart: DescribePart
  private let next: Next

  /// Nil where the library is not installed.
  static let shared = CPUEvents()

  private init?() {
    guard let library = try? SharedLibrary("libpfm.so.4", fromPackage: "libpfm4") else { return nil }
    func load<Function>(_ name: String) -> Function? { try? library.function("pfm_" + name) as Function }
    guard let initialize: Initialize = load("initialize"), let encode: Encode = load("get_os_event_encoding"),
      let describeUnit: DescribeUnit = load("get_pmu_info"), let describe: Describe = load("get_event_info"),
      let describePart: DescribePart = load("get_event_attr_info"), let next: Next = load("get_event_next"),
      initialize() == PFM_SUCCESS
    else { return nil }
    (self.encode, self.describeUnit, self.describe, self.describePart, self.next) = (
      encode, describeUnit, describe, describePart, next
    )
  }

  /// `name` is such as `MEM_LOAD_RETIRED:L3_MISS`, in any letter case, and with a dot or a colon.
  func event(_ name: String) -> NamedEvent? {
    var (attributes, request) = (EventAttributes.cpuTime.raw, shark_pfm_encoding())
    request.size = MemoryLayout<shark_pfm_encoding>.size
    let result = withUnsafeMutableBytes(of: &attributes) { bytes in
      request.attributes = bytes.baseAddress
      return encode(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request)
    }
    // The library would take the first of a list, and has the generic names too, without what Shark knows of them.
    guard result == PFM_SUCCESS, !name.contains(","), let info = info(request.index), info.pmu != PFM_PMU_PERF_EVENT
    else { return nil }
    var encoding = NamedEvent.Encoding(type: attributes.type, config: attributes.config)
    encoding.configs[1] = attributes.config1
    var event = NamedEvent(name, .hardware, [encoding], summary: String(cString: info.desc))
    event.level = attributes.exclude_kernel == 1 ? .user : attributes.exclude_user == 1 ? .kernel : .both
    return event
  }

  /// Each event of the CPU's cores, or each of its unit masks where it has some.
  var names: [(name: String, summary: String)] {
    var names: [(String, String)] = []
    for number in 0..<PFM_PMU_MAX.rawValue {
      var unit = pfm_pmu_info_t()
      unit.size = MemoryLayout<pfm_pmu_info_t>.size
      guard describeUnit(pfm_pmu_t(number), &unit) == PFM_SUCCESS, unit.is_present == 1, unit.type == PFM_PMU_TYPE_CORE
      else { continue }
      for index in sequence(first: unit.first_event, next: { next($0) }).prefix(while: { $0 >= 0 }) {
        guard let event = info(index) else { continue }
        let name = String(cString: event.name)
        let masks: [(String, String)] = (0..<event.nattrs).compactMap {
          var part = pfm_event_attr_info_t()
          part.size = MemoryLayout<pfm_event_attr_info_t>.size
          return describePart(index, $0, PFM_OS_PERF_EVENT, &part) == PFM_SUCCESS && part.type == PFM_ATTR_UMASK
            ? (name + ":" + String(cString: part.name), String(cString: part.desc)) : nil
        }
        names += masks.isEmpty ? [(name, String(cString: event.desc))] : masks
      }
    }
    return names
  }

  private func info(_ index: Int32) -> pfm_event_info_t? {
    var info = pfm_event_info_t()
    info.size = MemoryLayout<pfm_event_info_t>.size
    return describe(index, PFM_OS_PERF_EVENT, &info) == PFM_SUCCESS ? info : nil
  }
}
