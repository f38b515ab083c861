"""What a writing turn and a private checkout add in a large repository, beside Git's own commands."""

import json
import random
import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from groups.driven import read_until
from growth import attended, environment, run
from harness import QUICK, Row, check, milliseconds, peak_mib, scratch
from room_workload import ROOM

TURN_FILES, CHECKOUT_FILES = (4_000, 1_000) if QUICK else (200_000, 50_000)
TRIES = 5
EDIT = "echo $$ >> pkg0/mod0/file0.txt; echo $$"


def git(project: Path, line: str) -> None:
    command = ["git", "-c", "user.name=bench", "-c", "user.email=bench@invalid", "-c", "gc.auto=0"]
    variables, quiet = environment(project), subprocess.DEVNULL
    subprocess.run([*command, *line.split()], cwd=project, env=variables, stdout=quiet, check=True)


def repository(project: Path, files: int) -> None:
    """Twenty files to a folder, of 0.2 to 4 KB, beside 2 GB that Git ignores."""
    sizes = random.Random(1)
    for number in range(files):
        folder = project / f"pkg{number // 2000}" / f"mod{number // 20 % 100}"
        folder.mkdir(parents=True, exist_ok=True)
        line = f"value_{number} = {number}\n"
        (folder / f"file{number % 20}.txt").write_text(line * (sizes.randrange(200, 4000) // 20))
    (project / ".gitignore").write_text("data\n.substrate\n")
    (project / "data").mkdir()
    for number in range(64):
        with (project / "data" / str(number)).open("wb") as file:
            file.truncate(32 << 20)
    for line in ("init -q", "add -A", "commit -qm first", "repack -adq", "status"):
        git(project, line)
    subprocess.run(["sync", "-f", project], check=True)
    run(project, f"new {ROOM} --topic T --seats a --as chair")


def turns(project: Path, count: int, *, blind: bool = False) -> tuple[list[float], float]:
    """The times of a new driver's turns, each after an edit of the person's, and its memory."""
    times = []
    with attended(project, ROOM) as driver:
        read_until(driver, "attending", 1)

        def turn() -> None:
            run(project, f"say {ROOM} Go --as chair")
            read_until(driver, "spoke", 1)

        for _ in range(count):
            with (project / "pkg0/mod1/file1.txt").open("a") as file:
                file.write("# mine\n")
            if blind:
                run(project, f"blind {ROOM} --as chair")
            times.append(milliseconds(turn))
        return times, peak_mib(driver.pid)


def warm(project: Path) -> None:
    """Both sides start with their input in memory, and no writes outstanding."""
    for folder in (project / ".git", *project.glob("pkg*")):
        for path in folder.rglob("*"):
            if path.is_file():
                path.read_bytes()
    subprocess.run(["sync", "-f", project], check=True)


def plain_turn(project: Path) -> float:
    run(project, "agent add a -- sh -c", EDIT)
    return median(turns(project, TRIES)[0])


def stored_mib(project: Path) -> float:
    state = Path(environment(project)["HOME"], ".local/state/substrate/working-copies")
    return sum(path.stat().st_size for path in state.rglob("*") if path.is_file()) / (1 << 20)


def writing_turns(project: Path) -> Iterator[Row]:
    plain = plain_turn(project)
    run(project, "agent add a --tools write -- sh -c", EDIT)
    warm(project)
    (first, *later), memory = turns(project, 1 + TRIES)
    restarted = median(turns(project, 1)[0][0] for _ in range(TRIES))
    entry = json.loads(run(project, f"read {ROOM} --last 1 --json"))
    check(entry["changed"] == ["pkg0/mod0/file0.txt"], f"the turn lists {entry['changed']}")
    status = median(milliseconds(lambda: git(project, "status")) for _ in range(TRIES))

    name, against = f"Added to a writing turn, {TURN_FILES:,} files", ("ms", "git status", status)
    yield Row(name, median(later) - plain, *against, "within", 1.5)
    yield Row(f"{name}: a driver's first", restarted - plain, *against, "within", 1.5)
    yield Row(f"{name}: the project's first, which copies it", first - plain, *against, "within")
    yield Row(f"Driver's peak memory, {TURN_FILES:,} files", memory, "MiB")
    yield Row("The snapshot on disk, beside 2 GB ignored", stored_mib(project), "MiB")


def checkouts(project: Path) -> Iterator[Row]:
    plain = plain_turn(project)
    run(project, "agent add a --unconfined -- sh -c", EDIT)
    before = (project / "pkg0/mod0/file0.txt").read_text()
    warm(project)
    (first, *later), _ = turns(project, 1 + TRIES, blind=True)
    check((project / "pkg0/mod0/file0.txt").read_text() == before, "a blind turn changed a file")
    check(stored_mib(project) < 1000, "the ignored folder was copied")
    warm(project)
    worktree = milliseconds(lambda: git(project, f"worktree add -q --detach {project}.worktree"))

    name, against = f"Private checkout, {CHECKOUT_FILES:,} files", ("ms", "git worktree add", worktree)
    yield Row(f"{name}: the first", first - plain, *against, "lower", 1)
    yield Row(f"{name}: a later one", median(later) - plain, *against, "lower", 5)


def rows() -> Iterator[Row]:
    for files, measure in ((CHECKOUT_FILES, checkouts), (TURN_FILES, writing_turns)):
        with scratch() as project:
            repository(project, files)
            yield from measure(project)
