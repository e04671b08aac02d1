/// How a run's Python frames were read.
package enum PythonReading: String, Sendable {
  /// In the kernel, as each sample was taken.
  case bpf
  /// By a thread that preempts the sampled one. That it did so in time is evidence, and not proof.
  case checked = "checked-read"
  /// While the ptrace sampler had the thread stopped.
  case stopped
  /// By the heap agent, in the thread itself.
  case agent

  package static let settingKey = "python-frames"
}

extension Run {
  /// Nil where it had no Python that Shark could read.
  package var pythonReading: PythonReading? { settings[PythonReading.settingKey].flatMap(PythonReading.init) }
  package var tracesPythonObjects: Bool { settings["python-objects"] != nil }
}

extension Function {
  /// The root of a native stack whose Python frames could not be read truly.
  package static let unknownPythonFrames = Function(name: "[Python frames unknown]", kind: .marker)
  package static let waitForGIL = Function(name: "[waiting for the GIL]", kind: .marker)
  /// The native function that runs Python frames.
  package static let pythonEvaluatorName = "_PyEval_EvalFrameDefault"
}

extension Library {
  /// How the file name starts for a module that is built into the interpreter.
  package static let frozenPrefix = "<frozen "

  package var isPythonStandardLibrary: Bool {
    kind == .python && (path.hasPrefix(Self.frozenPrefix) || path.directoryName.baseName.hasPrefix("python3."))
  }
}

extension Session {
  package var hasPythonFrames: Bool { names.functions.contains { $0.library?.kind == .python } }
}
