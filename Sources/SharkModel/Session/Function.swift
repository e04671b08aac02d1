package struct Library: Hashable, Sendable {
  package enum Kind: UInt8, Sendable {
    case unknown, executable, shared, kernel, vdso, jit
    /// A package.
    case java
    /// A top-level package, a module or a script.
    case python
  }

  /// The file name, such as `libc.so.6`.
  package var name: String
  /// Empty where it is unknown.
  package var path: String
  package var kind: Kind

  package init(name: String, path: String = "", kind: Kind = .unknown) {
    self.name = name
    self.path = path
    self.kind = kind
  }

  package static let kernel = Library(name: "[kernel]", kind: .kernel)
  package static let jit = Library(name: "[jit]", kind: .jit)
}

package struct Function: Hashable, Sendable {
  package enum Kind: UInt8, Sendable {
    case named
    /// Its name holds only in its source file, like that of a C `static` function.
    case fileLocal
    /// Code that has no symbol, such as `libz.so.1+0x4a10`.
    case unnamed
    /// No code at all, such as `[truncated]`.
    case marker
    /// Its name has no scope, and only its line tells it from a namesake, as under `-gline-tables-only`.
    case unqualified
  }

  /// The short, demangled name, without C++'s return type and parameter list.
  package var name: String
  /// C++'s parameter list and qualifiers, such as `(int) const`; else empty.
  package var parameters = ""
  package var library: Library?
  /// The Swift module, Rust crate, outermost C++ namespace or Go package; empty where there is none.
  package var module = ""
  /// Where it is defined; empty and zero where that is unknown.
  package var file = ""
  package var line: UInt32 = 0
  package var kind: Kind

  package init(name: String, library: Library? = nil, kind: Kind = .named) {
    self.name = name
    self.library = library
    self.kind = kind
  }

  package func hash(into hasher: inout Hasher) {
    hasher.combine(name)
    hasher.combine(library?.name)
    hasher.combine(line)
  }

  package var isNamed: Bool { kind == .named || kind == .fileLocal || kind == .unqualified }

  /// Code that has no symbol, known by where it starts in its library.
  package static func unnamed(in library: Library, at address: FileAddress) -> Function {
    Function(name: "\(library.name)+\(address.value.hexadecimal)", library: library, kind: .unnamed)
  }

  package static func unknown(in library: Library?) -> Function {
    Function(name: library?.name ?? "[unknown]", library: library, kind: .unnamed)
  }

  package static let truncated = Function(name: "[truncated]", kind: .marker)
  package static let noStack = Function(name: "[no stack]", kind: .marker)
  /// Where the callers that await a Swift task would be: they live on the heap.
  package static let async = Function(name: "[async]", kind: .marker)
}

extension String {
  /// Whether it is a path in Rust's standard library, as the Rust project or Debian builds that.
  package var isRustLibrarySource: Bool { hasPrefix("/rustc/") || hasPrefix("/usr/src/rustc-") }
}

/// A line in a function.
package struct SourceLocation: Hashable, Sendable {
  package var function: Function
  /// Empty and zero where the line is unknown.
  package var file: String
  package var line: UInt32

  package init(_ function: Function, file: String = "", line: UInt32 = 0) {
    self.function = function
    self.file = file
    self.line = line
  }
}

/// What a frame is called: its function, and then each function inlined there, outermost first.
package struct FrameName: Equatable, Sendable {
  package var frame: FrameID
  package var locations: [SourceLocation]

  package init(frame: FrameID, locations: [SourceLocation]) {
    self.frame = frame
    self.locations = locations
  }
}
