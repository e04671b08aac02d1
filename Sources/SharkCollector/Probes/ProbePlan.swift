import SharkBinary
import SharkConvert
import SharkModel
import SharkPerf
import SharkSymbols
import SharkSystem

/// What the flags `--probe` come to in a target: instructions to put uprobes on, and tracepoints.
final class ProbePlan {
  /// The signpost that a static probe or a tracepoint gives.
  struct Mark {
    let kind: Signpost.Kind
    let name: String
  }

  struct StaticSite {
    let place: CodePlace
    let semaphore: FileAddress?
    /// Nil for one that cannot be fetched.
    let operands: [ProbeSyntax.Operand?]
    let mark: Mark
  }

  struct KernelSite {
    let tracepoint: Tracepoint
    let numbers: [Tracepoint.Field]
    let texts: [Tracepoint.Field]
    let mark: Mark
  }

  let syntax: ProbeSyntax
  private let files: TraceFileSystem
  /// A function's number is its place here.
  private(set) var functions: [String] = []
  private(set) var callSites: [CodePlace: CallSite] = [:]
  private(set) var staticSites: [StaticSite] = []
  private(set) var kernelSites: [KernelSite] = []
  private(set) var warnings: Set<String> = []
  /// Each flag, with the names of its signposts.
  private(set) var requests: [(text: String, names: Set<String>)] = []
  private let images: ProbeImages

  /// The functions that end other calls, or show that they have ended.
  private static var unwinders: [(role: WritableKeyPath<CallSite, Bool>, names: [String])] {
    [
      (\.catches, ["__cxa_begin_catch"]), (\.measures, ["exit"]),
      (\.abandons, ["longjmp", "_longjmp", "siglongjmp", "__longjmp_chk", "__rust_panic_cleanup", "runtime.gopanic"]),
    ]
  }
  private static let listing =
    "'shark list probes FILE' shows what there is. For a program that a script starts, or a library that is loaded later, give its path: --probe ./server:NAME"

  init(_ texts: [String], for target: Target, search: SymbolSearch) throws(Failure) {
    guard let syntax = Machine.architecture.probeSyntax else {
      throw Failure("--probe does not work on \(Machine.architecture).", "Mark intervals with shark.h.")
    }
    self.syntax = syntax
    do { files = try TraceFileSystem() } catch { throw Refusal.probes(error) }
    images = ProbeImages(of: target, search: search)
    for text in texts where !requests.contains(where: { $0.text == text }) {
      requests.append((text, []))
      try add(try ProbeName.list(in: text))
    }
    if !functions.isEmpty { addUnwinders() }
    // Passing through a function matters only at the start of a probed one.
    callSites = callSites.filter { place, site in
      var rest = site
      rest.passes = []
      return rest != CallSite() && canProbe(place)
    }
    guard callSites.count + staticSites.count <= Limits.probeSites else {
      throw Failure(
        "--probe: that takes probes on over \(Limits.probeSites.grouped) instructions.", "Probe fewer functions.")
    }
  }

  private func canProbe(_ place: CodePlace) -> Bool {
    syntax.canProbe(instruction: place.image.binary.code(at: place.address, count: 4))
  }

  private func note(_ name: String) { requests[requests.count - 1].names.insert(name) }

  private func add(_ names: [ProbeName]) throws(Failure) {
    guard names.count > 1 else { return try add(names[0], as: nil) }
    guard !names.contains(where: \.isPattern) else {
      throw Failure(
        "--probe: a begin and its ends must be whole names.", "For example: transaction__start..transaction__commit")
    }
    let title = String(names[0].name.prefix { $0 != "(" })
    try add(names[0], as: Mark(kind: .begin, name: title))
    for end in names.dropFirst() {
      // An end may leave out the scope of its begin.
      let whole = end.scope == nil ? try ProbeName((names[0].scope.map { $0 + ":" } ?? "") + end.text) : end
      try add(whole, as: Mark(kind: .end, name: title))
    }
  }

