import SharkBinary
import SharkModel
import SharkSystem

/// The images of a recording that could not be named, with one sentence for each cause, however many they are.
struct UnreadImages {
  private var pathsByObstacle: [ImageFile.Obstacle?: Set<String>] = [:]

  private static let namedCount = 3

  /// A binary with no obstacle was readable, and has changed since.
  mutating func add(_ binary: ImageFile) { pathsByObstacle[binary.obstacle, default: []].insert(binary.image.path) }

  var ledger: Ledger {
    var ledger = Ledger()
    for (obstacle, paths) in pathsByObstacle {
      ledger.add(Int64(paths.count), of: .unreadImages, because: Self.sentence(about: paths.sorted(), obstacle))
    }
    return ledger
  }

  private static func sentence(about paths: [String], _ obstacle: ImageFile.Obstacle?) -> String {
    let more = paths.count > namedCount ? " and \((paths.count - namedCount).grouped) more" : ""
    let files = paths.prefix(namedCount).joined(separator: ", ") + more
    let was = paths.count == 1 ? "was" : "were"
    let effect = "so some of \(paths.count == 1 ? "its" : "their") code has no names."
    switch obstacle {
    case nil: return "\(files) \(was) overwritten during the recording, \(effect)"
    case .goneOrDenied: return "\(files) could not be read, or \(was) gone or replaced by then, \(effect)"
    case .noPath:
      return "\(files) \(was) loaded from memory and closed, \(effect) Record with sudo, or keep the descriptor open."
    case .descriptorLimit:
      return "\(files) could not be opened within the limit of \(Machine.limit(of: .openFiles).grouped) open files, "
        + "\(effect) Raise it with: ulimit -n 65536"
    }
  }
}
