import CElfUtils
import SharkModel
import SharkSystem

/// A USDT probe: a place that a program's author marked with `sys/sdt.h`, and that a note in its file describes.
package struct StaticProbe: Sendable {
  package let provider: String
  package let name: String
  package let address: FileAddress
  /// A counter that the program tests before it works out the arguments.
  package let semaphore: FileAddress?
  /// Each as `SIZE@OPERAND`, in the assembler's syntax. A negative size is of a signed value.
  package let arguments: [String]

  private static let noteType: UInt32 = 3

  /// `base` is where the section `.stapsdt.base` is now. The notes say where it was when the file was linked.
  package static func all(inNotes bytes: UnsafeRawBufferPointer, base: UInt64?) -> [StaticProbe] {
    var notes = ByteReader(bytes)
    var found: [StaticProbe] = []
    func padded(_ size: UInt32) -> UInt64 { (UInt64(size) + 3) & ~3 }
    while let nameSize: UInt32 = try? notes.read(), let size: UInt32 = try? notes.read(),
      let type: UInt32 = try? notes.read(), (try? notes.take(padded(nameSize))) != nil,
      var note = (try? notes.take(padded(size))).map(ByteReader.init)
    {
      guard type == noteType, let address: UInt64 = try? note.read(), let linkedBase: UInt64 = try? note.read(),
        let semaphore: UInt64 = try? note.read()
      else { continue }
      let shift = (base ?? linkedBase) &- linkedBase
      let (provider, name) = (note.zeroTerminatedString(), note.zeroTerminatedString())
      found.append(
        StaticProbe(
          provider: provider, name: name, address: FileAddress(address &+ shift),
          semaphore: semaphore == 0 ? nil : FileAddress(semaphore &+ shift),
          arguments: note.zeroTerminatedString().split(separator: " ").map(String.init)))
    }
    return found
  }
}

extension ElfFile {
  package var staticProbes: [StaticProbe] {
    guard let notes = section(named: ".note.stapsdt") else { return [] }
    return StaticProbe.all(inNotes: bytes(of: notes), base: section(named: ".stapsdt.base")?.header.sh_addr)
  }
}
