"""Sets work on a large shape against the same on a tenth of it, so a ratio near 10 is linear."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from subprocess import PIPE

from harness import BINARY, QUICK, ROUNDS, Row, check, milliseconds, scratch

# Milliseconds, or MiB for work whose name ends in "memory".
Figures = dict[str, float]
Make = Callable[[Path, int], None]
Timer = Callable[[Callable[[], str], str], float]

# Linear work gives 10, and somewhat more once it outgrows the caches. Quadratic work gives 100.
MOST_GROWTH = 20
# The word after one of these tells commands apart.
NAMING = {"agent", "seat", "topology", "--format", "--graph", "--level"}


@cache
def made(make: Make, size: int) -> Path:
    """A project of this shape, made once for all groups of a run."""
    with scratch() as project:
        make(project, size)
    return project


def against_a_tenth(shape: str, size: int, measure: Callable[[int], Figures]) -> Iterator[Row]:
    size = size // 10 if QUICK else size
    small, large = measure(size // 10), measure(size)
    for work, ours in large.items():
        unit = "MiB" if work.endswith("memory") else "ms"
        name = f"{shape.format(size)}: {work}"
        yield Row(name, ours, unit, "a tenth of it", small[work], "within", MOST_GROWTH)


def slowest(kind: str, figures: Figures) -> Figures:
    """One figure for many calls of a kind."""
    return {f"the slowest of {len(figures)} {kind}": max(figures.values())}


def once(work: Callable[[], str], holding: str) -> float:
    """The time of work whose answer must hold this text."""
    answers: list[str] = []
    took = milliseconds(lambda: answers.append(work()))
    check(holding in answers[0], f"{holding!r} is not in {answers[0][:300]!r}")
    return took


def best(work: Callable[[], str], holding: str) -> float:
    return min(once(work, holding) for _ in range(ROUNDS))


def environment(project: Path) -> dict[str, str]:
    """Approvals and tokens go to a scratch folder, and not among the user's own."""
    return {"HOME": f"{project}.home", "PATH": "/usr/bin:/bin"}


def run(project: Path, line: str, *more: str) -> str:
    """What a command prints. It goes through a file, so that no reader holds the command up."""
    printed = Path(f"{project}.printed")
    with printed.open("wb") as output:
        command, streams = [BINARY, *line.split(), *more], {"stdout": output, "stderr": PIPE}
        ran = subprocess.run(command, cwd=project, env=environment(project), check=False, **streams)
    check(ran.returncode == 0, f"`{line}` said {ran.stderr.decode()}")
    with printed.open("rb") as output:
        start = output.read(1 << 16)
        output.seek(max(len(start), printed.stat().st_size - (1 << 16)))
        return (start + output.read()).decode(errors="replace")


def commands(project: Path, lines: dict[str, str], timer: Timer = best) -> Figures:
    """Times each line, whose output must hold its text. It is named by its first word and flags."""

    def name(line: str) -> str:
        first, *words = line.split()
        kept = [first]
        for before, word in zip([first, *words], words, strict=False):
            if (
                word.startswith("--") and word not in {"--as", "--json", "--yes"}
            ) or before in NAMING:
                kept.append(word)
        return f"`{' '.join(kept)}`"

    return {
        name(line): timer(lambda line=line: run(project, line), holding)
        for line, holding in lines.items()
    }


@contextmanager
def attended(project: Path, room: str) -> Iterator[subprocess.Popen[str]]:
    command, variables = [BINARY, "attend", room], environment(project)
    with subprocess.Popen(command, cwd=project, env=variables, stdout=PIPE, text=True) as driver:
        try:
            yield driver
        finally:
            driver.terminate()
