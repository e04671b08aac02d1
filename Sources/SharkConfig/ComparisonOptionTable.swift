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
    Option(switch: "strict", "Exit 1 on any regressed function, even where time only moved") { $0.isStrict = $1 },
    Option(switch: "fail-unsure", "Exit 1 also where the data is too weak to tell") { $0.failsWhenUnsure = $1 },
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
