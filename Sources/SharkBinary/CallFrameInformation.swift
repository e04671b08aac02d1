import CElfUtils
import Glibc
import SharkModel
import SharkUnwind

/// One table of call frame information, `.eh_frame` or `.debug_frame`, through libdw.
package final class CallFrameInformation {
  private typealias Operations = UnsafeBufferPointer<Dwarf_Op>

  struct Row {
    let rule: UnwindRule
    let end: FileAddress
    /// Whether the function has saved the register of its result, as one does to hand an exception to a landing pad.
    let savesResult: Bool
  }

  private let handle: OpaquePointer
  private let owner: AnyObject
  /// The table for the addresses that this one lacks.
  private var next: CallFrameInformation?
  /// Where libdw may put the operations for one register.
  private let scratch = UnsafeMutablePointer<Dwarf_Op>.allocate(capacity: 3)

  package init?(exceptionFramesOf elf: ElfFile) {
    guard let handle = dwarf_getcfi_elf(elf.handle) else { return nil }
    self.handle = handle
    owner = elf
    next = elf.withOriginalFrames.flatMap(CallFrameInformation.init(exceptionFramesOf:))
  }

  init?(debugFramesOf elf: ElfFile) {
    guard elf.hasDebugSection("frame"), let dwarf = DwarfFile(elf.file, parts: ["frame"]),
      let handle = dwarf_getcfi(dwarf.handle)
    else { return nil }
    self.handle = handle
    owner = dwarf
  }

  deinit {
    scratch.deallocate()
    // A `.debug_frame` table belongs to its DWARF handle, and ends with it.
    if owner is ElfFile { dwarf_cfi_end(handle) }
  }

  package func covers(_ address: FileAddress) -> Bool {
    var frame: OpaquePointer?
    defer { free(UnsafeMutableRawPointer(frame)) }
    return dwarf_cfi_addrframe(handle, address.value, &frame) == 0 || next?.covers(address) == true
  }

  /// The smallest rule that means the same as the table's row, and the address at which that row ends.
  func rule(at address: FileAddress, registers: RegisterSet) -> Row? {
    var frame: OpaquePointer?
    guard dwarf_cfi_addrframe(handle, address.value, &frame) == 0 else {
      return next?.rule(at: address, registers: registers)
    }
    defer { free(UnsafeMutableRawPointer(frame)) }
    var isSignalFrame = false
    var end: Dwarf_Addr = 0
    var first: UnsafeMutablePointer<Dwarf_Op>?
    var count = 0
    let column = Int(dwarf_frame_info(frame, nil, &end, &isSignalFrame))
    guard column == registers.returnAddressColumn || (registers.hasLinkRegister && column >= 0),
      dwarf_frame_cfa(frame, &first, &count) == 0, count > 0
    else { return nil }
    let frameAddress = Operations(start: first, count: count)
    let result = isSignalFrame ? nil : registers.dwarf.firstIndex(of: registers.result)
    let savesResult = result.flatMap { recovery(ofColumn: $0, in: frame) }?.isEmpty == false
    if !isSignalFrame, column == registers.returnAddressColumn,
      let simple = simpleRule(of: frame, frameAddress: frameAddress, registers: registers)
    {
      return Row(rule: .simple(simple), end: FileAddress(end), savesResult: savesResult)
    }
    let description = description(
      of: frame, frameAddress: Expression(frameAddress, registers: registers), isSignalFrame: isSignalFrame,
      returnColumn: column, registers: registers)
    return description.map { Row(rule: UnwindRule($0), end: FileAddress(end), savesResult: savesResult) }
  }

  /// How to recover a caller's register. No operations means "unchanged", or with a base address "undefined". libdw's
  /// defaults call a preserved register of x86-64 undefined, so the difference counts only for the link register.
  private func recovery(ofColumn column: Int, in frame: OpaquePointer?) -> Operations? {
    var first: UnsafeMutablePointer<Dwarf_Op>?
    var count = 0
    guard dwarf_frame_register(frame, Int32(column), scratch, &first, &count) == 0 else { return nil }
    return Operations(start: first, count: count)
  }

  private func simpleRule(of frame: OpaquePointer?, frameAddress: Operations, registers: RegisterSet) -> SimpleRule? {
    guard frameAddress.count == 1, frameAddress[0].atom == DW_OP_bregx,
      let offset = Int32(exactly: Int64(bitPattern: frameAddress[0].number2))
    else { return nil }
    let base = registers[dwarf: frameAddress[0].number]
    guard let way = recovery(ofColumn: registers.returnAddressColumn, in: frame),
      var rule = registers.hasLinkRegister && way.baseAddress == nil
        ? .leaf(base: base, offset: offset)
        : Self.slot(way).flatMap({ SimpleRule(base: base, offset: offset, returnAddressAt: $0) })
    else { return nil }
    for (column, register) in registers.dwarf.enumerated() where register.outlivesCalls {
      guard register != .programCounter && register != .link else { continue }
      guard let list = recovery(ofColumn: column, in: frame) else { return nil }
      let isFrameAddress = list.count == 2 && list[0].atom == DW_OP_call_frame_cfa && list[1].atom == DW_OP_stack_value
      if list.isEmpty || (register == .stackPointer && isFrameAddress) { continue }
      guard let slot = Self.slot(list), rule.save(register, at: slot) else { return nil }
    }
    return rule
  }

  /// The distance from the frame address, for a register that is saved there.
  private static func slot(_ list: Operations) -> Int64? {
    let isSlot = list.count == 2 && list[0].atom == DW_OP_call_frame_cfa && list[1].atom == DW_OP_plus_uconst
    return isSlot ? Int64(bitPattern: list[1].number) : nil
  }

  private func description(
    of frame: OpaquePointer?, frameAddress: Expression, isSignalFrame: Bool, returnColumn: Int, registers: RegisterSet
  ) -> FrameDescription? {
    var recoveries: [(register: Register, recovery: FrameDescription.Recovery)] = []
    // Only a signal frame restores the registers that a call would have overwritten.
    for (column, own) in registers.dwarf.enumerated() where isSignalFrame || own.outlivesCalls || column == returnColumn
    {
      guard let list = recovery(ofColumn: column, in: frame) else { return nil }
      let register = column == returnColumn ? .programCounter : own
      guard let last = list.last else {
        // Assembly code may name another register that it has moved the return address to.
        let holdsReturnAddress = register != own && (list.baseAddress == nil || own != .link)
        if holdsReturnAddress { recoveries.append((register, .value(Expression([.register(own, plus: 0)])))) }
        continue
      }
      let expression = Expression(list, registers: registers)
      let isValue = last.atom == DW_OP_stack_value || last.atom == DW_OP_regx
      recoveries.append((register, isValue ? .value(expression) : .savedAt(expression)))
    }
    return FrameDescription(frameAddress: frameAddress, registers: recoveries, isSignalFrame: isSignalFrame)
  }
}

