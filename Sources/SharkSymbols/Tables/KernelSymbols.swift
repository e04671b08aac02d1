import Glibc
import SharkModel
import SharkSystem

/// The kernel's functions, from `/proc/kallsyms`. The kernel takes a tenth of a second to print them all, so they are
/// read only as far as an address needs.
final class KernelSymbols {
  private struct Entry {
    let address: UInt64
    let name: Range<UInt32>
  }

  private var file: FileDescriptor?
  private var unfinishedLine: [UInt8] = []
  private var names: [UInt8] = []
  private var early: [String: UInt64] = [:]
  private var entries: [Entry] = []
  /// The kernel's own symbols come first and in order; those of modules and BPF programs follow in none.
  private var isInOrder = true

  /// These are listed like functions, and mark where code ends.
  private static let endMarks = [Array("_etext".utf8), Array("_einittext".utf8)]

  /// More than a distribution's kernel has. Room that stays unused is never touched.
  private static let expectedCount = 1 << 18
  private static let expectedNameBytes = 8 << 20

  init(path: String = "/proc/kallsyms") {
    file = try? FileDescriptor(path: path)
    entries.reserveCapacity(Self.expectedCount)
    names.reserveCapacity(Self.expectedNameBytes)
  }

  /// Nil where addresses are hidden from this user, or the address is in no function.
  func name(at address: RuntimeAddress) -> String? {
    while file != nil && !(isInOrder && covers(address)) { readMore() }
    guard covers(address) || !isInOrder, let entry = entries.last(atOrBefore: address.value, by: \.address),
      !entry.name.isEmpty,
      address.value - entry.address < 1 << 20
    else { return nil }
    return String(decoding: names[Int(entry.name.lowerBound)..<Int(entry.name.upperBound)], as: UTF8.self)
  }

  /// Only the first few hundred are looked at, where the kernel's start is.
  func address(ofEarly name: String) -> UInt64? {
    if entries.isEmpty { readMore() }
    return early[name]
  }

  /// Whether the list is there, but with every address zeroed.
  var isHidden: Bool { file == nil && entries.isEmpty }

  private func covers(_ address: RuntimeAddress) -> Bool {
    guard let first = entries.first, let last = entries.last else { return false }
    return first.address <= address.value && address.value < last.address
  }

  private func readMore() {
    let block = (try? file?.read(upTo: 128 << 10)) ?? []
    if block.isEmpty {
      file = nil
      if !isInOrder { entries.sort { $0.address < $1.address } }
      return
    }
    let text = unfinishedLine + block
    text.withUnsafeBytes { text in
      var rest = text
      while let start = rest.baseAddress, let end = memchr(start, Int32(UInt8(ascii: "\n")), rest.count) {
        let length = UnsafeRawPointer(end) - start
        add(line: UnsafeRawBufferPointer(start: start, count: length))
        rest = UnsafeRawBufferPointer(rebasing: rest[(length + 1)...])
      }
      unfinishedLine = Array(rest)
    }
  }

  /// A line is 16 hexadecimal digits, a type and a name, and for a module a tab and its name.
  private func add(line: UnsafeRawBufferPointer) {
    guard line.count > 19 else { return }
    let address = line.prefix(16).reduce(UInt64(0)) { $0 << 4 | UInt64(($1 & 0xF) + ($1 >> 6) * 9) }
    // Per-CPU variables are listed by their offsets, which are not addresses.
    guard address >> 63 == 1 else { return }
    let type = line[17] | 0x20
    let isOfModule = line.last == UInt8(ascii: "]")
    let name = UnsafeRawBufferPointer(
      rebasing: isOfModule ? line[19...].prefix { $0 != UInt8(ascii: "\t") } : line[19...])
    let isFunction =
      (type == UInt8(ascii: "t") || type == UInt8(ascii: "w"))
      && !Self.endMarks.contains { name.count == $0.count && name.elementsEqual($0) }
    if entries.count < 300 { early[String(decoding: name, as: UTF8.self)] = address }
    if let last = entries.last {
      // Of several names for one address, the kernel lists first the one that it prefers.
      if address == last.address && !last.name.isEmpty { return }
      if address < last.address { isInOrder = false }
    }
    let start = UInt32(names.count)
    if isFunction { names.append(contentsOf: name.assumingMemoryBound(to: UInt8.self)) }
    entries.append(Entry(address: address, name: start..<UInt32(names.count)))
  }
}
