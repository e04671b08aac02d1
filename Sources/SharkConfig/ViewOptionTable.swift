import SharkAnalysis
import SharkModel

extension ViewOptions {
  /// Without `--view`, whose choices the report knows.
  package static let table: [Option<Self>] = [
    Option("granularity", "WHAT", "What a row is: function, line, address, file or library") {
      options, text throws(Failure) in
      options.granularity = try Parse.choice(text)
    },
    Option("by", "WHAT", "Split the report by process, name, thread, task, cpu, event, or any column of the series") {
      options, text throws(Failure) in options.grouping = Grouping(try Parse.name(text).trimmed)
    },
    Option("top", "N", "Show N rows at each level; 0 shows all") { options, text throws(Failure) in
      options.top = try Parse.top(text)
    },
    Option("depth", "N", "Open N levels under the top one") { options, text throws(Failure) in
      options.depth = try Parse.integer(text, in: 0...Int.max)
    },
    Option("min-weight", "WEIGHT", "Hide rows under this, such as 1% or 5ms") { options, text throws(Failure) in
      options.minimumWeight = try Threshold(parsing: text)
    },
    Option("sort", "COLUMN", "Order by self, total or name; in a table, by any column") { $0.sort = $1.lowercased() },
    Option(switch: "all-branches", "In the heavy view, list every function, not only leaves") { $0.allBranches = $1 },
    Option(switch: "show-std", "In text, give Rust's and C++'s standard library rows of its own") {
      $0.showsStandardLibrary = $1
    },
    Option("percent-of", "WHAT", "scope (what is left after scopes and mining) or session") {
      options, text throws(Failure) in
      options.percentOf = try Parse.choice(text)
    },
  ]
}
