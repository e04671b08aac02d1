"""Builds Debian's source of Lua's interpreter, as it is and with changes whose right verdict is known."""

import shutil
import statistics
import subprocess
from pathlib import Path

from harness import ROOT, WORK, WORKLOADS, run

SOURCES = ROOT / ".build" / "lua"
SCRIPT = str(WORKLOADS / "mixed.lua")
HOT_FUNCTION = "luaV_execute"
COLD_FUNCTION = "str_rep"
HOT_GROWTH = 0.04
COLD_GROWTH = 0.05

# Every build has both loops, and only their lengths differ, so that no code moves.
LOOP = """{{ extern unsigned long {name}; unsigned long left = {name}, value = 1;
  while (left--) {{ value = value * 6364136223846793005ul + left; __asm__ volatile("" : "+r"(value)); }} }}"""
PLACES = [
    ("lvm.c", "vmcase(OP_CLOSURE) {", "hot_rounds"),
    ("lstrlib.c", "static int str_rep (lua_State *L) {", "cold_rounds"),
]
CALIBRATION_ROUNDS = 1_000_000


def download() -> Path:
    """With lists of its own, so that the machine's need no deb-src line."""
    if not list(SOURCES.glob("*.orig.tar.gz")):
        (SOURCES / "lists" / "partial").mkdir(parents=True, exist_ok=True)
        mirror = "$(apt-get indextargets --format '$(REPO_URI) $(RELEASE)' 'Label: Debian' | sort | head -1)"
        keyring = "[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"
        apt = "apt-get -qq -o Dir::Etc::sourcelist=$PWD/sources.list -o Dir::Etc::sourceparts=- " \
              "-o Dir::State::lists=$PWD/lists -o Dir::Cache=$PWD"
        subprocess.run(
            f'echo "deb-src {keyring} {mirror} main" >sources.list; {apt} update; {apt} source --download-only lua5.4',
            shell=True, cwd=SOURCES, check=True, stderr=subprocess.DEVNULL)
    return next(SOURCES.glob("*.orig.tar.gz"))


def compile_all(source: Path, name: str, *flags: str) -> str:
    files = [str(file) for file in sorted(source.glob("*.c")) if file.name != "luac.c"]
    run(["cc", "-O2", "-g", "-DLUA_USE_LINUX", "-r", *flags, *files, "-o", name + ".o"])
    return name + ".o"


def link(name: str, code: str, hot: int = 0, cold: int = 0) -> None:
    (WORK / "rounds.c").write_text(
        f'__attribute__((section(".data"))) unsigned long hot_rounds = {hot}, cold_rounds = {cold};\n')
    run(["cc", code, "rounds.c", "-o", name, "-lm", "-ldl"])


def rounds_for_whole_run(code: str) -> tuple[float, float]:
    """For each loop, the length at which it takes as long as the script, by the kernel's accounting."""
    link("hot", code, hot=CALIBRATION_ROUNDS)
    link("cold", code, cold=CALIBRATION_ROUNDS)
    times = [[run([f"./{name}", SCRIPT]).cpu for name in ("base", "hot", "cold")] for _ in range(15)]
    hot, cold = (statistics.median(row[0] / (row[side] - row[0]) for row in times) for side in (1, 2))
    return hot * CALIBRATION_ROUNDS, cold * CALIBRATION_ROUNDS


def build_all() -> None:
    """Makes base, same, renamed, inlined, hot and cold in the benchmarks' folder."""
    shutil.unpack_archive(download(), WORK)
    source = next(WORK.glob("lua-*")) / "src"
    for file, place, name in PLACES:
        text = (source / file).read_text()
        if text.count(place) != 1:
            raise RuntimeError(f"{file} has no single '{place}'")
        (source / file).write_text(text.replace(place, place + LOOP.format(name=name)))
    code = compile_all(source, "base")
    link("base", code)
    link("same", code)
    link("renamed", compile_all(source, "renamed", f"-D{HOT_FUNCTION}=luaV_run"))
    link("inlined", compile_all(source, "inlined", "-fno-inline-functions-called-once"))
    hot, cold = rounds_for_whole_run(code)
    link("hot", code, hot=round(hot * HOT_GROWTH))
    link("cold", code, cold=round(cold * COLD_GROWTH))
