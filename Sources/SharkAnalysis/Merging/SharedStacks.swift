import SharkModel

/// The images, functions, frames and stacks of several sessions, each distinct one once.
struct SharedStacks {
  /// Two frames are the same if their places and their names are.
  private struct NamedFrame: Hashable {
    let frame: Frame
    /// A function, a file and a line for each location.
    let chain: [UInt32]
  }

  private var images = Interner<Image>()
  private var functions = Interner<Function>()
  private var files = Interner<String>()
  private var frameIDs: [NamedFrame: FrameID] = [:]
  private var frames: [Frame] = []
  private var names = NameTable()
  private var stacks = StackTreeBuilder<Frame>()

  /// Returns the new ID of each of the session's stacks.
  mutating func add(_ session: Session) throws(Failure) -> [StackID] {
    guard max(stacks.tree.count + session.stacks.count, frames.count + session.frames.count) <= Limits.tableEntries
    else {
      throw Failure(
        "together they have over \(Limits.tableEntries.grouped) stacks or frames.", "Merge fewer at a time.")
    }
    let frameIDs = addFrames(of: session)
    var stackIDs: [StackID] = []
    stackIDs.reserveCapacity(session.stacks.count)
    for node in session.stacks.nodes {
      stackIDs.append(
        stacks.intern(frameIDs[node.label.index], under: node.parent.exists ? stackIDs[node.parent.index] : .absent))
    }
    return stackIDs
  }

  func fill(_ session: inout Session) {
    session.images = images.values
    session.frames = frames
    session.names = names
    session.names.functions = functions.values
    session.names.files = files.values
    session.stacks = stacks.tree
  }

  private mutating func addFrames(of session: Session) -> [FrameID] {
    let imageIDs = session.images.map { images.intern($0) }
    // Only those that a frame uses are kept.
    var functionIDs = session.names.functions.map { _ in FunctionID.absent }
    let fileIDs = session.names.files.map { files.intern($0) }
    return session.frames.ids.map { id in
      var frame = session.frames[id]
      if frame.image.exists { frame.image = imageIDs[frame.image.index] }
      let chain = session.names[id].map { location in
        if !functionIDs[location.function.index].exists {
          functionIDs[location.function.index] = functions.intern(session.names.functions[location.function])
        }
        return NameTable.Location(
          function: functionIDs[location.function.index],
          file: location.file.exists ? fileIDs[location.file.index] : .absent, line: location.line)
      }
      return add(frame, named: chain)
    }
  }

  private mutating func add(_ frame: Frame, named chain: [NameTable.Location]) -> FrameID {
    let key = NamedFrame(frame: frame, chain: chain.flatMap { [$0.function.rawValue, $0.file.rawValue, $0.line] })
    if let known = frameIDs[key] { return known }
    let id = frames.add(frame)
    frameIDs[key] = id
    if !chain.isEmpty { names.assign(chain, to: id) }
    return id
  }
}
