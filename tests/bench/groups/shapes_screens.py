"""The screens on unusual shapes, in a pseudo-terminal of 200 by 50."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from growth import Figures, Make, against_a_tenth, made, run, slowest
from harness import Row, peak_mib
from pty_screen import screen
from room_workload import ROOM
from shaped import deep, dense, large_payload, long_entries, many_rooms, many_runs, many_seats, wide

UP, DOWN, PAGE_UP, PAGE_DOWN = b"\x1b[A", b"\x1b[B", b"\x1b[5~", b"\x1b[6~"
CTRL_HOME, CTRL_END, BACKSPACE = b"\x1b[1;5H", b"\x1b[1;5F", b"\x7f"
CTRL_F, CTRL_K, CTRL_O, CTRL_R, TAB, ESCAPE = b"\x06", b"\x0b", b"\x0f", b"\x12", b"\t", b"\x1b"

IN_A_ROOM = [b"a", BACKSPACE, PAGE_UP, PAGE_UP, CTRL_HOME, PAGE_DOWN, CTRL_END]
IN_A_ROOM += [CTRL_K, b"s", ESCAPE, CTRL_O, b"r", b"9", BACKSPACE, ESCAPE, CTRL_F, b"x", ESCAPE]
IN_ITS_HISTORY = [CTRL_R, b"G", b"h", b"v", b"g"]
IN_A_RUN = [b"l", b"l", b"G", b"h", b"w", b"v", b"z", b"z", TAB, TAB, TAB, UP, DOWN, b"z", UP, b"g"]
IN_THE_BROWSER = [DOWN, PAGE_DOWN, b"G", b"g", b"/", b"a", ESCAPE]
# What the frame after such a key must hold.
SHOWN = {CTRL_K: b"Commands", CTRL_R: b"Lanes", b"/": b"Filter"}


def use(project: Path, arguments: str, holding: bytes, keys: Sequence[bytes]) -> Figures:
    with screen(project, *arguments.split()) as opened:
        if holding not in opened.first_frame:
            opened.frame(holding)
        opened.drain(0.3)
        times = {
            f"{n} {key!r}": opened.key_ms(key, SHOWN.get(key, b"")) for n, key in enumerate(keys)
        }
        return {
            "first frame": opened.first_frame_ms,
            **slowest("keys", times),
            "the screen's memory": peak_mib(opened.process.pid),
        }


def one_entry(project: Path, text: str) -> None:
    (project / "text").write_text(text)
    run(project, f"new {ROOM} --topic T --seats a --as chair")
    run(project, f"say {ROOM} --file text --as chair")


def short_lines(project: Path, lines: int) -> None:
    one_entry(project, "".join(f"*line* {number}\n" for number in range(lines)))


def long_table(project: Path, rows: int) -> None:
    cells = (f"| {number} | `client` {number} | sends XML | 2% |\n" for number in range(rows))
    one_entry(project, "| No | Who | What | Share |\n|---|---|---|--:|\n" + "".join(cells))


def in_a_room(make: Make, size: int) -> Figures:
    room = made(make, size), f"tui {ROOM} --as chair", b"chair"
    history = {f"replaying it, {work}": it for work, it in use(*room, IN_ITS_HISTORY).items()}
    del history["replaying it, first frame"]
    return use(*room, IN_A_ROOM) | history


def in_a_run(make: Make, size: int) -> Figures:
    project = made(make, size)
    ran = json.loads(run(project, "run shape.yaml --json"))["run"]
    run(project, f"run --resume {ran} --answer yes")
    return use(project, f"replay {ran}", b"run_started", IN_A_RUN)


def in_the_browser(runs: int) -> Figures:
    return use(made(many_runs, runs), "replay", b"completed", IN_THE_BROWSER)


def rows() -> Iterator[Row]:
    for shape, measure, make, size in [
        ("{:,} seats", in_a_room, many_seats, 200),
        ("{:,} rooms", in_a_room, many_rooms, 1_000),
        ("20 entries of {:,} KiB", in_a_room, long_entries, 1_000),
        ("An entry of {:,} lines", in_a_room, short_lines, 70_000),
        ("A table of {:,} rows", in_a_room, long_table, 20_000),
        ("A chain of {:,} producers", in_a_run, deep, 5_000),
        ("{:,} producers at once", in_a_run, wide, 5_000),
        ("A web of {:,} producers", in_a_run, dense, 2_000),
        ("A payload of {:,} KiB", in_a_run, large_payload, 20_000),
    ]:
        yield from against_a_tenth(shape, size, partial(measure, make))
    yield from against_a_tenth("{:,} runs", 5_000, in_the_browser)
