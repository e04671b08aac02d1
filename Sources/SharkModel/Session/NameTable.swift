/// The names of a session's frames, in flat tables. A function or file may be listed more than once.
package struct NameTable: Sendable {
  package struct Location: Sendable {
    package var function: FunctionID
    package var file: FileID
    package var line: UInt32

    package init(function: FunctionID, file: FileID = .absent, line: UInt32 = 0) {
      self.function = function
      self.file = file
      self.line = line
    }
  }

  package var functions: [Function] = []
  package var files: [String] = []
  package var locations: [Location] = []
  /// Each frame's part of `locations`. Frames past the end have no name yet.
  private var spans: [Range<UInt32>] = []

  package init() {}

  /// The frame's function and those inlined there, outermost first; empty where it has no name yet.
  package subscript(frame: FrameID) -> ArraySlice<Location> {
    guard frame.index < spans.count else { return [] }
    return locations[Int(spans[frame.index].lowerBound)..<Int(spans[frame.index].upperBound)]
  }

  package mutating func assign(_ chain: [Location], to frame: FrameID) {
    if frame.index >= spans.count { spans += repeatElement(0..<0, count: frame.index + 1 - spans.count) }
    let start = UInt32(locations.count)
    locations += chain
    spans[frame.index] = start..<UInt32(locations.count)
  }

  /// Names frames, or gives them new names.
  package mutating func assign(_ names: [FrameName]) {
    var (newFunctions, newFiles) = (Interner<Function>(), Interner<String>())
    for name in names {
      let chain = name.locations.map {
        Location(
          function: newFunctions.intern($0.function).shifted(by: functions.count),
          file: $0.file.isEmpty ? .absent : newFiles.intern($0.file).shifted(by: files.count), line: $0.line)
      }
      assign(chain, to: name.frame)
    }
    functions += newFunctions.values
    files += newFiles.values
  }

  package func name(of frame: FrameID) -> FrameName {
    let chain = self[frame].map {
      SourceLocation(functions[$0.function], file: $0.file.exists ? files[$0.file] : "", line: $0.line)
    }
    return FrameName(frame: frame, locations: chain)
  }
}
