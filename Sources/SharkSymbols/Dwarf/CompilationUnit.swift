import CElfUtils
import SharkModel

/// Which function, and which calls inlined into it, hold each address of one unit.
final class CompilationUnit {
  private typealias Span = (range: Range<UInt64>, entry: DebugEntry)

  struct FirstLine {
    let name: String
    let file: String
    let number: UInt32
    /// Whether the unit has another function of its name, elsewhere in its file.
    var hasNamesake = false
  }

  /// Whether its entries are in a file that was not found.
  let isSkeleton: Bool
  private let root: DebugEntry
  /// The entry that has the line table, which for a split unit is its skeleton.
  private let lineOwner: DebugEntry
  private var firstLines: [UInt: FirstLine]?
  private lazy var functions = findFunctions(insideOthers: false)
  /// gcc puts the code of a local class's methods inside the function around it. That slower search runs on a miss.
  private lazy var allFunctions = findFunctions(insideOthers: true)
  /// For each function that was asked about, its inlined calls, each before those inside it.
  private var inlinedCalls: [UInt: [Span]] = [:]

  init(_ entry: DebugEntry) {
    // With -gsplit-dwarf the unit is a skeleton, and libdw finds the rest in its .dwo file.
    var (type, split) = (UInt8(0), Dwarf_Die())
    let isSplit =
      dwarf_cu_info(entry.die.cu, nil, &type, nil, &split, nil, nil, nil) == 0 && type == DW_UT_skeleton
      && split.addr != nil
    root = isSplit ? DebugEntry(die: split) : entry
    lineOwner = entry
    isSkeleton = type == DW_UT_skeleton && !isSplit
  }

  /// The function at `address`, and then each call inlined there.
  func calls(at address: FileAddress) -> [DebugEntry] {
    func function(in list: [Span]) -> DebugEntry? {
      list.last(atOrBefore: address.value, by: \.range.lowerBound).flatMap {
        $0.range.contains(address.value) ? $0.entry : nil
      }
    }
    guard let function = function(in: functions) ?? function(in: allFunctions) else { return [] }
    let spans = inlinedCalls[function.identity] ?? findInlinedCalls(in: function)
    inlinedCalls[function.identity] = spans
    var chain = [function]
    for span in spans where span.range.contains(address.value) && span.entry.identity != chain.last?.identity {
      chain.append(span.entry)
    }
    return chain
  }

  /// The earliest line that the unit is seen to have inlined from the function of which `call` is an instance. With
  /// `-gline-tables-only`, nothing else says where that function is.
  func firstLine(ofInlined call: DebugEntry, files: SourceFiles) -> FirstLine? {
    if firstLines == nil { firstLines = findFirstLines(files: files) }
    return firstLines?[call.declaration.identity]
  }

  private func findFirstLines(files: SourceFiles) -> [UInt: FirstLine] {
    var found: [UInt: FirstLine] = [:]
    walk(root) { entry in
      guard entry.tag == DW_TAG_inlined_subroutine else { return true }
      let inner = entry.children.filter { $0.tag == DW_TAG_inlined_subroutine }
      let covered = inner.flatMap(\.ranges)
      let own = entry.ranges.map(\.lowerBound).filter { start in !covered.contains { $0.contains(start) } }
      let lines =
        own.compactMap { files.line(at: $0, in: lineOwner) }
        + inner.map { (files.path(DW_AT_call_file, of: $0), UInt32(clamping: $0.number(DW_AT_call_line) ?? 0)) }
      let key = entry.declaration.identity
      for line in lines where line.number > 0 && line.number < found[key]?.number ?? .max {
        let name = entry.text(DW_AT_name, shared: files.sharedStrings) ?? ""
        found[key] = FirstLine(name: name, file: line.file, number: line.number)
      }
      return true
    }
    let numbers = Dictionary(grouping: found.values) { [$0.name, $0.file] }.mapValues { Set($0.map(\.number)) }
    for (key, line) in found { found[key]?.hasNamesake = numbers[[line.name, line.file]]?.count != 1 }
    return found
  }

  private func findFunctions(insideOthers: Bool) -> [Span] {
    var found: [Span] = []
    walk(root) { entry in
      switch entry.tag {
      case DW_TAG_subprogram:
        found += entry.ranges.map { ($0, entry) }
        return insideOthers
      case DW_TAG_namespace, DW_TAG_module: return true
      case DW_TAG_structure_type, DW_TAG_class_type, DW_TAG_union_type, DW_TAG_enumeration_type, DW_TAG_lexical_block:
        return insideOthers
      default: return false
      }
    }
    return found.sorted { $0.range.lowerBound < $1.range.lowerBound }
  }

  private func findInlinedCalls(in function: DebugEntry) -> [Span] {
    var found: [Span] = []
    walk(function) { entry in
      let tag = entry.tag
      if tag == DW_TAG_inlined_subroutine { found += entry.ranges.map { ($0, entry) } }
      return tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block
    }
    return found
  }

  /// Visits the entries below `top` in file order. `visit` says whether to go inside one.
  private func walk(_ top: DebugEntry, _ visit: (DebugEntry) -> Bool) {
    var parents: [DebugEntry] = []
    var next = top.firstChild
    while true {
      if let entry = next {
        if visit(entry), let child = entry.firstChild {
          parents.append(entry)
          next = child
        } else {
          next = entry.nextSibling
        }
      } else {
        guard let parent = parents.popLast() else { return }
        next = parent.nextSibling
      }
    }
  }
}
