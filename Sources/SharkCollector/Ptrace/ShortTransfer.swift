import Glibc
import SharkModel
import SharkSystem

/// A read or a write that has returned a short count, though only a signal or a stop could have cut it short.
struct ShortTransfer {
  private typealias Piece = (address: UInt64, length: UInt64)

  private let name: String
  let arguments: [UInt64]
  /// What is still to be transferred.
  private var pieces: ArraySlice<Piece>

  private static let names: Set = ["getrandom", "read", "write", "sendto", "recvfrom", "writev", "sendmsg"]
  /// The kernel's MAX_RW_COUNT, past which any transfer is short, and its UIO_MAXIOV.
  private static let largestTransfer: UInt64 = 0x7FFF_F000
  private static let mostPieces: UInt64 = 1024
  private static let streamProtocols = ["TCP", "TCPv6", "UNIX-STREAM"]
  /// A `struct msghdr`, whose third and fourth words are its pieces and their count.
  private static let headerWords = 7

  /// Nil for any other call.
  init?(_ name: String, registers: ThreadRegisters, of tracee: Tracee) {
    guard registers.result > 0, !registers.is32Bit, Self.names.contains(name),
      let arguments = registers.arguments(in: tracee)
    else { return nil }
    let tid = tracee.tid
    self.name = name
    self.arguments = arguments
    pieces = Self.pieces(of: name, arguments: arguments, in: LiveProcess(tid))[...]
    var done = UInt64(registers.result)
    while let first = pieces.first, first.length <= done {
      done -= first.length
      pieces.removeFirst()
    }
    guard let first = pieces.first, registers.result < Self.largestTransfer, transfersAll(of: tid) else { return nil }
    pieces[pieces.startIndex] = (first.address &+ done, first.length - done)
  }

  /// The arguments of the call for the rest, and the words that must be in `room` for it. Nil where those do not fit.
  func rest(describedIn room: Range<UInt64>) -> (arguments: [UInt64], words: [UInt64])? {
    var words = pieces.flatMap { [$0.address, $0.length] }
    let start = room.lowerBound
    let count = UInt64(pieces.count)
    switch name {
    case "getrandom": return (words + [arguments[2]], [])
    case "writev": break
    // The address and the control data went with the first part.
    case "sendmsg": words = [0, 0, start + 8 * UInt64(Self.headerWords), count, 0, 0, 0] + words
    default: return ([arguments[0]] + words, [])
    }
    return 8 * words.count <= room.count
      ? ([arguments[0], start, name == "writev" ? count : arguments[2]], words) : nil
  }

  private static func pieces(of name: String, arguments: [UInt64], in process: LiveProcess) -> [Piece] {
    func list(at address: UInt64, count: UInt64) -> [Piece] {
      let words = process.words(at: address, count: 2 * Int(min(count, mostPieces))) ?? []
      return stride(from: 0, to: words.count, by: 2).map { (words[$0], words[$0 + 1]) }
    }
    switch name {
    case "getrandom": return [(arguments[0], arguments[1])]
    case "read", "write", "sendto", "recvfrom": return [(arguments[1], arguments[2])]
    case "writev": return list(at: arguments[1], count: arguments[2])
    case "sendmsg":
      return process.words(at: arguments[1], count: headerWords).map { list(at: $0[2], count: $0[3]) } ?? []
    default: return []
    }
  }

  /// Where the descriptor is unknown, a write may be such a transfer, and a `read` is taken not to be.
  private func transfersAll(of tid: Int32) -> Bool {
    let file =
      ThreadRegisters.kernelKeepsFirstArgument ? OpenFile(Int32(truncatingIfNeeded: arguments[0]), of: tid) : nil
    func hasFlag(_ flag: Int) -> Bool { arguments[name == "sendmsg" ? 2 : 3] & UInt64(flag) != 0 }
    switch name {
    case "read": return file?.status?.isMemoryDevice == true
    case "write", "writev": return file.map { $0.status?.isRegular == false && $0.blocks } ?? true
    case "sendto", "sendmsg": return !hasFlag(MSG_DONTWAIT) && file?.blocks != false
    case "recvfrom":
      return hasFlag(MSG_WAITALL) && !hasFlag(MSG_DONTWAIT | MSG_PEEK)
        && file.map { $0.blocks && Self.streamProtocols.contains($0.socketProtocol ?? "") } ?? true
    default: return name == "getrandom"
    }
  }
}
