import CPythonWalker
import SharkModel

/// Where one version of CPython keeps its threads, frames and code.
package struct PythonLayout: Sendable {
  let offsets: shark_python_layout

  /// How much of `_PyRuntime` it takes to find a layout.
  package static var runtimeBytes: Int { 8 * Int(SHARK_PYTHON_DEBUG_OFFSET_WORDS) }
  package static var knownMinors: ClosedRange<Int> { Int(SHARK_PYTHON_OLDEST_MINOR)...Int(SHARK_PYTHON_NEWEST_MINOR) }

  /// That of Python 3.`minor`, given the start of its `_PyRuntime`. Nil for a version that Shark does not know.
  package init?(minor: Int, runtime: [UInt8]) {
    var words = [UInt64](repeating: 0, count: Self.runtimeBytes / 8)
    words.withUnsafeMutableBytes { $0.copyBytes(from: runtime.prefix(Self.runtimeBytes)) }
    var offsets = shark_python_layout()
    guard shark_python_find_layout(&offsets, UInt32(clamping: minor), words) else { return nil }
    self.offsets = offsets
  }

  package var minor: Int { Int(offsets.minor) }
  package var hasQualifiedNames: Bool { offsets.code_qualified_name != offsets.code_name }

  /// What the walker needs for the interpreter whose `_PyRuntime` is there.
  package func interpreter(at runtime: RuntimeAddress) -> shark_python_interpreter {
    shark_python_interpreter(runtime: runtime.value, layout: offsets)
  }
}
