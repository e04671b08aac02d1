import SharkBinary
import SharkModel
import SharkUnwind

/// Makes the stacks of all sources, in time order. A stack's ID holds until `segment` changes.
package final class StackBuilder {
  package private(set) var segment = 0
  package let python = PythonSplicer()
  package let tasks = TaskSplicer()
  private var recorder = StackRecorder(frames: FrameTable(segment: 0, images: ImageNumbering()))
  private let unwinder = SampleUnwinder()
  private let inspector: any ProcessInspector
  private var auditor: JoinAuditor?
  private var kernelFunctions: [String: NamedFrame] = [:]

  /// A segment ends at this many table entries, some 25 MB, so that memory stays bounded however long the run is.
  private static let segmentSize = 1 << 20
  /// A lock's own functions take no more frames than this.
  private static let deepestRelease = 5

  init(inspector: any ProcessInspector, auditBytes: Int?) {
    self.inspector = inspector
    auditor = auditBytes.map { [recorder] in JoinAuditor(copyLimit: $0, frames: recorder.frames) }
  }

  package var joinAudit: JoinAudit? { auditor?.result }

  /// Its user part from the registers and the copy, and the kernel's part below that. `unwound` saves the unwinding,
  /// if that was done in the address space that the process turns out to have.
  package func stack(of sample: RawSample, in entry: TaskEntry, unwound: UnwoundStack? = nil) -> StackID {
    recorder.add(kernelChain: sample.kernelChain, under: userStack(of: sample, in: entry, unwound: unwound))
  }

  /// A function that ends by releasing a lock jumps to the library, and so leaves no frame. Where its caller's instruction
  /// names it, this puts it back.
  func restoringTailCaller(of sample: RawSample, in entry: TaskEntry, unwound ahead: UnwoundStack?) -> UnwoundStack? {
    let space = entry.process.space
    guard sample.runtime == nil else { return ahead }
    var stack = ahead.flatMap { $0.spaceVersion == space.version ? $0 : nil } ?? unwinder.unwind(sample, in: space)
    guard stack.cut == nil else { return stack }
    for index in stack.frames.indices.prefix(Self.deepestRelease).dropFirst().reversed() {
      let caller = stack.frames[index]
      guard let (image, place) = space.image(at: caller.address), let callee = image.ownCallee(ofCallAt: place),
        let (innerImage, innerPlace) = space.image(at: stack.frames[index - 1].address),
        innerImage !== image || image.isInOtherFunction(innerPlace, than: callee)
      else { continue }
      let address = RuntimeAddress(caller.address.value &- place.value &+ callee.value)
      stack.frames.insert(UnwoundFrame(address: address, stackPointer: caller.stackPointer &- 8), at: index)
    }
    return stack
  }

  /// `chain` runs from the leaf.
  func stack(ofKernelChain chain: UnsafeBufferPointer<UInt64>) -> StackID {
    recorder.add(kernelChain: chain, under: .absent)
  }

  func stack(ofKernelFunctions names: [String]) -> StackID {
    names.reversed().reduce(.absent) { parent, name in
      let frame = kernelFunctions[name] ?? NamedFrame(SourceLocation(Function(name: name, library: .kernel)))
      kernelFunctions[name] = frame
      return stack(frame, under: parent)
    }
  }

  /// The stack of a blocked thread, of which `/proc` gives only the stack pointer and the program counter.
  func stack(of reading: ThreadReading, in entry: TaskEntry) -> StackID {
    guard case .blocked(let call, let stackPointer, let counter) = reading.status, !reading.stack.isEmpty,
      !entry.process.isLoading || entry.process.space[RuntimeAddress(counter)] != nil
    else { return .absent }
    var registers = Registers()
    registers[.stackPointer] = stackPointer
    registers[.programCounter] = counter
    let (unwound, inTask) = reading.stack.withUnsafeBytes { bytes in
      var sample = RawSample(registers: registers, stack: bytes)
      sample.runtime = reading.runtime
      let unwound = unwinder.unwind(sample, in: entry.process.space, measuringWith: inspector)
      return (unwound, stackInTask(of: sample, unwound, in: entry))
    }
    if let inTask { return inTask }
    // The call's number comes before its arguments.
    let arguments = call.dropFirst().map(UInt64.init(truncatingIfNeeded:))
    let space = entry.process.space
    let isWaitForGIL = arguments.count >= 2 && space.python?.isWaitForGIL(arguments[0], arguments[1]) == true
    let splice = python.splice(reading.runtime?.pythonLinks, into: unwound, in: space, isWaitForGIL: isWaitForGIL)
    return splice.map(stack(of:)) ?? recorder.add(unwound, of: entry)
  }

  func isWaitForGIL(_ stack: StackID) -> Bool {
    stack.exists && python.waitForGIL.id == (segment, recorder.tree[stack].label)
  }

  /// A stack that another tool has walked: the program counter, and then the return addresses.
  package func stack(ofChain chain: [UInt64], kernelChain: UnsafeBufferPointer<UInt64>, in entry: TaskEntry) -> StackID
  {
    let frames = chain.enumerated().map { depth, address in
      UnwoundFrame(address: RuntimeAddress(depth == 0 ? address : address &- 1), stackPointer: 0)
    }
    let walked = UnwoundStack(frames: frames, isWhole: true, spaceVersion: entry.process.space.version)
    return recorder.add(kernelChain: kernelChain, under: recorder.add(walked, of: entry))
  }

  /// The stack that the return addresses from an agent make.
  package func stack(of thread: HeapThread) -> StackID {
    thread.stack(in: recorder, segment: segment, python: python, tasks: tasks)
  }

  /// The native frames of a sample, for a runtime to put its own among.
  package func splice(of sample: RawSample, in entry: TaskEntry) -> Splice {
    let unwound = unwinder.unwind(sample, in: entry.process.space)
    return Splice(native: unwound.frames.map(\.address), isWhole: unwound.isWhole, in: entry.process.space)
  }

  package func stack(of splice: Splice) -> StackID {
    var stack = splice.isWhole ? .absent : recorder.node(recorder.frames.cut(by: splice.causeOfCut), under: .absent)
    splice.forEachStep { step in
      switch step {
      case .named(let frame): stack = self.stack(frame, under: stack)
      case .native(let address):
        stack = recorder.node(recorder.frames.frame(at: address, in: splice.space), under: stack)
      }
    }
    return stack
  }

  package func stack(_ frame: NamedFrame, under parent: StackID) -> StackID {
    recorder.node(recorder.frames.frame(for: frame), under: parent)
  }

  private func userStack(of sample: RawSample, in entry: TaskEntry, unwound ahead: UnwoundStack?) -> StackID {
    let process = entry.process
    guard let counter = sample.registers[.programCounter] else { return .absent }
    if process.isLoading && sample.isInKernel && (sample.stack.isEmpty || process.space[RuntimeAddress(counter)] == nil)
    {
      return .absent
    }
    process.isLoading = false
    let unwound =
      ahead.flatMap { $0.spaceVersion == process.space.version ? $0 : nil }
      ?? unwinder.unwind(sample, in: process.space)
    if let interpreter = process.space.python,
      let splice = python.splice(
        sample.runtime?.pythonLinks, into: unwound, in: process.space, isWaitForGIL: interpreter.isWaitForGIL(sample))
    {
      return stack(of: splice)
    }
    if let stack = stackInTask(of: sample, unwound, in: entry) { return stack }
    let stack = add(unwound, of: entry, to: recorder)
    if let (short, shortRecorder) = auditor?.shorten(sample) {
      let shortUnwound = unwinder.unwind(short, in: process.space)
      let cut = add(shortUnwound, of: entry, to: shortRecorder)
      if unwound.isWhole && !shortUnwound.isWhole { auditor?.compare(cut, with: stack) }
    }
    return stack
  }

  /// Nil where the thread runs no Swift task.
  private func stackInTask(of sample: RawSample, _ unwound: UnwoundStack, in entry: TaskEntry) -> StackID? {
    let space = entry.process.space
    guard let swift = space.swift, space.python == nil else { return nil }
    let reading = sample.runtime?.tasks
    // The runtime lets go of a task before it hands that on, and what it does from then on is the executor's work.
    if reading != nil && reading?.task == nil { return nil }
    var own = unwound
    var function = TaskSplicer.RunningFunction()
    if let depth = swift.depthOfRunningFunction(in: unwound.frames) {
      let registers = reading.flatMap { _ in unwinder.registers(atDepth: depth, of: unwound, from: sample, in: space) }
      function = TaskSplicer.RunningFunction(atDepth: depth, of: unwound, from: sample, registers: registers)
      own.frames.removeLast(unwound.frames.count - depth - 1)
      own.isWhole = true
    } else if unwound.isWhole || reading == nil {
      return nil
    }
    let (callers, cause) = tasks.callers(of: function, from: reading, in: entry.process, recorder: recorder)
    tasks.countStack(lackingCallersFor: cause)
    return recorder.add(own, awaitedBy: callers, in: space)
  }

  private func add(_ unwound: UnwoundStack, of entry: TaskEntry, to recorder: StackRecorder) -> StackID {
    if unwound.cut != nil, recorder.mayReadLate(entry.thread.id, round: inspector.round),
      let reading = LateReading(above: unwound, in: entry, unwinder: unwinder, inspector: inspector)
    {
      recorder.add(reading, of: entry)
    }
    return recorder.add(unwound, of: entry)
  }

  var isFull: Bool { recorder.size > Self.segmentSize }

  func forget(_ threads: [ThreadID]) { recorder.forget(threads) }

  /// Moves the new frames and stacks into `update`, and returns what the frames' names are to be found from.
  func flush(into update: inout SessionUpdate) -> [(frame: FrameID, origin: FrameOrigin)] {
    update.stacks = recorder.takeNewNodes()
    return recorder.frames.flush(into: &update)
  }

  /// Starts the next segment, and returns the joins of this one. `moveStacks` gets a function that carries a user stack
  /// over, with its joins.
  func endSegment(moveStacks: ((StackID) -> StackID) -> Void) -> [Join] {
    let old = recorder
    let joins = old.joins
    let parents = Dictionary(joins.map { ($0.cut, $0.parent) }) { first, _ in first }
    segment += 1
    recorder = StackRecorder(frames: FrameTable(segment: segment, images: old.frames.images))
    auditor?.endSegment(truth: old.tree, next: recorder.frames)
    moveStacks { recorder.carry($0, from: old, joins: parents) }
    return joins
  }
}
