"""Retries, corrections, replies and tidying up, in a long room and a short one."""

import json
from collections.abc import Iterator
from pathlib import Path
from secrets import token_hex

from groups.rooms import LARGE, timed
from harness import BINARY, Row, check, percentile, substrate
from room_workload import ROOM, filled

COPY = "copy"
CHAIR = ("--as", "chair")


def once(project: Path) -> Iterator[tuple[str, float]]:
    """The room's name and floor are afterwards as they were."""

    def run(*arguments: str) -> float:
        return timed(project, BINARY, *arguments)

    status = json.loads(substrate(project, "status", COPY, "--json"))
    holder, said = ("--as", status["floor"]), status["head"] + 1
    # Seats that repeat themselves lose the floor, so no two texts are alike.
    yield "A reply that cites entry 3", run("say", COPY, f"#3 {token_hex()}", *holder)
    yield "`amend`", run("amend", COPY, str(said), f"#3 {token_hex()}", *holder)
    yield "`retry`", run("retry", COPY, str(said + 1), *CHAIR)
    yield "The answer to a retry", run("say", COPY, token_hex(), *holder)
    last = json.loads(substrate(project, "read", COPY, "--last", "1", "--json"))
    check(last["replaces"] == said + 1, "the retry replaced nothing")
    yield "`room archive`", run("room", "archive", COPY)
    yield "`room unarchive`", run("room", "unarchive", COPY)
    yield "`room rename`", run("room", "rename", COPY, "moved")
    run("room", "rename", "moved", COPY)


def rows() -> Iterator[Row]:
    projects = (filled(LARGE), filled(100))
    fork = (BINARY, "fork", ROOM, COPY)
    plain = timed(projects[0], *fork)
    deleting = timed(projects[0], BINARY, "room", "delete", COPY, "--yes")
    yield Row(f"`room delete`, {LARGE:,} entries", deleting, "ms", "`fork`", plain)
    redacting, _ = (timed(project, *fork, "--redact", "000007x") for project in projects)
    yield Row(f"`fork --redact`, {LARGE:,} entries", redacting, "ms", "`fork`", plain)

    # The two rooms take turns, so that a busy moment slows both.
    pairs = [[dict(once(project)) for project in projects] for _ in range(19)]
    for work in pairs[0][0]:
        large, small = (percentile([pair[size][work] for pair in pairs], 50) for size in (0, 1))
        yield Row(f"{work}, {LARGE:,} entries", large, "ms", "100 entries", small, "within", 1.5)
    for project in projects:
        substrate(project, "room", "delete", COPY, "--yes")
