import SharkModel

/// A line on what each common instruction of one architecture does.
package struct InstructionHelp: Sendable {
  private let lines: [String: String]
  /// Words that stand before a mnemonic.
  private let prefixes: [String: String]
  /// For a mnemonic that is not listed: what can be told from its parts.
  private let derive: @Sendable (_ mnemonic: String, _ lines: [String: String]) -> String?

  /// Each key of `groups` lists mnemonics between spaces.
  init(
    _ groups: KeyValuePairs<String, String>, prefixes: [String: String] = [:],
    derive: @escaping @Sendable (String, [String: String]) -> String?
  ) {
    lines = Dictionary(groups.flatMap { names, line in names.split(separator: " ").map { (String($0), line) } }) {
      first, _ in first
    }
    self.prefixes = prefixes
    self.derive = derive
  }

  /// `instruction` is a line of a listing, in Intel's syntax on x86-64. Nil for an uncommon one.
  package func line(for instruction: String) -> String? {
    let words = instruction.split(whereSeparator: \.isWhitespace).map(String.init)
    let leading = words.prefix { prefixes[$0] != nil }
    guard let mnemonic = words.dropFirst(leading.count).first, let line = lines[mnemonic] ?? derive(mnemonic, lines)
    else { return nil }
    return ([line] + leading.compactMap { prefixes[$0] }).joined(separator: " ")
  }
}

extension Architecture {
  package var instructionHelp: InstructionHelp? { self == .amd64 ? .amd64 : self == .arm64 ? .arm64 : nil }
}
