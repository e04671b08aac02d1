import Testing

struct PerfScriptTests {
  @Test(arguments: ["-g", ""]) func everyChoiceOfFieldsGivesTheSameStacks(callGraph: String) throws {
    let work = try Workspace()
    try work.build("shares")
    try work.run("mv shares 'kid 7'; perf record -q -N -F 200 -e cpu-clock --sample-cpu \(callGraph) './kid 7'")
    func stacks(_ fields: [String]) throws -> String {
      let script = "perf script -F \((fields + ["ip", "sym", "dso"]).joined(separator: ","))"
      return try work.run("\(script) | shark report - --format folded 2>&1 | sort").output
    }
    let fields = ["comm", "pid", "tid", "cpu", "time", "period", "event"]
    let expected = try stacks(fields)
    #expect(Stacks(folded: expected).total > 20)
    for choice in stride(from: 0, to: 1 << fields.count, by: 3) + fields.indices.map({ 1 << $0 }) {
      let chosen = fields.indices.filter { choice >> $0 & 1 == 1 }.map { fields[$0] }
      #expect(try stacks(chosen) == expected, "\(chosen)")
    }
    #expect(try stacks(fields + ["insn"]) == expected)
  }
}
