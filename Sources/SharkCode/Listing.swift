import SharkModel

package enum Syntax: String, CaseIterable, Sendable { case intel, att }

/// A function's instructions, as text.
package struct Listing: Sendable {
  package struct Line: Sendable {
    package enum Flow: Sendable { case next, call, branch, jump, stop }

    package let address: UInt64
    package let size: Int
    /// With its prefixes, as in `lock xadd`. It is `.byte` for what does not decode.
    package let mnemonic: String
    package let operands: String
    package var flow = Flow.next
    /// Where a direct call or jump leads, or the slot that an indirect one goes through.
    package var target: UInt64?
    package var isIndirect = false
    package var isReturn = false
    /// Whether it is of the kind that compilers put between blocks to align them.
    package var isPadding = false

    package var text: String { operands.isEmpty ? mnemonic : mnemonic + " " + operands }
  }

  package let lines: [Line]

  /// The line that holds the address.
  package func index(of address: UInt64) -> Int? {
    let index = lines.partitionPoint { $0.address > address } - 1
    return index >= 0 && address &- lines[index].address < lines[index].size ? index : nil
  }
}
