import CHeapProtocol
import SharkCollector
import SharkConvert
import SharkModel
import SharkRuntimes
import SharkSystem

/// What an agent's notes tell of its process: name, arguments, code, threads, and the programs that it runs.
final class AgentProgram {
  let pid: Int32
  let greeting: Greeting
  var growth = MemoryGrowth()
  private(set) var codePaths: Set<String> = []
  private(set) var exitTime: Nanoseconds?
  /// Whether its last word was that it is about to run another program.
  private(set) var isInExec = false

  private let context: HeapContext
  private let inheritance: Inheritance
  private var snapshot: ProcessSnapshot
  /// Each counts once, however often it is loaded.
  private var untracedLibraries: Set<String> = []

  /// As the kernel has it.
  private static let longestThreadName = 15

  init(_ arrival: Arrival, context: HeapContext) {
    pid = arrival.pid
    greeting = arrival.greeting
    inheritance = arrival.inheritance
    self.context = context
    snapshot = ProcessSnapshot(pid: pid, name: greeting.name)
    snapshot.parent = greeting.ownPID == pid ? greeting.ownParent : LiveProcess(pid).summary?.parent
    snapshot.time = greeting.time
    snapshot.threads = [(pid, "")]
  }

  var mainTask: TaskID { TaskID(pid: pid, tid: pid) }

  /// Enters the process in the session, or replaces the program that it ran before.
  func begin() {
    if context.tasks.isLive(pid) {
      context.tasks.handle(.exec(mainTask, name: ""), at: greeting.time)
      context.tasks.code.forget(pid)
    } else {
      context.tasks.adopt(snapshot, isNew: true)
    }
  }

  /// Returns false for a note that no agent would send.
  func note(_ kind: Int32, _ bytes: [UInt8], from task: TaskID, at time: Nanoseconds) throws(Failure) -> Bool {
    var text: String { String(decoding: bytes, as: UTF8.self) }
    switch kind {
    case SHARK_HEAP_CODE: return map(locate(bytes, mappedAt: time), at: time)
    case SHARK_HEAP_INHERITED_CODE: return map(inheritance.code(for: bytes) ?? locate(bytes, mappedAt: nil), at: time)
    case SHARK_HEAP_CMDLINE: adopt(commandLine: bytes)
    case SHARK_HEAP_STATUS: growth.note(status: text, isNew: true)
    case SHARK_HEAP_THREAD_NAME:
      context.tasks.handle(.rename(task, name: String(text.prefix(Self.longestThreadName))), at: time)
    case SHARK_HEAP_THREAD_END:
      // The main thread stands for the process, which may go on without it.
      if task != mainTask { context.tasks.handle(.exit(task), at: time) }
    case SHARK_HEAP_EXIT: exitTime = time
    case SHARK_HEAP_EXEC, SHARK_HEAP_EXEC_FAILED, SHARK_HEAP_SPAWNED: return noteLaunch(kind, text, at: time)
    case SHARK_HEAP_DEEP_BOUND: noteLibrary(text, obstacle: .deepBound)
    case SHARK_HEAP_OWN_NAMESPACE: noteLibrary(text, obstacle: .ownNamespace)
    case SHARK_HEAP_MESSAGE: try context.agenda.handle(mappedPath: "/memfd:" + text, of: task, at: time)
    case SHARK_HEAP_PYTHON_CODE:
      guard let (identity, code) = bytes.withUnsafeBytes(PythonCode.decode) else { return false }
      context.stacks.python.codes.add(code, as: identity)
    default: return false
    }
    return true
  }

  private func adopt(commandLine bytes: [UInt8]) {
    if context.storesArguments {
      let hasProc = !bytes.isEmpty
      snapshot.arguments =
        hasProc ? bytes.prefix(Limits.nameBytes).dropLast().zeroSeparatedWords : inheritance.arguments
      if inheritance.arguments.isEmpty { inheritance.arguments = snapshot.arguments }
    }
    context.tasks.adopt(snapshot)
  }

  private func locate(_ line: [UInt8], mappedAt: Nanoseconds?) -> Inheritance.Code? {
    let text = String(decoding: line.prefix { $0 != UInt8(ascii: "\n") }, as: UTF8.self)
    guard let region = MappedRegion(mapsLine: text[...]) else { return nil }
    let source = context.tasks.code.source(of: region, in: mainTask, mappedAt: mappedAt)
    let code = Inheritance.Code(line: line, region: region, source: source)
    inheritance.remember(code)
    return code
  }

  private func map(_ code: Inheritance.Code?, at time: Nanoseconds) -> Bool {
    guard let code else { return false }
    codePaths.insert(code.region.path.withoutDeletedMark)
    let mapping = context.tasks.code.mapping(of: code.region, from: code.source)
    context.tasks.handle(.map(mainTask, code.region), at: time, mapping: mapping)
    return true
  }

  private func noteLaunch(_ kind: Int32, _ text: String, at time: Nanoseconds) -> Bool {
    guard var launch = LaunchBook.Launch(note: text) else { return false }
    // A spawned child may have greeted before its parent could tell of it.
    if kind == SHARK_HEAP_EXEC { launch.earliest = time }
    if kind == SHARK_HEAP_EXEC_FAILED {
      context.launches.withdrawLatest(of: launch.pid)
    } else {
      context.launches.expect(launch)
    }
    // A child of vfork writes into its parent's ring.
    if launch.pid == greeting.ownPID { isInExec = kind == SHARK_HEAP_EXEC }
    return true
  }

  private func noteLibrary(_ path: String, obstacle: Obstacle) {
    let name = String(path.prefix(Limits.nameBytes))
    if untracedLibraries.insert(name).inserted { context.untraced.add(obstacle, of: name) }
  }
}
