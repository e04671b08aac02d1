import Glibc
import SharkModel

/// Sockets and their addresses in words, as `strace -yy` writes them.
package enum SocketName {
  package typealias End = (address: [UInt8], port: UInt16)

  /// The addresses have 4 or 16 bytes. An end with no port is not bound, or not connected.
  package static func internet(_ transport: Int32, own: End, peer: End, inode: UInt64) -> String {
    guard let kind = [IPPROTO_TCP: "TCP", IPPROTO_UDP: "UDP"][Int(transport)] else { return other(inode: inode) }
    let ends = own.port == 0 ? String(inode) : text(of: own) + (peer.port == 0 ? "" : "->" + text(of: peer))
    return "\(kind)\(own.address.count == 4 ? "" : "v6"):[\(ends)]"
  }

  package static func unix(type: Int32, inode: UInt64, peerInode: UInt64, path: some Collection<UInt8>) -> String {
    let kind = type == SOCK_STREAM.rawValue ? "UNIX-STREAM" : "UNIX"
    let name = path.isEmpty ? "" : ",\"\(text(ofUnixPath: path))\""
    return "\(kind):[\(inode)\(peerInode == 0 ? "" : "->\(peerInode)")\(name)]"
  }

  package static func other(inode: UInt64) -> String { "socket:[\(inode)]" }

  /// Of a `struct sockaddr`. Nil for any other family than Unix's and the internet's.
  package static func address(_ bytes: [UInt8]) -> String? {
    guard bytes.count >= 4 else { return nil }
    let port = UInt16(bytes[2]) << 8 | UInt16(bytes[3])
    switch Int32(bytes.withUnsafeBytes { $0.loadUnaligned(as: sa_family_t.self) }) {
    case AF_UNIX: return text(ofUnixPath: bytes.dropFirst(2))
    case AF_INET where bytes.count >= 8: return text(of: (Array(bytes[4..<8]), port))
    case AF_INET6 where bytes.count >= 24: return text(of: (Array(bytes[8..<24]), port))
    default: return nil
    }
  }

  private static func text(of end: End) -> String {
    var text = [UInt8](repeating: 0, count: Int(INET6_ADDRSTRLEN))
    let isOld = end.address.count == 4
    inet_ntop(isOld ? AF_INET : AF_INET6, end.address, &text, socklen_t(text.count))
    let host = String(decoding: text.prefix { $0 != 0 }, as: UTF8.self)
    return (isOld ? host : "[\(host)]") + ":\(end.port)"
  }

  /// An abstract name starts with a zero.
  private static func text(ofUnixPath path: some Collection<UInt8>) -> String {
    let isAbstract = path.first == 0
    return (isAbstract ? "@" : "")
      + String(decoding: path.dropFirst(isAbstract ? 1 : 0).prefix { $0 != 0 }, as: UTF8.self)
  }
}
