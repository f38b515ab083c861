"""The run commands on unusual topologies and histories: no time may grow faster than the shape."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from groups.bus import CHAIN
from growth import Figures, Make, against_a_tenth, best, commands, made, once, run, slowest
from harness import Row, peak_mib_of, scratch
from shaped import deep, dense, large_payload, many_runs, wide


def newest(project: Path) -> dict:
    return json.loads(run(project, "runs --json").splitlines()[0])


def of_a_topology(make: Make, size: int) -> Figures:
    project = made(make, size)
    figures = commands(
        project, {"topology check shape.yaml": "", "run shape.yaml --json": "waiting"}
    )
    figures["`run`, memory"] = peak_mib_of(project, "run", "shape.yaml", "--json")
    other = newest(project)["run"]
    waiting = json.loads(run(project, "run shape.yaml --json"))
    it, last = waiting["run"], waiting["events"]
    figures |= commands(project, {f"run --resume {it} --answer yes --json": "completed"}, once)
    figures |= commands(project, {f"replay {it} --level {level}": "" for level in (1, 2, "3b")})
    looks = ["--narrate", f"--why {last - 1}", "--usage", "--graph dot", "--graph mermaid"]
    figures |= slowest(
        "`inspect`s", commands(project, {f"inspect {it} {how}": "" for how in looks})
    )
    return figures | commands(project, {f"diff {it} {other}": "part"})


def among_runs(count: int) -> Figures:
    project = made(many_runs, count)
    by_prefix = f"inspect {newest(project)['run'][:8]} --narrate"
    return commands(project, {"runs": "completed", by_prefix: "source", "doctor": "pace"})


def on_a_bus(events: int) -> Figures:
    with scratch() as project:
        (project / "chain.yaml").write_text(CHAIN)
        line = "run chain.yaml --bus long --json --input steps="
        run(project, f"{line}{events // 4}")
        # The next run reads that one once, and moves the bookmark past it.
        run(project, f"{line}0")
        figures = {"a short run": best(lambda: run(project, f"{line}0"), "completed")}
        return figures | commands(project, {"runs": "long@"})


def waiting_after(events: int) -> Figures:
    asking = "  - {when: views.steps == run.input.steps, start: owner}\n"
    with scratch() as project:
        topology = CHAIN.replace("views:", "  owner: {human: Well?}\nviews:") + asking
        (project / "chain.yaml").write_text(topology)
        it = json.loads(run(project, f"run chain.yaml --json --input steps={events // 4}"))["run"]
        lines = {"runs": "waiting", f"inspect {it} --why {events}": "because"}
        figures = commands(project, lines, once)
        figures["`runs` again"] = commands(project, {"runs": "waiting"})["`runs`"]
        return figures | commands(project, {f"run --resume {it} --answer yes": "yes"}, once)


def rows() -> Iterator[Row]:
    for shape, make, size in [
        ("A chain of {:,} producers", deep, 5_000),
        ("{:,} producers at once", wide, 5_000),
        ("A web of {:,} producers", dense, 2_000),
        ("A payload of {:,} KiB", large_payload, 20_000),
    ]:
        yield from against_a_tenth(shape, size, partial(of_a_topology, make))
    yield from against_a_tenth("{:,} runs", 5_000, among_runs)
    yield from against_a_tenth("A run that waits after {:,} events", 1_000_000, waiting_after)
    yield from against_a_tenth("A bus of {:,} events", 1_000_000, on_a_bus)