extension Expression {
  fileprivate init(_ list: UnsafeBufferPointer<Dwarf_Op>, registers: RegisterSet) {
    var operations: [Operation] = []
    for item in list {
      switch Int(item.atom) {
      case DW_OP_stack_value, DW_OP_nop: break
      case DW_OP_lit0...DW_OP_lit31: operations.append(.constant(UInt64(Int(item.atom) - DW_OP_lit0)))
      case DW_OP_const1u...DW_OP_consts: operations.append(.constant(item.number))
      case DW_OP_breg0...DW_OP_breg31:
        let register = registers[dwarf: UInt64(Int(item.atom) - DW_OP_breg0)]
        operations.append(.register(register, plus: Int64(bitPattern: item.number)))
      case DW_OP_bregx:
        operations.append(.register(registers[dwarf: item.number], plus: Int64(bitPattern: item.number2)))
      case DW_OP_regx: operations.append(.register(registers[dwarf: item.number], plus: 0))
      case DW_OP_plus_uconst: operations += [.constant(item.number), .binary(.add)]
      case DW_OP_pick: operations.append(.pick(Int(UInt8(clamping: item.number))))
      case let atom: operations.append(Self.withoutOperands[atom] ?? .unsupported)
      }
    }
    self.init(operations)
  }

  private static let withoutOperands: [Int: Operation] = [
    DW_OP_call_frame_cfa: .frameAddress, DW_OP_deref: .load, DW_OP_dup: .pick(0), DW_OP_over: .pick(1),
    DW_OP_drop: .drop,
    DW_OP_swap: .swap, DW_OP_neg: .negate, DW_OP_not: .not, DW_OP_plus: .binary(.add), DW_OP_minus: .binary(.subtract),
    DW_OP_mul: .binary(.multiply), DW_OP_and: .binary(.and), DW_OP_or: .binary(.or), DW_OP_xor: .binary(.xor),
    DW_OP_shl: .binary(.shiftLeft), DW_OP_shr: .binary(.shiftRight), DW_OP_eq: .binary(.equal),
    DW_OP_ne: .binary(.notEqual),
    DW_OP_lt: .binary(.less), DW_OP_le: .binary(.lessOrEqual), DW_OP_gt: .binary(.greater),
    DW_OP_ge: .binary(.greaterOrEqual),
  ]
}
