import SharkModel

/// The lines of `perf script`. Which fields they have depends on its version and its flags.
enum PerfScriptLine {
  /// `COMMAND PID/TID [CPU] TIME: PERIOD EVENT: REST`, of which any may be missing.
  struct Heading {
    var command = ""
    var pid: Int32?
    var tid: Int32?
    var cpu: Int32?
    var time: Int64?
    var period: Int64?
    var event: String?
    /// With no call chain, where the sample was. For a tracepoint, its fields.
    var rest: TextSlice?
    /// Whether `rest` starts with an address in its column.
    var hasAddress = false

    init() {}

    init(_ line: TextSlice) {
      let address = PerfScriptLine.address(in: line)
      var words = line[..<(address?.startIndex ?? line.endIndex)].split(whereSeparator: \.isBlank)[...]
      let timePlace = words.firstIndex { Self.time($0) != nil }
      let end = timePlace ?? words.firstIndex { $0.last == colon && $0.first != UInt8(ascii: "[") } ?? words.endIndex
      var left = words[..<end]
      words = words[end...]
      if timePlace != nil, let word = words.popFirst() {
        time = Self.time(word)
        if let number = words.first.flatMap({ Int64($0.text) }),
          words.count == 1 || words.dropFirst().first?.last == colon
            || words.count > 2 && isHexadecimal(words[words.startIndex + 1])
        {
          (period, words) = (number, words.dropFirst())
        }
      } else if let number = left.last.flatMap({ Int64($0.text) }), Self.endsWithPeriod(left, in: line) {
        (period, left) = (number, left.dropLast())
      }
      if let word = words.first, word.last == colon { (event, words) = (word.dropLast().text, words.dropFirst()) }
      (rest, hasAddress) = ((address ?? words.first).map { line[$0.startIndex...] }, address != nil)
      // The letters of -F misc follow the CPU or the ID.
      if left.count > 2, left.last?.allSatisfy("KUHGgMESp".utf8.contains) == true,
        Self.cpu(left[left.endIndex - 2]) != nil || Self.ids(left[left.endIndex - 2]) != nil
      {
        left = left.dropLast()
      }
      if let found = left.last.flatMap(Self.cpu) { (cpu, left) = (found, left.dropLast()) }
      if let ids = left.last.flatMap(Self.ids) { ((pid, tid), left) = (ids, left.dropLast()) }
      if let first = left.first, let last = left.last { command = line[first.startIndex..<last.endIndex].name }
    }

    /// perf pads an ID to at least five columns and a period to ten. A command may end with a number too.
    private static func endsWithPeriod(_ words: ArraySlice<TextSlice>, in line: TextSlice) -> Bool {
      guard let last = words.last else { return false }
      guard width(of: last, in: line) < 10 else { return true }
      guard let before = words.dropLast().last else { return false }
      return cpu(before) != nil
        || (words.count > 2 && ids(before) != nil
          && (width(of: last, in: line) < 6 || width(of: before, in: line) >= 6))
    }

    static func isField(_ word: TextSlice) -> Bool { time(word) != nil || cpu(word) != nil || ids(word) != nil }

    private static func time(_ word: TextSlice) -> Int64? {
      guard word.last == colon, case let parts = word.dropLast().split(separator: UInt8(ascii: ".")), parts.count == 2,
        let seconds = UInt32(parts[0].text), seconds < 1 << 31, let fraction = UInt32(parts[1].prefix(9).text)
      else { return nil }
      return Int64(seconds) * 1_000_000_000
        + (parts[1].count..<max(9, parts[1].count)).reduce(Int64(fraction)) { value, _ in value * 10 }
    }

    private static func cpu(_ word: TextSlice) -> Int32? {
      word.first == UInt8(ascii: "[") && word.last == UInt8(ascii: "]")
        ? Int32(word.dropFirst().dropLast().text) : nil
    }

    private static func ids(_ word: TextSlice) -> (Int32?, Int32)? {
      let parts = word.split(separator: UInt8(ascii: "/")).map { Int32($0.text) }
      guard (1...2).contains(parts.count), !parts.contains(nil), let tid = parts[parts.count - 1] else { return nil }
      return (parts.count == 2 ? parts[0] : nil, tid)
    }
  }

  /// The word's columns, with the spaces before it.
  private static func width(of word: TextSlice, in line: TextSlice) -> Int {
    word.count + line[..<word.startIndex].reversed().prefix { $0 == 0x20 }.count
  }

  /// The instruction's address, which perf pads to sixteen columns after a space. That of `-F addr` comes before it.
  static func address(in line: TextSlice) -> TextSlice? {
    line.split(whereSeparator: \.isBlank).last { isHexadecimal($0) && width(of: $0, in: line) > 16 }
  }

  /// `ADDRESS SYMBOL+OFFSET (FILE)`. An inlined function has `(inlined)` for its file.
  static func frame(_ line: TextSlice) -> (symbol: String, file: String?) {
    let address = line.prefix { !$0.isBlank }
    var (symbol, file) = (
      (isHexadecimal(address) ? line.dropFirst(address.count) : line).drop(while: \.isBlank), String?.none
    )
    // Fields such as those of -F insn and iregs follow it.
    for field in [" insn:", " ilen:", " ABI:"] {
      if let found = symbol.firstRange(of: field.utf8) { symbol = symbol[..<found.lowerBound].trimmed }
    }
    if symbol.last == UInt8(ascii: ")") {
      let openings = symbol.indices.filter {
        symbol[$0] == UInt8(ascii: "(") && ($0 == symbol.startIndex || symbol[$0 - 1].isBlank)
      }
      // A path may have brackets of its own, and a name may end with its parameters.
      let opening =
        openings.last { "/[".utf8.contains(symbol[$0 + 1]) }
        ?? openings.last.flatMap { symbol[$0...].contains(where: " ,*&".utf8.contains) ? nil : $0 }
      if let opening { (symbol, file) = (symbol[..<opening].trimmed, symbol[(opening + 1)...].dropLast().name) }
    }
    if let plus = symbol.lastIndex(of: UInt8(ascii: "+")), symbol[plus...].starts(with: "+0x".utf8),
      isHexadecimal(symbol[(plus + 3)...])
    {
      symbol = symbol[..<plus]
    }
    return (symbol.name, file)
  }

  static let colon = UInt8(ascii: ":")

  static func isHexadecimal(_ word: TextSlice) -> Bool {
    (1...16).contains(word.count) && word.allSatisfy { $0 &- 0x30 < 10 || ($0 | 0x20) &- 0x61 < 6 }
  }
}
