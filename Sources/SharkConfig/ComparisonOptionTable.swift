import SharkAnalysis
import SharkModel

extension ComparisonOptions {
  package static let table: [Option<Self>] = [
    Option("fail-above", "SHARE", "Exit 1 on a regression of more than this share of the baseline's total, such as 2%")
    { options, text throws(Failure) in
      (options.threshold, options.isGate) = (try Parse.share(text), true)
    },
    Option("threshold", "SHARE", "The same threshold for verdicts, without the gate (2%)") {
      options, text throws(Failure) in options.threshold = try Parse.share(text)
    },
    Option(
      "budget", "SYM=LIMIT",
      "Exit 1 if a function, with what it calls, passes a limit: 5%, '9000 instructions' or '0 allocations'; may repeat"
    ) { options, text throws(Failure) in options.budgets.append(try Parse.budget(text)) },
    Option(switch: "strict", "Exit 1 on any regressed function, even where time only moved") { $0.isStrict = $1 },
    Option(switch: "fail-unsure", "Exit 1 also where the data is too weak to rule out a regression") {
      $0.failsWhenUnsure = $1
    },
    Option("measure", "self|total", "The weight that verdicts are on (self; in the tree view, total)") {
      options, text throws(Failure) in
      options.measure = try Parse.choice(text) as Measure
    },
    Option(switch: "normalize", "Compare shares, for recordings of a fixed length") { $0.normalizes = $1 },
    Option("per", "NAME", "Compare the cost of each signpost interval, for benchmarks of a fixed length") {
      options, text throws(Failure) in options.per = try Parse.name(text)
    },
    Option(switch: "any-cpu", "Allow a gate on time between different CPU models") { $0.allowsAnyCPU = $1 },
  ]
}

extension Parse {
  fileprivate static func budget(_ text: String) throws(Failure) -> Budget {
    let example = "For example: parse=5%, 'parse=120000 instructions' or 'parse=0 allocations'"
    guard let sign = text.lastIndex(of: "="), !text[..<sign].trimmed.isEmpty else {
      throw Failure("'\(text)' is not a function and a limit.", example)
    }
    let function = FunctionPattern(text[..<sign].trimmed)
    let limit = text[sign...].dropFirst().trimmed.lowercased()
    if limit.hasSuffix("%") { return Budget(function: function, limit: .growth(try share(limit))) }
    let digits = limit.prefix { $0.isNumber || $0 == "," || $0 == "_" }
    let word = limit.dropFirst(digits.count).trimmed
    guard let count = Int64(digits.filter(\.isNumber)),
      let unit = Budget.Unit(rawValue: word) ?? Budget.Unit(rawValue: word + "s")
    else { throw Failure("'\(limit)' is neither a percentage, nor a count with its unit.", example) }
    return Budget(function: function, limit: .count(count, unit))
  }
}
