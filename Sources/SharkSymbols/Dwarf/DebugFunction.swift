import CElfUtils
import SharkModel

extension DebugEntry {
  /// The function that this entry describes. `symbol` is the one that the linker has for its code, if it was not inlined.
  func function(symbol: String?, library: Library, files: SourceFiles) -> Function? {
    let shared = files.sharedStrings
    let linkageName = text(DW_AT_linkage_name, shared: shared) ?? text(DW_AT_MIPS_linkage_name, shared: shared)
    var function: Function
    if let symbol {
      function = Function(symbol: symbol, library: library)
    } else if let linkageName, case let demangled = Function(symbol: linkageName, library: library),
      demangled.name != linkageName
    {
      function = demangled
    } else if let name = text(DW_AT_name, shared: shared) ?? linkageName {
      function = Function(name: qualified(name, shared: shared), library: library)
      function.module = SymbolName.outermostScope(of: function.name[...])
    } else {
      return nil
    }
    if function.name.has(Self.rustClosure) { function.name = numberingClosures(in: function.name, shared: shared) }
    // gfortran's symbols outside modules are `MAIN__`, `name_` and `name.0`.
    if isInFortran && function.module.isEmpty, let name = text(DW_AT_name, shared: shared) { function.name = name }
    function.file = files.path(DW_AT_decl_file, of: self)
    function.line = UInt32(clamping: number(DW_AT_decl_line) ?? 0)
    // Swift and Rust mark little as external, and their names say where they belong.
    let isQualified = (symbol ?? linkageName).map { SymbolName.isSwift($0) || SymbolName.isRust($0) } ?? false
    if attribute(DW_AT_external) == nil && !function.file.isEmpty && !isQualified { function.kind = .fileLocal }
    return function
  }

  /// Whether it has no scope, place or linkage name: an inlined C++ function under clang's `-gline-tables-only`, or a
  /// lambda under gcc's `-g1`.
  var hasOnlyABareName: Bool {
    let isLambda = text(DW_AT_name, shared: [])?.hasPrefix("operator()") == true
    guard [DW_AT_decl_line, DW_AT_linkage_name, DW_AT_MIPS_linkage_name].allSatisfy({ attribute($0) == nil }),
      isLambda || attribute(DW_AT_artificial) == nil
    else { return false }
    return isInCPlusPlus && declaration.scopes.isEmpty
  }

  private static let rustClosure = "{{closure}}"

  /// Rust's legacy symbols call all closures alike, and DWARF numbers them from 0. The first keeps its plain name.
  private func numberingClosures(in name: String, shared: [UInt8]) -> String {
    let opening = "{closure#"
    var numbers = (declaration.scopes + [self]).compactMap { $0.text(DW_AT_name, shared: shared) }
      .filter { $0.hasPrefix(opening) }.map { $0.dropFirst(opening.count).prefix(while: \.isNumber) }
    var result = name
    for place in name.ranges(of: Self.rustClosure).reversed() {
      guard let number = numbers.popLast(), number != "0" else { continue }
      result.replaceSubrange(place, with: "{{closure#\(number)}}")
    }
    return result
  }

  private var language: Int { Int(clamping: unit?.number(DW_AT_language) ?? 0) }

  private var isInFortran: Bool {
    [DW_LANG_Fortran77, DW_LANG_Fortran90, DW_LANG_Fortran95, DW_LANG_Fortran03, DW_LANG_Fortran08].contains(language)
  }

  /// A unit that dwz made has no language.
  private var isInCPlusPlus: Bool {
    [0, DW_LANG_C_plus_plus, DW_LANG_C_plus_plus_03, DW_LANG_C_plus_plus_11, DW_LANG_C_plus_plus_14].contains(language)
  }

  /// gcc gives no linkage name to a C++ function that is local to its file, so the name is built from its scopes.
  private func qualified(_ name: String, shared: [UInt8]) -> String {
    guard isInCPlusPlus else { return name }
    let scopes = declaration.scopes
    var names: [String] = []
    for (depth, scope) in scopes.enumerated() where scope.tag != DW_TAG_lexical_block {
      if let own = scope.text(DW_AT_name, shared: shared) {
        names.append(own)
      } else if scope.tag == DW_TAG_namespace {
        names.append("(anonymous namespace)")
      } else {
        let owner = scopes[..<depth].last { $0.tag != DW_TAG_lexical_block } ?? scope.unit
        let number = owner.map { scope.ordinal(amongUnnamedTypesOf: $0) } ?? 1
        names.append((scope.isClosure ? "{lambda" : "{unnamed type") + (number > 1 ? "#\(number)}" : "}"))
      }
    }
    return (names + [name]).joined(separator: "::")
  }

  private var isClosure: Bool { children.contains { $0.text(DW_AT_name, shared: [])?.hasPrefix("operator()") == true } }

  /// From 1, by their places in the source. Unlike a line, that stays the same when other code is edited.
  private func ordinal(amongUnnamedTypesOf owner: DebugEntry) -> Int {
    func place(of entry: DebugEntry) -> (UInt64, UInt64, UInt) {
      (entry.number(DW_AT_decl_line) ?? 0, entry.number(DW_AT_decl_column) ?? 0, entry.identity)
    }
    var earlierCount = 0
    var blocks = [owner]
    while let block = blocks.popLast() {
      for entry in block.children {
        if entry.tag == DW_TAG_lexical_block { blocks.append(entry) }
        let isNamesake = entry.tag == tag && entry.attribute(DW_AT_name) == nil && entry.isClosure == isClosure
        if isNamesake && place(of: entry) < place(of: self) { earlierCount += 1 }
      }
    }
    return earlierCount + 1
  }
}
