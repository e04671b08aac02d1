import Testing

extension JSON {
  /// The row of the source line that ends with this comment.
  func marked(_ comment: String) -> JSON {
    self.rows.items.first { $0.source.text.hasSuffix("// " + comment) } ?? self[-1]
  }
}

@Suite struct AnnotateTests {
  let work: Workspace

  init() throws {
    work = try Workspace()
    try work.run(
      "mkdir src; cp $P/lines.c $P/spin.h src; gcc -O2 -g src/lines.c -o lines; shark record -o a.shk -- ./lines")
  }

  @Test func eachLineHasItsWeight() throws {
    let report = try work.json("annotate a.shk work --charge-system")
    for (comment, own, total) in [("light", 40, 40), ("heavy", 120, 120), ("call", 0, 80), ("inlined", 80, 80)] {
      let row = report.marked(comment)
      #expect(
        isNear(row["self"].number / 1e6, Double(own), within: 20)
          && isNear(row.total.number / 1e6, Double(total), within: 20), "\(comment)")
      #expect(row.file.text == work.path + "/src/lines.c")
    }
    #expect(report.marked("light").line.number == 14)
    let total = try work.json("report a.shk --charge-system").row("work").total.number
    #expect(report.rows.items.reduce(0) { $0 + $1.total.number } == total)
    #expect(try work.json("annotate a.shk work --remove callee --weight count").marked("call").total.number == 0)
    for arguments in ["work --inlined", "only_inlined"] {
      #expect(
        try work.json("annotate a.shk \(arguments)").marked("inner").total.number
          == report.marked("inlined").total.number)
    }
    try work.traceHeap("./lines")
    #expect(try work.json("annotate a.shk work").marked("allocation")["self"].number == 1234)
  }

  @Test func instructionsAgreeWithObjdumpAndHoldAllTheWeight() throws {
    let report = try work.json("annotate a.shk work --asm")
    let theirs = try work.run(
      "objdump --disassemble=work --no-show-raw-insn lines | sed -n 's/^ *\\([0-9a-f]*\\):.*/0x\\1/p'"
    ).output
    #expect(report.rows.items.map(\.address.text) == theirs.split(separator: "\n").map(String.init))
    #expect(report.rows.items.reduce(0) { $0 + $1.total.number } == report.function_total.number)
    #expect(Set(report.rows.items.map(\.callee.text)).isSuperset(of: ["callee", "malloc@plt"]))
    #expect(report.rows.items.contains { $0.instruction.text == ".byte 0x6" })
    #expect(report.rows.items.max { $0["self"].number < $1["self"].number }?.loop_depth.number == 2)
    let text = try work.run("shark annotate a.shk work --syntax att").output
    #expect(text.contains("%rax") && text.contains("╭") && text.contains("just after the slow instruction"))
  }

  @Test func movedAndChangedFilesAreNeverMistaken() throws {
    try work.run("mv src moved")
    let alone = try work.json("annotate a.shk work")
    #expect(alone.assembly.number == 1 && alone.quality.warnings.items.contains { $0.text.contains("--source-map") })
    let mapped = "annotate a.shk work --source-map \(work.path)/src=moved"
    let before = try work.json(mapped)
    #expect(before.marked("heavy").total.number > 0)
    #expect(before.quality.warnings.items.allSatisfy { $0.text.contains("virtual machine's host") })
    try work.run("touch -d '+1 minute' moved/lines.c; gcc -O1 -g moved/lines.c -o lines")
    #expect(try work.run("shark \(mapped) --format csv").errors.contains("has changed since the build"))
    let refusal = try work.attempt("shark \(mapped) --asm")
    #expect(refusal.status == 2 && refusal.output.isEmpty && refusal.errors.contains("has changed since the recording"))
  }

  @Test(arguments: [
    "shark record -o a.shk --embed source,code -- ./lines", "shark symbolicate a.shk --embed source,code",
  ])
  func anEmbeddingSessionNeedsNoFiles(command: String) throws {
    try work.run(command)
    let (source, code) = (
      try work.run("shark annotate a.shk work").output, try work.run("shark annotate a.shk work --asm").output
    )
    try work.run("rm -r src lines; shark info a.shk --note kept")
    #expect(try work.run("shark annotate a.shk work").output == source && source.contains("// heavy"))
    #expect(try work.run("shark annotate a.shk work --asm").output == code && code.contains("<callee>"))
  }

  @Test func twoSessionsArePairedByTheirText() throws {
    try work.run(
      """
      shark symbolicate a.shk --embed source
      sed -i 's|^NOINLINE void work|\\n\\n&|; s/SPIN(40)/SPIN(5)/' src/lines.c
      gcc -O2 -g src/lines.c -o lines; shark record -o b.shk -- ./lines
      """)
    let heavy = try work.json("annotate a.shk b.shk work").marked("heavy")
    #expect(heavy.before_line.number == 15 && heavy.line.number == 17)
    #expect(isNear(heavy.total.number / heavy.before_total.number, 1, within: 0.2))
  }

  @Test func anAmbiguousNameListsItsCandidatesAndNoDWARFGivesAssembly() throws {
    let ambiguous = try work.attempt("shark annotate a.shk '/^(work|callee)$/'")
    #expect(
      ambiguous.status == 2 && ambiguous.errors.contains("matches 2 functions") && ambiguous.errors.contains("callee"))
    try work.run("gcc -O2 src/lines.c -o lines; shark record -o a.shk -- ./lines")
    #expect(try work.run("shark annotate a.shk callee").output.contains("imul"))
  }
}
