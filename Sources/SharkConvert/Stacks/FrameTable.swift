import SharkBinary
import SharkModel

/// The IDs of a run's images. An image gets one with its first frame, so that a session lists only those that were sampled.
final class ImageNumbering {
  private var ids: [UInt32: ImageID] = [:]
  private var undescribed: [(id: ImageID, value: Image)] = []

  func id(of image: LoadedImage) -> ImageID {
    if let known = ids[image.number] { return known }
    let id = ImageID(ids.count)
    ids[image.number] = id
    undescribed.append((id, image.binary.image))
    return id
  }

  func takeUndescribed() -> [(id: ImageID, value: Image)] { exchange(&undescribed, with: []) }
}

/// The frames of one segment, each once, and what is new since the last update.
final class FrameTable {
  private struct ImageFrames {
    /// The table does not keep the file of an image that no process maps any more.
    weak var image: LoadedImage?
    /// By file address.
    var ids = IndexMap()
    /// The same for the frames that have a role, with that in the lowest bits.
    var idsWithRoles = IndexMap()
  }

  private static let roleBits: UInt64 = 2

  let images: ImageNumbering
  private let segment: Int
  private var imageFrames: [ImageFrames] = []
  /// Places in `imageFrames`, by an image's number and by its ID.
  private var placesByNumber = IndexMap()
  private var placesByID: [ImageID: Int] = [:]
  private var kernelFrames = IndexMap()
  private var kernelAddresses: [FrameID: RuntimeAddress] = [:]
  private let jitFrames = JITFrames()
  /// The frames that stand for JIT frames of the segment before.
  private var carriedJITFrames: [SourceLocation: NamedFrame] = [:]
  private var namedFrames: [FrameID: NamedFrame] = [:]
  private var all: [Frame] = []
  private var flushedCount = 0
  private var newOrigins: [(frame: FrameID, origin: FrameOrigin)] = []

  private var cutsByCause: [Frame.Cause: FrameID] = [:]
  private lazy var unknown = add(Frame(.name), origin: .unknown)
  private let unknownJITCode = NamedFrame(SourceLocation(.unknown(in: .jit)))

  init(segment: Int, images: ImageNumbering) {
    self.segment = segment
    self.images = images
  }

  var count: Int { all.count }

  func frame(at address: RuntimeAddress, in space: AddressSpace) -> FrameID {
    // Nearly every frame has been seen before, and is found without touching its image.
    if let (_, bias, number) = space.imageRegion(at: address), let place = placesByNumber[UInt64(number)],
      let known = imageFrames[Int(place)].ids[address.value &+ bias]
    {
      return FrameID(rawValue: known)
    }
    switch space[address] {
    case nil: return unknown
    case .jit(let process, _): return frame(at: address, inJITOf: process)
    case .image(let image, let bias): return frame(at: FileAddress(address.value &+ bias), in: image)
    }
  }

  func frame(at address: RuntimeAddress, as role: Frame.Role, in space: AddressSpace) -> FrameID {
    space.image(at: address).map { frame(at: $0.place, as: role, in: $0.image) } ?? frame(at: address, in: space)
  }

  /// The frame of an earlier segment, in this one.
  func carry(_ id: FrameID, from old: FrameTable) -> FrameID {
    if let location = old.jitFrames.location(of: id) {
      let named = carriedJITFrames[location] ?? NamedFrame(location)
      carriedJITFrames[location] = named
      return frame(for: named)
    }
    if let named = old.namedFrames[id] { return frame(for: named) }
    if let address = old.kernelAddresses[id] { return kernelFrame(at: address) }
    if old.isCut(id) { return cut(by: old.all[id].cause) }
    guard let place = old.placesByID[old.all[id].image], let image = old.imageFrames[place].image else {
      return unknown
    }
    return frame(at: old.all[id].address, as: old.all[id].role, in: image)
  }

  func frame(for named: NamedFrame) -> FrameID {
    if named.id.segment == segment { return named.id.frame }
    named.id = (segment, add(Frame(.name), origin: .named(named.location)))
    namedFrames[named.id.frame] = named
    return named.id.frame
  }

  func cut(by cause: Frame.Cause) -> FrameID {
    if let known = cutsByCause[cause] { return known }
    let id = add(Frame(cutBy: cause), origin: nil)
    cutsByCause[cause] = id
    return id
  }

  var cutFrames: [FrameID] { Array(cutsByCause.values) }

  func isCut(_ frame: FrameID) -> Bool { all[frame].kind == .cut }

  /// Whether what it stands for depends on the time as well as on the address.
  func isInJITCode(_ frame: FrameID) -> Bool { all[frame].kind == .generated || all[frame].kind == .name }

  func kernelFrame(at address: RuntimeAddress) -> FrameID {
    let id = kernelFrames.insert(address.value, orUse: UInt32(count))
    guard id == count else { return FrameID(rawValue: id) }
    kernelAddresses[FrameID(rawValue: id)] = address
    return add(Frame(.kernel), origin: .kernel(address))
  }

  /// Moves the new frames and images into `update`, and returns what their names are to be found from.
  func flush(into update: inout SessionUpdate) -> [(frame: FrameID, origin: FrameOrigin)] {
    update.frames = Array(all[flushedCount...])
    update.images = images.takeUndescribed()
    flushedCount = count
    return exchange(&newOrigins, with: []) + jitFrames.flush(into: &update)
  }

  private func frame(at address: RuntimeAddress, inJITOf process: JITProcess?) -> FrameID {
    guard let process else { return frame(for: unknownJITCode) }
    let id = jitFrames.frame(at: address, in: process, orUse: FrameID(count))
    if id.index < count { return id }
    return add(process.dump == nil ? Frame(.name) : Frame(.generated, address: FileAddress(address.value)), origin: nil)
  }

  private func frame(at address: FileAddress, as role: Frame.Role = .plain, in image: LoadedImage) -> FrameID {
    let place = Int(placesByNumber.insert(UInt64(image.number), orUse: UInt32(imageFrames.count)))
    let imageID = images.id(of: image)
    if place == imageFrames.count {
      imageFrames.append(ImageFrames(image: image))
      placesByID[imageID] = place
    }
    let id =
      role == .plain
      ? imageFrames[place].ids.insert(address.value, orUse: UInt32(count))
      : imageFrames[place].idsWithRoles.insert(
        address.value << Self.roleBits | UInt64(role.rawValue), orUse: UInt32(count))
    if id < count { return FrameID(rawValue: id) }
    var frame = Frame(.code, image: imageID, address: address)
    frame.role = role
    return add(frame, origin: .image(image.binary, address, role))
  }

  private func add(_ frame: Frame, origin: FrameOrigin?) -> FrameID {
    let id = all.add(frame)
    if let origin { newOrigins.append((id, origin)) }
    return id
  }
}
