import SharkModel

/// Arithmetic on numbers and named quantities: `+ - * /` and brackets.
package struct Formula: Equatable, Sendable {
  fileprivate enum Step: Equatable {
    case number(Double, isTime: Bool)
    case name(String)
    case negate
    case apply(Character)
  }

  /// A quantity for each row; nil where it is unknown.
  package typealias Values = (Int) -> Double?

  /// In postfix order.
  private let steps: [Step]
  /// Names that a `-` joins with no space, which read as a subtraction.
  private let hyphenated: [String]

  package init(_ text: some StringProtocol) throws(Failure) {
    guard text.utf8.count <= Limits.formulaBytes else {
      throw Failure(
        "the formula is over \(Limits.formulaBytes.grouped) bytes long.", "Split it into several equations.")
    }
    var parser = Parser(rest: Substring(text))
    do throws(Failure) { steps = try parser.parse() } catch {
      throw Failure("cannot read '\(String(text).trimmed)': \(error.message)", advice: error.advice)
    }
    hyphenated = parser.hyphenated
  }

  /// The name or the number that is all of it.
  var onlyName: String? { if steps.count == 1, case .name(let name) = steps[0] { name } else { nil } }
  var onlyNumber: (value: Double, isTime: Bool)? {
    if steps.count == 1, case .number(let value, let isTime) = steps[0] { (value, isTime) } else { nil }
  }

  /// Refuses `cpu-time` where that is a name, since `cpu` and `time` may be names too.
  func checkHyphens(among known: [String], in place: String) throws(Failure) {
    guard let name = known.first(where: { name in hyphenated.contains { $0.quantityKey == name.quantityKey } }) else {
      return
    }
    throw Failure(
      "\(place): \(name) reads as a subtraction. Write it in braces: {\(name)}",
      "Or write it with _ for -. To subtract, put spaces around the sign.")
  }

  package var names: [String] { steps.compactMap { if case .name(let name) = $0 { name } else { nil } } }

  /// A result is unknown where an operand is, and after a division by zero.
  package func values(resolving resolve: (String) -> Values?) -> Values {
    let operands = steps.map { if case .name(let name) = $0 { resolve(name) } else { Values?.none } }
    return { [steps] row in
      withUnsafeTemporaryAllocation(of: Double.self, capacity: steps.count) { stack in
        var depth = 0
        for (step, operand) in zip(steps, operands) {
          switch step {
          case .number(let number, _): (stack[depth], depth) = (number, depth + 1)
          case .name: (stack[depth], depth) = (operand?(row) ?? .nan, depth + 1)
          case .negate: stack[depth - 1] = 0 - stack[depth - 1]
          case .apply(let sign):
            let (left, right) = (stack[depth - 2], stack[depth - 1])
            stack[depth - 2] =
              sign == "+" ? left + right : sign == "-" ? left - right : sign == "*" ? left * right : left / right
            depth -= 1
          }
          guard stack[depth - 1].isFinite else { return nil }
        }
        return stack[0]
      }
    }
  }
}

/// Dijkstra's shunting yard, which needs no recursion.
private struct Parser {
  var rest: Substring
  var steps: [Formula.Step] = []
  /// Operators and open brackets; `~` is a minus sign.
  var waiting: [Character] = []
  var hyphenated: [String] = []

  private static let units: [String: Double] = [
    "": 1, "%": 0.01, "b": 1, "k": 0x1p10,
    "kb": 0x1p10, "kib": 0x1p10, "m": 0x1p20, "mb": 0x1p20, "mib": 0x1p20, "g": 0x1p30, "gb": 0x1p30, "gib": 0x1p30,
  ]

  mutating func parse() throws(Failure) -> [Formula.Step] {
    var wantsOperand = true
    while case let next? = rest.drop(while: \.isWhitespace).first {
      rest = rest.drop(while: \.isWhitespace)
      if wantsOperand && (next == "(" || next == "-") {
        waiting.append(rest.removeFirst() == "(" ? "(" : "~")
      } else if wantsOperand {
        steps.append(try operand())
        wantsOperand = false
      } else if next == ")" {
        release(downTo: 1)
        guard waiting.popLast() != nil else { throw Failure("a bracket is closed and was never opened.") }
        rest.removeFirst()
      } else {
        guard "+-*/".contains(next) else {
          throw Failure("an operator is missing before '\(rest)'.", "Use + - * or /.")
        }
        release(downTo: Self.rank(of: next))
        waiting.append(rest.removeFirst())
        wantsOperand = true
      }
    }
    guard !wantsOperand else { throw Failure("a number or a name is missing at its end.") }
    release(downTo: 1)
    guard waiting.isEmpty else { throw Failure("a bracket is not closed.") }
    return steps
  }

  private static func rank(of sign: Character) -> Int {
    sign == "(" ? 0 : sign == "~" ? 3 : "*/".contains(sign) ? 2 : 1
  }

  private mutating func release(downTo rank: Int) {
    while let sign = waiting.last, Self.rank(of: sign) >= rank {
      steps.append(waiting.removeLast() == "~" ? .negate : .apply(sign))
    }
  }

  private mutating func take(while test: (Character) -> Bool) -> String {
    let taken = rest.prefix(while: test)
    rest = rest[taken.endIndex...]
    return String(taken)
  }

  private mutating func operand() throws(Failure) -> Formula.Step {
    if rest.first == "{" {
      let name = take { $0 != "}" }.dropFirst().trimmed
      guard rest.popFirst() != nil, !name.isEmpty else { throw Failure("a name in braces is empty, or not closed.") }
      return .name(name)
    }
    if rest.first?.isLetter == true || rest.first == "_" {
      let joined = rest.prefix { $0.isLetter || $0.isNumber || "_.:-".contains($0) }
      if joined.contains("-") { hyphenated.append(String(joined)) }
      return .name(take { $0.isLetter || $0.isNumber || "_.:".contains($0) })
    }
    if rest.prefix(2).lowercased() == "0x" {
      let digits = take { $0.isLetter || $0.isNumber }
      guard let bits = UInt64(digits.dropFirst(2), radix: 16) else {
        throw Failure("'\(digits)' is not a hexadecimal number of 64 bits.")
      }
      return .number(Double(Int64(bitPattern: bits)), isTime: false)
    }
    var digits = take { $0.isASCII && ($0.isNumber || $0 == ".") }
    let exponent = rest.prefix(rest.dropFirst().first == "-" || rest.dropFirst().first == "+" ? 2 : 1)
    if exponent.first?.lowercased() == "e", rest[exponent.endIndex...].first?.isNumber == true {
      rest = rest[exponent.endIndex...]
      digits += exponent + take(while: \.isNumber)
    }
    guard let number = Double(digits), number.isFinite else {
      throw Failure("a number or a name is missing at '\(digits)\(rest)'.")
    }
    rest = rest.drop(while: \.isWhitespace)
    let unit = take { $0.isLetter || $0 == "%" }
    let size = Self.units[unit.lowercased()]
    guard unit != "m", let scale = size ?? Nanoseconds.units[unit.lowercased()] else {
      throw Failure("'\(unit)' is not a unit here.", "Times take ns, us, ms, s, min or h, and sizes k, M or G.")
    }
    return .number(number * scale, isTime: size == nil)
  }
}
