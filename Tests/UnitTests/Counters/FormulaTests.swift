import SharkAnalysis
import SharkModel
import Testing

@Suite struct FormulaTests {
  func value(_ text: String) throws -> Double? {
    let known = ["a": 6.0, "page-faults": 3, "zero": 0]
    return try Formula(text).values { name in known[name].map { value in { _ in value } } }(0)
  }

  @Test(arguments: [
    ("1+2*3", 7.0), ("(1+2)*3", 9), ("a-2-1", 3), ("a/2/3", 1), ("-a*-2", 12), ("{ page-faults }*4", 12), ("1e3", 1000),
    ("2.5E-1", 0.25), ("10ms", 1e7), ("1M", 1_048_576), ("2 KiB", 2048), ("50%", 0.5), ("2--1", 3), ("0x7f00", 0x7F00),
    ("0xffffffffffffffff", -1), ("1h", 3600e9),
  ])
  func formulasHaveTheirUsualValues(text: String, expected: Double) throws { #expect(try value(text) == expected) }

  @Test(arguments: ["a/zero", "1/(1/zero)", "0*missing", "1e300*1e300"])
  func whatCannotBeKnownIsEmpty(text: String) throws { #expect(try value(text) == nil) }

  @Test(arguments: ["", "1+", "(1", "1)", "a b", "{a", "{}", "1.2.3", "*2", "1m", "2x", "a^2", "1e999", "0x", "0x1g"])
  func mistakesAreErrors(text: String) { #expect(failure { try Formula(text) }.contains("cannot read")) }

  @Test func randomFormulasMatchTheirTrees() throws {
    var generator = SeededGenerator(state: 3)
    func tree(depth: Int) -> (text: String, value: Double, rank: Int) {
      if depth == 0 {
        let number = Int.random(in: 1...9, using: &generator)
        return (String(number), Double(number), 3)
      }
      let (left, right) = (tree(depth: depth - 1), tree(depth: .random(in: 0..<depth, using: &generator)))
      let kind = Int.random(in: 0..<(right.value == 0 ? 3 : 4), using: &generator)
      let (rank, values) = (
        1 + kind / 2, [left.value + right.value, left.value - right.value, left.value * right.value]
      )
      let texts = [
        left.rank < rank ? "(\(left.text))" : left.text, right.rank <= rank ? "(\(right.text))" : right.text,
      ]
      return (
        texts.joined(separator: ["+", "-", "*", "/"][kind]), kind < 3 ? values[kind] : left.value / right.value, rank
      )
    }
    for _ in 0..<300 {
      let (text, expected, _) = tree(depth: 4)
      #expect(try value(text) == expected, "\(text)")
    }
  }

  @Test(arguments: [("<", [1]), ("<=", [1, 2]), (">", [3]), (">=", [2, 3]), ("==", [2]), ("=", [2]), ("!=", [1, 3])])
  func conditionsTakeEveryComparison(sign: String, kept: [Int]) throws {
    let test = try Condition(parsing: "n \(sign) 4/2").test { _ in { $0 == 0 ? nil : Double($0) } }
    #expect((0...3).filter(test) == kept)
  }

  @Test func equationsUseOnlyWhatIsThere() throws {
    func check(_ texts: String...) -> String {
      failure { try texts.map(Equation.init(parsing:)).check(against: ["page-faults", "cycles"]) }
    }
    #expect(check("a={Page-Faults}/seconds", "b=a*cycles") == "")
    #expect(check("b=a", "a=1").contains("earlier equation 'a'") && check("a=page-faults").contains("{page-faults}"))
    #expect(check("a=page_faults") == "" && check("a=1", "b=1", "a-b=2", "c=a-b").contains("{a-b}"))
    #expect(check("a=1", "b=1", "a-b=2", "c=a - b") == "")
    #expect(check("a=cylces").contains("'cycles'") && check("cycles=1").contains("name of a counter"))
    #expect(check("self=1") != "" && check("1=1") != "" && check("a") != "")
  }

  @Test func aLongChainOfEquationsIsQuick() throws {
    var quantities = Quantities()
    quantities.add("e0") { _ in 1 }
    quantities.add(try (1...60).map { try Equation(parsing: "e\($0)=e\($0 - 1)+e\($0 - 1)") })
    #expect(quantities["e60"]?(0) == 0x1p60)
  }
}
