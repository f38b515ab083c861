"""Three competing attempts beside one, each of two seconds and with a check of one."""

import json
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter

from harness import ROUNDS, Row, check, scratch, substrate

SEATS = ["a", "b", "c"]
FILES = 200


def seconds(project: Path, seats: list[str]) -> float:
    """The whole command, with the check's run before any seat."""
    options = ["--with", ",".join(seats), "--check", "tests", "--json"]
    start = perf_counter()
    result = json.loads(substrate(project, "attempt", "Mend it.", *options))
    took = perf_counter() - start
    passed = [it["passed"] and it["changed"] == ["0.txt"] for it in result["attempts"]]
    check(passed == [True] * len(seats), f"not every patch passed: {result}")
    return took


def rows() -> Iterator[Row]:
    with scratch() as project:
        for number in range(FILES):
            (project / f"{number}.txt").write_text("broken\n")
        substrate(project, "new", "r", "--topic", "T", "--seats", "a")
        work = "sleep 2; echo mended > 0.txt; echo Done."
        for seat in SEATS:
            substrate(project, "agent", "add", seat, "--tools", "write", "--", "sh", "-c", work)
        test = "sleep 1; grep mended 0.txt"
        substrate(project, "agent", "add", "tests", "--check", "--", "sh", "-c", test)
        times = [(seconds(project, SEATS), seconds(project, SEATS[:1])) for _ in range(ROUNDS)]
    three, one = map(min, zip(*times, strict=True))
    yield Row(
        "Three attempts of 2 s, each with a check of 1 s", three, "s", "one", one, "within", 1.3
    )
