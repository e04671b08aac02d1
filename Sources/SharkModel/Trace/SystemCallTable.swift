extension Architecture {
  /// Nil where Shark has no table.
  package var systemCalls: SystemCallTable? {
    switch self {
    case .amd64: .amd64
    case .arm64: .arm64
    default: nil
    }
  }
}

/// The system calls of one architecture. Their numbers differ between architectures, and so do some signatures.
package struct SystemCallTable: Sendable {
  private let byNumber: [Int64: SystemCall]
  private let byName: [String: SystemCall]
  /// That of the 32-bit programs that its kernel also runs. Their calls have other numbers.
  private let compatible: Architecture

  /// The numbers of the calls that a trace treats apart.
  package let execve: Int64?
  package let execveat: Int64?
  package let mremap: Int64?

  /// Each word of `entries` is a call, numbered from 0 as `numberedWords` says.
  init(_ entries: String, compatible: Architecture) {
    self.init(entries.numberedWords(from: 0).mapValues(SystemCall.init(entry:)), compatible: compatible)
  }

  init(_ byNumber: [Int64: SystemCall], compatible: Architecture) {
    func number(of name: String) -> Int64? { byNumber.first { $0.value.name == name }?.key }
    self.byNumber = byNumber
    self.compatible = compatible
    byName = Dictionary(uniqueKeysWithValues: byNumber.values.map { ($0.name, $0) })
    execve = number(of: "execve")
    execveat = number(of: "execveat")
    mremap = number(of: "mremap")
  }

  package func call(number: Int64, is32Bit: Bool = false) -> SystemCall {
    if is32Bit { return SystemCall(unlisted: "\(compatible.name)_syscall_\(number)") }
    return byNumber[number] ?? SystemCall(unlisted: "syscall_\(number)")
  }

  package var calls: [Int64: SystemCall] { byNumber }

  package func call(named name: String) -> SystemCall? { byName[name] }

  package func numbers(where isWanted: (String) -> Bool) -> [Int64] {
    byNumber.filter { isWanted($0.value.name) }.keys.sorted()
  }
}

extension String {
  /// Each word has the next number, unless `N=` stands before it.
  func numberedWords(from first: Int64) -> [Int64: String] {
    var found: [Int64: String] = [:]
    var next = first
    for word in split(whereSeparator: \.isWhitespace) {
      let parts = word.split(separator: "=")
      if parts.count == 2, let number = Int64(parts[0]) { next = number }
      found[next] = parts.last.map(String.init)
      next += 1
    }
    return found
  }
}
