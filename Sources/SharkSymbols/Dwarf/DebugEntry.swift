import CElfUtils

/// A DWARF debugging information entry. It is valid for as long as its `DwarfFile` is.
struct DebugEntry {
  var die: Dwarf_Die

  /// Tells entries apart across the main, split and shared files, whose offsets overlap.
  var identity: UInt { UInt(bitPattern: die.addr) }

  var tag: Int {
    var die = die
    return Int(dwarf_tag(&die))
  }

  var firstChild: DebugEntry? {
    var (die, child) = (die, Dwarf_Die())
    return dwarf_child(&die, &child) == 0 ? DebugEntry(die: child) : nil
  }

  var nextSibling: DebugEntry? {
    var (die, sibling) = (die, Dwarf_Die())
    return dwarf_siblingof(&die, &sibling) == 0 && UInt(bitPattern: sibling.addr) > identity
      ? DebugEntry(die: sibling) : nil
  }

  var children: some Sequence<DebugEntry> {
    sequence(state: (next: firstChild, isFirst: true)) { state in
      if !state.isFirst { state.next = state.next?.nextSibling }
      state.isFirst = false
      return state.next
    }
  }

  var unit: DebugEntry? {
    var (die, unit) = (die, Dwarf_Die())
    return dwarf_diecu(&die, &unit, nil, nil) == nil ? nil : DebugEntry(die: unit)
  }

  /// The addresses of its code. Those of code that the linker dropped, which start at 0 or 1, are left out.
  var ranges: [Range<UInt64>] {
    var (die, found, position) = (die, [Range<UInt64>](), 0)
    var (base, start, end): (Dwarf_Addr, Dwarf_Addr, Dwarf_Addr) = (0, 0, 0)
    while true {
      position = dwarf_ranges(&die, position, &base, &start, &end)
      if position <= 0 { return found }
      if start > 1 && start < end { found.append(start..<end) }
    }
  }

  /// An attribute of this entry, or of the one that it completes or is an instance of.
  func attribute(_ name: Int) -> Dwarf_Attribute? {
    var (die, attribute) = (die, Dwarf_Attribute())
    return dwarf_attr_integrate(&die, UInt32(name), &attribute) == nil ? nil : attribute
  }

  /// `shared` holds the strings that `dwz` moved out, where libdw cannot reach them.
  func text(_ name: Int, shared: [UInt8]) -> String? {
    guard var attribute = attribute(name) else { return nil }
    if let text = dwarf_formstring(&attribute) { return String(cString: text) }
    guard attribute.form == DW_FORM_GNU_strp_alt, !shared.isEmpty, let value = attribute.valp else { return nil }
    let offset = Int(UnsafeRawPointer(value).loadUnaligned(as: UInt32.self))
    return offset < shared.count ? String(decoding: shared[offset...].prefix { $0 != 0 }, as: UTF8.self) : nil
  }

  func number(_ name: Int) -> UInt64? {
    var value: Dwarf_Word = 0
    guard var attribute = attribute(name), dwarf_formudata(&attribute, &value) == 0 else { return nil }
    return value
  }

  var isOfInlinedFunction: Bool {
    [DW_INL_inlined, DW_INL_declared_inlined].contains(Int(clamping: number(DW_AT_inline) ?? 0))
  }

  /// The entry that this one is an instance of, or completes.
  var origin: DebugEntry? {
    var (die, attribute, target) = (die, Dwarf_Attribute(), Dwarf_Die())
    guard
      dwarf_attr(&die, UInt32(DW_AT_abstract_origin), &attribute) != nil
        || dwarf_attr(&die, UInt32(DW_AT_specification), &attribute) != nil
    else { return nil }
    return dwarf_formref_die(&attribute, &target) == nil ? nil : DebugEntry(die: target)
  }

  /// The end of the chain of origins: the declaration, which stands in the function's own scope.
  var declaration: DebugEntry {
    var entry = self
    for _ in 0..<8 {
      guard let origin = entry.origin else { break }
      entry = origin
    }
    return entry
  }

  /// The entries around this one, from the outermost, without the unit.
  var scopes: [DebugEntry] {
    var found: [DebugEntry] = []
    var candidate = unit?.firstChild
    while let entry = candidate, entry.identity < identity {
      if let next = entry.nextSibling, next.identity <= identity {
        candidate = next
      } else {
        found.append(entry)
        candidate = entry.firstChild
      }
    }
    return found
  }
}
