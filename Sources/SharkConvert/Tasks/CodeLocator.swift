import SharkBinary
import SharkModel
import SharkPerf
import SharkUnwind

/// What stands behind a stretch of executable memory.
package enum CodeSource: Sendable {
  case image(ImageFile)
  case jit(JITProcess?, Trampolines?)
}

/// Finds the code behind the mappings of live processes. Ask it as soon as a mapping is reported, before the file can
/// be deleted or rebuilt.
package final class CodeLocator {
  private let inspector: any ProcessInspector
  private let images = ImageOpener()
  private var jitProcesses: [Int32: JITProcess] = [:]

  init(inspector: any ProcessInspector) { self.inspector = inspector }

  /// `mappedAt` is nil for a mapping older than the recording.
  package func source(of region: MappedRegion, in task: TaskID, mappedAt: Nanoseconds?) -> CodeSource {
    if let image = images.image(of: region, inThread: task.tid, mappedAt: mappedAt) { return .image(image) }
    if jitProcesses[task.pid] == nil { jitProcesses[task.pid] = JITProcess(pid: task.pid) }
    let start = region.range.lowerBound
    return .jit(
      jitProcesses[task.pid],
      Trampolines(code: inspector.memory(of: task, at: start, count: Trampolines.probeSize), at: start))
  }

  /// The process has ended, or runs another program.
  package func forget(_ pid: Int32) { jitProcesses[pid] = nil }
}
