import SharkModel
import SharkRuntimes
import SharkSystem

/// The code objects that walkers have described, and the frames of their lines.
package final class PythonCodeTable {
  /// A code object, with what has been worked out for it. Processes that load the same code share one.
  private final class Entry {
    let code: PythonCode
    var resolved: (function: Function, lines: PythonLineTable)?
    var framesByLine: [UInt32: NamedFrame] = [:]
    var framesByOffset: [Int32: NamedFrame] = [:]

    init(_ code: PythonCode) { self.code = code }
  }

  /// Walkers put it into their identities. When it changes they describe all code again, so older entries can go.
  package private(set) var salt: UInt64 = 0
  private var current: [UInt64: Entry] = [:]
  private var earlier: [UInt64: Entry] = [:]
  private var shared: [PythonCode: Entry] = [:]
  private var libraries: [String: Library] = [:]
  private var scopes: [String: PythonScopes] = [:]

  private static let mostIdentities = 1 << 17
  private static let longestSource = 16 << 20

  package func add(_ code: PythonCode, as identity: UInt64) {
    let entry = shared[code] ?? Entry(code)
    shared[code] = entry
    current[identity] = entry
  }

  package func add(newCodeOf chain: PythonChain) {
    for (identity, code) in chain.newCode { add(code, as: identity) }
  }

  /// Bounds its memory, for a program that makes code without end. Every walker must take the new `salt`.
  package func renewIfFull() {
    guard current.count > Self.mostIdentities else { return }
    earlier = exchange(&current, with: [:])
    shared = [:]
    libraries = [:]
    scopes = [:]
    salt += 1
  }

  enum Lookup {
    case frame(NamedFrame)
    /// An entry, or a frame that Python itself does not show.
    case hidden
    case unknown
  }

  func frame(of link: PythonLink, in python: MappedPython) -> Lookup {
    guard link.isFrame else { return .hidden }
    guard let entry = current[link.value] ?? earlier[link.value] else { return .unknown }
    if let known = entry.framesByOffset[link.offset] { return .frame(known) }
    if entry.code.isShim { return .hidden }
    let (function, lines) =
      entry.resolved ?? (
        function(of: entry.code, in: python), PythonLineTable(of: entry.code, minor: python.layout.minor)
      )
    entry.resolved = (function, lines)
    let line = lines.line(at: link.offset)
    let frame = entry.framesByLine[line] ?? NamedFrame(SourceLocation(function, file: function.file, line: line))
    entry.framesByLine[line] = frame
    entry.framesByOffset[link.offset] = frame
    return .frame(frame)
  }

  private func function(of code: PythonCode, in python: MappedPython) -> Function {
    let qualified = python.layout.hasQualifiedNames ? code.name : qualifiedName(of: code, root: python.root)
    let name = qualified ?? code.name
    // Only its line tells a lambda from the next one.
    let isUnique = name == "<module>" || (qualified != nil && !name.hasSuffix(">"))
    var function = Function(
      name: name, library: library(of: code.file, root: python.root), kind: isUnique ? .fileLocal : .unqualified)
    function.file = code.file
    function.line = UInt32(clamping: code.firstLine)
    return function
  }

  private func library(of file: String, root: FileDescriptor?) -> Library {
    if let known = libraries[file] { return known }
    let library = Library(ofPythonFile: file) { folder in
      (try? FileDescriptor(handleOf: folder + "/__init__.py", root: root)) != nil
    }
    libraries[file] = library
    return library
  }

  private func qualifiedName(of code: PythonCode, root: FileDescriptor?) -> String? {
    guard code.file.hasPrefix("/"), code.name != "<module>" else { return nil }
    if scopes[code.file] == nil {
      let source = try? FileDescriptor(regularFile: code.file, root: root).read(upTo: Self.longestSource)
      scopes[code.file] = PythonScopes(source: String(decoding: source ?? [], as: UTF8.self))
    }
    return scopes[code.file]?.qualifiedName(of: code.name, firstLine: Int(code.firstLine))
  }
}
