#!/usr/bin/env python3
"""Makes the manual's pictures from the real binary, as SVG files beside this script.

    docs/pictures/make.py [NAME ...]

It needs tmux, `pip install pyte`, and a built `substrate` (SUBSTRATE names it; the default is the
debug build). Each function marked `@picture` drives one session and says when to save its screen.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from html import escape
from itertools import groupby
from pathlib import Path

import pyte

HERE = Path(__file__).resolve().parent
BINARY = os.environ.get("SUBSTRATE", str(HERE.parents[1] / "target" / "debug" / "substrate"))
CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 18, 10
INK, PAPER = "d7dbe3", "16181d"
FONTS = "'DejaVu Sans Mono', Menlo, Consolas, monospace"
# Lines are drawn and not typeset, so that they join whatever font the reader has. Each has the
# weight of its arms: up, right, down and left.
LINES = {
    "─": "0101", "│": "1010", "├": "1110", "┤": "1011", "┬": "0111", "┴": "1101", "┼": "1111",
    "━": "0202", "┃": "2020", "┫": "2022", "┯": "0212",
}  # fmt: skip
CORNERS = {"╭": (1, 1), "╮": (-1, 1), "╰": (1, -1), "╯": (-1, -1)}
BLOCKS = "▁▂▃▄▅▆▇█"


class Session:
    """A scratch project, and a terminal in it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.environment = {
            "HOME": str(folder),
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "FORCE_COLOR": "truecolor",
            "SUBSTRATE_THEME": "dark",
        }
        self.size = (0, 0)

    def run(self, *command: str) -> str:
        return subprocess.check_output(command, cwd=self.folder, env=self.environment, text=True)

    def substrate(self, *arguments: str) -> str:
        return self.run(BINARY, *arguments)

    def tmux(self, *arguments: str) -> str:
        return self.run("tmux", "-u", "-S", str(self.folder / "socket"), *arguments)

    def open(self, size: tuple[int, int], *arguments: str) -> None:
        self.size = size
        self.tmux("new-session", "-d", "-x", str(size[0]), "-y", str(size[1]), BINARY, *arguments)

    def wait_for(self, text: str) -> None:
        deadline = time.monotonic() + 30
        while text not in (screen := self.tmux("capture-pane", "-p")):
            if time.monotonic() > deadline:
                sys.exit(f"`{text}` never showed:\n{screen}")
            time.sleep(0.05)

    def press(self, *keys: str) -> None:
        """Takes tmux's names for keys, or text. Keys in a burst would be taken for a paste."""
        for key in keys:
            self.tmux("send-keys", key)
            time.sleep(0.1)

    def save(self, name: str) -> None:
        screen = pyte.Screen(*self.size)
        text = self.tmux("capture-pane", "-e", "-N", "-p")
        pyte.Stream(screen).feed(text.removesuffix("\n").replace("\n", "\r\n"))
        (HERE / f"{name}.svg").write_text("\n".join(svg(screen)) + "\n")


def svg(screen: pyte.Screen) -> Iterator[str]:
    width, height = screen.columns * CELL_WIDTH, screen.lines * CELL_HEIGHT
    box = f"{-MARGIN} {-MARGIN} {width + 2 * MARGIN} {height + 2 * MARGIN}"
    yield f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{box}" width="{width + 2 * MARGIN}">'
    yield f'<rect x="{-MARGIN}" y="{-MARGIN}" width="100%" height="100%" rx="8" fill="#{PAPER}"/>'
    yield f'<g font-family="{FONTS}" font-size="15">'
    strokes: dict[tuple[str, str], str] = {}
    for row in range(screen.lines):
        cells = enumerate(screen.buffer[row][column] for column in range(screen.columns))
        for (ink, paper, bold), run in groupby(cells, lambda cell: look(cell[1])):
            yield from typeset(list(run), row * CELL_HEIGHT, ink, paper, bold, strokes)
    yield "</g>"
    for (ink, weight), path in strokes.items():
        thickness = {"1": 1.2, "2": 3}[weight]
        yield f'<path d="{path}" fill="none" stroke="#{ink}" stroke-width="{thickness}"/>'
    yield "</svg>"


def look(cell: pyte.screens.Char) -> tuple[str, str, bool]:
    ink, paper = cell.fg.replace("default", INK), cell.bg.replace("default", PAPER)
    return (paper, ink, cell.bold) if cell.reverse else (ink, paper, cell.bold)


def typeset(
    run: list[tuple[int, pyte.screens.Char]],
    top: int,
    ink: str,
    paper: str,
    bold: bool,
    strokes: dict[tuple[str, str], str],
) -> Iterator[str]:
    """Cells of one look. Their lines are added to `strokes`, by colour and weight."""

    def block(left: int, width: int, height: float, fill: str) -> str:
        y = top + CELL_HEIGHT - height
        return f'<rect x="{left}" y="{y:g}" width="{width}" height="{height:g}" fill="#{fill}"/>'

    if paper != PAPER:
        yield block(run[0][0] * CELL_WIDTH, len(run) * CELL_WIDTH, CELL_HEIGHT, paper)
    letters = []
    for sign, same in groupby(run, lambda cell: cell[1].data):
        columns = [column * CELL_WIDTH for column, _ in same]
        if sign in ("─", "━"):
            y = top + CELL_HEIGHT // 2
            paths = [(LINES[sign][1], f"M{columns[0]} {y}h{len(columns) * CELL_WIDTH}")]
        else:
            paths = [path for left in columns for path in lines(sign, left, top)]
        for weight, path in paths:
            strokes[ink, weight] = strokes.get((ink, weight), "") + path
        if sign and sign in BLOCKS:
            height = CELL_HEIGHT * (BLOCKS.index(sign) + 1) / 8
            yield block(columns[0], len(columns) * CELL_WIDTH, height, ink)
        elif not paths and sign.strip():
            letters += [(left, sign) for left in columns]
    if letters:
        places = " ".join(str(left) for left, _ in letters)
        text = escape("".join(sign for _, sign in letters), quote=False)
        weight = ' font-weight="bold"' if bold else ""
        yield f'<text x="{places}" y="{top + 14}" fill="#{ink}"{weight}>{text}</text>'


