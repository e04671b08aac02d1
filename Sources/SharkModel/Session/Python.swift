extension Run {
  package static let pythonFramesKey = "python-frames"

  /// Nil where it had no Python that Shark could read.
  package var pythonReading: ReadingMethod? { settings[Run.pythonFramesKey].flatMap(ReadingMethod.init) }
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
