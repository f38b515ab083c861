"""Commands on unusual shapes, each against a tenth of its size: no time may grow faster than that."""

import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import BINARY, ROUNDS, Row, milliseconds, scratch, substrate
from room_workload import ROOM, fill

SENTENCE = "Two *clients* still send `XML`, and one is ours.\n"


def many_seats(project: Path, count: int) -> None:
    seats = [f"seat{number}" for number in range(count)]
    substrate(project, "new", ROOM, "--topic", "T", "--seats", ",".join(seats), "--as", "chair")
    for seat in ["chair", *seats]:
        substrate(project, "say", ROOM, SENTENCE, "--as", seat)


def many_rooms(project: Path, count: int) -> None:
    for number in range(count):
        substrate(project, "new", f"room{number}", "--topic", SENTENCE, "--seats", "a,b")


def long_entries(project: Path, kib: int) -> None:
    (project / "text").write_text(SENTENCE * (kib * 1024 // len(SENTENCE)))
    substrate(project, "new", ROOM, "--topic", "T", "--seats", "a", "--as", "chair")
    for seat in ["chair", "a"] * 10:
        substrate(project, "say", ROOM, "--file", "text", "--as", seat)


READS = [f"read {ROOM}", f"export {ROOM} --format html", "search clients", "verify"]
ACT = f"decide {ROOM} Done --as chair"
# What it is, how to make it, its size, and the commands to time.
SHAPES: list[tuple[str, Callable[[Path, int], None], int, list[str]]] = [
    ("{:,} seats", many_seats, 200, [ACT, f"status {ROOM}"]),
    ("{:,} rooms", many_rooms, 1_000, ["rooms", "search clients", "verify"]),
    ("20 entries of {:,} KiB", long_entries, 1_000, [*READS, f"status {ROOM}"]),
    ("{:,} entries", fill, 10_000, [*READS[:2], f"fork {ROOM} copy{{}}", f"diff {ROOM} copy0"]),
]


def best_ms(project: Path, line: str) -> float:
    def once(number: int) -> float:
        command, quiet = [BINARY, *line.format(number).split()], subprocess.DEVNULL
        return milliseconds(lambda: subprocess.run(command, cwd=project, stdout=quiet, check=True))

    return min(map(once, range(ROUNDS)))


def rows() -> Iterator[Row]:
    for shape, make, size, lines in SHAPES:
        with scratch() as large, scratch() as small:
            make(large, size)
            make(small, size // 10)
            for line in lines:
                ours, tenth = best_ms(large, line), best_ms(small, line)
                work = f"`{line.split()[0]}`, {shape.format(size)}"
                yield Row(work, ours, "ms", "a tenth of it", tenth)
