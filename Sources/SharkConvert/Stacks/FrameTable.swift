import SharkBinary
import SharkModel

/// The frames of one segment, each once, and what is new since the last update.
final class FrameTable {
  private let segment: Int
  private var kernelFrames = IndexMap()
  private var jitFrames: [ObjectIdentifier?: (process: JITProcess?, ids: IndexMap)] = [:]
  private var jitPlaces: [FrameID: (process: JITProcess?, address: RuntimeAddress)] = [:]
  private var all: [Frame] = []
  private var flushedCount = 0
  private var newOrigins: [(frame: FrameID, origin: FrameOrigin)] = []
  private var newImages: [(id: ImageID, value: Image)] = []
  var count: Int { all.count }
  /// Images are numbered across segments.
  private(set) var imageCount: Int

  private var cutFrame = FrameID.absent
  private lazy var unknown = add(Frame(.name), origin: .unknown)

  init(segment: Int, imageCount: Int) {
    self.segment = segment
    self.imageCount = imageCount
  }

  func frame(at address: RuntimeAddress, in space: AddressSpace) -> FrameID {
    switch space[address] {
    case nil: unknown
    case .jit(let process, _): frame(at: address, inJITOf: process)
    case .image(let image, let bias): frame(at: FileAddress(address.value &+ bias), in: image)
    }
  }

  /// The frame of an earlier segment, in this one. `images` are those that are still loaded.
  func carry(_ id: FrameID, from old: FrameTable, images: [ImageID: LoadedImage]) -> FrameID {
    if let (process, address) = old.jitPlaces[id] { return frame(at: address, inJITOf: process) }
    if old.isCut(id) { return cut }
    return images[old.all[id].image].map { frame(at: old.all[id].address, in: $0) } ?? unknown
  }

  private func frame(at address: RuntimeAddress, inJITOf process: JITProcess?) -> FrameID {
    let id = jitFrames[process.map(ObjectIdentifier.init), default: (process, IndexMap())].ids.insert(
      address.value, orUse: UInt32(count))
    if id < count { return FrameID(rawValue: id) }
    jitPlaces[FrameID(rawValue: id)] = (process, address)
    return add(Frame(.name), origin: .jit(process, address))
  }

  private func frame(at place: FileAddress, in image: LoadedImage) -> FrameID {
    if image.frames.segment != segment { image.frames = (segment, IndexMap()) }
    let id = image.frames.ids.insert(place.value, orUse: UInt32(count))
    if id < count { return FrameID(rawValue: id) }
    if !image.id.exists {
      image.id = ImageID(imageCount)
      imageCount += 1
      newImages.append((image.id, image.binary.image))
    }
    return add(Frame(.code, image: image.id, address: place), origin: .image(image.binary, place))
  }

  func frame(for named: NamedFrame) -> FrameID {
    if named.id.segment != segment { named.id = (segment, add(Frame(.name), origin: .named(named.location))) }
    return named.id.frame
  }

  var cut: FrameID {
    if !cutFrame.exists { cutFrame = add(Frame(.cut), origin: nil) }
    return cutFrame
  }

  func isCut(_ frame: FrameID) -> Bool { frame == cutFrame }

  func kernelFrame(at address: RuntimeAddress) -> FrameID {
    let id = kernelFrames.insert(address.value, orUse: UInt32(count))
    return id == count ? add(Frame(.kernel), origin: .kernel(address)) : FrameID(rawValue: id)
  }

  /// Moves the new frames and images into `update`, and returns what their names are to be found from.
  func flush(into update: inout SessionUpdate) -> [(frame: FrameID, origin: FrameOrigin)] {
    (update.frames, update.images) = (Array(all[flushedCount...]), newImages)
    defer { (flushedCount, newImages, newOrigins) = (count, [], []) }
    return newOrigins
  }

  private func add(_ frame: Frame, origin: FrameOrigin?) -> FrameID {
    let id = all.add(frame)
    if let origin { newOrigins.append((id, origin)) }
    return id
  }
}
