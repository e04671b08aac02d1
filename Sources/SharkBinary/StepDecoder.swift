import SharkModel
import SharkUnwind

/// Tells what an architecture's instructions do to registers and to the stack.
protocol StepDecoder {
  /// Nil where the bytes do not decode.
  func step(in code: UnsafeRawBufferPointer, at address: UInt64) -> Step?
}

extension Architecture {
  func makeStepDecoder() -> (any StepDecoder)? {
    switch self {
    case .amd64: registers.flatMap(X8664StepDecoder.init)
    case .arm64: ARM64StepDecoder()
    default: nil
    }
  }
}

private struct ARM64StepDecoder: StepDecoder {
  func step(in code: UnsafeRawBufferPointer, at address: UInt64) -> Step? {
    guard code.count >= ARM64Instruction.size, address % UInt64(ARM64Instruction.size) == 0 else { return nil }
    return ARM64Instruction(in: code, at: 0).step(at: address)
  }
}
