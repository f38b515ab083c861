"""The room commands on unusual shapes: no time may grow faster than the shape."""

import json
import re
import shutil
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from groups.driven import read_until
from growth import Figures, against_a_tenth, attended, best, commands, made, once, run, slowest
from harness import Row, check, milliseconds, peak_mib, scratch
from room_workload import ROOM, filled
from shaped import long_entries, many_decisions, many_rooms, many_seats, seat_names

COPIES = (f"copy{number}" for number in count())
WHOLE = {
    f"read {ROOM}": "chair",
    f"export {ROOM} --format html": "</html>",
    "search e": ROOM,
    f"verify {ROOM}": ROOM,
    f"repair {ROOM}": "no repair",
}
LOOKS = {
    f"status {ROOM}": "chair",
    f"read {ROOM} --last 1": "#",
    f"decisions {ROOM}": "",
    f"invite {ROOM} chair --base-url http://127.0.0.1:1": "http",
    "agent list": "",
}


def acts(project: Path, room: str) -> Figures:
    """Every act once, in an order that the floor allows. `{}` stands for the floor's holder."""
    steps = ["redirect", "wait", "pause", "resume", "decide Done --cites 2", "budget --turns 50000"]
    steps += ["seat add late", "redirect --to late", "skip", "redirect --to late", "pass --as late"]
    steps += ["hand --as late", "redirect", "summarize --by late", "say Briefly --as {}"]
    steps += ["redirect", "poll Drop? --options yes,no", "vote yes --as {}"]
    steps += ["seat remove late", "end"]
    figures = {}
    for step in steps:
        floor = json.loads(run(project, f"status {room} --json"))["floor"]
        line = re.sub(r"^(seat )?\w+", rf"\g<0> {room}", step.format(floor))
        line += "" if "--as" in line else " --as chair"
        figures |= commands(project, {line: ""}, once)
    check("ended" in run(project, f"status {room}"), "the room did not end")
    return figures


def in_a_room(project: Path) -> Figures:
    copy = next(COPIES)
    figures = commands(project, WHOLE) | slowest("looks", commands(project, LOOKS))
    figures["`fork`"] = once(lambda: run(project, f"fork {ROOM} {copy}"), copy)
    figures["`diff`"] = best(lambda: run(project, f"diff {ROOM} {copy}"), ROOM)
    figures |= slowest("acts", acts(project, copy))
    shutil.rmtree(project / ".substrate/rooms" / copy)
    return figures


def among_rooms(rooms: int) -> Figures:
    project, last = made(many_rooms, rooms), f"room{rooms - 1}"
    lines = {"rooms": last, "search clients": "", "verify": last, "decisions": ""}
    figures = commands(project, lines | {"doctor": "pace"})
    figures["`new`"] = best(lambda: run(project, f"new {next(COPIES)} --topic T --seats a"), "copy")
    return figures | slowest("looks", commands(project, LOOKS))


def among_decisions(count: int) -> Figures:
    lines = {f"decisions {ROOM}": f"#{count + 1}", f"export {ROOM}": "Decisions"}
    return commands(made(many_decisions, count), lines | {f"status {ROOM}": "chair"})


def among_agents(count: int) -> Figures:
    """Each agent is a program that answers at once."""
    seats = seat_names(count)
    with scratch() as project:
        run(project, f"new {ROOM} --topic T --seats {','.join(seats)} --as chair")
        for seat in seats:
            run(project, f"agent add {seat} -- echo I am {seat}.")
        figures = commands(project, {"agent list": seats[-1], f"agent check {seats[-1]}": ""})
        with attended(project, ROOM) as driver:

            def play() -> None:
                run(project, f"say {ROOM} Go --as chair")
                read_until(driver, "spoke", count)

            read_until(driver, "attending", count)
            figures["a round"] = milliseconds(play)
            run(project, f"blind {ROOM} --as chair")
            figures["a blind round"] = milliseconds(play)
            return figures | {"the driver's memory": peak_mib(driver.pid)}


def rows() -> Iterator[Row]:
    yield from against_a_tenth("{:,} seats", 200, lambda n: in_a_room(made(many_seats, n)))
    yield from against_a_tenth("{:,} rooms", 1_000, among_rooms)
    yield from against_a_tenth(
        "20 entries of {:,} KiB", 1_000, lambda kib: in_a_room(made(long_entries, kib))
    )
    yield from against_a_tenth("{:,} entries", 10_000, lambda n: in_a_room(filled(n)))
    yield from against_a_tenth("{:,} decisions", 2_000, among_decisions)
    yield from against_a_tenth("{:,} agents", 200, among_agents)
