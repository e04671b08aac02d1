import SharkConfig
import SharkModel
import SharkSystem
import Testing

@Suite struct ConfigTests {
  func config(_ text: String) throws -> RecordingOptions {
    try Config(ConfigFile(name: "my.json5", path: nil, bytes: Array(text.utf8))).recording
  }

  @Test func everyFileInConfigsIsBuiltIn() throws {
    let files = Files.entries(in: projectRoot + "/Configs")
    #expect(Set(files) == Set(ConfigFile.builtIn.keys.map { $0 + ".json5" }))
    for (name, bytes) in ConfigFile.builtIn {
      #expect(bytes == Files.bytes(at: "\(projectRoot)/Configs/\(name).json5"))
      #expect(try !Config(named: name).summary.isEmpty)
    }
    #expect(try Config(named: "Time-Profile").recording.measure.sampling.interval == .milliseconds(1))
  }

  @Test func aConfigSetsOptionsAndReportFlags() throws {
    let options = try config(
      "\u{FEFF}// mine\r\n{ Interval: '250us', keepRunning: true, limit: 5, view: 'tree', mining: ['charge-system', { focus: 'main' }], }"
    )
    #expect(
      options.measure.sampling.interval == .microseconds(250) && options.launch.keepsRunning && options.span.limit == 5)
    #expect(options.reportDefaults == ["--charge-system=true", "--focus=main", "--view=tree"])
  }

  @Test func aMistakeNamesTheFileAndTheKey() {
    #expect(
      failure { try config("{ intervall: '1ms' }") }.contains(
        "my.json5: unknown key 'intervall'. Did you mean 'interval'?"))
    #expect(failure { try config("{ fuzz: 'yes' }") }.contains("key 'fuzz': it takes true or false"))
    #expect(failure { try config("{ interval: 5 }") }.contains("'5' is not a duration"))
    #expect(failure { try config("{ interval: ") }.contains("not valid JSON5"))
    #expect(failure { try config(String(repeating: "[", count: 100_000)) }.contains("not valid JSON5"))
  }

  @Test(arguments: [
    ("{\n sample-bytes: '1k' }", "line 2, sample-bytes needs quotes"),
    ("// a: 1ms\r\n{ interval: 1ms }", "line 2, 1ms needs quotes"),
    ("{ limit: 1 /* ,\n */ fuzz: true }", "line 2, a comma or a colon is missing before 'fuzz'"),
    ("{ limit: 1", "not closed"),
    ("{ limit: 1,\n 'limit': 2 }", "line 2: the key 'limit' was given already, on line 1"),
    ("{ equation: { a: '1', a: '2' } }", "the key 'a' was given already"),
  ])
  func aSlipOfSyntaxIsPlaced(text: String, expected: String) {
    #expect(failure { try config(text) }.contains(expected))
  }

  @Test func aKeyIsRepeatedOnlyWithinOneObject() throws {
    let options = try config(
      #"{ description: "limit: \"limit: \\", /* limit: */ limit: 1, mining: [{ hide: 'a' }, { hide: 'b' }], systemLibraries: ['c'] }"#
    )
    #expect(options.reportDefaults == ["--hide=a", "--hide=b", "--system-library=c"])
  }

  @Test func latin1IsHarmlessInACommentAndRefusedInAValue() throws {
    func config(latin1 text: String) throws -> RecordingOptions {
      try Config(ConfigFile(name: "my.json5", path: nil, bytes: text.unicodeScalars.map { UInt8($0.value) })).recording
    }
    #expect(try config(latin1: "// café\n{ limit: 5 }").span.limit == 5)
    #expect(failure { try config(latin1: "{ mining: [{ focus: 'café' }] }") }.contains("not UTF-8"))
    #expect(failure { try config(latin1: "{ 'café': 1 }") }.contains("unknown key"))
  }

  @Test func durationsNeedAUnit() throws {
    #expect(
      try ["1.5 ms", "2S", "1m", "0", "250µs"].map { try Nanoseconds(parsing: $0).count } == [
        1_500_000, 2_000_000_000, 60_000_000_000, 0, 250_000,
      ])
    for bad in ["5", "-1s", "1e9s", "ms", "", "1.2.3s", "99999999999999999999h"] {
      #expect(failure { try Nanoseconds(parsing: bad) } != "")
    }
  }
}
