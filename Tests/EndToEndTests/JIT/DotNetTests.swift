import Testing

@Suite struct DotNetTests {
  private let work: Workspace

  init() throws { work = try Workspace() }

  /// Compiles `Grind.cs` with the SDK's compiler alone, which needs no packages. Returns the command that runs it.
  private func build(with sdk: String) throws -> String {
    try work.run(
      """
      export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
      \(sdk)/dotnet \(sdk)/sdk/*/Roslyn/bincore/csc.dll -optimize -out:grind.dll $P/jit/Grind.cs \
        $(printf -- '-r:%s ' \(sdk)/packs/Microsoft.NETCore.App.Ref/*/ref/*/*.dll)
      printf '{"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": "%s"}}}' \
        $(ls \(sdk)/shared/Microsoft.NETCore.App) >grind.runtimeconfig.json
      """)
    return "env DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 \(sdk)/dotnet grind.dll"
  }

  private func expectNames() throws {
    let stacks = try work.stacks()
    #expect(try work.stacks("--focus Program::Grind").total * 3 > stacks.total, "\(stacks.testDescription)")
    #expect(stacks.count { $0.contains { $0.contains("FormatBigInteger") } } > 10)
    #expect(stacks.count("[jit]") * 50 < stacks.total)
    #expect(try work.json("annotate a.shk Grind --asm").rows.items.contains { $0.instruction.text.hasPrefix("imul") })
    #expect(try work.litter() == [])
  }

  @Test(.enabled(if: !dotNets.isEmpty), arguments: dotNets) func launched(sdk: String) throws {
    try work.record("\(try build(with: sdk)) 1500", "--jit")
    try expectNames()
  }

  @Test(.enabled(if: !dotNets.isEmpty), arguments: dotNets) func attachedTwice(sdk: String) throws {
    try work.run(
      """
      \(try build(with: sdk)) 60000 >out & await grep -q ready out
      for _ in 1 2; do shark record --jit --pid $! --duration 1s -o a.shk; done
      kill $!; wait $! || true
      """)
    try expectNames()
  }

  @Test func theDumpIsTurnedOnAndOffThroughTheSocket() throws {
    try work.build("diagnostics")
    try work.run(
      """
      TMPDIR=$PWD ./diagnostics >out & await grep -q ready out
      shark record --pid $! --duration 100ms -o plain.shk
      shark record --jit --pid $! --duration 500ms -o a.shk
      """)
    #expect(try work.read("out") == "ready\ncommand 4.5\ncommand 4.6\n")
    #expect(try work.stacks().share("main", "void [app] Shop.Cart::Total(int32)") > 0.9)
    #expect(try work.litter() == [])
  }

  @Test func whatCannotBeAskedIsRefusedWithItsCause() throws {
    try work.build("diagnostics")
    func refusal(_ start: String) throws -> String {
      let outcome = try work.attempt("\(start)\nshark record --jit --pid $! --duration 1s -o a.shk")
      #expect(outcome.status == 125)
      return outcome.errors
    }
    #expect(try refusal("TMPDIR=$PWD ./diagnostics old >1 & await grep -q ready 1").contains("before version 8"))
    #expect(try refusal("TMPDIR=$PWD ./diagnostics >2 & await grep -q ready 2; rm *-socket").contains("has no diagn"))
    #expect(try refusal("sleep 20 &").contains("a running .NET 8 or later"))
  }
}
