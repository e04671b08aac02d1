import CElfUtils
import SharkBinary
import SharkModel

/// Functions, inlined calls and lines from an image's DWARF. Only the units that hold a wanted address are read.
final class DebugInfo {
  /// What DWARF says about an address.
  struct Place {
    /// The function that was compiled there, and then each one inlined into it. Empty in assembly code.
    var calls: [(entry: DebugEntry, file: String, line: UInt32)] = []
    /// The line of the address itself.
    var file = ""
    var line: UInt32 = 0
    var unit: CompilationUnit?
  }

  private let dwarf: DwarfFile
  private var unitRanges: [(range: Range<UInt64>, unit: DebugEntry)] = []
  private var units: [UInt: CompilationUnit] = [:]
  let files = SourceFiles()
  /// Whether an address was in a unit whose `.dwo` file was not found.
  private(set) var lacksSplitUnits = false

  init?(_ elf: ElfFile, findPackage: () -> ElfFile?, findShared: (String, [UInt8]) -> ElfFile?) {
    let parts: Set = ["info", "abbrev", "str", "str_offsets", "line", "line_str", "addr", "ranges", "rnglists"]
    guard elf.hasDebugSection("info") else { return nil }
    // A skeleton's addresses are in a table of their own.
    let package = elf.hasDebugSection("addr") ? findPackage() : nil
    guard let dwarf = DwarfFile(elf.file, parts: parts, package: package) else { return nil }
    self.dwarf = dwarf
    dwarf.loadSharedEntries(parts: parts, find: findShared)
    files.sharedStrings = dwarf.sharedStrings
    // clang writes no `.debug_aranges`, so the index comes from each unit's first entry.
    var (current, die): (OpaquePointer?, Dwarf_Die) = (nil, Dwarf_Die())
    while dwarf_get_units(dwarf.handle, current, &current, nil, nil, &die, nil) == 0 {
      let unit = DebugEntry(die: die)
      unitRanges += unit.ranges.map { ($0, unit) }
    }
    // Every unit that holds a copy of an inline function may claim the copy that the linker kept. The first one has it.
    unitRanges.sort { ($0.range.lowerBound, $1.unit.identity) < ($1.range.lowerBound, $0.unit.identity) }
  }

  func place(of address: FileAddress) -> Place? {
    let end = unitRanges.partitionPoint { $0.range.lowerBound > address.value }
    guard let entry = unitRanges[max(0, end - 64)..<end].last(where: { $0.range.contains(address.value) })?.unit else {
      return nil
    }
    if units[entry.identity] == nil { dwarf.prepareSplitUnit(of: entry.die) }
    let unit = units[entry.identity] ?? CompilationUnit(entry)
    lacksSplitUnits = lacksSplitUnits || unit.isSkeleton
    units[entry.identity] = unit

    var place = Place()
    place.calls = unit.calls(at: address).map {
      ($0, files.path(DW_AT_call_file, of: $0), UInt32(clamping: $0.number(DW_AT_call_line) ?? 0))
    }
    if let line = files.line(at: address.value, in: entry) {
      place.file = line.file
      place.line = line.number
    }
    place.unit = unit
    return place
  }
}
