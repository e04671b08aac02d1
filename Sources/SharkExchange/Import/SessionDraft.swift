import SharkModel

/// The tables of a session that an import is filling, for a format that has one process.
struct SessionDraft {
  var run = Run()
  private(set) var session = Session()
  private var stacks = StackTreeBuilder<Frame>()
  private var frames: [SourceLocation: FrameID] = [:]
  private var names: [FrameName] = []
  private lazy var cut = session.frames.add(Frame(.cut))

  /// `name` is the file's, which the process gets too.
  init(name: String, format: String) {
    run.settings[Run.importedFrom] = format
    session.processes = [RecordedProcess(run: RunID(0), pid: nil, name: name.baseName)]
  }

  var stackCount: Int { stacks.tree.count }

  mutating func frame(_ location: SourceLocation) -> FrameID {
    if let known = frames[location] { return known }
    let kind: Frame.Kind = location.function.library?.kind == .kernel ? .kernel : .name
    let frame = add(Frame(kind), named: [location])
    frames[location] = frame
    return frame
  }

  mutating func add(_ frame: Frame, named locations: [SourceLocation]) -> FrameID {
    let id = session.frames.add(frame)
    names.append(FrameName(frame: id, locations: locations))
    return id
  }

  mutating func add(_ image: Image) -> ImageID { session.images.add(image) }

  mutating func stack(_ frame: FrameID, under parent: StackID) -> StackID { stacks.intern(frame, under: parent) }

  /// The root of the stacks whose outer frames are missing.
  mutating func truncatedRoot() -> StackID { stack(cut, under: .absent) }

  /// With no name, it is called as the process is.
  mutating func addThread(named name: String? = nil) -> ThreadID {
    session.threads.add(RecordedThread(process: ProcessID(0), tid: nil, name: name ?? session.processes[0].name))
  }

  consuming func finish(with series: [Series]) -> Session {
    session.names.assign(names)
    session.stacks = stacks.tree
    session.series = series
    session.runs = [run]
    return session
  }
}
