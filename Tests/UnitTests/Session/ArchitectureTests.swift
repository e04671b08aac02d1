import SharkBinary
import SharkCode
import SharkModel
import SharkSession
import SharkSystem
import Testing

@Suite struct ArchitectureTests {
  private let frame = Frame(.code, image: ImageID(0), address: FileAddress(0x1000))

  /// A session with one embedded function, as it reads back from its file. On x86-64 its code is `nop; ret`.
  private func session(image architecture: Architecture, hosts: [Architecture]) throws -> Session {
    var session = try Session(folded: "main 1")
    var image = Image(path: "/nowhere/program", kind: .executable)
    image.buildID = [1, 2, 3]
    image.architecture = architecture
    session.images = [image]
    session.code = [MachineCode(image: image, start: frame.address, bytes: [0x90, 0xC3])]
    session.hosts = hosts.map { architecture in
      var host = RecordedHost()
      host.architecture = architecture
      return host
    }
    return try SessionFile(bytes: try session.encoded).session
  }

  private func instructions(in session: Session) throws -> [String] {
    try CodeFinder(session, search: SymbolSearch(), withLines: false).function(around: frame).lines.map(\.text)
  }

  @Test func aCPUWithNoNameIsKnownByItsNumbers() {
    let description = "processor\t: 0\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU part\t: 0xd0c\n"
    #expect(Machine.cpuModel(in: description) == "implementer 0x41, part 0xd0c")
    #expect(Machine.cpuModel(in: "model\t\t: 85\nmodel name\t: Xeon\n") == "Xeon")
  }

  @Test func codeIsDecodedByItsImagesArchitecture() throws {
    #expect(try instructions(in: try session(image: .amd64, hosts: [.arm64])) == ["nop", "ret"])
    var foreign = try session(image: Architecture(name: "riscv64"), hosts: [.amd64])
    #expect(failure { try instructions(in: foreign) }.contains("/nowhere/program is built for riscv64"))
    foreign.code = []
    #expect(failure { try instructions(in: foreign) }.contains("/nowhere/program is built for riscv64"))
  }

  @Test func anImageWithNoArchitectureHasThatOfTheHosts() throws {
    #expect(try instructions(in: try session(image: .unknown, hosts: [.amd64])) == ["nop", "ret"])
    #expect(try session(image: .unknown, hosts: [.arm64]).images[0].architecture == .arm64)
    #expect(try session(image: .unknown, hosts: [.amd64, .arm64]).images[0].architecture == .unknown)
  }

  /// A bare jump; one after endbr64 and bnd; one after endbr64 and mold's mov.
  @Test(
    arguments: [[], [0xF3, 0x0F, 0x1E, 0xFA, 0xF2], [0xF3, 0x0F, 0x1E, 0xFA, 0x41, 0xBB, 1, 0, 0, 0]] as [[UInt8]])
  func aStubsSlotCountsFromTheEndOfItsJump(start: [UInt8]) throws {
    let format = try #require(Architecture.amd64.stubFormat)
    let stub = start + [0xFF, 0x25, 0xF0, 0xFF, 0xFF, 0xFF]
    #expect(format.slot(ofStub: stub[...], at: 0x1000) == UInt64(0x1000 + stub.count - 16))
    #expect(format.slot(ofStub: stub.dropLast(), at: 0x1000) == nil)
  }
}
