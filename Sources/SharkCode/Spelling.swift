import CCapstone

typealias Spelling = (mnemonic: String, operands: String)

extension UnsafeMutablePointer<cs_insn> {
  /// The text of an instruction that capstone has decoded.
  var spelling: Spelling {
    func text(at offset: Int?) -> String {
      String(cString: (UnsafeRawPointer(self) + (offset ?? 0)).assumingMemoryBound(to: CChar.self))
    }
    return (
      text(at: MemoryLayout<cs_insn>.offset(of: \.mnemonic)), text(at: MemoryLayout<cs_insn>.offset(of: \.op_str))
    )
  }
}
