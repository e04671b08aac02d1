import Testing

@testable import SharkModel
@testable import SharkRuntimes

/// The memory of a Python 3.12 with one thread, built by hand.
final class FakePython: TargetMemory {
  static let tid: Int32 = 77
  /// In glibc's `struct pthread`.
  #if arch(arm64)
    private static let tidOffset: UInt64 = 208
  #else
    private static let tidOffset: UInt64 = 720
  #endif
  var bytes = [UInt8](repeating: 0, count: 8)
  private(set) var runtime: UInt64 = 0
  private(set) var cframe: UInt64 = 0
  private var state: UInt64 = 0
  private var textType: UInt64 = 0
  private var bytesType: UInt64 = 0

  init() {
    textType = add([168: 1 << 28])
    bytesType = add([168: 1 << 27])
    cframe = add([8: 0])
    state = add([136: add([Self.tidOffset: UInt64(Self.tid)]), 56: cframe])
    let other = add([136: add([Self.tidOffset: 78]), 8: state])
    runtime = add([40: add([72: other])])
  }

  func copy(from address: UInt64, into buffer: UnsafeMutableRawBufferPointer) -> Bool {
    guard address > 0, address <= bytes.count, buffer.count <= bytes.count - Int(address) else { return false }
    buffer.copyBytes(from: bytes[Int(address)...].prefix(buffer.count))
    return true
  }

  func set(_ word: UInt64, at address: UInt64) {
    bytes.withUnsafeMutableBytes { $0.storeBytes(of: word, toByteOffset: Int(address), as: UInt64.self) }
  }

  /// An object with these words, by their offsets, and then `data`.
  private func add(_ words: [UInt64: UInt64], data: [UInt8] = []) -> UInt64 {
    let address = UInt64(bytes.count)
    bytes += repeatElement(0, count: Int(words.keys.max() ?? 0) + 8)
    bytes += data + repeatElement(0, count: 8 - data.count % 8)
    for (offset, word) in words { set(word, at: address + offset) }
    return address
  }

  private func text(_ text: String) -> UInt64 {
    let compactASCII: UInt64 = 0x64
    return add([8: textType, 16: UInt64(text.utf8.count), 32: compactASCII], data: Array(text.utf8))
  }

  /// Calls a function that starts on line 10, and is at its second instruction. With no name, it enters the evaluator.
  @discardableResult
  func push(_ name: String?) -> UInt64 {
    let previous = bytes.withUnsafeBytes { $0.load(fromByteOffset: Int(cframe), as: UInt64.self) }
    var frame: [UInt64: UInt64] = [8: previous, 64: 3 << 48]
    if let name {
      let table = add([8: bytesType, 16: 3, 24: 0], data: [0x80, 0x00, 0xD8])
      let code = add([64: 10 << 32, 112: text("/a.py"), 120: text(name), 128: text(name), 136: table])
      frame = [0: code, 8: previous, 56: code + 192 + 2, 64: 0]
    }
    if name == nil {
      cframe = add([8: cframe])
      set(cframe, at: state + 56)
    }
    let address = add(frame)
    set(address, at: cframe)
    return address
  }

  func walk() throws -> PythonChain? {
    let interpreter = try #require(PythonLayout(minor: 12, runtime: [])).interpreter(at: RuntimeAddress(runtime))
    var state: UInt64 = 0
    return PythonWalker(self).walk(interpreter, tid: Self.tid, salt: 1, state: &state)
  }
}
