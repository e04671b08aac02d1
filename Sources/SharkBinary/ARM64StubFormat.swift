import CElfUtils
import SharkUnwind

/// An arm64 stub starts with `adrp x16, page; ldr x17, [x16, #offset]`. Branch protection adds a `bti c` before that, and
/// makes it six instructions long in place of four.
struct ARM64StubFormat: StubFormat {
  private static let landingPad = ARM64Instruction(0xD503_245F)
  private static let longestStub = 32
  private static let pageSize: UInt64 = 4096

  private static func loadsPage(_ instruction: ARM64Instruction) -> Bool {
    instruction.matches(0x9000_0010, mask: 0x9F00_001F)
  }

  func extents(ofStubAt offset: Int, in section: UnsafeRawBufferPointer) -> [Range<Int>] {
    let size = ARM64Instruction.size
    func instruction(at place: Int) -> ARM64Instruction {
      place >= 0 && place + size <= section.count ? ARM64Instruction(in: section, at: place) : .nop
    }
    func isStart(_ place: Int) -> Bool {
      instruction(at: place) == Self.landingPad
        || (Self.loadsPage(instruction(at: place)) && instruction(at: place - size) != Self.landingPad)
    }
    let own = offset - offset % size
    let start = stride(from: own, to: own - Self.longestStub, by: -size).first(where: isStart) ?? 0
    let end = stride(from: own + size, to: own + Self.longestStub, by: size).first(where: isStart)
    return [start..<(end ?? own + Self.longestStub)]
  }

  func fillsSlot(relocationType type: Int32) -> Bool {
    type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_IRELATIVE
  }

  func slot(ofStub code: ArraySlice<UInt8>, at address: UInt64) -> UInt64? {
    let all = ARM64Instruction.all(in: Array(code))
    let first = all.first == Self.landingPad ? 1 : 0
    guard all.count >= first + 2, Self.loadsPage(all[first]), all[first + 1].matches(0xF940_0211, mask: 0xFFC0_03FF)
    else { return nil }
    let pages = all[first][signed: 5...23] << 2 | Int64(all[first][29...30])
    let ownPage = (address &+ UInt64(first * ARM64Instruction.size)) / Self.pageSize
    return (ownPage &+ UInt64(bitPattern: pages)) &* Self.pageSize &+ 8 * UInt64(all[first + 1][10...21])
  }
}
