import SharkModel

/// Reads the machine code of one architecture.
package protocol InstructionDecoder: Sendable {
  /// A line for each instruction, and for each run of bytes that does not decode.
  func lines(of code: MachineCode, syntax: Syntax) -> [Listing.Line]
  /// How far the frame pointer is above the stack pointer, at the instruction that holds the byte at `offset` of a
  /// function's `code`. Nil where the code does not settle that.
  func framePointerHeight(inFunction code: [UInt8], at offset: Int) -> UInt64?
}

extension InstructionDecoder {
  /// Whether a function may hand over to another by a jump, as in a tail call.
  package func mayJumpOut(ofFunction code: [UInt8]) -> Bool {
    let function = MachineCode(image: Image(path: "", kind: .unknown), start: FileAddress(0), bytes: code)
    return lines(of: function, syntax: .intel).contains { line in
      guard line.flow == .jump || line.flow == .branch else { return line.mnemonic == ".byte" }
      return line.isIndirect || line.target ?? .max >= code.count
    }
  }
}

extension Architecture {
  private static let decoders: [Architecture: any InstructionDecoder] = [
    .amd64: X8664Decoder(), .arm64: ARM64Decoder(),
  ]

  /// Nil where Shark cannot read its machine code.
  package var instructionDecoder: (any InstructionDecoder)? { Self.decoders[self] }
}

extension Image {
  /// The decoder of its architecture, or a refusal that names the architecture.
  @discardableResult package func requireDecoder() throws(Failure) -> any InstructionDecoder {
    if let decoder = architecture.instructionDecoder { return decoder }
    throw Failure("\(path) is built for \(architecture), whose instructions Shark cannot decode.")
  }
}