def lines(sign: str, left: int, top: int) -> Iterator[tuple[str, str]]:
    across, down = CELL_WIDTH / 2, CELL_HEIGHT / 2
    x, y = left + across, top + down
    if sign in CORNERS:
        dx, dy = CORNERS[sign]
        yield "1", f"M{x + dx * across:g} {y:g}Q{x:g} {y:g} {x:g} {y + dy * 5:g}V{y + dy * down:g}"
    arms = [f"v{-down:g}", f"h{across:g}", f"v{down:g}", f"h{-across:g}"]
    for weight, arm in zip(LINES.get(sign, "0000"), arms, strict=True):
        if weight != "0":
            yield weight, f"M{x:g} {y:g}{arm}"


PICTURES: dict[str, Callable[[Session], None]] = {}


def picture(make: Callable[[Session], None]) -> None:
    PICTURES[make.__name__] = make


def bundled(session: Session, name: str, size: tuple[int, int], search: str) -> None:
    """Opens a bundled record at the first event with these words."""
    session.open(size, "demo", "replay", name)
    session.wait_for("run_started")
    session.press("s", search, "Enter", "Escape")


@picture
def room(session: Session) -> None:
    session.environment["USER"] = "chair"
    session.open((150, 36), "demo")
    session.wait_for("Live: panel")
    session.press("Ask about the sunset date")
    session.wait_for("Drop XML from v2")
    session.save("room")


@picture
def room_poll(session: Session) -> None:
    topic = ("--topic", "Which database should the ledger use?")
    session.substrate("new", "ledger", *topic, "--moderator", "chair", "--seats", "ops,dev,finance")
    session.substrate("new", "release", "--topic", "Friday?", "--moderator", "ops", "--seats", "qa")
    for name, act, *words in [
        ("chair", "poll", "Where do the books go?", "--options", "Postgres,SQLite"),
        ("ops", "vote", "Postgres", "We already run it, and can restore it."),
        ("dev", "vote", "SQLite", "One writer is all that we have."),
        ("finance", "vote", "Postgres"),
        ("chair", "decide", "Postgres, with synchronous replication.", "--cites", "3"),
    ]:
        session.substrate(act, "ledger", *words, "--as", name)
    session.open((120, 30), "tui", "ledger", "--as", "chair")
    session.wait_for("release")
    session.save("room-poll")


@picture
def replay(session: Session) -> None:
    bundled(session, "planner_solver", (150, 44), "solver/4 started")
    session.save("replay")


@picture
def replay_why(session: Session) -> None:
    bundled(session, "code_review", (80, 24), "judge/1 started")
    session.press("w")
    session.save("replay-why")


@picture
def replay_instances(session: Session) -> None:
    bundled(session, "simulation", (100, 30), "We need to talk")
    session.press("Tab", "Tab", "Enter")
    session.wait_for("Lanes: fisher")
    session.save("replay-instances")


@picture
def replay_diff(session: Session) -> None:
    runs = [
        session.substrate("demo", "run", "code_review", "--json", "--input", f"enough={enough}")
        for enough in (2, 3)
    ]
    session.open((130, 34), "diff", *(json.loads(run)["run"] for run in runs))
    session.wait_for("Parting 1")
    session.save("replay-diff")


@picture
def replay_room(session: Session) -> None:
    seats = ("--moderator", "chair", "--seats", "builder,critic,scout")
    session.substrate("new", "api", "--topic", "Should v2 drop XML?", *seats)
    for name, act, *words in [
        ("chair", "say", "Can v2 ship with JSON alone?"),
        ("builder", "say", "Two clients still send XML: billing-sync and the old mobile app."),
        ("critic", "say", "That is 3% of the traffic, and all of the invoices."),
        ("scout", "pass"),
        ("chair", "say", "What would it take to move billing-sync?"),
        ("builder", "say", "A week, most of it for tests."),
        ("chair", "redirect", "--to", "scout"),
        ("scout", "say", "Finance freezes changes from the 20th."),
        ("critic", "pass"),
        ("scout", "pass"),
        ("chair", "decide", "v2 is JSON only, once billing-sync has moved."),
    ]:
        session.substrate(act, "api", *words, "--as", name)
    session.open((100, 30), "tui", "api", "--as", "chair")
    session.wait_for("Transcript")
    session.press("C-r", "#", "8", "Enter", "v")
    session.save("replay-room")


def main() -> None:
    for name in sys.argv[1:] or PICTURES:
        if name not in PICTURES:
            sys.exit(f"There is no picture `{name}`. There are: {', '.join(PICTURES)}.")
        with tempfile.TemporaryDirectory() as folder:
            session = Session(Path(folder))
            try:
                PICTURES[name](session)
            finally:
                if session.size != (0, 0):
                    session.tmux("kill-server")


if __name__ == "__main__":
    main()
