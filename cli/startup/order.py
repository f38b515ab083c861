"""Writes order.ld, which has the linker put the code of `say` and `wait` side by side.

Spread over the binary, that code costs a page fault for each 64 KiB that it touches. The list names
functions without their hashes, so it outlives most changes, and a stale line does no harm. Run
`python3 cli/startup/order.py` when the start-up figures slip. It needs valgrind.
"""

import os
import re
import subprocess
import tempfile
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
MAP_LINE = re.compile(r"\s*\w+ +\w+ +(\w+) +\d+ +\S*/(?:lib)?(\w+)-[0-9a-f]{16}\S*:\((\.text\.\S+)\)")


def plain(symbol: str) -> str:
    return re.sub(r"^\.text\.(unlikely\.)?|\.llvm\.\d+$", "", symbol)


def pattern(crate: str, section: str) -> str:
    legacy = re.sub(r"17h[0-9a-f]{16}E.*|(\.llvm\.\d+)?$", "*", section, count=1)
    return f"*{crate}-*({re.sub(r'Cs[0-9a-zA-Z]+_', 'Cs*_', legacy)})"


def functions_run(binary: Path, folder: str) -> Iterator[str]:
    new = "new room --topic Order --seats bob --as alice --rounds 9"
    subprocess.run([binary, *new.split()], cwd=folder, check=True, capture_output=True)
    trace = "valgrind --tool=callgrind --demangle=no --compress-strings=no --callgrind-out-file=out"
    for command in COMMANDS:
        # The last one times out, as it should.
        words = [*trace.split(), str(binary), *command.split()]
        subprocess.run(words, cwd=folder, check=False, capture_output=True)
        yield from re.findall(r"^fn=([^'\n]+)", Path(folder, "out").read_text(), re.MULTILINE)


def script(link_map: str, functions: Iterator[str]) -> str:
    patterns: dict[str, str] = {}
    sizes: Counter[str] = Counter()
    for size, crate, section in MAP_LINE.findall(link_map):
        patterns[plain(section)] = pattern(crate, section)
        sizes[pattern(crate, section)] += int(size, 16)
    wanted = {patterns[name] for name in map(plain, functions) if name in patterns}
    lines = "\n".join(sorted(wanted, key=lambda line: (sizes[line] > LARGE_BYTES, line)))
    heading = "/* Written by order.py. */"
    return f"{heading}\nSECTIONS {{ .text.startup : {{\n{lines}\n}} }} INSERT BEFORE .text;\n"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        link_map = Path(folder, "map")
        build = ["cargo", "rustc", "--release", "--bin", "substrate", "--"]
        subprocess.run([*build, f"-Clink-arg=-Wl,-Map={link_map}"], cwd=PROJECT, check=True)
        functions = functions_run(TARGET / "release/substrate", folder)
        (HERE / "order.ld").write_text(script(link_map.read_text(), functions))


if __name__ == "__main__":
    main()
