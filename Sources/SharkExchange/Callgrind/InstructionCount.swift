import SharkModel
import SharkSystem

/// Puts callgrind's dumps together into a session.
package struct InstructionCount {
  package struct Part {
    package let path: String
    package let pid: Int32
    package let header: CallgrindDump.Header

    package init(path: String, pid: Int32, header: CallgrindDump.Header) {
      self.path = path
      self.pid = pid
      self.header = header
    }
  }

  package private(set) var session = Session()
  private let code: CountedCode
  private var stacks = StackTreeBuilder<Frame>()
  private var series = Series.instructions
  private var rows = IndexMap()
  private var threads: [Int32: ThreadID] = [:]

  /// An instruction under one stack takes some 10 bytes of a dump. Past about a million of them, a session is kept
  /// small by counting lines.
  private static let mostBytesByAddress: Int64 = 10 << 20

  package init(_ parts: [Part], run: Run, search: SymbolSearch) throws(Failure) {
    let size = parts.reduce(0) { $0 + (FileStatus(path: $1.path)?.size ?? 0) }
    code = CountedCode(search: search, keepsAddresses: size <= Self.mostBytesByAddress)
    session.runs = [run]
    session.runs[0].settings["counted-by"] = size <= Self.mostBytesByAddress ? "instruction" : "line"
    for part in parts { try add(part) }
    session.images = code.images
    session.frames = code.frames
    session.names.assign(code.names)
    session.stacks = stacks.tree
    session.series = [series]
  }

  private mutating func add(_ part: Part) throws(Failure) {
    let (bytes, status) = try attempt("read valgrind's counts") { () throws(SystemError) in
      let file = try FileDescriptor(path: part.path)
      return (try file.read(upTo: Limits.importBytes), try file.status())
    }
    let dump: CallgrindDump
    do { dump = try CallgrindDump(bytes) } catch {
      throw Failure(
        "cannot read valgrind's counts of \(part.header.program): \(error.reason).",
        "The file may be at most 4 GiB, and TMPDIR must have room for it.")
    }
    let contexts = dump.contexts
    // For each context, the stack of its callers. A parent comes before its children.
    var callers: [StackID] = []
    for context in contexts.nodes.ids {
      let parent = contexts[context].parent
      guard parent.exists else {
        callers.append(.absent)
        continue
      }
      let caller = contexts[parent].label
      let frame =
        caller == CallgrindDump.cut
        ? code.cut
        : code.frame(ofCallsAt: dump.callSites[context] ?? [], in: dump.routines[caller], by: status.modified)
      callers.append(stacks.intern(frame, under: callers[parent.index]))
    }
    let thread = thread(of: part)
    for cost in dump.costs where cost.count > 0 {
      let frame = code.frame(at: cost.address, in: dump.routines[contexts[cost.context].label], by: status.modified)
      add(cost.count, to: stacks.intern(frame, under: callers[cost.context.index]), of: thread)
    }
  }

  private mutating func add(_ count: Int64, to stack: StackID, of thread: ThreadID) {
    let row = Int(rows.insert(IndexMap.key(thread.rawValue, stack.rawValue), orUse: UInt32(series.events.count)))
    if row == series.events.count {
      series.events.threads.append(thread)
      series.events.stacks.append(stack)
      series.append(0, to: .count)
    }
    series.events.weights[0][row] += count
  }

  /// Callgrind counts all the threads of a process as one. A process has the name of the last program that it ran.
  private mutating func thread(of part: Part) -> ThreadID {
    let name = part.header.program.baseName
    if let known = threads[part.pid] {
      session.threads[known].name = name
      session.processes[session.threads[known].process].name = name
      return known
    }
    let process = session.processes.add(RecordedProcess(run: RunID(0), pid: part.pid, name: name))
    let thread = session.threads.add(RecordedThread(process: process, tid: nil, name: name))
    threads[part.pid] = thread
    return thread
  }
}
