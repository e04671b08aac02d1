import Glibc
import SharkModel

/// Says what is behind other processes' descriptors at this moment, from `/proc`.
package struct DescriptorNames {
  /// By inode. A socket that is not listed goes by that number.
  private var sockets: [UInt64: String] = [:]
  private var nextListing = Nanoseconds.zero

  /// The kernel takes milliseconds to list its sockets.
  private static let listingInterval = Nanoseconds.seconds(1)
  private static let socketPrefix = "socket:["

  package init() {}

  package mutating func name(of descriptor: Int64, inThread tid: Int32) -> String? {
    let link = descriptor == SystemCall.workingFolder ? "cwd" : "fd/\(descriptor)"
    guard let target = Files.linkTarget(of: "/proc/\(tid)/\(link)") else { return nil }
    guard target.hasPrefix(Self.socketPrefix), let inode = UInt64(target.dropFirst(Self.socketPrefix.count).dropLast())
    else { return target.withoutDeletedMark }
    if sockets[inode] == nil && .now >= nextListing {
      sockets = Self.connections(seenBy: tid)
      nextListing = .now + Self.listingInterval
    }
    return sockets[inode] ?? target
  }

  /// The first descriptor of the call that a thread is blocked in, if it has one.
  package mutating func file(of status: ThreadStatus, inThread tid: Int32) -> String? {
    guard case .blocked(let words, _, _) = status, let number = words.first,
      let first = Machine.architecture.systemCalls?.call(number: number).shape.named.first, first.role == .descriptor
    else { return nil }
    return name(of: Int64(Int32(truncatingIfNeeded: words[1 + first.argument])), inThread: tid)
  }

  /// The format is in proc_pid_net(5). An address is written as words of 32 bits, each in the machine's own order.
  private static func connections(seenBy tid: Int32) -> [UInt64: String] {
    func end(_ text: Substring) -> SocketName.End? {
      let parts = text.split(separator: ":").map { Array($0.utf8) }
      func number(_ digits: some Collection<UInt8>) -> UInt32 {
        UInt32(String(decoding: digits, as: UTF8.self), radix: 16) ?? 0
      }
      guard parts.count == 2, parts[0].count == 8 || parts[0].count == 32 else { return nil }
      let words = stride(from: 0, to: parts[0].count, by: 8).map { number(parts[0][$0..<$0 + 8]) }
      return (words.withUnsafeBytes(Array.init), UInt16(clamping: number(parts[1])))
    }
    var found: [UInt64: String] = [:]
    for (file, transport) in ["tcp": IPPROTO_TCP, "tcp6": IPPROTO_TCP, "udp": IPPROTO_UDP, "udp6": IPPROTO_UDP] {
      for line in (Files.text(at: "/proc/\(tid)/net/\(file)") ?? "").split(separator: "\n").dropFirst() {
        let words = line.split(separator: " ")
        guard words.count > 9, let inode = UInt64(words[9]), let own = end(words[1]), let peer = end(words[2]) else {
          continue
        }
        found[inode] = SocketName.internet(Int32(transport), own: own, peer: peer, inode: inode)
      }
    }
    return found
  }
}
