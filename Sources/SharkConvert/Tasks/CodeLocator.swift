import SharkBinary
import SharkModel
import SharkUnwind

/// What stands behind a stretch of executable memory.
package enum CodeSource: Sendable {
  case image(ImageFile)
  case jit(JITProcess?, Trampolines?)
}

/// Finds the code behind mappings. For a live process, ask it as soon as a mapping is reported, before the file can be
/// deleted or rebuilt.
package final class CodeLocator {
  private let inspector: any ProcessInspector
  private let finder: SharedDebugFileFinder
  private let opener = ImageOpener()
  private var jitProcesses: [Int32: JITProcess] = [:]
  private var images: [ObjectIdentifier: LoadedImage] = [:]
  private var imageCount: UInt32 = 0
  private var mappingCount: UInt64 = 0

  /// Images that no process maps any more keep their rules up to this many, since a build runs the same tools again.
  private static let idleImageLimit = 64

  init(inspector: any ProcessInspector, search: SymbolSearch) {
    self.inspector = inspector
    finder = SharedDebugFileFinder(search)
  }

  /// `mappedAt` is nil for a mapping older than the recording.
  package func mapping(of region: MappedRegion, in task: TaskID, mappedAt: Nanoseconds?) -> CodeMapping {
    mapping(of: region, from: source(of: region, in: task, mappedAt: mappedAt))
  }

  package func mapping(of region: MappedRegion, from source: CodeSource) -> CodeMapping {
    mappingCount += 1
    let code: AddressSpace.Code =
      switch source {
      case .jit(let process, let trampolines): .jit(process, trampolines)
      case .image(let binary): .image(load(binary), bias: binary.bias(of: region))
      }
    return CodeMapping(range: region.range, code: code, serial: mappingCount)
  }

  package func source(of region: MappedRegion, in task: TaskID, mappedAt: Nanoseconds?) -> CodeSource {
    if let image = opener.image(of: region, inThread: task.tid, mappedAt: mappedAt) { return .image(image) }
    if jitProcesses[task.pid] == nil { jitProcesses[task.pid] = JITProcess(pid: task.pid) }
    let start = region.range.lowerBound
    let firstBytes = inspector.memory(of: task, at: start, count: Trampolines.probeSize)
    return .jit(jitProcesses[task.pid], Trampolines(code: firstBytes, at: start))
  }

  /// The process has ended, or runs another program.
  package func forget(_ pid: Int32) { jitProcesses[pid] = nil }

  func forgetIdleImages() {
    let idle = Array(images.keys).filter { key in isKnownUniquelyReferenced(&images[key]) }
    guard idle.count > Self.idleImageLimit else { return }
    for key in idle { images[key] = nil }
  }

  private func load(_ binary: ImageFile) -> LoadedImage {
    if let known = images[ObjectIdentifier(binary)] { return known }
    imageCount += 1
    let image = LoadedImage(binary, number: imageCount, finder: finder)
    images[ObjectIdentifier(binary)] = image
    return image
  }
}
