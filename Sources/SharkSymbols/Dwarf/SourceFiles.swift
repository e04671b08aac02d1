import CElfUtils
import SharkModel

/// Turns libdw's file names into whole, tidy paths, each made once.
final class SourceFiles {
  var sharedStrings: [UInt8] = []
  private var paths: [UnsafePointer<CChar>: String] = [:]

  func path(_ name: UnsafePointer<CChar>?, in unit: DebugEntry) -> String {
    guard let name else { return "" }
    if let known = paths[name] { return known }
    var path = String(cString: name)
    // A relative build folder is already part of the name.
    if !path.hasPrefix("/"), let folder = unit.text(DW_AT_comp_dir, shared: sharedStrings), folder.hasPrefix("/") {
      path = folder + "/" + path
    }
    path = path == "???" ? "" : path.normalizedPath
    paths[name] = path
    return path
  }

  /// From the unit's line table.
  func line(at address: UInt64, in unit: DebugEntry) -> (file: String, number: UInt32)? {
    var die = unit.die
    var number: Int32 = 0
    guard let row = dwarf_getsrc_die(&die, address), dwarf_lineno(row, &number) == 0 else { return nil }
    return (path(dwarf_linesrc(row, nil, nil), in: unit), UInt32(clamping: number))
  }

  /// The file that an attribute gives by number. The number counts in the unit of the entry that has the attribute.
  func path(_ name: Int, of entry: DebugEntry) -> String {
    var (number, unit): (Dwarf_Word, Dwarf_Die) = (0, Dwarf_Die())
    var (table, count): (OpaquePointer?, Int) = (nil, 0)
    guard var attribute = entry.attribute(name), dwarf_formudata(&attribute, &number) == 0,
      dwarf_cu_die(attribute.cu, &unit, nil, nil, nil, nil, nil, nil) != nil
    else { return "" }
    // clang gives a split unit no file table of its own; it uses that of its skeleton.
    var (type, skeleton) = (UInt8(0), Dwarf_Die())
    if dwarf_cu_info(attribute.cu, nil, &type, nil, nil, nil, nil, nil) == 0, type == DW_UT_split_compile,
      dwarf_cu_info(attribute.cu, nil, nil, nil, &skeleton, nil, nil, nil) == 0, skeleton.addr != nil
    {
      unit = skeleton
    }
    guard dwarf_getsrcfiles(&unit, &table, &count) == 0, number < count else { return "" }
    return path(dwarf_filesrc(table, Int(number), nil, nil), in: DebugEntry(die: unit))
  }
}
