/// One entry of a recorded stack. Its names, with those of the functions inlined there, are in the `NameTable`.
package struct Frame: Hashable, Sendable {
  package enum Kind: UInt8, Sendable {
    /// An address in an image. For a caller, it is the return address minus one, which lies inside the call.
    case code
    /// A name alone: imported, or JIT code with no jitdump.
    case name
    /// A name alone, in the kernel, whose addresses are secret.
    case kernel
    /// Where the stack copy ended. With no parent the stack is truncated here; with one it was joined.
    case cut
    /// JIT code of a process that has a jitdump, at its address in that process.
    case generated
  }

  /// Why a stack goes no further than a cut.
  package enum Cause: UInt8, Sendable {
    case unknown
    /// The stack went on past its copy.
    case endOfCopy
    /// Nothing said where the last frame's caller is.
    case noRule
    /// The JVM keeps the outer frames of a virtual thread on its heap.
    case parked
  }

  /// What an address in an async function of Swift stands for, which decides its name.
  package enum Role: UInt8, Sendable {
    /// Any other code, or an async function whose callers were not looked for.
    case plain
    /// A function under the callers that await it.
    case awaited
    /// A function that has a child task. It has moved on since it made that, so what is inlined there is no caller.
    case letOwner, groupOwner
  }

  package var address: FileAddress
  package var image: ImageID
  package var kind: Kind
  package private(set) var cause = Cause.unknown
  package var role = Role.plain

  package var hasAddress: Bool { kind == .code || kind == .generated }

  package init(cutBy cause: Cause) {
    self.init(.cut)
    self.cause = cause
  }

  package init(_ kind: Kind, image: ImageID = .absent, address: FileAddress = FileAddress(0)) {
    self.kind = kind
    self.image = image
    self.address = address
  }
}

/// An ELF file that a process had mapped.
package struct Image: Hashable, Sendable {
  /// As the process saw it.
  package var path: String
  package var kind: Library.Kind
  package var buildID: [UInt8] = []
  package var architecture = Architecture.unknown
  /// With `modified`, it identifies an image that has no build ID. Zero where the file could not be read.
  package var size: Int64 = 0
  package var modified = Nanoseconds.zero

  package init(path: String, kind: Library.Kind) {
    self.path = path
    self.kind = kind
  }

  package var library: Library { Library(name: path.baseName, path: path, kind: kind) }

  /// Whether a file of that name is glibc or musl.
  package static func namesCLibrary(_ name: String) -> Bool {
    ["libc.so", "libc-", "ld-musl"].contains(where: name.hasPrefix)
  }

  /// Whether both describe the same build of a file.
  package func isSameBuild(as other: Image) -> Bool {
    if !buildID.isEmpty || !other.buildID.isEmpty { return buildID == other.buildID }
    return size > 0 && size == other.size && modified == other.modified
  }
}
