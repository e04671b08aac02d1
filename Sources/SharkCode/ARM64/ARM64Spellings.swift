import SharkUnwind

/// The instructions of branch protection and the atomic ones, which are common and which capstone 4 lacks.
extension ARM64Instruction {
  private static let hints: [Int: Spelling] = [
    7: ("xpaclri", ""), 8: ("pacia1716", ""), 12: ("autia1716", ""), 25: ("paciasp", ""), 27: ("pacibsp", ""),
    29: ("autiasp", ""), 31: ("autibsp", ""), 32: ("bti", ""), 34: ("bti", "c"), 36: ("bti", "j"), 38: ("bti", "jc"),
  ]
  private static let atomics = ["ldadd", "ldclr", "ldeor", "ldset", "ldsmax", "ldsmin", "ldumax", "ldumin", "swp"]
  private static let loadAcquire = 12

  var newerSpelling: Spelling? {
    if isHint { return Self.hints[self[5...11]] }
    if matches(0xD65F_0BFF, mask: 0xFFFF_FBFF) { return (self[bit: 10] ? "retab" : "retaa", "") }
    if matches(0x08A0_7C00, mask: 0x3FA0_7C00) {
      return access("cas" + ordering(acquires: self[bit: 22], releases: self[bit: 15]), fields: [16, 0])
    }
    guard matches(0x3820_0000, mask: 0x3F20_0C00) else { return nil }
    if self[12...15] == Self.loadAcquire { return access("ldapr", fields: [0]) }
    guard self[12...15] < Self.atomics.count else { return nil }
    let name = Self.atomics[self[12...15]] + ordering(acquires: self[bit: 23], releases: self[bit: 22])
    return access(name, fields: [16, 0])
  }

  private func ordering(acquires: Bool, releases: Bool) -> String { (acquires ? "a" : "") + (releases ? "l" : "") }

  /// `fields` are the lowest bits of its data registers.
  private func access(_ name: String, fields: [Int]) -> Spelling {
    let size = self[30...31]
    let data = fields.map { (size == 3 ? "x" : "w") + (self[$0...$0 + 4] == 31 ? "zr" : String(self[$0...$0 + 4])) }
    let base = self[5...9] == 31 ? "[sp]" : "[x\(self[5...9])]"
    return (name + ["b", "h", "", ""][size], (data + [base]).joined(separator: ", "))
  }
}
