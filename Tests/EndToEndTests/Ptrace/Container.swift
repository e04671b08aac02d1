import Testing

/// Put before a command, it runs that as an ordinary user under a seccomp filter like Docker's.
let inContainer = "./deny_perf \(asOrdinaryUser)"

extension Workspace {
  /// With `inContainer` ready to use, and these test programs built.
  func prepareContainer(with programs: String...) throws {
    for name in programs + ["deny_perf"] { try build(name) }
  }

  /// Records a command in the container into `a.shk`, and returns what it printed.
  @discardableResult
  func recordInContainer(_ command: String, _ flags: String = "", sourceLocation: SourceLocation = #_sourceLocation)
    throws -> Outcome
  {
    try run("\(inContainer) shark record -o a.shk \(flags) -- \(command)", sourceLocation: sourceLocation)
  }

  /// The CPU time of the stacks that have these functions, each calling the next, in milliseconds.
  func milliseconds(in chain: String..., of file: String = "a.shk", with flags: String = "") throws -> Double {
    Double(try stacks("--weight time " + flags, of: file).count { $0.firstRange(of: chain) != nil }) / 1e6
  }
}
