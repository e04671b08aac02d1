import SharkCode
import SharkModel

/// A rule that looks at one function's instructions. `CodePatterns` recognises those of each architecture.
struct CodeRule: Sendable {
  typealias Search = @Sendable (FunctionBody, any CodePatterns) -> [Range<Int>]

  let rule: Rule
  /// What one occurrence outside any loop weighs in a static analysis.
  let severity: Int64
  /// Whether a static analysis reports it only inside a loop.
  var needsLoop = true
  /// Whether a profile's samples of the lines are its cost. Otherwise that is in a callee.
  var isInLines = true
  /// The lines of each occurrence. A sample lands just after a slow instruction, so they include that line.
  let find: Search

  static let all = [integerDivision, floatDivision, scalarLoop, atomic, pltCall, mathCall, unoptimised]

  func occurrences(in body: FunctionBody) -> [Range<Int>] { body.patterns.map { find(body, $0) } ?? [] }

  private static func instructions(_ matches: @escaping @Sendable (FunctionBody, Int, any CodePatterns) -> Bool)
    -> Search
  {
    { body, patterns in
      body.lines.indices.filter { matches(body, $0, patterns) }.map { $0..<min($0 + 2, body.lines.count) }
    }
  }

  static let integerDivision = CodeRule(
    rule: Rule(
      "integer-division",
      "Make the divisor a constant, or a power of two and use a shift or a mask. If it is only fixed for the loop, work out its reciprocal once, as libdivide does."
    ),
    severity: 4,
    find: instructions { body, index, patterns in
      patterns.isIntegerDivision(body.listing.lines[index])
    })

  static let floatDivision = CodeRule(
    rule: Rule(
      "float-division",
      "If the divisor is fixed for the loop, divide once and multiply by the result. It rounds slightly differently."),
    severity: 2,
    find: instructions { body, index, patterns in
      patterns.isFloatDivision(body.listing.lines[index])
    })

  static let scalarLoop = CodeRule(
    rule: Rule(
      "scalar-loop",
      "Build with -O3 and a -march, and mark pointers that cannot overlap as restrict. A floating-point sum also needs -ffast-math or '#pragma omp simd reduction'."
    ),
    severity: 2
  ) { body, patterns in
    // Beside a vector loop, a scalar one does only what is left over.
    let loops = body.simpleLoops.filter { patterns.isStreamingLoop(body.lines[$0]) }
    return !loops.isEmpty && body.simpleLoops.contains { body.lines[$0].contains(where: patterns.isVector) }
      ? [] : loops
  }

  static let atomic = CodeRule(
    rule: Rule("atomic", "Keep the value for each thread, and combine them now and then; or update it less often."),
    severity: 3,
    find: instructions { body, index, patterns in
      patterns.isAtomic(body.listing.lines[index]) || body.callee(of: index).map(patterns.isAtomicHelper) == true
    })

  /// Whether the callee is tiny is for its user to check.
  static let pltCall = CodeRule(
    rule: Rule(
      "plt-call",
      "Let it be inlined: define it in a header, or link statically with -flto. Within one library, use -fvisibility=hidden or -fno-semantic-interposition."
    ),
    severity: 1, isInLines: false,
    find: instructions { body, index, _ in
      body.listing.lines[index].flow == .call
        && body.callee(of: index).map { $0.hasSuffix("@plt") || $0.hasSuffix("@got") } == true
    })
  /// The most bytes of a function that is tiny.
  static let tinySize = 48

  static let mathFunctions = Set(
    [
      "floor", "ceil", "trunc", "round", "rint", "nearbyint", "lround", "pow", "exp", "exp2", "log", "log2", "log10",
      "sin", "cos", "tan", "sincos", "atan2", "fmod", "hypot", "cbrt",
    ]
    .flatMap { [$0, $0 + "f"] })

  static let mathCall = CodeRule(
    rule: Rule(
      "math-call",
      "Hoist the call, or keep a table. Write a small whole power as products. With -msse4.1 or a -march, floor, ceil and trunc are one instruction."
    ),
    severity: 3, isInLines: false,
    find: instructions { body, index, _ in
      body.listing.lines[index].flow == .call
        && body.callee(of: index).map { mathFunctions.contains(String($0.prefix { $0 != "@" })) } == true
    })

  static let unoptimised = CodeRule(
    rule: Rule("unoptimised", "Build with -O2, or in your tool's release mode. Debug information works with that too."),
    severity: 1, needsLoop: false
  ) { body, patterns in
    patterns.isUnoptimised(body.lines) ? [body.lines.indices] : []
  }
}
