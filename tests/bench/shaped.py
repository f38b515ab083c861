"""Spaces and topologies of unusual shapes, in any size."""

import json
import random
from pathlib import Path

from growth import run
from harness import example
from room_workload import ROOM
from tool_clients import Mcp, started

SENTENCE = "Two *clients* still send `XML`, and one is ours.\n"


def seat_names(count: int) -> list[str]:
    return [f"seat{number}" for number in range(count)]


def many_seats(project: Path, count: int) -> None:
    """Every seat has spoken and voted, and chair has the floor."""
    seats = seat_names(count)
    run(project, f"new {ROOM} --topic T --seats {','.join(seats)} --as chair")
    for seat in ["chair", *seats]:
        run(project, f"say {ROOM} --as {seat}", SENTENCE)
    run(project, f"poll {ROOM} Drop? --options yes,no --as chair")
    for seat in seats:
        run(project, f"vote {ROOM} yes --as {seat}", SENTENCE)


def many_rooms(project: Path, count: int) -> None:
    for room in [ROOM, *(f"room{number}" for number in range(1, count))]:
        run(project, f"new {room} --seats a,b --as chair --topic", SENTENCE)


def long_entries(project: Path, kib: int) -> None:
    (project / "text").write_text(SENTENCE * (kib * 1024 // len(SENTENCE)))
    run(project, f"new {ROOM} --topic T --seats a --as chair")
    for seat in ["chair", "a"] * 10:
        run(project, f"say {ROOM} --file text --as {seat}")


def many_decisions(project: Path, count: int) -> None:
    run(project, f"new {ROOM} --topic T --seats a --as chair")
    decisions = [{"room": ROOM, "action": "decide", "text": SENTENCE}] * count
    with started(project, "-C", str(project), "mcp", "--as", "chair") as server:
        Mcp(server).calls(None, "moderate", decisions)


def many_runs(project: Path, count: int) -> None:
    run(project, "init")
    example("bus_workloads", "tiny", str(count), project / ".substrate")


def write_topology(project: Path, producers: dict, start: object, triggers: list, **more) -> None:
    """Writes shape.yaml. Once the producer `last` has run, a person is asked, and the run waits."""
    producers |= {"last": {"emit": {"kind": "done"}}, "owner": {"human": "Well?"}}
    triggers.append({"after": "done", "once": True, "start": "owner"})
    topology = {"producers": producers, "start": start, "triggers": triggers, **more}
    (project / "shape.yaml").write_text(json.dumps(topology))
    run(project, "init")


def emitters(count: int) -> dict:
    return {f"p{n}": {"emit": {"kind": f"k{n}", "data": {"n": n}}} for n in range(count)}


def deep(project: Path, count: int) -> None:
    following = [f"p{n}" for n in range(1, count)] + ["last"]
    triggers = [{"after": f"k{n}", "start": name} for n, name in enumerate(following)]
    write_topology(project, emitters(count), "p0", triggers)


def wide(project: Path, count: int) -> None:
    producers = emitters(count)
    views = {"all": {"collect": [f"k{n}" for n in range(count)]}}
    join = {"when": f"views.all | length == {count}", "start": "last"}
    write_topology(project, producers, list(producers), [join], views=views)


def dense(project: Path, count: int) -> None:
    """A chain, and one and a half times as many edges again between any two of its nodes."""
    chance = random.Random(1)
    edges = [(n, f"p{n + 1}") for n in range(count - 1)] + [(count - 1, "last")]
    edges += [
        (chance.randrange(count), f"p{chance.randrange(count)}") for _ in range(count * 3 // 2)
    ]
    triggers = [{"after": f"k{n}", "once": True, "start": name} for n, name in edges]
    write_topology(project, emitters(count), "p0", triggers)


def large_payload(project: Path, kib: int) -> None:
    """A list of records goes from a command through a view and a route into another command."""
    records = [{"n": n, "text": SENTENCE * 2} for n in range(kib * 8)]
    (project / "event").write_text(json.dumps({"kind": "found", "data": records}) + "\n")
    producers = {"source": {"command": ["cat", "event"]}, "sink": {"command": ["wc", "-c"]}}
    triggers = [{"after": "found", "start": "sink"}, {"after": "text", "start": "last"}]
    write_topology(project, producers, "source", triggers, views={"kept": {"last": "found"}})
