import SharkModel
import SharkRuntimes

/// Puts a thread's Python frames among its native ones, each below the call of the evaluator that runs it.
package final class PythonSplicer {
  package let codes = PythonCodeTable()
  let unknownFrames = NamedFrame(SourceLocation(.unknownPythonFrames))
  let waitForGIL = NamedFrame(SourceLocation(.waitForGIL))

  /// `links` is nil where they could not be read. The result is nil where the thread runs no Python code.
  ///
  /// A cut stack is never joined: a native frame at the same place says nothing of the Python frames above it.
  func splice(_ links: [PythonLink]?, into stack: UnwoundStack, in space: AddressSpace, isWaitForGIL: Bool) -> Splice? {
    guard let python = space.python, !stack.frames.isEmpty else { return nil }
    let evaluators = Self.evaluators(in: stack, of: python)
    if evaluators.isEmpty && links?.isEmpty ?? stack.isWhole && !isWaitForGIL { return nil }

    var splice = Splice(native: stack.frames.map(\.address), isWhole: stack.isWhole, in: space)
    splice.causeOfCut = stack.causeOfCut ?? .unknown
    if let links, let groups = frames(of: links, among: evaluators, isWhole: stack.isWhole, in: python) {
      for (frames, depth) in groups.reversed() { splice.insert(frames, above: depth ?? splice.nativeCount) }
    } else if !evaluators.isEmpty || links?.isEmpty == false || !stack.isWhole {
      splice.insert([unknownFrames], above: splice.nativeCount)
    }
    if isWaitForGIL { splice.insert([waitForGIL], above: 0) }
    return splice
  }

  private static func evaluators(in stack: UnwoundStack, of python: MappedPython) -> [Interleaving.Evaluator] {
    let frames = stack.frames
    return frames.indices.filter { python.isEvaluator(frames[$0].address) }.map { depth in
      let start = frames[depth].stackPointer
      let end = depth + 1 < frames.count ? frames[depth + 1].stackPointer : 0
      return Interleaving.Evaluator(depth: depth, extent: start != 0 && start < end ? start..<end : nil)
    }
  }

  /// The groups from the innermost, each with its frames from the root.
  private func frames(
    of links: [PythonLink], among evaluators: [Interleaving.Evaluator], isWhole: Bool, in python: MappedPython
  )
    -> [(frames: [NamedFrame], depth: Int?)]?
  {
    guard let groups = Interleaving.groups(of: links, among: evaluators, isWhole: isWhole) else { return nil }
    var result: [(frames: [NamedFrame], depth: Int?)] = []
    for group in groups {
      var frames: [NamedFrame] = []
      for link in links[group.links].reversed() {
        switch codes.frame(of: link, in: python) {
        case .frame(let frame): frames.append(frame)
        case .hidden: break
        case .unknown: return nil
        }
      }
      result.append((frames, group.depth))
    }
    return result
  }
}
