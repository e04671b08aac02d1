import SharkBinary
import SharkModel

extension Session {
  /// Names the frames that the recorder did not get to, from binaries that are still the same builds.
  /// Returns the paths of the images that could not be found.
  @discardableResult
  package mutating func nameRemainingFrames(_ search: SymbolSearch) -> [String] {
    var wanted: [ImageID: [FrameID]] = [:]
    for frame in frames.ids where frames[frame].kind == .code && names[frame].isEmpty {
      wanted[frames[frame].image, default: []].append(frame)
    }
    let finder = DebugFileFinder(search)
    return wanted.sorted { $0.key < $1.key }.compactMap { image, list in
      let namer = ImageNamer(images[image], binary: finder.binary(for: images[image]), finder: finder)
      guard namer.hasFiles else { return images[image].path }
      names.assign(list.map { FrameName(frame: $0, locations: namer.locations(at: frames[$0].address)) })
      return nil
    }
  }
}
