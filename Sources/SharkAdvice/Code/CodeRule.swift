import SharkCode
import SharkModel

/// A rule that looks at one function's instructions, in Intel's syntax.
struct CodeRule: Sendable {
  let rule: Rule
  /// What one occurrence outside any loop weighs in a static analysis.
  let severity: Int64
  /// Whether a static analysis reports it only inside a loop.
  var needsLoop = true
  /// Whether a profile's samples of the lines are its cost. Otherwise that is in a callee.
  var isInLines = true
  /// The lines of each occurrence. A sample lands just after a slow instruction, so they include that line.
  let find: @Sendable (FunctionBody) -> [Range<Int>]

  static let all = [integerDivision, floatDivision, scalarLoop, atomic, pltCall, mathCall, unoptimised]

  private static func instructions(_ matches: @escaping @Sendable (FunctionBody, Int) -> Bool)
    -> @Sendable (FunctionBody) -> [Range<Int>]
  {
    { body in body.lines.indices.filter { matches(body, $0) }.map { $0..<min($0 + 2, body.lines.count) } }
  }

  static let integerDivision = CodeRule(
    rule: Rule(
      "integer-division",
      "Make the divisor a constant, or a power of two and use a shift or a mask. If it is only fixed for the loop, work out its reciprocal once, as libdivide does."
    ),
    severity: 4,
    find: instructions { body, index in
      body.listing.lines[index].mnemonic == "div" || body.listing.lines[index].mnemonic == "idiv"
    })

  static let floatDivision = CodeRule(
    rule: Rule(
      "float-division",
      "If the divisor is fixed for the loop, divide once and multiply by the result. It rounds slightly differently."),
    severity: 2,
    find: instructions { body, index in
      let name = body.listing.lines[index].mnemonic.utf8
      return (name.count == 5 && name.starts(with: "div".utf8)) || name.starts(with: "vdiv".utf8)
        || name.starts(with: "fdiv".utf8)
    })

  static let scalarLoop = CodeRule(
    rule: Rule(
      "scalar-loop",
      "Build with -O3 and a -march, and mark pointers that cannot overlap as restrict. A floating-point sum also needs -ffast-math or '#pragma omp simd reduction'."
    ),
    severity: 2
  ) { body in
    // Beside a vector loop, a scalar one does only what is left over.
    let loops = body.simpleLoops.filter { StreamingLoop.isOne(body.lines[$0]) }
    return !loops.isEmpty && body.simpleLoops.contains { body.lines[$0].contains { $0.operands.has("mmword") } }
      ? [] : loops
  }

  static let atomic = CodeRule(
    rule: Rule("atomic", "Keep the value for each thread, and combine them now and then; or update it less often."),
    severity: 3,
    find: instructions { body, index in
      let line = body.listing.lines[index]
      return line.mnemonic.utf8.starts(with: "lock".utf8) || line.mnemonic == "mfence"
        || (line.mnemonic == "xchg" && line.operands.has("["))
    })

  /// Whether the callee is tiny is for its user to check.
  static let pltCall = CodeRule(
    rule: Rule(
      "plt-call",
      "Let it be inlined: define it in a header, or link statically with -flto. Within one library, use -fvisibility=hidden or -fno-semantic-interposition."
    ),
    severity: 1, isInLines: false,
    find: instructions { body, index in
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
    find: instructions { body, index in
      body.listing.lines[index].flow == .call
        && body.callee(of: index).map { mathFunctions.contains(String($0.prefix { $0 != "@" })) } == true
    })

  static let unoptimised = CodeRule(
    rule: Rule("unoptimised", "Build with -O2, or in your tool's release mode. Debug information works with that too."),
    severity: 1, needsLoop: false
  ) { body in
    // Without optimisation, every variable lives in the frame. With it, none is put there while registers are free.
    let lines = body.lines.drop { $0.mnemonic == "endbr64" }
    guard lines.count >= 7, lines.prefix(2).map(\.text) == ["push rbp", "mov rbp, rsp"],
      lines.count(where: { $0.operands.has("[rbp - ") }) * 4 >= lines.count,
      !lines.contains(where: {
        $0.mnemonic == "push" && $0.operands.hasPrefix("r1") || $0.mnemonic == "nop" && !$0.operands.isEmpty
      })
    else { return [] }
    return [body.lines.indices]
  }
}

extension CodeRule {
  /// A debug build of Rust or Swift keeps its variables in the frame too, with or without a frame pointer.
  static func isDebugBuild(_ body: FunctionBody) -> Bool {
    let lines = body.lines
    let spills = zip(lines, lines.dropFirst()).count {
      $0.mnemonic == "mov" && $1.mnemonic == "mov" && $0.operands.has("ptr [r") && $1.operands.has("ptr [r")
    }
    return lines.count >= 12 && spills > 0
      && lines.count { $0.operands.has("[rsp") || $0.operands.has("[rbp - ") } * 3 >= lines.count
      && !lines.contains {
        $0.text == "push rbx" || $0.text == "push r15" || ($0.mnemonic == "nop" && !$0.operands.isEmpty)
      }
  }
}
