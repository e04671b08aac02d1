import SharkAnalysis
import SharkModel

/// Why stacks are truncated, and what would help with that cause alone.
struct TruncationAdvice {
  let series: Series
  let session: Session

  /// It follows a colon.
  var explanation: String {
    if series.kind == .instructions {
      return "they have over \(Limits.countedCallers) callers. The totals of their outer functions are too low."
    }
    if series.isAllocations && !series.isObjects {
      return session.runs.contains { $0.settings["probes"] != nil }
        ? "probes copy 16 KB of stack, and can outrun the recorder. A launched, dynamically linked command gets whole stacks."
        : "they pass through code with no unwind rules, or are over 4,096 frames deep."
    }
    let all = Truncation.all(in: series, of: session)
    let byCause = Dictionary(all.map { ($0.cause, $0.samples) }, uniquingKeysWith: +)
    func rank(_ truncation: Truncation) -> (Int64, Int64) { (byCause[truncation.cause] ?? 0, truncation.samples) }
    guard let main = all.max(by: { rank($0) < rank($1) }) else {
      return Self.unknownCause
    }
    switch main.cause {
    case .endOfCopy: return pastTheCopy(main)
    case .noRule: return withNoRule(main)
    case .parked:
      return
        "they are of virtual threads that have parked. The JVM keeps their outer frames on its heap, where a sample cannot see them; --config java-call-trace has them."
    case .unknown:
      return session.runs.contains { $0.java != .none }
        ? "the JVM could not walk them, or they are over 4,096 frames deep." : Self.unknownCause
    }
  }

  private static let unknownCause = "they outgrow their copy, switch stacks, or pass through code with no unwind rules."

  private func pastTheCopy(_ truncation: Truncation) -> String {
    if series.period == .everyEvent {
      let isExact = session.runs.allSatisfy { $0.ledger.lostCount == 0 }
      return "they came faster than stacks could be copied, or outgrow their copy. "
        + (isExact ? "Counts by function are still exact; a" : "A") + " longer --period gives more callers."
    }
    if session.usesPtrace {
      let tooFar = "over 64 MB deep, or on a stack that is not their thread's own, of which 64 KB are copied."
      guard series.traceKind == .threadStates else { return "they are " + tooFar }
      return "they are of blocked threads, whose few known registers do not lead through every frame; or " + tooFar
    }
    if series.traceKind != nil && session.runs.contains(where: \.excludesKernel) {
      return "they outgrow their copy, or have a frame of dynamic size. Recording with sudo helps."
    }
    if let copy = session.runs.compactMap({ $0.settings["stack-bytes"].flatMap { Int($0) } }).min(),
      copy < SamplingOptions.largestStackCopy, series.traceKind == nil
    {
      return
        "samples copied only \(copy.grouped) bytes of stack. --stack-bytes and enough locked memory ('ulimit -l', or sudo) allow 65,528."
    }
    let copy = series.traceKind == nil ? "the 64 KB that a sample copies" : "their copy"
    let finding = "they outgrow \(copy), most in \(place(of: truncation)), and no join was certain."
    // Go and JIT code keep frame pointers already, and a runtime's frames, or those above an extension's, would still lack them.
    let function = truncation.function
    let isRebuildable = function.library?.kind != .jit && !isGo(function) && !SystemCode().contains(function)
    guard isRebuildable, !Runtime.isAnyPresent(in: session), !truncation.outgrowsKernelChain else { return finding }
    return finding + " If that has no frame pointers, building it with them (-fno-omit-frame-pointer) helps."
  }

  private func withNoRule(_ truncation: Truncation) -> String {
    let image = session.images.first { $0.path == truncation.library?.path }
    let place = place(of: truncation)
    if image?.architecture == .i386 { return "32-bit programs are not unwound." }
    if truncation.library == nil { return "they are in code of which no mapping is known." }
    if truncation.library?.kind == .jit {
      return "most stop in generated code that keeps no frame pointer, or runs on a stack of its own."
    }
    if image?.size == 0 { return "most stop in \(place), whose file could not be read." }
    if truncation.function.name.hasPrefix("_Unwind_") || truncation.library?.name.hasPrefix("libgcc_s") == true {
      return "most stop in \(place), which overwrites its own return address to enter an exception's handler."
    }
    if isGo(truncation.function) { return "most stop in \(place), where Go switches stacks or keeps no frame pointer." }
    if truncation.library?.name.hasPrefix("ld-musl") == true { return "musl's C library has no unwind rules." }
    return "most stop in \(place), where neither unwind rules nor the instructions show a way to a caller. "
      + "Such code never returns, as Haskell's, or moves the stack pointer in a way that it does not describe."
  }

  private func isGo(_ function: Function) -> Bool {
    function.file.hasSuffix(".go") || (function.module == "runtime" && function.name.hasPrefix("runtime."))
  }

  private func place(of truncation: Truncation) -> String {
    let library = truncation.library?.name ?? "unknown code"
    guard truncation.function.isNamed else { return library }
    return "\(library) (\(TextLayout.shorten(name: truncation.function.name, to: 50)))"
  }
}
