import SharkModel
import SharkSystem
import Testing

/// What the fuzzer has found. Each file in `Tests/Findings` once crashed or hung the target that its folder names.
struct FindingTests {
  private static let folder = projectRoot + "/Tests/Findings/"

  @Test(arguments: Files.entries(in: folder).sorted()) func eachIsReadOrRefusedWithAMessage(name: String) throws {
    let target = try #require(FuzzTarget.all.first { $0.name == name })
    for file in Files.entries(in: Self.folder + name) {
      let input = try FuzzInput(try #require(Files.bytes(at: "\(Self.folder)\(name)/\(file)")))
      for use in target.uses { #expect(!failure { try use(input) }.hasPrefix("not a Failure"), "\(file)") }
    }
  }
}
