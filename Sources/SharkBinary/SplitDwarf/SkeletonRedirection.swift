import CElfUtils

/// Makes libdw look for split units in a package. It takes a unit's file from a string of the unit's skeleton, so the
/// package's path is added to a copy of `.debug_str`, and a skeleton is pointed at that before it is first used.
struct SkeletonRedirection {
  private let package: DwarfPackage
  private let pathOffset: UInt32
  private let entries: UnsafeMutableRawBufferPointer
  private let stringOffsets: UnsafeMutableRawBufferPointer?

  /// It must come before libdw opens `elf`.
  init?(of elf: ElfFile, to package: DwarfPackage) {
    guard let offset = UInt32(exactly: elf.expandedBytes(ofSection: ".debug_str").count),
      elf.makeWritable(section: ".debug_str", adding: package.path.utf8 + [0]) != nil,
      let entries = elf.makeWritable(section: ".debug_info")
    else { return nil }
    self.package = package
    self.entries = entries
    pathOffset = offset
    stringOffsets = elf.makeWritable(section: ".debug_str_offsets")
  }

  /// A unit that the package lacks, or that cannot be unpacked, is left to its own `.dwo` file.
  func prepare(_ skeleton: Dwarf_Die) {
    var skeleton = skeleton
    var unit: UInt64 = 0
    var name = Dwarf_Attribute()
    guard dwarf_cu_info(skeleton.cu, nil, nil, nil, nil, &unit, nil, nil) == 0, package.holds(unit),
      dwarf_attr(&skeleton, UInt32(DW_AT_dwo_name), &name) != nil
        || dwarf_attr(&skeleton, UInt32(DW_AT_GNU_dwo_name), &name) != nil,
      let (section, offset) = placeOfOffset(of: name, in: skeleton), offset >= 0, offset <= section.count - 4,
      (try? package.unpack(unit)) != nil
    else { return }
    section.storeBytes(of: pathOffset, toByteOffset: offset, as: UInt32.self)
  }

  /// gcc writes a string's offset into the entry, and clang an index into a table of offsets.
  private func placeOfOffset(of name: Dwarf_Attribute, in skeleton: Dwarf_Die) -> (UnsafeMutableRawBufferPointer, Int)?
  {
    guard let value = name.valp, let start = entries.baseAddress else { return nil }
    let position = UnsafeMutableRawPointer(value) - start
    if name.form == DW_FORM_strp { return (entries, position) }
    var skeleton = skeleton
    var attribute = Dwarf_Attribute()
    var base: Dwarf_Word = 0
    guard let stringOffsets, let index = index(inForm: Int(name.form), at: position),
      dwarf_attr(&skeleton, UInt32(DW_AT_str_offsets_base), &attribute) != nil,
      dwarf_formudata(&attribute, &base) == 0, base < stringOffsets.count
    else { return nil }
    return (stringOffsets, Int(base) + 4 * index)
  }

  private func index(inForm form: Int, at position: Int) -> Int? {
    guard entries.indices.contains(position), (DW_FORM_strx1...DW_FORM_strx4).contains(form) else { return nil }
    let bytes = entries[position...].prefix(form - DW_FORM_strx1 + 1)
    return bytes.reversed().reduce(0) { $0 << 8 | Int($1) }
  }
}
