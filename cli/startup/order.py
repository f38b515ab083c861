"""Writes order.ld, which has the linker put the code of `say` and `wait` side by side.

Spread over the binary, that code costs a page fault for each 64 KiB that it touches. The list names
functions without their hashes, so it outlives most changes, and a stale line does no harm. Run
`python3 cli/startup/order.py` when the start-up figures slip. It needs valgrind.
"""

import os
import re
import subprocess
import tempfile
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[1]
TARGET = PROJECT / os.environ.get("CARGO_TARGET_DIR", "target")
COMMANDS = (
    "-C . say room First --as alice --json",
    "say room Second --as bob",
    "wait room --as bob --json --timeout 1",
    "say room Third --as bob",
    "wait room --as bob --timeout 0.1",
)
# A generic function's pattern matches all its instances in a crate. Large ones go last.
LARGE_BYTES = 20_000
# Of lld's map: two addresses, the size, the alignment, and the section in its object file.
MAP_LINE = re.compile(r"^ *(\w+) +\w+ +(\w+) +\d+ +(\S+):\((\.text\S*)\)$", re.MULTILINE)
# valgrind hides the instructions that these need, so it never sees them run.
UNSEEN = ("*sha2-*(.text._ZN4sha26sha2567x86_sha8compress*)",)


def pattern(file: str, section: str) -> str:
    crate = re.search(r"/(?:lib)?(\w+)-[0-9a-f]{16}", file)
    legacy = re.sub(r"17h[0-9a-f]{16}E.*|(\.llvm\.\d+)?$", "*", section, count=1)
    place = f"{crate[1]}-*" if crate else Path(file.partition("(")[0]).name + "*"
    names = section if section == ".text" else re.sub(r"Cs[0-9a-zA-Z]+_", "Cs*_", legacy)
    return f"*{place}({names})"


def addresses_run(binary: Path, folder: str) -> Iterator[int]:
    """By address, since several crates can hold a copy of a function under one name."""
    new = "new room --topic Order --seats bob --as alice --rounds 9"
    subprocess.run([binary, *new.split()], cwd=folder, check=True, capture_output=True)
    trace = "valgrind --tool=callgrind --dump-instr=yes --compress-pos=no --callgrind-out-file=out"
    for command in COMMANDS:
        # The last one times out, as it should.
        words = [*trace.split(), str(binary), *command.split()]
        subprocess.run(words, cwd=folder, check=False, capture_output=True)
        run = re.findall(r"^0x\w+", Path(folder, "out").read_text(), re.MULTILINE)
        yield from (int(address, 16) for address in run)


def script(link_map: str, addresses: list[int]) -> str:
    wanted = set(UNSEEN)
    sizes: Counter[str] = Counter()
    for start, size, file, section in MAP_LINE.findall(link_map):
        line, start, size = pattern(file, section), int(start, 16), int(size, 16)
        sizes[line] += size
        if bisect_left(addresses, start) < bisect_left(addresses, start + size):
            wanted.add(line)
    lines = "\n".join(sorted(wanted, key=lambda line: (sizes[line] > LARGE_BYTES, line)))
    heading = "/* Written by order.py. */"
    return f"{heading}\nSECTIONS {{ .text.startup : {{\n{lines}\n}} }} INSERT BEFORE .text;\n"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        link_map = Path(folder, "map")
        build = ["cargo", "rustc", "--release", "--bin", "substrate", "--"]
        subprocess.run([*build, f"-Clink-arg=-Wl,-Map={link_map}"], cwd=PROJECT, check=True)
        addresses = sorted(set(addresses_run(TARGET / "release/substrate", folder)))
        (HERE / "order.ld").write_text(script(link_map.read_text(), addresses))


if __name__ == "__main__":
    main()
