/// An instruction set. It is stored with each host and image, and never taken from the machine that reads them.
///
/// Each module keeps what it knows of an architecture behind one property of this value, which is nil for an
/// architecture that the module does not know. docs/architecture.md lists those properties.
package struct Architecture: Hashable, Sendable, CustomStringConvertible {
  /// As `uname -m` prints it; empty where it is unknown.
  package let name: String

  package init(name: String) { self.name = name }

  package static let unknown = Architecture(name: "")
  package static let amd64 = Architecture(name: "x86_64")
  package static let i386 = Architecture(name: "i386")
  package static let arm64 = Architecture(name: "aarch64")

  /// The name to show the user.
  package var description: String {
    switch self {
    case .amd64: "x86-64"
    case .arm64: "arm64"
    case .unknown: "an unknown architecture"
    default: name
    }
  }
}
