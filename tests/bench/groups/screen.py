"""The room screen in a pseudo-terminal of 200 by 50, in a long room against a short one."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from time import perf_counter, sleep

from harness import BINARY, QUICK, Row, check, peak_mib, scratch, substrate
from pty_screen import Screen, screen
from room_workload import ROOM, filled

SHORT, LONG = 100, 10_000 if QUICK else 100_000
STARTS = 5 if QUICK else 15
KEYS = 10 if QUICK else 30
IDLE_SECONDS = 5 if QUICK else 30
JOIN = ("tui", ROOM, "--as")
PAGE_UP = b"\x1b[5~"

CODE = {
    "rust": 'fn f(x: u8) -> u8 { let s = "a"; x + 1 }',
    "python": "def f(x):\n    return f'{x}'",
    "ts": "export const f = (x: number) => `${x}`;",
    "js": "function f(a) { return a + 1 }",
    "bash": 'for i in a; do echo "$i"; done',
    "json": '{"a": 1}',
}


def first_frame_ms(project: Path) -> float:
    with screen(project, *JOIN, "chair") as opened:
        check(re.search(b"[xy]{8}", opened.first_frame) is not None, "the frame shows no entry")
        return opened.first_frame_ms


def measure(project: Path, starts: Sequence[float]) -> dict[str, float]:
    with screen(project, *JOIN, "chair") as opened:
        typing = [opened.key_ms(key) for key in (b"a", b"\x7f") * KEYS]
        paging = [opened.key_ms(PAGE_UP) for _ in range(10)]
        return {
            "first frame": median(starts),
            "key to frame, typing": median(typing),
            "key to frame, a page up": median(paging),
            "peak memory": peak_mib(opened.process.pid),
        }


def news_ms(project: Path, watching: Screen) -> float:
    """From the start of `substrate say` in another process to the frame with its entry."""
    samples = []
    for number in range(KEYS):
        watching.drain(0.05)
        # Each text is all of one letter, so that every cell of it is drawn anew.
        text, seat = chr(ord("A") + number % 26) * 8, ("chair", "alice", "bob")[number % 3]
        started = perf_counter()
        with subprocess.Popen(
            [BINARY, "say", ROOM, text, "--as", seat], cwd=project, stdout=subprocess.DEVNULL
        ):
            watching.frame(text.encode())
            samples.append((perf_counter() - started) * 1000)
    return median(samples)


def rows() -> Iterator[Row]:
    rooms = filled(SHORT), filled(LONG)
    # The two rooms take turns, so that a busy moment slows both.
    starts = zip(*([first_frame_ms(room) for room in rooms] for _ in range(STARTS)), strict=True)
    short, long = map(measure, rooms, starts)
    for work, ours in long.items():
        unit = "MiB" if "memory" in work else "ms"
        against = f"{SHORT} entries"
        yield Row(f"TUI {work}, {LONG:,} entries", ours, unit, against, short[work], "within", 1.5)

    with scratch() as project:
        new = ["new", ROOM, "--topic", "Speed", "--seats", "alice,bob", "--moderator", "chair"]
        substrate(project, *new)
        with screen(project, *JOIN, "chair") as watching:
            yield Row("TUI new entry on screen, with `say`", news_ms(project, watching), "ms")
            substrate(project, "redirect", ROOM, "--to", "alice", "--as", "chair")
            # A holder who is writing keeps a clock running on the others' screens.
            with screen(project, *JOIN, "alice") as holder:
                os.write(holder.terminal, b"a")
                watching.frame(b"writing")
                sleep(1)
                before = watching.cpu_seconds()
                watching.drain(IDLE_SECONDS)
                share = (watching.cpu_seconds() - before) / IDLE_SECONDS * 100
            yield Row("TUI CPU while the holder is silent", share, "%", "limit", 1, "within", 1)

            blocks = "\n".join(f"```{language}\n{code}\n```" for language, code in CODE.items())
            substrate(project, "say", ROOM, blocks, "--as", "alice")
            watching.frame(b"export")
            watching.drain(2)
            memory = peak_mib(watching.process.pid)
            yield Row("TUI peak memory, code in six languages", memory, "MiB")
