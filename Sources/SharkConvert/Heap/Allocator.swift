import SharkBinary
import SharkModel
import SharkPerf
import SharkUnwind

/// The functions of an allocator in one image, and the probes for them.
package struct Allocator {
  /// Where a function takes its size, and gives its block.
  enum Shape {
    case size, product, resize, alignedSize, throughPointer, release
  }

  package struct Probe {
    package enum Place { case entry, exit, exitWithStack }

    let shape: Shape
    package let place: Place
    package let event: UserProbe
  }

  /// Empty where the kernel has no uprobes.
  package private(set) var probes: [Probe] = []

  let registers: RegisterSet
  /// The inode of the file that the probes are in. They see a process only while it maps that file.
  package let inode: UInt64?

  package var callLayout: RecordLayout { UserProbe.layout(registers: registers.perfCallMask) }
  package var stackLayout: RecordLayout { UserProbe.layout(registers: registers.perfMask) }

  private static let stackBytes = 16 << 10
  private static let functions: KeyValuePairs<String, Shape> = [
    "malloc": .size, "valloc": .size, "pvalloc": .size, "calloc": .product, "realloc": .resize,
    "aligned_alloc": .alignedSize, "memalign": .alignedSize, "posix_memalign": .throughPointer, "free": .release,
  ]
  /// C++'s operators, in an allocator that has its own.
  private static let operators: KeyValuePairs<String, Shape> = [
    "_Znwm": .size, "_Znam": .size, "_ZdlPv": .release, "_ZdlPvm": .release, "_ZdaPv": .release, "_ZdaPvm": .release,
  ]

  /// Nil where the image has no `malloc`.
  init?(_ elf: ElfFile) {
    let wanted =
      Array(Self.functions) + (elf.interpreter == nil && !elf.neededLibraries.isEmpty ? Array(Self.operators) : [])
    let offsets = elf.offsets(ofFunctions: Set(wanted.map(\.key)))
    guard offsets["malloc"] != nil, offsets["free"] != nil, let registers = elf.architecture.registers else {
      return nil
    }
    self.registers = registers
    inode = try? elf.file.status().inode
    var taken: Set<UInt64> = []
    for (name, shape) in wanted {
      guard let offset = offsets[name], taken.insert(offset).inserted else { continue }
      // The kernel runs the newest probe first, so a stack comes just before its exit.
      for place in shape == .release ? [Probe.Place.entry] : [.entry, .exit, .exitWithStack] {
        // posix_memalign's result is in memory, nearly always in its caller's frame.
        let stack = place == .exitWithStack ? Self.stackBytes : place == .exit && shape == .throughPointer ? 2048 : 0
        let event = UserProbe(
          in: elf.file, offset: offset, onReturn: place != .entry,
          registers: place == .exitWithStack ? registers.perfMask : registers.perfCallMask, stackBytes: stack)
        if let event { probes.append(Probe(shape: shape, place: place, event: event)) }
      }
    }
  }

  /// The one that a running process uses: the program's own, or else a library's, of which the C library's comes last.
  package init?(of snapshot: ProcessSnapshot, running program: String?, code: CodeLocator) {
    let task = TaskID(pid: snapshot.pid, tid: snapshot.threads.first?.tid ?? snapshot.pid)
    func rank(_ region: MappedRegion) -> Int? {
      let name = region.path.baseName
      if region.path.withoutDeletedMark == program { return 0 }
      return name.contains("alloc") ? 1 : Image.namesCLibrary(name) ? 2 : nil
    }
    for region in snapshot.code.filter({ rank($0) != nil }).sorted(by: { rank($0) ?? 0 < rank($1) ?? 0 }) {
      guard case .image(let image) = code.source(of: region, in: task, mappedAt: nil),
        let found = image.file.flatMap(ElfFile.init).flatMap(Allocator.init)
      else { continue }
      self = found
      return
    }
    return nil
  }
}
