import SharkCode
import SharkModel
import Testing

@Suite struct InstructionHelpTests {
  @Test(arguments: [
    (Architecture.amd64, "jae 0x40", "greater or equal (unsigned)"), (.amd64, "cmovl eax, edx", "no branch"),
    (.amd64, "vdivpd ymm0, ymm1, ymm2", "Divides doubles, a vector"),
    (.amd64, "lock xadd dword ptr [rdi], eax", "atomic"),
    (.amd64, "vpxor xmm0, xmm0, xmm0", "XORs"), (.amd64, "jmp rax", "Jumps."), (.amd64, "setne al", "not equal"),
    (.arm64, "b.hs #0x40", "greater or equal (unsigned)"), (.arm64, "ldaddal w0, w1, [x2]", "atomically"),
    (.arm64, "bl #0x40", "x30"),
  ])
  func aMnemonicIsExplainedByItsParts(architecture: Architecture, instruction: String, words: String) {
    #expect(architecture.instructionHelp?.line(for: instruction)?.contains(words) == true)
  }

  @Test func anUncommonOneGetsNoGuess() {
    #expect(Architecture.amd64.instructionHelp?.line(for: "xgetbv") == nil)
    #expect(Architecture.arm64.instructionHelp?.line(for: ".inst 0x04a0e3e0") == nil)
  }
}
