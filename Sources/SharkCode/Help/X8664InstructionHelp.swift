extension InstructionHelp {
  static let amd64 = InstructionHelp(
    X8664Help.groups,
    prefixes: [
      "lock": "The prefix makes it atomic, which is slow while other CPUs use the same cache line.",
      "rep": "The prefix repeats a string operation rcx times.",
      "repe": "The prefix repeats it while the values are equal.",
      "repne": "The prefix repeats it while the values differ.",
      "notrack": "The prefix lets it land where there is no endbr64.",
      "bnd": "The prefix does nothing on today's CPUs.",
    ], derive: X8664Help.derived)
}

private enum X8664Help {
  static let groups: KeyValuePairs<String, String> = [
    "mov movabs": "Copies the second operand into the first. Samples just after a load often mean a cache miss.",
    "movzx": "Copies a narrow value into a wider register, and fills the rest with zeros.",
    "movsx movsxd": "Copies a narrow value into a wider register, and keeps its sign.",
    "cbw cwde cdqe": "Widens the value in rax's lower part to twice its size, and keeps its sign.",
    "cwd cdq cqo": "Fills rdx with the sign of rax, usually before a signed division.",
    "lea": "Works out an address without reading memory. Compilers also use it for plain sums.",
    "xchg": "Swaps two values. With memory it is atomic, and so slow.",
    "bswap movbe": "Reverses the order of the bytes.",
    "push": "Puts a value on the stack.", "pop": "Takes a value off the stack.",
    "leave": "Drops the function's frame, and restores the caller's frame pointer.",
    "add": "Adds the second operand to the first.", "sub": "Subtracts the second operand from the first.",
    "adc adcx adox": "Adds with the carry of an earlier addition, for numbers wider than a register.",
    "sbb": "Subtracts with the borrow of an earlier subtraction.",
    "inc": "Adds one.", "dec": "Subtracts one.", "neg": "Changes the sign.",
    "imul": "Multiplies signed integers.",
    "mul mulx": "Multiplies unsigned integers into a result of twice their width.",
    "div idiv":
      "Divides rdx:rax, leaving the quotient in rax and the rest in rdx. It is many times slower than a product.",
    "and": "Keeps the bits that both operands have.", "or": "Keeps the bits that either operand has.",
    "xor": "Keeps the bits in which the operands differ. With one register twice, it sets that to zero.",
    "not": "Flips every bit.", "andn": "Keeps the bits of one source that the other lacks.",
    "shl sal shlx": "Shifts left, which multiplies by a power of two.",
    "shr shrx": "Shifts right, and fills with zeros.", "sar sarx": "Shifts right, and keeps the sign.",
    "shld shrd": "Shifts, and fills with bits from a second register.",
    "rol ror rorx": "Rotates the bits: those that leave at one end come in at the other.",
    "bt": "Copies one bit into the carry flag.",
    "bts btr btc": "Copies one bit into the carry flag, and then changes it.",
    "bsf tzcnt": "Finds the lowest bit that is set.", "bsr lzcnt": "Finds the highest bit that is set.",
    "popcnt": "Counts the bits that are set.", "blsr": "Clears the lowest bit that is set.",
    "bzhi": "Clears the bits from a given position up.", "crc32": "Adds bytes to a CRC-32C checksum.",
    "cmp": "Subtracts only to set the flags, for a later jump or conditional move.",
    "test": "ANDs only to set the flags. With one register twice, it asks whether that is zero or negative.",
    "jmp": "Jumps. To another function, it is a call that does not return here.",
    "call": "Pushes the return address, and jumps to a function. Its total includes the callee's time.",
    "ret": "Returns to the address on top of the stack.",
    "syscall": "Calls the kernel: rax says what for. Time in the kernel shows on the next instruction.",
    "nop": "Does nothing. It pads code so that a loop or a function is aligned.",
    "endbr64": "Marks where an indirect call or jump may land, and otherwise does nothing.",
    "pause": "Tells the CPU that this loop only waits, as for a spin lock.",
    "int3 ud2 hlt": "Traps. It pads code, or stands where the program must never get.",
    "cmpxchg cmpxchg16b": "Stores a new value only if memory still holds the expected one.",
    "xadd": "Adds to memory, and gives back the old value.",
    "mfence lfence sfence": "Waits until earlier accesses to memory are done.",
    "prefetcht0 prefetcht1 prefetcht2 prefetchnta prefetchw": "Asks for memory to be cached before it is needed.",
    "rdtsc rdtscp": "Reads the CPU's clock.",
    "cpuid": "Asks what the CPU can do. In a virtual machine it is very slow.",
    "movsb movsw movsq": "Copies from the address in rsi to that in rdi, and advances both.",
    "stosb stosw stosd stosq": "Stores rax at the address in rdi, and advances that.",
    "movss movsd": "Copies one floating-point number.",
    "movd movq": "Copies 4 or 8 bytes into or out of a vector register.",
    "movaps movapd movdqa": "Copies a whole vector. An address must be aligned.",
    "movups movupd movdqu lddqu": "Copies a whole vector, at any address.",
    "movhps movlps movhpd movlpd movhlps movlhps": "Copies half of a vector.",
    "movntdq movntps movnti": "Stores past the cache, for data that is not read again soon.",
    "comiss comisd ucomiss ucomisd": "Compares two floating-point numbers, and sets the flags.",
    "pxor xorps xorpd": "XORs two vectors. With one register twice, it sets that to zero.",
    "pand andps andpd": "ANDs two vectors.", "por orps orpd": "ORs two vectors.",
    "pandn andnps andnpd": "Keeps the bits of one vector that the other lacks.",
    "ptest": "ANDs two vectors only to set the flags.",
    "pmovmskb movmskps movmskpd": "Gathers the top bit of each element into an integer.",
    "vzeroupper": "Clears the upper halves of the vector registers, so that older SSE code is not slowed.",
  ]

