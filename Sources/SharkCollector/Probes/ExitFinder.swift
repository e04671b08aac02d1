import SharkCode
import SharkConvert
import SharkModel

/// An instruction in a binary.
struct CodePlace: Hashable {
  let image: ProbeImage
  let address: FileAddress

  static func == (left: Self, right: Self) -> Bool { left.image === right.image && left.address == right.address }
  func hash(into hasher: inout Hasher) { hasher.combine(address) }
}

/// Finds where the calls of one function end. A return probe would need no search, but it replaces the return address, which
/// breaks exceptions, Go and Shark's own unwinding.
struct ExitFinder {
  typealias Finding = (place: CodePlace, role: WritableKeyPath<CallSite, Set<Int>>)

  private(set) var findings: [Finding] = []
  private let start: CodePlace
  private let images: ProbeImages
  private var followed: Set<CodePlace> = []
  private var pending: [(image: ProbeImage, lines: [Listing.Line])] = []

  /// The functions and cold parts that tail calls are followed into.
  private static let mostFollowed = 32

  /// Nil where the function's code cannot be read with certainty.
  init?(ofFunctionAt start: CodePlace, among images: ProbeImages) {
    self.start = start
    self.images = images
    guard follow(start) else { return nil }
    var isOwn = true
    while !pending.isEmpty {
      let (image, lines) = pending.removeFirst()
      let extent = lines[0].address..<lines[lines.count - 1].address + 1
      for line in lines { read(line, in: image, extent: extent, isOwn: isOwn) }
      isOwn = false
    }
  }

  private mutating func read(_ line: Listing.Line, in image: ProbeImage, extent: Range<UInt64>, isOwn: Bool) {
    let place = CodePlace(image: image, address: FileAddress(line.address))
    if line.isReturn { findings.append((place, \.returns)) }
    guard line.flow == .jump || line.flow == .branch else { return }
    if !line.isIndirect, let target = line.target.map({ CodePlace(image: image, address: FileAddress($0)) }),
      !image.isStub(target.address)
    {
      if target == start {
        findings.append((place, isOwn ? \.loops : \.recurs))
      } else if !extent.contains(target.address.value) && !follow(target) {
        findings.append((place, \.leaves))
      }
      return
    }
    guard image.mayMakeTailCall(at: place.address) else { return }
    // The loader may bind the symbol to a library that is not known here.
    findings.append((place, \.leaves))
    guard let name = image.importedSymbol(of: line) else { return }
    for library in images.all {
      for symbol in library.functions(withSymbol: name) where !symbol.isLocal {
        _ = follow(CodePlace(image: library, address: FileAddress(symbol.address)))
      }
    }
  }

  /// Returns whether the exits of the code there will be found.
  private mutating func follow(_ target: CodePlace) -> Bool {
    guard let lines = target.image.instructions(around: target.address) else { return false }
    let first = CodePlace(image: target.image, address: FileAddress(lines[0].address))
    if followed.contains(first) { return true }
    guard followed.count < Self.mostFollowed else { return false }
    followed.insert(first)
    pending.append((target.image, lines))
    if first != start { findings.append((first, \.passes)) }
    return true
  }
}
