import Glibc
import SharkModel

/// A library that few commands need, and that would slow the start of all if it were linked. It is never unloaded.
package struct SharedLibrary: @unchecked Sendable {
  private let handle: UnsafeMutableRawPointer
  private let name: String
  private let remedy: String

  package init(_ name: String, fromPackage package: String) throws(Failure) {
    (self.name, remedy) = (name, "Install it; on Debian: sudo apt install \(package)")
    guard let handle = dlopen(name, RTLD_NOW) else { throw Failure("cannot load \(name).", remedy) }
    self.handle = handle
  }

  /// `Function` must be the `@convention(c)` type of its declaration.
  package func function<Function>(_ symbol: String) throws(Failure) -> Function {
    guard let address = dlsym(handle, symbol) else { throw Failure("\(name) is too old: it has no \(symbol).", remedy) }
    return unsafeBitCast(address, to: Function.self)
  }
}
