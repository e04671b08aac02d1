import SharkBinary
import SharkModel
import SharkRuntimes
import SharkSystem
import SharkUnwind

/// What an image is to Python.
enum PythonImage {
  case none
  /// An interpreter that Shark cannot read, by name.
  case unknown(String)
  /// In file addresses.
  case known(PythonLayout, runtime: Range<UInt64>, evaluator: [Range<UInt64>])

  init(_ image: LoadedImage) {
    let binary = image.binary
    guard let elf = binary.file.flatMap(ElfFile.init),
      let exports = PythonExports(elf, runtimeBytes: PythonLayout.runtimeBytes)
    else {
      self = .none
      return
    }
    guard let layout = exports.minor.flatMap({ PythonLayout(minor: $0, runtime: exports.runtimeBytes) }),
      !exports.runtime.isEmpty, !exports.evaluator.isEmpty, binary.image.architecture == Machine.architecture
    else {
      let version = exports.minor.map { "Python 3.\($0)" } ?? "A Python before 3.7"
      self = .unknown("\(version) (\(binary.image.path))")
      return
    }
    let parts = image.withTable { $0.outlinedParts(of: exports.evaluator) }
    self = .known(layout, runtime: exports.runtime, evaluator: [exports.evaluator] + parts)
  }
}

/// A Python interpreter, where one process has it.
package final class MappedPython: Sendable {
  package let layout: PythonLayout
  /// The addresses of `_PyRuntime`.
  package let runtime: Range<UInt64>
  /// The folder that its process sees as `/`.
  let root: FileDescriptor?
  private let evaluator: [Range<UInt64>]

  /// FUTEX_WAIT and FUTEX_WAIT_BITSET, private to the process, and the second also by the wall clock.
  private static let futexWaits: [UInt32] = [128, 137, 393]

  /// `bias` turns a runtime address into a file address.
  init?(_ image: PythonImage, bias: UInt64, root: FileDescriptor?) {
    guard case .known(let layout, let runtime, let evaluator) = image else { return nil }
    func moved(_ range: Range<UInt64>) -> Range<UInt64> {
      let start = range.lowerBound &- bias
      return start..<max(start, range.upperBound &- bias)
    }
    self.layout = layout
    self.runtime = moved(runtime)
    self.evaluator = evaluator.map(moved)
    self.root = root
  }

  func isEvaluator(_ address: RuntimeAddress) -> Bool { evaluator.contains { $0.contains(address.value) } }

  /// Whether a system call with these first arguments waits for the GIL, whose futexes are the only ones in `_PyRuntime`.
  func isWaitForGIL(_ address: UInt64, _ operation: UInt64) -> Bool {
    runtime.contains(address) && Self.futexWaits.contains(UInt32(truncatingIfNeeded: operation))
  }

  func isWaitForGIL(_ sample: RawSample) -> Bool {
    guard sample.isInKernel, let arguments = Machine.architecture.registers?.arguments,
      let address = sample.registers[arguments[0]], let operation = sample.registers[arguments[1]]
    else { return false }
    return isWaitForGIL(address, operation)
  }
}
