import SharkConvert
import SharkModel
import SharkPerf
import SharkSystem

/// A tracepoint of Shark's own making, which all the uprobes of a recording feed. Unlike the kernel's `uprobe` events, a
/// tracepoint's are inherited, so new threads and children have theirs from their first instruction. The definition alone
/// changes no process.
final class UprobeDefinition {
  enum Site {
    case call(CallSite)
    case mark(ProbePlan.StaticSite)
  }

  let sites: [Site]
  private(set) var tracepoint: Tracepoint?
  private let files: TraceFileSystem
  private let name: String

  private static let groupPrefix = "shark_"
  private static let fields = ["site", "stack", "owner", "top", "result", "value1", "value2", "value3", "value4"]
  private static let firstValue = 5
  /// One that is older, and that no one has open, was left by a Shark that was killed.
  private static let secondsUntilStale: Int64 = 60

  init(_ plan: ProbePlan) throws(Failure) {
    do { files = try TraceFileSystem(isWritten: true) } catch { throw Refusal.probes(error) }
    let calls = Array(plan.callSites)
    sites = calls.map { .call($0.value) } + plan.staticSites.map(Site.mark)
    let second = Nanoseconds.since1970.count / Nanoseconds.seconds(1).count
    name = "\(Self.groupPrefix)\(second)_\(String(UInt32.random(in: 0 ... .max), radix: 16))/hit"
    Self.removeStale(from: files, olderThan: second - Self.secondsUntilStale)

    var lines: [String] = []
    func add(_ place: CodePlace, semaphore: FileAddress? = nil, fetching values: [String]) throws(Failure) {
      let binary = place.image.binary
      guard let file = binary.file, let offset = binary.fileOffset(of: place.address) else {
        throw Failure(
          "--probe: \(binary.image.path) is damaged: a probe lies outside its code.", "Rebuild or reinstall it.")
      }
      let counter = semaphore.flatMap(binary.fileOffset).map { "(\($0.hexadecimal))" } ?? ""
      let all = ["\\\(lines.count)"] + values + Self.fields.map { _ in ProbeSyntax.nothing }
      let fetches = zip(Self.fields, all).map { "\($0)=\($1):x64" }.joined(separator: " ")
      lines.append("p:\(name) /proc/self/fd/\(file.number):\(offset.hexadecimal)\(counter) \(fetches)")
    }
    for (place, _) in calls {
      let own = place.image.elf.isGo ? plan.syntax.go : plan.syntax.native
      try add(place, fetching: [plan.syntax.stackPointer, own.owner, own.stackTop, own.result] + own.arguments)
    }
    for site in plan.staticSites {
      let unused = Array(repeating: ProbeSyntax.nothing, count: Self.firstValue - 1)
      try add(
        site.place, semaphore: site.semaphore, fetching: unused + site.operands.map { $0?.fetch ?? ProbeSyntax.nothing }
      )
    }
    do { try files.changeUprobes(lines) } catch { throw Refusal.probes(error) }
    tracepoint = Tracepoint(name, fields: Self.fields, in: files)
    guard tracepoint != nil else { throw Failure("cannot set probes: the kernel does not describe them.") }
  }

  /// Its events must be closed first. One that cannot be removed now goes with a later recording's.
  deinit { try? files.changeUprobes(["-:" + name]) }

  private static func removeStale(from files: TraceFileSystem, olderThan limit: Int64) {
    let names = Set(files.uprobes.split(separator: "\n").map { $0.dropFirst(2).prefix { $0 != " " } })
    for name in names where name.hasPrefix(groupPrefix) && name.hasSuffix("/hit") {
      guard let second = Int64(name.dropFirst(groupPrefix.count).prefix(while: \.isNumber)), second < limit else {
        continue
      }
      // The kernel refuses one that is in use.
      try? files.changeUprobes(["-:" + name])
    }
  }

  /// Nil for a record that names no site.
  func decode(_ record: UnsafeRawBufferPointer) -> (site: Int, hit: ProbeHit)? {
    guard let fields = tracepoint?.fields else { return nil }
    func number(_ index: Int) -> Int64 { fields[index].number(in: record) }
    guard case let site = Int(number(0)), sites.indices.contains(site) else { return nil }
    let values = InlineArray<4, Int64> { number(Self.firstValue + $0) }
    return (site, ProbeHit(owner: number(2), depth: number(3) &- number(1), values: values, result: number(4)))
  }
}
