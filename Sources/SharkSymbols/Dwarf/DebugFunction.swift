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
    function.file = files.path(DW_AT_decl_file, of: self)
    function.line = UInt32(clamping: number(DW_AT_decl_line) ?? 0)
    // Swift and Rust mark little as external, and their names say where they belong.
    let isQualified = (symbol ?? linkageName).map { SymbolName.isSwift($0) || SymbolName.isRust($0) } ?? false
    if attribute(DW_AT_external) == nil && !function.file.isEmpty && !isQualified { function.kind = .fileLocal }
    return function
  }

  /// gcc gives no linkage name to a C++ function that is local to its file, so the name is built from its scopes.
  private func qualified(_ name: String, shared: [UInt8]) -> String {
    let declaration = declaration
    let language = Int(clamping: unit?.number(DW_AT_language) ?? 0)
    // A unit that dwz made has no language.
    guard
      [0, DW_LANG_C_plus_plus, DW_LANG_C_plus_plus_03, DW_LANG_C_plus_plus_11, DW_LANG_C_plus_plus_14].contains(
        language)
    else { return name }
    let scopes = declaration.scopes.filter { $0.tag != DW_TAG_lexical_block }.map {
      $0.text(DW_AT_name, shared: shared)
        ?? ($0.tag == DW_TAG_namespace ? "(anonymous namespace)" : name == "operator()" ? "{lambda}" : "{unnamed type}")
    }
    return (scopes + [name]).joined(separator: "::")
  }
}
