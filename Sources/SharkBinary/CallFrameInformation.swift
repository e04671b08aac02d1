import CElfUtils
import Glibc
import SharkModel
import SharkUnwind

/// One table of call frame information, `.eh_frame` or `.debug_frame`, through libdw.
package final class CallFrameInformation {
  private let handle: OpaquePointer
  private let owner: AnyObject

  package init?(exceptionFramesOf elf: ElfFile) {
    guard let handle = dwarf_getcfi_elf(elf.handle) else { return nil }
    (self.handle, owner) = (handle, elf)
  }

  init?(debugFramesOf elf: ElfFile) {
    guard elf.hasDebugSection("frame"), let dwarf = DwarfFile(elf.file, parts: ["frame"]),
      let handle = dwarf_getcfi(dwarf.handle)
    else { return nil }
    (self.handle, owner) = (handle, dwarf)
  }

  /// A `.debug_frame` table belongs to its DWARF handle, and ends with it.
  deinit { if owner is ElfFile { dwarf_cfi_end(handle) } }

  package func covers(_ address: FileAddress) -> Bool {
    var frame: OpaquePointer?
    defer { free(UnsafeMutableRawPointer(frame)) }
    return dwarf_cfi_addrframe(handle, address.value, &frame) == 0
  }

  func description(at address: FileAddress) -> FrameDescription? {
    var frame: OpaquePointer?
    guard dwarf_cfi_addrframe(handle, address.value, &frame) == 0 else { return nil }
    defer { free(UnsafeMutableRawPointer(frame)) }
    var isSignalFrame = false
    var (operations, count): (UnsafeMutablePointer<Dwarf_Op>?, Int) = (nil, 0)
    guard dwarf_frame_info(frame, nil, nil, &isSignalFrame) == Register.programCounter.number,
      dwarf_frame_cfa(frame, &operations, &count) == 0, count > 0
    else { return nil }
    let frameAddress = Expression(UnsafeBufferPointer(start: operations, count: count))

    var registers: [(register: Register, recovery: FrameDescription.Recovery)] = []
    let isReadable = withUnsafeTemporaryAllocation(of: Dwarf_Op.self, capacity: 3) { scratch in
      guard let scratch = scratch.baseAddress else { return false }
      for number in 0..<Register.count {
        let register = Register(UInt8(number))
        // Only a signal frame restores the registers that a call would have clobbered.
        guard isSignalFrame || register.isCalleeSaved || register == .stackPointer || register == .programCounter else {
          continue
        }
        guard dwarf_frame_register(frame, Int32(number), scratch, &operations, &count) == 0 else { return false }
        // No operations means "undefined" or "unchanged". libdw's defaults call rbx undefined, so both count as unchanged.
        guard count > 0 else { continue }
        let list = UnsafeBufferPointer(start: operations, count: count)
        let isValue = list[count - 1].atom == DW_OP_stack_value || list[count - 1].atom == DW_OP_regx
        registers.append((register, isValue ? .value(Expression(list)) : .savedAt(Expression(list))))
      }
      return true
    }
    return isReadable
      ? FrameDescription(frameAddress: frameAddress, registers: registers, isSignalFrame: isSignalFrame) : nil
  }
}

extension Expression {
  fileprivate init(_ list: UnsafeBufferPointer<Dwarf_Op>) {
    var operations: [Operation] = []
    for item in list {
      let register = Register(UInt8(clamping: item.number))
      switch Int(item.atom) {
      case DW_OP_stack_value, DW_OP_nop: break
      case DW_OP_lit0...DW_OP_lit31: operations.append(.constant(UInt64(Int(item.atom) - DW_OP_lit0)))
      case DW_OP_const1u...DW_OP_consts: operations.append(.constant(item.number))
      case DW_OP_breg0...DW_OP_breg31:
        operations.append(.register(Register(item.atom - UInt8(DW_OP_breg0)), plus: Int64(bitPattern: item.number)))
      case DW_OP_bregx: operations.append(.register(register, plus: Int64(bitPattern: item.number2)))
      case DW_OP_regx: operations.append(.register(register, plus: 0))
      case DW_OP_plus_uconst: operations += [.constant(item.number), .binary(.add)]
      case DW_OP_pick: operations.append(.pick(Int(register.number)))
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
