import SharkBinary
import SharkModel
import SharkRuntimes

/// A runtime whose frames are on the heap, where one process has it.
package enum MappedRuntime: Sendable {
  case python(MappedPython)
  case swift(MappedSwift)

  /// A process that has both has its Python frames read.
  package func replacing(_ earlier: MappedRuntime?) -> MappedRuntime {
    if case .swift = self, case .python(let python) = earlier { .python(python) } else { self }
  }
}

/// Hears of runtimes as their mappings are reported, which is before their samples have their turn.
package protocol RuntimeWatcher: AnyObject {
  func note(_ runtime: MappedRuntime, in task: TaskID)
  /// The process has ended, or runs another program.
  func forget(process pid: Int32)
}

/// Looks for Python's interpreter and Swift's concurrency runtime in each image, once.
package final class RuntimeFinder {
  package weak var watcher: (any RuntimeWatcher)?
  package private(set) var hasFoundPython = false
  private var hasFoundSwift = false
  private var warnings: Set<String> = []

  package init() {}

  package var hasFoundAny: Bool { hasFoundPython || hasFoundSwift }

  func runtime(in image: LoadedImage, bias: UInt64) -> MappedRuntime? {
    python(in: image, bias: bias).map(MappedRuntime.python) ?? swift(in: image, bias: bias).map(MappedRuntime.swift)
  }

  private func python(in image: LoadedImage, bias: UInt64) -> MappedPython? {
    let found = image.python ?? PythonImage(image)
    image.python = found
    if case .unknown(let name) = found {
      let known = PythonLayout.knownMinors
      warnings.insert(
        "\(name) has only native stacks: Shark reads the frames of the releases of CPython 3.\(known.lowerBound) to "
          + "3.\(known.upperBound).")
    }
    guard let python = MappedPython(found, bias: bias, root: image.binary.root) else { return nil }
    hasFoundPython = true
    return python
  }

  private func swift(in image: LoadedImage, bias: UInt64) -> MappedSwift? {
    let found = image.swift ?? image.withTable { $0.findConcurrencyRuntime() }
    image.swift = found
    switch found {
    case .none: return nil
    case .unreadable(let reason):
      warnings.insert(
        "The callers that await Swift's async functions cannot be read: \(image.binary.image.path) \(reason).")
      return nil
    case .known(let runtime):
      hasFoundSwift = true
      return MappedSwift(runtime, bias: bias)
    }
  }

  package func describe(in run: inout Run, reading: ReadingMethod, stacks: StackBuilder) {
    if hasFoundPython { run.settings[Run.pythonFramesKey] = reading.rawValue }
    if hasFoundSwift { run.settings[Run.swiftTasksKey] = reading.rawValue }
    for (cause, count) in stacks.tasks.unknownCounts { run.eventCounts[cause.countKey] = count }
    run.warnings += warnings.sorted()
  }
}