  /// With no `mark`, a function gives intervals and any other probe points.
  private func add(_ wanted: ProbeName, as mark: Mark?) throws(Failure) {
    if try addTracepoints(wanted, as: mark) { return }
    var provider: String?
    var ranks: [() -> [ProbeImage]] = [{ [images] in images.programs }, { [images] in images.libraries }]
    if let scope = wanted.scope {
      let known = scope.contains("/") ? [] : images.all.filter { $0.answers(to: scope) }
      let own = known.isEmpty ? images.image(at: scope).map { [$0] } ?? [] : known
      if own.isEmpty && scope.contains("/") {
        throw Failure("--probe: \(scope) is not a program or a library that can be read.", "Check its path.")
      }
      // A provider often has its program's name.
      if own.isEmpty { provider = scope } else { ranks = [{ own }] }
    }
    for rank in ranks {
      var hasFound = false
      for image in rank() where image.binary.image.architecture == Machine.architecture {
        if addStaticProbes(wanted, of: provider, in: image, as: mark) { hasFound = true }
        if provider == nil, mark == nil, try addFunctions(wanted, in: image) { hasFound = true }
      }
      if hasFound { return }
    }
    // A script may start a program that the command line does not name.
    if let provider, let path = Files.program(named: provider), images.image(at: path) != nil {
      return try add(ProbeName("\(path):\(wanted.text.dropFirst(provider.count + 1))"), as: mark)
    }
    throw lack(of: wanted, among: ranks.flatMap { $0() }, isMark: mark != nil, provider: provider)
  }

  private func lack(of wanted: ProbeName, among searched: [ProbeImage], isMark: Bool, provider: String?) -> Failure {
    if let provider, !searched.contains(where: { $0.staticProbes.contains { $0.provider == provider } }) {
      return Failure(
        "--probe: there is no tracepoint \(wanted.text), and the target has no library or USDT provider '\(provider)'.",
        Self.listing)
    }
    let names = searched.flatMap { $0.staticProbes.map(\.name) + (isMark ? [] : $0.entries.map(\.function.name)) }
    let nearest = nearestNames(to: wanted.name, among: names, limit: 5)
    let place = searched.first.map { $0.name + (searched.count > 1 ? " or its libraries" : "") } ?? "the target"
    let cause =
      isMark
      ? "A begin and its ends are USDT probes or tracepoints; a function is an interval by itself."
      : "A function that is always inlined, or whose symbol was stripped, cannot be probed; a debug package may have that symbol."
    return Failure(
      "--probe: \(isMark ? "no USDT probe" : "nothing") in \(place) matches '\(wanted.text)'.",
      advice: (nearest.isEmpty ? [] : ["The nearest names: " + nearest.joined(separator: ", ")]) + [
        cause, Self.listing,
      ])
  }

  /// `GROUP:NAME`, perhaps with the fields to keep in brackets. Returns whether it names any.
  private func addTracepoints(_ wanted: ProbeName, as mark: Mark?) throws(Failure) -> Bool {
    guard let group = wanted.scope, !group.contains("/"), !group.hasPrefix(".") else { return false }
    let stem = String(wanted.name.prefix { $0 != "(" })
    let list: Substring = wanted.isPattern ? "" : wanted.name.dropFirst(stem.count)
    let chosen: [String] = list.split(whereSeparator: { "(), ".contains($0) }).map { String($0) }
    var names = [stem]
    if wanted.isPattern {
      let inGroup: [String] = files.tracepoints.filter { $0.hasPrefix(group + ":") }
      names = inGroup.map { String($0.trimmingPrefix(group + ":")) }.filter { wanted.matches($0) }
    }
    let found = names.compactMap { name in Tracepoint("\(group)/\(name)", in: files).map { (name, $0) } }
    guard kernelSites.count + found.count <= Limits.counters else {
      throw Failure("--probe: that is over \(Limits.counters) tracepoints.", "Probe fewer at a time.")
    }
    for (name, tracepoint) in found {
      let usable = tracepoint.usableFields
      if let stray = chosen.first(where: { given in !usable.contains { $0.name == given } }) {
        throw Failure(
          "--probe: \(group):\(name) has no number or text called '\(stray)'.",
          "It has: " + usable.map(\.name).joined(separator: ", "))
      }
      let fields = chosen.isEmpty ? usable : chosen.compactMap { given in usable.first { $0.name == given } }
      let own = mark ?? Mark(kind: .point, name: name)
      note(own.name)
      kernelSites.append(
        KernelSite(
          tracepoint: tracepoint, numbers: Array(fields.filter(\.isNumber).prefix(DetailColumn.values.count)),
          texts: fields.filter(\.isText), mark: own))
    }
    return !found.isEmpty
  }

