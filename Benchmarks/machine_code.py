"""Says whether a call could have led to a function, from the machine code alone. It shares no code with Shark."""

import bisect
import enum
import functools
import mmap
import struct
from typing import Any, Iterator, Optional

import capstone
from elftools.elf.elffile import ELFFile

DECODER = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
NO_OP = 0x90
DIRECT_CALL = 0xE8
DIRECT_CALL_BYTES = 5
LONGEST_CALL_BYTES = 9
# The first instructions of a signal's trampoline: mov $15,%rax; syscall.
SIGNAL_RETURN = bytes.fromhex("48c7c00f0000000f05")
# A version of 1, and a table of 32-bit offsets from the header: the Linux Standard Base, on .eh_frame_hdr.
FRAME_HEADER = bytes.fromhex("011b033b")
MOST_TAIL_CALLS = 2000


class Verdict(enum.Enum):
    # A direct call, which leads there by itself or through direct jumps.
    PROVEN = enum.auto()
    # A call or a jump through a register or a table, which can lead anywhere.
    POSSIBLE = enum.auto()
    IMPOSSIBLE = enum.auto()


class Binary:
    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            self.bytes = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            elf = ELFFile(file)
            headers = [segment.header for segment in elf.iter_segments()]
            sections = {section.name: section.header.sh_addr for section in elf.iter_sections()}
        self.loads: list[Any] = [header for header in headers if header.p_type == "PT_LOAD"]
        self.functions = sorted(
            extent
            for header in headers
            if header.p_type == "PT_GNU_EH_FRAME"
            for extent in self.described_functions(header.p_vaddr)
        )
        if ".gopclntab" in sections:
            self.functions = self.go_functions(sections[".gopclntab"], sections[".text"])
        self.starts = [start for start, _ in self.functions]

    def read(self, address: int, count: int) -> bytes:
        for load in self.loads:
            if load.p_vaddr <= address < load.p_vaddr + load.p_filesz:
                offset = address - load.p_vaddr + load.p_offset
                return self.bytes[offset:offset + count]
        return b""

    def address_of(self, offset: int) -> int:
        loads = [load for load in self.loads if load.p_offset <= offset < load.p_offset + load.p_filesz]
        return int(offset - loads[0].p_offset + loads[0].p_vaddr) if loads else offset

    def is_code(self, address: int) -> bool:
        return any(load.p_flags & 1 and load.p_vaddr <= address < load.p_vaddr + load.p_filesz for load in self.loads)

    def is_signal_return(self, address: int) -> bool:
        return self.read(address, len(SIGNAL_RETURN)) == SIGNAL_RETURN

    def is_goroutine_exit(self, address: int) -> bool:
        """Go plants a return address in `goexit`, between a no-op and a call, at the bottom of each stack."""
        has_shape = self.read(address, 2) == bytes([NO_OP, DIRECT_CALL])
        return has_shape and self.function(address - 1) != self.function(address)

    def described_functions(self, header: int) -> Iterator[tuple[int, int]]:
        if self.read(header, 4) != FRAME_HEADER:
            return
        (count,) = struct.unpack("<I", self.read(header + 8, 4))
        for start, description in struct.iter_unpack("<ii", self.read(header + 12, 8 * count)):
            # A description has its length, its CIE and its start before the function's size.
            (size,) = struct.unpack("<I", self.read(header + description + 12, 4))
            yield header + start, header + start + size

    def go_functions(self, table: int, text: int) -> list[tuple[int, int]]:
        """The layout is that of `pcHeader` and `functab`, from Go 1.18 on."""
        count, *_, offset = struct.unpack("<8Q", self.read(table + 8, 64))
        starts = [text + start for start, _ in struct.iter_unpack("<II", self.read(table + offset, 8 * count + 8))]
        return list(zip(starts, starts[1:]))

    def function(self, address: int) -> Optional[tuple[int, int]]:
        index = bisect.bisect_right(self.starts, address) - 1
        return self.functions[index] if index >= 0 and address < self.functions[index][1] else None

    def direct_target(self, return_address: int) -> Optional[int]:
        code = self.read(return_address - DIRECT_CALL_BYTES, DIRECT_CALL_BYTES)
        if len(code) < DIRECT_CALL_BYTES or code[0] != DIRECT_CALL:
            return None
        target = return_address + int.from_bytes(code[1:], "little", signed=True)
        return target if self.is_code(target) else None

    def follows_indirect_call(self, return_address: int) -> bool:
        for size in range(2, LONGEST_CALL_BYTES + 1):
            for _, length, mnemonic, operand in DECODER.disasm_lite(self.read(return_address - size, size), 0, 1):
                if length == size and mnemonic.endswith("call") and not operand.startswith("0x"):
                    return True
        return False

    @functools.cache
    def exits(self, function: tuple[int, int]) -> Optional[set[int]]:
        """Where a function jumps or falls out to. None where it has an indirect jump, or cannot be decoded."""
        start, end = function
        targets = set()
        reached = start
        last = ""
        for address, length, mnemonic, operand in DECODER.disasm_lite(self.read(start, end - start), start):
            reached = address + length
            last = mnemonic.split()[-1]
            if last.startswith("j"):
                if not operand.startswith("0x"):
                    return None
                targets.add(int(operand, 16))
        if last not in ("ret", "jmp", "call", "ud2", "int3", "hlt", "nop"):
            targets.add(end)
        return {target for target in targets if not start <= target < end} if reached == end else None

    def judge(self, return_address: int, callee_binary: "Binary", callee: int) -> Verdict:
        target = self.direct_target(return_address)
        if target is None:
            return Verdict.POSSIBLE if self.follows_indirect_call(return_address) else Verdict.IMPOSSIBLE
        wanted = self.function(callee) if callee_binary is self else None
        pending = [self.function(target)]
        seen = set(pending)
        # Code with no description has no known end, so neither a way into it nor one out of it can be ruled out.
        is_open = callee_binary is self and wanted is None
        while pending and len(seen) < MOST_TAIL_CALLS:
            function = pending.pop()
            if function is not None and function == wanted:
                return Verdict.PROVEN
            exits = None if function is None else self.exits(function)
            is_open = is_open or exits is None
            following = {self.function(address) for address in exits or ()} - seen
            pending += following
            seen |= following
        return Verdict.POSSIBLE if is_open or pending else Verdict.IMPOSSIBLE


@functools.cache
def binary(path: str) -> Optional[Binary]:
    """None for code that has no file, such as the vDSO's and a JIT's."""
    try:
        with open(path, "rb") as file:
            is_elf = file.read(4) == b"\x7fELF"
    except OSError:
        return None
    return Binary(path) if is_elf else None
