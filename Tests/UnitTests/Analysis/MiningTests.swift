import SharkAnalysis
import SharkModel
import Testing

@Suite struct MiningTests {
  /// The weights are powers of two, so each sum shows which stacks went into it.
  let five: Session

  init() throws {
    five = try Session(folded: "main;a;L`l1;L`l2 1\nmain;a;L`l1;L`l2;cb 2\nmain;b;L`l1 4\nmain;b;b;b 8\nmain;a 16")
  }

  @Test(arguments: [
    ([MiningStep.charge("l1")], ["main;a 19", "main;b 4", "main;b;b;b 8"]),
    ([.hide("a")], ["main 16", "main;b;b;b 8", "main;b;l1 4", "main;l1;l2 1", "main;l1;l2;cb 2"]),
    ([.chargeLibrary("L")], ["main;a 17", "main;a;cb 2", "main;b 4", "main;b;b;b 8"]),
    ([.flattenLibrary("L")], ["main;a 16", "main;a;l1 1", "main;a;l1;cb 2", "main;b;b;b 8", "main;b;l1 4"]),
    ([.remove("l2")], ["main;a 16", "main;b;b;b 8", "main;b;l1 4"]),
    ([.charge("l1"), .retain("cb")], ["main;a 17", "main;a;l1;l2;cb 2", "main;b 4", "main;b;b;b 8"]),
    ([.only("b")], ["main;b;b;b 8", "main;b;l1 4"]),
    ([.focus("b")], ["b;b;b 8", "b;l1 4"]),
    ([.focusLibrary("L")], ["l1 4", "l1;l2 1", "l1;l2;cb 2"]),
    ([.focusCallers("l1")], ["main;a;l1 3", "main;b;l1 4"]),
    ([.focusCallersLibrary("L")], ["main;a;l1 3", "main;b;l1 4"]),
    ([.only("b"), .flattenRecursion], ["main;b 8", "main;b;l1 4"]),
    ([.charge("main")], []),
  ])
  func eachStepMeansWhatTheManualSays(steps: [MiningStep], expected: [String]) throws {
    #expect(try five.folded(steps) == expected)
  }

  @Test func eachStepReportsTheWeightThatItDropped() throws {
    var query = Query()
    query.steps = [.remove("cb"), .hide("a"), .focus("l1")]
    #expect(try Profile(five, query).steps.map(\.droppedWeight) == [2, 0, 24])
  }

  @Test func namesMatchWholeWithOrWithoutParameters() throws {
    let session = try Session(
      folded: "f1 1\nf10 2\nP.calculate(_:) 4\nns::g(int, char) const 8\nv<int>::push 16\nv<long>::push 32")
    #expect(try session.folded(.only("f1")) == ["f1 1"])
    #expect(try session.folded(.only("P.calculate")) == ["P.calculate(_:) 4"])
    #expect(try session.folded(.only("ns::g")) == ["ns::g(int, char) const 8"])
    #expect(try session.folded(.only("/^f\\d{2}$/")) == ["f10 2"])
    #expect(try session.folded(.only("v<int>::push")) == ["v<int>::push 16"])
    #expect(try session.folded(.only("v<…>::push")).count == 2)
  }

  @Test(arguments: ["libc", "libc.so", "libc.so.6", "/^libc\\./"])
  func aLibraryAnswersToItsStem(name: String) throws {
    let session = try Session(folded: "main;libc.so.6`qsort;libcurl.so.4`send 1")
    #expect(try session.folded(.chargeLibrary(LibraryPattern(name))) == ["main;send 1"])
  }

  @Test func aModuleIsALibrary() throws {
    #expect(
      try Session(folded: "main;std::sort;app::less 1").folded(.chargeLibrary("module:std")) == ["main;app::less 1"])
  }

  @Test func theSystemIsOneLibrary() throws {
    let session = try Session(
      folded: "app`main;/usr/lib/libz.so.1`gzread;libc.so.6`read;[kernel]`sys_read 1\napp`main;/opt/libmine.so`work 2")
    #expect(try session.folded(.chargeSystem) == ["main 1", "main;work 2"])
    #expect(try session.folded(.flattenSystem) == ["main;gzread 1", "main;work 2"])
    #expect(try session.folded(.chargeKernel) == ["main;gzread;read 1", "main;work 2"])
    #expect(try session.folded(.removeKernel) == ["main;work 2"])
    var query = Query()
    (query.steps, query.systemLibraries) = ([.chargeSystem], ["libmine"])
    #expect(try session.report("folded", query) == "main 2\nmain;gzread;read;sys_read 1\n")
  }

  @Test func startUpFramesNeverMatchALibraryFocus() throws {
    let session = try Session(
      folded:
        "app`_start;libc`__libc_start_main;app`main;libc`qsort;app`less 1\napp`_start;libc`__libc_start_main;app`main 2"
    )
    #expect(try session.folded(.focusLibrary("libc")) == ["qsort;less 1"])
    #expect(try session.folded(.focusLibrary("app")) == ["main 2", "main;qsort;less 1"])
    #expect(try session.folded(.focusCallersLibrary("libc")) == ["_start;__libc_start_main;main;qsort 1"])
  }

  @Test func aNameThatMatchesNothingFailsAFocusAndOnlyWarnsOtherwise() throws {
    #expect(failure { try five.folded(.focus("mian")) }.contains("  main"))
    #expect(failure { try five.folded(.only("/zz/")) }.contains("no function"))
    #expect(failure { try five.folded(.focusLibrary("M")) }.contains("It has: L"))
    #expect(failure { try five.folded(.hide("/(/")) }.contains("not a valid regular expression"))
    var query = Query()
    query.steps = [.charge("zz"), .chargeLibrary("zz")]
    #expect(try Profile(five, query).warnings.count == 2)
    #expect(try five.folded(.hide("cb"), .focus("cb")) == [])
  }
}