  /// By the start of a mnemonic.
  private static let families: KeyValuePairs<String, String> = [
    "cvt": "Converts between integers and floating-point numbers, or between their sizes.",
    "fmadd": "Multiplies and adds in one step.", "fnmadd": "Multiplies, changes the sign and adds in one step.",
    "fmsub": "Multiplies and subtracts in one step.",
    "padd": "Adds the integers of two vectors.", "psub": "Subtracts the integers of two vectors.",
    "pmul": "Multiplies the integers of two vectors.",
    "pmadd": "Multiplies the integers of two vectors, and adds neighbours.",
    "pcmp": "Compares two vectors, element by element.",
    "pmin": "Keeps the lesser of each pair of integers.", "pmax": "Keeps the greater of each pair of integers.",
    "psll": "Shifts a vector's elements left.", "psr": "Shifts a vector's elements right.",
    "pshuf": "Reorders a vector's elements.", "shuf": "Reorders a vector's elements.",
    "perm": "Reorders a vector's elements.",
    "punpck": "Interleaves the elements of two vectors.", "unpck": "Interleaves the elements of two vectors.",
    "pack": "Narrows the elements of two vectors into one.", "pmov": "Changes the width of a vector's elements.",
    "blend": "Picks each element from one of two vectors.", "pblend": "Picks each element from one of two vectors.",
    "broadcast": "Copies one value into every element of a vector.",
    "pbroadcast": "Copies one value into every element of a vector.",
    "pinsr": "Puts a value into a part of a vector.", "insert": "Puts a value into a part of a vector.",
    "pextr": "Takes a part out of a vector.", "extract": "Takes a part out of a vector.",
    "aes": "Does one step of AES.", "sha1": "Does one step of SHA-1.", "sha256": "Does one step of SHA-256.",
  ]

  private static let arithmetic = [
    "add": "Adds", "sub": "Subtracts", "mul": "Multiplies", "div": "Divides", "sqrt": "Takes the square root of",
    "min": "Keeps the lesser of", "max": "Keeps the greater of", "round": "Rounds",
  ]
  private static let shapes = [
    "ss": "floats, one at a time", "sd": "doubles, one at a time", "ps": "floats, a vector at a time",
    "pd": "doubles, a vector at a time",
  ]

  private static let conditions = [
    "e": "equal, or zero", "ne": "not equal, or not zero", "s": "negative", "ns": "not negative",
    "l": "less (signed)", "le": "less or equal (signed)", "g": "greater (signed)", "ge": "greater or equal (signed)",
    "b": "less (unsigned)", "be": "less or equal (unsigned)", "a": "greater (unsigned)",
    "ae": "greater or equal (unsigned)", "o": "an overflow", "no": "no overflow",
    "p": "of even parity, or NaN", "np": "of odd parity, or not NaN",
  ]
  private static let conditionals = [
    "j": "Jumps", "cmov": "Copies, with no branch,", "set": "Sets a byte to 1, and else to 0,",
  ]

  @Sendable static func derived(_ mnemonic: String, from lines: [String: String]) -> String? {
    for (stem, verb) in conditionals where mnemonic.hasPrefix(stem) {
      if let condition = conditions[String(mnemonic.dropFirst(stem.count))] {
        return "\(verb) if the last comparison or result was \(condition)."
      }
    }
    // AVX puts a `v` before the mnemonics of SSE.
    let plain = String(mnemonic.trimmingPrefix("v"))
    if let verb = arithmetic[String(plain.dropLast(2))], let shape = shapes[String(plain.suffix(2))] {
      return "\(verb) \(shape)."
    }
    return lines[plain] ?? families.first { plain.hasPrefix($0.key) }?.value
  }
}
