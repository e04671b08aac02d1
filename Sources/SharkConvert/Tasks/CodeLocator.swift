import SharkBinary
import SharkModel
import SharkUnwind

/// What stands behind a stretch of executable memory.
package enum CodeSource: Sendable {
  case image(ImageFile)
  /// Anonymous memory with an image's code. `bias` turns a runtime address into a file address.
  case copy(ImageFile, bias: UInt64)
  case jit(JITProcess?, Trampolines?)
}

/// Finds the code behind mappings. For a live process, ask it as soon as a mapping is reported, before the file can be
/// deleted or rebuilt.
package final class CodeLocator {
  /// Set by a source that reads runtimes' frames.
  package var runtimeFinder: RuntimeFinder?
  package let jit: JITCatalog
  private let inspector: any ProcessInspector
  private let finder: SharedDebugFileFinder
  private let opener = ImageOpener()
  private var copies = CopiedCode()
  /// All the mappings of the process that was last asked about.
  private var layout: (pid: Int32, regions: [MappedRegion])?
  private var images: [ObjectIdentifier: LoadedImage] = [:]
  private var imageCount: UInt32 = 0
  private var mappingCount: UInt64 = 0

  /// Images that no process maps any more keep their rules up to this many, since a build runs the same tools again.
  private static let idleImageLimit = 64

  init(inspector: any ProcessInspector, search: SymbolSearch) {
    self.inspector = inspector
    jit = JITCatalog(inspector: inspector)
    finder = SharedDebugFileFinder(search)
  }

  /// `mappedAt` is nil for a mapping older than the recording.
  package func mapping(of region: MappedRegion, in task: TaskID, mappedAt: Nanoseconds?) -> CodeMapping {
    let found = mapping(of: region, from: source(of: region, in: task, mappedAt: mappedAt))
    if let runtime = found.runtime { runtimeFinder?.watcher?.note(runtime, in: task) }
    return found
  }

  package func mapping(of region: MappedRegion, from source: CodeSource) -> CodeMapping {
    mappingCount += 1
    let code: AddressSpace.Code =
      switch source {
      case .jit(let process, let trampolines): .jit(process, trampolines)
      case .image(let binary): .image(load(binary), bias: binary.bias(of: region))
      case .copy(let binary, let bias): .image(load(binary), bias: bias)
      }
    var mapping = CodeMapping(range: region.range, code: code, serial: mappingCount)
    if case .image(let image, let bias) = code { mapping.runtime = runtimeFinder?.runtime(in: image, bias: bias) }
    return mapping
  }

  package func source(of region: MappedRegion, in task: TaskID, mappedAt: Nanoseconds?) -> CodeSource {
    func process() -> JITProcess { jit.process(task, mapping: region, isNew: mappedAt != nil) }
    if JITDump.isAnnounced(by: region) { return .jit(process(), nil) }
    let image = opener.image(of: region, inThread: task.tid, mappedAt: mappedAt)
    if let image, image.file != nil {
      copies.note((image, image.bias(of: region)), in: task.pid)
      return .image(image)
    }
    let others = mappedAt == nil ? neighbours(of: region, in: task) : []
    if let (binary, bias) = copies.original(of: region, in: task, others: others, inspector: inspector) {
      return .copy(binary, bias: bias)
    }
    if let image { return .image(image) }
    let start = region.range.lowerBound
    let firstBytes = inspector.memory(of: task, at: start, count: Trampolines.probeSize)
    return .jit(process(), Trampolines(code: firstBytes, at: start))
  }

  /// The process has ended, or runs another program.
  package func forget(_ pid: Int32) {
    jit.forget(pid)
    copies.forget(pid)
    runtimeFinder?.watcher?.forget(process: pid)
  }

  /// The images that are mapped right beside a region. Code that was copied before the recording began has left nothing
  /// else of its file. That is data, or on arm64 the constants that end the segment of the code.
  private func neighbours(of region: MappedRegion, in task: TaskID) -> [CopiedCode.Placement] {
    if layout?.pid != task.pid || layout?.regions.contains(where: { $0.range == region.range }) != true {
      layout = (task.pid, inspector.regions(of: task.pid))
    }
    let regions = layout?.regions ?? []
    guard let index = regions.firstIndex(where: { $0.range == region.range }) else { return [] }
    return [index - 1, index + 1].filter(regions.indices.contains).flatMap { place -> [CopiedCode.Placement] in
      let data = regions[place]
      guard !data.isShared, let binary = opener.image(of: data, inThread: task.tid, mappedAt: nil) else { return [] }
      return [false, true].map { (binary, binary.bias(of: data, isCode: $0)) }
    }
  }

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
