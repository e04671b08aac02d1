import SharkModel

/// Reads the values of options.
package enum Parse {
  package static func integer(_ text: String, in range: ClosedRange<Int>) throws(Failure) -> Int {
    guard let value = Int(text.trimmed), range.contains(value) else {
      let bounds =
        range.upperBound == .max
        ? "\(range.lowerBound) or more" : "from \(range.lowerBound) to \(range.upperBound)"
      throw Failure("'\(text)' is not a valid number here.", "Give a whole number, \(bounds).")
    }
    return value
  }

  package static func positiveDuration(_ text: String) throws(Failure) -> Nanoseconds {
    let duration = try Nanoseconds(parsing: text)
    guard duration > .zero else {
      throw Failure("'\(text)' is no time at all.", "Give a duration above zero, such as 500ms or 2s.")
    }
    return duration
  }

  package static func embedding(_ text: String) throws(Failure) -> Set<Embedding> {
    Set(
      try text.split(separator: ",", omittingEmptySubsequences: false).map { part throws(Failure) in
        try choice(String(part))
      })
  }

  /// Bytes: `4096`, `512k`, `1.5 MiB`.
  package static func size(_ text: String) throws(Failure) -> Int64 {
    guard let size = Int64(bytes: text), (1...1 << 40).contains(size) else {
      throw Failure("'\(text)' is not a size.", "Give bytes, or a number and k, M or G, such as 512k.")
    }
    return size
  }

  /// A percentage, as a share. The sign is needed, since `2` could mean 2% or 200%.
  package static func share(_ text: String, upTo limit: Double = 100) throws(Failure) -> Double {
    guard text.trimmed.hasSuffix("%"), let percent = Double(text.trimmed.dropLast().trimmed),
      (0...limit * 100).contains(percent)
    else {
      throw Failure(
        "'\(text)' is not a percentage.", "Give a number and a percent sign, such as 2%; in a JSON5 file, \"2%\".")
    }
    return percent / 100
  }

  /// One of `names`, in any letter case.
  package static func choice(_ text: String, among names: [String]) throws(Failure) -> String {
    if let name = names.first(where: { $0 == text.trimmed.lowercased() }) { return name }
    throw Failure(
      "there is no '\(text)'." + suggestion(for: text, among: names), "Choose from: \(names.joined(separator: ", "))")
  }

  package static func choice<Choice: CaseIterable & RawRepresentable<String>>(_ text: String) throws(Failure) -> Choice
  {
    let name = try choice(text, among: Choice.allCases.map(\.rawValue))
    guard let value = Choice(rawValue: name) else { throw Failure("there is no '\(text)'.") }
    return value
  }

  /// Adds the events of a list. Between the slashes of `cpu/event=1,umask=2/`, a comma is part of the name.
  package static func events(_ text: String, into list: inout [String]) throws(Failure) {
    var isInSlashes = false
    let parts = text.split(omittingEmptySubsequences: false) {
      if $0 == "/" { isInSlashes.toggle() }
      return $0 == "," && !isInSlashes
    }
    guard list.count + parts.count <= Limits.counters, text.utf8.count <= Limits.counters * 200 else {
      throw Failure("that is too many events.", "The most is \(Limits.counters).")
    }
    for part in parts.map(\.trimmed) where !part.isEmpty || parts.allSatisfy(\.trimmed.isEmpty) {
      let event = try name(part.lowercased() == Series.cpuClockName ? Series.cpuClockName : part)
      if !list.contains(event) { list.append(event) }
    }
  }

  /// A key of a file. Letter case and the way that words are joined do not matter: `keepRunning` is `keep-running`.
  static func key(_ key: String, among names: [String]) throws(Failure) -> String {
    func plain(_ name: String) -> String { name.lowercased().filter(\.isLetter) }
    if let name = names.first(where: { plain($0) == plain(key) }) { return name }
    throw Failure(
      "unknown key '\(key)'." + suggestion(for: key, among: names),
      "The keys: \(names.sorted().joined(separator: ", "))")
  }

  /// A number of rows, where 0 means all.
  package static func top(_ text: String) throws(Failure) -> Int {
    let count = try integer(text, in: 0...Int.max)
    return count == 0 ? .max : count
  }

  package static func name(_ text: String) throws(Failure) -> String {
    guard !text.isEmpty else {
      throw Failure("the value is empty.", "If it comes from a shell variable, check that it is set.")
    }
    return text
  }
}
