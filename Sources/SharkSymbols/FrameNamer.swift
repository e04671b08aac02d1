import SharkBinary
import SharkModel

/// Names the frames of a recording as it goes on. It belongs to one thread.
package final class FrameNamer {
  package typealias Request = (frame: FrameID, origin: FrameOrigin)

  private let finder: DebugFileFinder
  /// The most recently used last. An image's tables are large, so few are kept.
  private var images: [(ImageFile, ImageNamer)] = []
  private lazy var kernel = KernelSymbols(path: stored.map { $0.symbols ?? "" } ?? "/proc/kallsyms")
  package private(set) var warnings: Set<String> = []
  private var unread = UnreadImages()

  private static let keptCount = 48

  /// The kernel that an import was recorded on. It was loaded with the symbol `anchor` at the start of `code`.
  package struct StoredKernel {
    let symbols: String?
    let anchor: String
    let code: Range<UInt64>

    /// `symbols` is a copy of its `/proc/kallsyms`, from any boot.
    package init(symbols: String?, anchor: String, code: Range<UInt64>) {
      self.symbols = symbols
      self.anchor = anchor
      self.code = code
    }
  }

  private let stored: StoredKernel?

  package init(_ search: SymbolSearch, kernel: StoredKernel? = nil) {
    finder = DebugFileFinder(search)
    stored = kernel
  }

  /// The images whose code has no names, because they could not be read.
  package var ledger: Ledger { unread.ledger }

  package func name(_ requests: [Request]) -> [FrameName] {
    var names: [FrameName] = []
    var byImage: [ObjectIdentifier: (binary: ImageFile, addresses: [(FrameID, FileAddress, Frame.Role)])] = [:]
    for request in requests {
      var function = Function.unknown(in: nil)
      switch request.origin {
      case .image(let binary, let address, let role):
        byImage[ObjectIdentifier(binary), default: (binary, [])].addresses.append((request.frame, address, role))
        continue
      case .kernel(let address): function = kernelFunction(at: address)
      case .named(let location):
        names.append(FrameName(frame: request.frame, locations: [location]))
        continue
      case .unknown: break
      }
      names.append(FrameName(frame: request.frame, locations: [SourceLocation(function)]))
    }
    for (binary, addresses) in byImage.values { names += name(addresses, in: binary) }
    return names.sorted { $0.frame < $1.frame }
  }

  private func name(_ addresses: [(FrameID, FileAddress, Frame.Role)], in binary: ImageFile) -> [FrameName] {
    if binary.isUnchanged {
      let namer = Self.use(&images, binary) { ImageNamer(binary.image, binary: binary, finder: finder) }
      let names = addresses.map { FrameName(frame: $0, locations: namer.locations(at: $1, as: $2)) }
      if namer.lacksSplitDwarf { warnings.insert(binary.image.splitDwarfWarning) }
      if binary.isUnchanged { return names }
    }
    images.removeAll { $0.0 === binary }
    unread.add(binary)
    return addresses.map { frame, address, _ in
      FrameName(frame: frame, locations: [SourceLocation(.unnamed(in: binary.image.library, at: address))])
    }
  }

  private func kernelFunction(at address: RuntimeAddress) -> Function {
    if let stored {
      // Each boot moves the kernel as a whole, and its modules each on their own.
      let slide = kernel.address(ofEarly: stored.anchor).map { $0 &- stored.code.lowerBound }
      let name = slide.flatMap {
        $0 == 0 || stored.code.contains(address.value) ? kernel.name(at: RuntimeAddress(address.value &+ $0)) : nil
      }
      return name.map { Function(symbol: $0, library: .kernel) } ?? .unknown(in: .kernel)
    }
    if let name = kernel.name(at: address) { return Function(symbol: name, library: .kernel) }
    if kernel.isHidden {
      warnings.insert(
        "Kernel functions have no names: /proc/kallsyms hides their addresses. Run with sudo, and with kernel.kptr_restrict under 2."
      )
    }
    return .unknown(in: .kernel)
  }

  private static func use<Key: AnyObject, Value>(_ recent: inout [(Key, Value)], _ key: Key, make: () -> Value) -> Value
  {
    let value = recent.lastIndex { $0.0 === key }.map { recent.remove(at: $0).1 } ?? make()
    recent.append((key, value))
    if recent.count > keptCount { recent.removeFirst() }
    return value
  }
}

extension Image {
  var splitDwarfWarning: String {
    "Some of \(path.baseName)'s split DWARF was not found, so inlined functions are missing. "
      + "Put its .dwo files back, or \(path.baseName).dwp beside it, and run 'shark symbolicate'."
  }
}
