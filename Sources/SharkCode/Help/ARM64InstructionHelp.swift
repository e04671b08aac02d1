extension InstructionHelp {
  static let arm64 = InstructionHelp(ARM64Help.groups, derive: ARM64Help.derived)
}

private enum ARM64Help {
  static let groups: KeyValuePairs<String, String> = [
    "mov movz movi fmov": "Copies a register or a constant into the first operand.",
    "movk": "Replaces 16 bits of a register, to build a large constant.",
    "movn mvn mvni": "Copies a value with every bit flipped.",
    "adr": "Works out an address near this instruction.",
    "adrp": "Works out the address of a 4 KB page. A later instruction adds the rest.",
    "ldr ldur": "Loads from memory. Samples just after it often mean a cache miss.",
    "ldrb ldurb ldrh ldurh": "Loads 1 or 2 bytes, and fills the rest of the register with zeros.",
    "ldrsb ldursb ldrsh ldursh ldrsw ldursw": "Loads a narrow value, and keeps its sign.",
    "ldp ldnp ldpsw": "Loads two registers from neighbouring places.",
    "str stur": "Stores a register in memory.", "strb sturb strh sturh": "Stores the low 1 or 2 bytes of a register.",
    "stp stnp": "Stores two registers in neighbouring places. With x29 and x30, it makes the function's frame.",
    "ld1 ld2 ld3 ld4 ld1r": "Loads the elements of vectors.", "st1 st2 st3 st4": "Stores the elements of vectors.",
    "prfm": "Asks for memory to be cached before it is needed.",
    "add": "Adds two values into the first operand.", "sub": "Subtracts the last operand from the one before it.",
    "adds": "Adds, and sets the flags.", "subs": "Subtracts, and sets the flags.",
    "adc adcs": "Adds with the carry of an earlier addition, for numbers wider than a register.",
    "sbc sbcs": "Subtracts with the borrow of an earlier subtraction.", "neg negs fneg": "Changes the sign.",
    "mul": "Multiplies integers.", "smull umull": "Multiplies into a result of twice the width.",
    "smulh umulh": "Gives the upper 64 bits of a product, often in place of a division by a constant.",
    "madd smaddl umaddl mla fmadd fmla": "Multiplies and adds in one step.",
    "msub smsubl umsubl mls fmsub fmls": "Multiplies and subtracts in one step.",
    "sdiv udiv": "Divides integers. It is several times slower than a product.",
    "and": "Keeps the bits that both sources have.", "ands": "ANDs, and sets the flags.",
    "orr": "Keeps the bits that either source has.", "orn": "ORs one source with the flipped bits of the other.",
    "eor": "Keeps the bits in which the sources differ.",
    "bic bics": "Keeps the bits of one source that the other lacks.",
    "lsl shl": "Shifts left, which multiplies by a power of two.", "lsr ushr": "Shifts right, and fills with zeros.",
    "asr sshr": "Shifts right, and keeps the sign.",
    "ror": "Rotates the bits: those that leave at one end come in at the other.",
    "extr ext": "Takes a stretch out of two registers that stand end to end.",
    "ubfx sbfx": "Takes a field of bits out of a register.", "ubfiz sbfiz": "Shifts a field of bits into place.",
    "bfi bfxil": "Puts a field of bits into a register, and leaves the rest.",
    "sxtb sxth sxtw": "Widens a value, and keeps its sign.", "uxtb uxth": "Widens a value, and fills with zeros.",
    "clz": "Counts the zeros above the highest bit that is set.", "cnt": "Counts the bits that are set in each byte.",
    "rbit": "Reverses the order of the bits.", "rev rev16 rev32 rev64": "Reverses the order of the bytes.",
    "cmp": "Subtracts only to set the flags, for a later branch or choice.", "cmn": "Adds only to set the flags.",
    "tst": "ANDs only to set the flags.", "fcmp fcmpe": "Compares two floating-point numbers, and sets the flags.",
    "ccmp ccmn fccmp": "Compares only if a condition holds, which joins two tests with no branch.",
    "csel fcsel": "Picks one of two registers by a condition, with no branch.",
    "cset csetm": "Gives 1, or all ones, if a condition holds, and else 0.",
    "csinc cinc csinv cinv csneg cneg": "Picks a value or a changed one by a condition, with no branch.",
    "b": "Jumps. To another function, it is a call that does not return here.",
    "br": "Jumps to the address in a register.",
    "bl": "Calls a function, with the return address in x30. Its total includes the callee's time.",
    "blr": "Calls the function whose address is in a register. Its total includes the callee's time.",
    "ret": "Returns to the address in x30.",
    "retaa retab": "Checks the signature of the address in x30, and returns to it.",
    "cbz": "Jumps if a register is zero.", "cbnz": "Jumps if a register is not zero.",
    "tbz": "Jumps if one bit of a register is clear.", "tbnz": "Jumps if one bit of a register is set.",
    "svc": "Calls the kernel: x8 says what for. Time in the kernel shows on the next instruction.",
    "nop": "Does nothing. It pads code so that a loop or a function is aligned.",
    "hint": "Gives the CPU a hint, which an older one ignores.",
    "bti": "Marks where an indirect call or jump may land, and otherwise does nothing.",
    "paciasp pacibsp": "Signs the return address, so that a change to it is noticed.",
    "autiasp autibsp": "Checks the signature of the return address.",
    "yield wfe": "Tells the CPU that this loop only waits, as for a spin lock.",
    "brk udf": "Traps. It stands where the program must never get.",
    "mrs": "Reads a system register, such as the thread pointer or the clock.", "msr": "Writes a system register.",
    "dmb dsb": "Keeps earlier accesses to memory before later ones.", "isb": "Empties the CPU's pipeline.",
    "fadd": "Adds floating-point numbers.", "fsub": "Subtracts floating-point numbers.",
    "fmul": "Multiplies floating-point numbers.",
    "fdiv": "Divides floating-point numbers. It is slower than a product.",
    "fsqrt": "Takes a square root.", "fabs abs": "Drops the sign.",
    "fmin fminnm smin umin": "Keeps the lesser value.", "fmax fmaxnm smax umax": "Keeps the greater value.",
    "scvtf ucvtf": "Converts an integer to a floating-point number.",
    "dup": "Copies one value into every element of a vector.", "ins": "Puts a value into an element of a vector.",
    "umov smov": "Takes an element out of a vector.", "addv addp": "Adds up the elements within a vector.",
    "cmeq cmgt cmge cmhi cmhs cmtst": "Compares two vectors, element by element.",
    "bsl bit bif": "Picks each bit from one of two vectors.",
    "tbl zip1 zip2 uzp1 uzp2 trn1 trn2": "Reorders the elements of vectors.",
  ]

