import SharkBinary
import SharkModel
import SharkSymbols

/// Finds the machine code behind a session's frames: embedded in it, or in the very build that was recorded.
package final class CodeFinder {
  private let session: Session
  private let finder: DebugFileFinder
  private var readers: [Image: CodeReader?] = [:]
  private var found: [Image: RangeMap<FunctionBody>] = [:]
  private lazy var generated = GeneratedCode(session.code)
  private let withLines: Bool

  package init(_ session: Session, search: SymbolSearch, withLines: Bool) {
    (self.session, finder, self.withLines) = (session, DebugFileFinder(search), withLines)
  }

  /// The same, and also for JIT code, which is known by its name together with its address.
  package func function(around id: FrameID) throws(Failure) -> FunctionBody {
    let frame = session.frames[id]
    guard frame.kind == .generated else { return try function(around: frame) }
    let name = session.names[id].first.map { session.names.functions[$0.function].name }
    return try generated.function(named: name ?? "", around: frame.address)
  }

  package func function(around frame: Frame) throws(Failure) -> FunctionBody {
    guard frame.kind == .code else {
      throw Failure(
        "there is no machine code for it: Shark has none of the kernel, of JIT code with no jitdump, of Python functions or of an import."
      )
    }
    let image = session.images[frame.image]
    if let known = found[image]?[RuntimeAddress(frame.address.value)] { return known.value }
    let stored = try embedded(frame.address, in: image)
    let body = if let stored { stored } else { try read(frame.address, in: image) }
    let start = body.code.start.value
    found[image, default: RangeMap()].insert(
      body, at: RuntimeAddress(start)..<RuntimeAddress(max(start, start &+ UInt64(body.code.bytes.count))))
    return body
  }

  /// Whether the image's file was found when a function of it was asked for.
  func hasRead(_ image: Image) -> Bool { (readers[image] ?? nil) != nil }

  /// Whether there is another build in its place, and the recorded one cannot be had.
  package func hasChanged(_ image: Image) -> Bool {
    finder.binary(for: image) == nil && ElfFile(path: image.path) != nil
  }

  private func embedded(_ address: FileAddress, in image: Image) throws(Failure) -> FunctionBody? {
    let code = session.code.first { $0.contains(address) && $0.image.isSameBuild(as: image) }
    // Where the session does not say which architecture it is, the file may.
    guard let code, code.image.architecture != .unknown else { return nil }
    return FunctionBody(code, decoder: try code.image.requireDecoder())
  }

  private func read(_ address: FileAddress, in image: Image) throws(Failure) -> FunctionBody {
    // Refuse first, or the user would be sent to look for a file that is of no use.
    if image.architecture != .unknown { try image.requireDecoder() }
    if readers[image] == nil {
      readers[image] = .some(finder.binary(for: image).map { CodeReader($0, as: image, finder: finder) })
    }
    guard let reader = readers[image] ?? nil else {
      throw Failure(
        "\(image.path) \(ElfFile(path: image.path) == nil ? "cannot be found" : "has changed since the recording"), so its code is not shown.",
        "Give the same build with --symbols DIR, or record with --embed code.")
    }
    try reader.image.requireDecoder()
    guard let body = reader.namer.extent(around: address).flatMap({ reader.function(at: $0, withLines: withLines) })
    else {
      throw Failure(
        "no symbol or unwind rule of \(image.path) says where the function at \(address.value.hexadecimal) starts.",
        "Give an unstripped build with --symbols DIR.")
    }
    return body
  }
}
