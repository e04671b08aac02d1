/// What a runtime calls a piece of its generated code, in a perf map or a jitdump.
package struct JITName {
  /// Without the tier that compiled it, so that all tiers of one function count as one.
  package let text: String
  /// Whether it is of V8's baseline compiler.
  package let isBaseline: Bool

  /// With fewer, node's newest functions or its interpreted ones have no names.
  package static let nodeFlags = "--perf-prof --perf-basic-prof --interpreted-frames-native-stack"

  private static let v8Prefixes = ["JS:", "LazyCompile:", "Function:"]
  /// Interpreted, baseline, Maglev and TurboFan.
  private static let v8Tiers = "~^+*"
  private static let scriptStarts = [" /", " file://", " node:"]

  package init(_ listed: String) {
    guard let prefix = Self.v8Prefixes.first(where: listed.hasPrefix) else {
      text = Self.withoutDotNetTier(listed)
      isBaseline = false
      return
    }
    var rest = listed.dropFirst(prefix.count)
    // Before the tier, `o` marks an entry into the middle of a loop. After it, `'` marks code for one closure.
    if rest.first == "o", rest.dropFirst().first.map(Self.v8Tiers.contains) == true { rest.removeFirst() }
    isBaseline = rest.first == "^"
    if rest.first.map(Self.v8Tiers.contains) == true { rest = rest.dropFirst().trimmingPrefix("'") }
    text = rest.first == " " ? "(anonymous)" + rest : String(rest)
  }

  /// .NET writes `void [app] Program::Main(string[])[OptimizedTier1]`.
  private static func withoutDotNetTier(_ name: String) -> String {
    guard name.hasSuffix("]"), name.has("::"), let close = name.lastIndex(of: ")"),
      name[close...].hasPrefix(")[")
    else { return name }
    return String(name[...close])
  }

  /// The parts of V8's `grind /app/a.js:4:15`. Code that was made by `eval` has an empty script.
  package var scriptPlace: (function: Substring, script: Substring, line: UInt32)? {
    var rest = text[...]
    var line: UInt32?
    // The line, and perhaps a column after it.
    for _ in 0..<2 {
      guard let colon = rest.lastIndex(of: ":"), let number = UInt32(rest[colon...].dropFirst()) else { break }
      line = number
      rest = rest[..<colon]
    }
    guard let line else { return nil }
    let starts = Self.scriptStarts.compactMap { rest.firstRange(of: $0)?.lowerBound }
    guard let space = starts.min() ?? rest.lastIndex(of: " ") else { return nil }
    return (rest[..<space], rest[space...].dropFirst(), line)
  }

  /// Whether a user who types `short` means this function: it has no path, or no types and namespace.
  package func answers(to short: String) -> Bool {
    if text.hasPrefix(short + " "), scriptPlace?.function == short[...] { return true }
    guard let open = text.firstIndex(of: "("), case let method = text[..<open],
      method.firstRange(of: "] ") != nil, method.firstRange(of: "::") != nil
    else { return false }
    // C# has a dot before the method.
    return [String(method), String(method).replacing("::", with: ".")].contains {
      $0.hasSuffix(short) && $0.dropLast(short.count).last.map(":. ".contains) == true
    }
  }

  /// The methods of `La/B;::outer->La/C;::inlined`, as perf-map-agent's `unfoldall` writes them, outermost first. Nil for a
  /// name with no such chain, such as C++'s `operator->`.
  package static func javaInlineChain(_ name: String) -> [String]? {
    let methods = name.split(separator: "->", omittingEmptySubsequences: false).map(String.init)
    let areMethods = methods.allSatisfy { !$0.has(" ") && ($0.has("::") || $0.has(".")) }
    return methods.count > 1 && areMethods && !name.hasPrefix("RegExp") ? methods : nil
  }

  /// The path of a script. V8 knows an ES module by its URL.
  package static func path(ofScript script: String) -> String {
    let scheme = "file://"
    guard script.hasPrefix(scheme) else { return script }
    var rest = script.utf8.dropFirst(scheme.count)
    var bytes: [UInt8] = []
    while let byte = rest.popFirst() {
      let digits = byte == UInt8(ascii: "%") ? String(decoding: rest.prefix(2), as: UTF8.self) : ""
      let escaped = digits.count == 2 ? UInt8(digits, radix: 16) : nil
      bytes.append(escaped ?? byte)
      if escaped != nil { rest = rest.dropFirst(2) }
    }
    return String(decoding: bytes, as: UTF8.self)
  }
}

extension Function {
  package init(jitName: String) {
    let name = JITName(jitName)
    self.init(name: name.text, library: .jit)
    guard let place = name.scriptPlace, case let path = JITName.path(ofScript: String(place.script)),
      path.hasPrefix("/")
    else { return }
    file = path
    line = place.line
  }

  /// JIT code at an address that several functions had in turn, where nothing says which had it at the time.
  package static let reusedJITAddress = Function(name: "[jit: reused address]", library: .jit, kind: .unnamed)
}