  /// By the start of a mnemonic. Its end gives the width and the order in memory.
  private static let families: KeyValuePairs<String, String> = [
    "ldaxr": exclusiveLoad, "ldxr": exclusiveLoad, "stlxr": exclusiveStore, "stxr": exclusiveStore,
    "ldar": "Loads before any later access to memory.", "stlr": "Stores after all earlier accesses to memory.",
    "cas": "Stores a new value only if memory still holds the expected one." + contention,
    "ldadd": "Adds to memory atomically." + contention, "swp": "Swaps a register with memory atomically." + contention,
    "fcvt": "Converts a floating-point number to an integer, or to another size.",
    "frint": "Rounds a floating-point number.", "crc32": "Adds bytes to a checksum.",
    "aes": "Does one step of AES.", "sha1": "Does one step of SHA-1.", "sha256": "Does one step of SHA-256.",
  ]
  private static let contention = " It is slow while other CPUs use the same cache line."
  private static let exclusiveLoad = "Loads, and watches the place for the store that ends an atomic update."
  private static let exclusiveStore = "Ends an atomic update. It fails if another CPU wrote there since the load."

  private static let conditions = [
    "eq": "equal, or zero", "ne": "not equal, or not zero", "mi": "negative", "pl": "not negative",
    "lt": "less (signed)", "le": "less or equal (signed)", "gt": "greater (signed)", "ge": "greater or equal (signed)",
    "lo": "less (unsigned)", "ls": "less or equal (unsigned)", "hi": "greater (unsigned)",
    "hs": "greater or equal (unsigned)", "vs": "an overflow, or NaN", "vc": "no overflow",
  ]

  @Sendable static func derived(_ mnemonic: String, from _: [String: String]) -> String? {
    if mnemonic.hasPrefix("b."), let condition = conditions[String(mnemonic.dropFirst(2))] {
      return "Jumps if the last comparison or result was \(condition)."
    }
    return families.first { mnemonic.hasPrefix($0.key) }?.value
  }
}
