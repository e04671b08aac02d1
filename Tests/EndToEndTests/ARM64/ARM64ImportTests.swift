import Testing

/// On recordings of `Tests/Machines/arm64/program.c`, whose return addresses are signed.
@Suite struct ARM64ImportTests {
  private let work: Workspace

  init() throws {
    work = try Workspace()
    try work.run("cp $P/../Machines/arm64/* .")
  }

  private func stacksOfLeaf(in file: String) throws -> Set<String> {
    let lines = try work.run("shark report \(file) --symbols . --format folded").output.split(separator: "\n")
    return Set(lines.map { String($0.prefix { $0 != " " }) }.filter { $0.hasSuffix(";leaf") })
  }

  private static let plainStacks = Set(
    ["small_frame", "large_frame", "dynamic_frame", "without_rules"].map { "_start;run;\($0);leaf" })

  @Test func stackCopiesAreUnwound() throws {
    #expect(
      try stacksOfLeaf(in: "dwarf.data.gz")
        == Self.plainStacks.union(["_start;run;signals_itself;call;restorer;handler;leaf"]))
    #expect(try work.json("report dwarf.data.gz --symbols .").quality.complete.number == 1)
  }

  @Test func aLeafWithNoFrameKeepsItsCaller() throws {
    #expect(try stacksOfLeaf(in: "fp.data.gz").filter { !$0.hasSuffix(";handler;leaf") } == Self.plainStacks)
  }

  @Test func withoutTheBinaryThatIsSaid() throws {
    let warning = "lacks its direct caller"
    #expect(try !work.run("shark report fp.data.gz --symbols . --format json").output.contains(warning))
    #expect(try work.run("rm program; shark report fp.data.gz --format json").output.contains(warning))
  }

  @Test func anotherArchitectureIsRefusedByName() throws {
    // The machine is at byte 18 of an ELF header.
    try work.run("printf '\\363' | dd of=program bs=1 seek=18 conv=notrunc")
    #expect(try work.attempt("shark record -o a.shk --config static-analysis -- ./program").errors.contains("riscv"))
  }

  @Test func instructionsAreDecodedAndAdvisedOn() throws {
    let listing = try work.json("annotate dwarf.data.gz small_frame --symbols . --asm").rows.items
    #expect(listing.first?.instruction.text == "paciasp" && listing.contains { $0.callee.text == "leaf" })
    try work.run("shark record -o a.shk --config static-analysis -- ./program")
    #expect(try work.findings() == ["integer-division in leaf"])
  }
}
