import CElfUtils
import SharkModel

/// Which function, and which calls inlined into it, hold each address of one unit.
final class CompilationUnit {
  private typealias Span = (range: Range<UInt64>, entry: DebugEntry)

  private let root: DebugEntry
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