  private func addStaticProbes(_ wanted: ProbeName, of provider: String?, in image: ProbeImage, as mark: Mark?) -> Bool
  {
    let found = image.staticProbes.filter {
      (provider ?? $0.provider) == $0.provider && wanted.matches(staticProbe: $0.name)
    }
    for probe in found {
      let own = mark ?? Mark(kind: .point, name: probe.name)
      note(own.name)
      staticSites.append(
        StaticSite(
          place: CodePlace(image: image, address: probe.address), semaphore: probe.semaphore,
          operands: probe.arguments.prefix(DetailColumn.values.count).map(syntax.operand), mark: own))
    }
    return !found.isEmpty
  }

  private func addFunctions(_ wanted: ProbeName, in image: ProbeImage) throws(Failure) -> Bool {
    let matching = image.entries.filter(wanted.matches)
    // Of a function's aliases, the one without underscores.
    let entries = matching.filter { !$0.isPart }.sorted {
      ($0.address, $0.function.name.count) < ($1.address, $1.function.name.count)
    }
    guard Set(functions + entries.map(\.function.name)).count <= Limits.probedFunctions else {
      throw Failure("--probe: '\(wanted.text)' matches over \(Limits.probedFunctions) functions.", "Narrow it down.")
    }
    var seen: Set<FileAddress> = []
    for entry in entries where seen.insert(entry.address).inserted {
      let name = entry.function.name
      guard let obstacle = add(entry, in: image) else {
        note(name)
        let isSplit = matching.contains { $0.isSplitBody && $0.function.name == name }
        if isSplit || image.namer.isAlsoInlined(at: entry.address) == true {
          warnings.insert(
            "\(name) is partly inlined: the probe misses the calls that the compiler replaced with its code.")
        }
        continue
      }
      guard wanted.isPattern else {
        throw Failure("--probe: \(name) \(obstacle).", "Probe its caller, or a function that it calls.")
      }
      warnings.insert("\(name) was not probed: it \(obstacle).")
    }
    return !entries.isEmpty
  }

  /// Returns why it cannot be probed, if so.
  private func add(_ entry: ProbeImage.Entry, in image: ProbeImage) -> String? {
    let start = CodePlace(image: image, address: entry.address)
    if let obstacle = entry.obstacle { return obstacle }
    if callSites[start]?.enters.isEmpty == false { return nil }
    guard canProbe(start) else { return "starts with an instruction that the kernel cannot probe" }
    guard let exits = ExitFinder(ofFunctionAt: start, among: images) else {
      return "has code that Shark cannot decode, so its exits are not known"
    }
    if !functions.contains(entry.function.name) { functions.append(entry.function.name) }
    let number = functions.firstIndex(of: entry.function.name) ?? 0
    for (place, role) in [(start, \CallSite.enters)] + exits.findings {
      callSites[place, default: CallSite()][keyPath: role].insert(number)
    }
    return nil
  }

  private func addUnwinders() {
    let probed = callSites.keys.map(\.image)
    let hasGo = probed.contains(where: \.elf.isGo)
    let hasOthers = probed.contains { !$0.elf.isGo }
    for image in images.withLibraries(of: probed) where image.elf.isGo ? hasGo : hasOthers {
      for (role, names) in Self.unwinders {
        for symbol in names.flatMap(image.functions(withSymbol:)) {
          let place = CodePlace(image: image, address: FileAddress(symbol.address))
          callSites[place, default: CallSite()][keyPath: role] = true
        }
      }
    }
  }
}
