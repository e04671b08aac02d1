import SharkBinary
import SharkModel

/// The static variables of an image, by address.
package struct VariableTable {
  private let symbols: [ElfSymbol]

  /// A pthread lock takes up to this many bytes, and its futex need not be its first word.
  private static let largestLock: UInt64 = 56

  package init(of namer: ImageNamer) { symbols = namer.symbols(of: [.variable]).sorted { $0.address < $1.address } }

  /// With the offset, in a variable that could hold several locks.
  package func name(at address: FileAddress) -> String? {
    guard let symbol = symbols.last(atOrBefore: address.value, by: \.address),
      case let offset = address.value - symbol.address, offset < symbol.size
    else { return nil }
    let name = Function(symbol: symbol.name, library: nil).name
    return offset == 0 || symbol.size <= Self.largestLock ? name : name + "+" + offset.hexadecimal
  }
}
