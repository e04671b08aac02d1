import CElfUtils
import SharkModel

/// What an image that holds a CPython interpreter exports. Every build has these, stripped or not, for its extensions.
package struct PythonExports {
  /// Nil for one that is too old to show it.
  package let minor: Int?
  /// The file addresses of `_PyRuntime` and of the evaluator. They are empty where it has none.
  package let runtime: Range<UInt64>
  package let evaluator: Range<UInt64>
  /// How `_PyRuntime` starts in the file.
  package let runtimeBytes: [UInt8]

  /// Before 3.11 there is no `Py_Version`, so a version is known by a function that it added.
  private static let additions = [
    (10, "PyIter_Send"), (9, "PyCMethod_New"), (8, "PyConfig_Read"), (7, "PyContext_New"),
  ]
  /// The size of a `PyTypeObject` in any version. Looking only at such symbols spares most images' names.
  private static let typeSizes: ClosedRange<UInt64> = 384...512

  /// Nil for any other image. It reads `count` bytes of `_PyRuntime`.
  package init?(_ elf: ElfFile, runtimeBytes count: Int) {
    guard let (symbols, names) = elf.dynamicSymbols else { return nil }
    func name(of symbol: GElf_Sym) -> String {
      String(decoding: names.dropFirst(Int(symbol.st_name)).prefix(64).prefix { $0 != 0 }, as: UTF8.self)
    }
    let defined = symbols.lazy.filter { $0.st_shndx != SHN_UNDEF }
    let objects = defined.filter { $0.st_info & 0xF == STT_OBJECT && Self.typeSizes.contains($0.st_size) }
    guard objects.contains(where: { name(of: $0) == "PyCode_Type" }) else { return nil }

    let exported = Dictionary(defined.map { (name(of: $0), $0) }) { first, _ in first }
    // A program that only uses the interpreter may have copies of its types.
    guard exported["PyEval_EvalCode"] != nil else { return nil }
    func extent(_ name: String) -> Range<UInt64> {
      exported[name].map { $0.st_value..<max($0.st_value, $0.st_value &+ $0.st_size) } ?? 0..<0
    }
    func bytes(of name: String, count: Int) -> [UInt8] {
      exported[name].flatMap { elf.bytes(from: $0.st_value) }.map { Array($0.prefix(count)) } ?? []
    }
    // The version's bytes are the release level, and then the micro, minor and major numbers.
    let version = bytes(of: "Py_Version", count: 4)
    minor = version.count == 4 && version[3] == 3 ? Int(version[2]) : Self.additions.first { exported[$1] != nil }?.0
    runtime = extent("_PyRuntime")
    evaluator = extent(Function.pythonEvaluatorName)
    runtimeBytes = bytes(of: "_PyRuntime", count: count)
  }
}
