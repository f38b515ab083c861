"""Rooms through the command line and in process: beside hcom, the disk and ripgrep, and at scale."""

import asyncio
import json
import subprocess
import time
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Iterator
from pathlib import Path

import room_workload
from harness import (
    BINARY,
    QUICK,
    ROUNDS,
    Row,
    check,
    example,
    milliseconds,
    peak_mib,
    peak_mib_of,
    peer,
    percentile,
    scratch,
    substrate,
)
from rival import Rival, rival
from room_workload import ROOM, SEATS, fill, filled

LARGE = 10_000 if QUICK else 100_000


class CommandLine:
    """A process for each `say` and `wait`. As with hcom, a seat's last `wait` must exit first."""

    def __init__(self, project: Path) -> None:
        self.project = project
        self.waiters: dict[int, Process] = {}

    async def spawn(self, seat: int, verb: str, *arguments: str) -> Process:
        if seat in self.waiters:
            await self.waiters.pop(seat).communicate()
        command = [BINARY, "-C", self.project, verb, ROOM, "--as", SEATS[seat], "--json"]
        return await asyncio.create_subprocess_exec(
            *command, *arguments, env={}, stdin=DEVNULL, stdout=PIPE
        )

    async def post(self, seat: int, text: str) -> None:
        check(await (await self.spawn(seat, "say", text)).wait() == 0, "say failed")

    async def wait(self, seat: int) -> str:
        waiter = self.waiters[seat] = await self.spawn(seat, "wait", "--timeout", "10")
        assert waiter.stdout is not None
        return str(json.loads(await waiter.stdout.readline())["entries"][-1]["body"])

    async def compare(self, hcom: Rival, size: int) -> list[Row]:
        rows = await room_workload.compare(self, hcom, "CLI", size, (1.3, 2))
        for waiter in self.waiters.values():
            await waiter.communicate()
        return rows


def timed(project: Path, *command: str) -> float:
    quiet = subprocess.DEVNULL
    return milliseconds(
        lambda: subprocess.run(command, cwd=project, stdin=quiet, stdout=quiet, check=True)
    )


def beside_hcom() -> Iterator[Row]:
    with rival("hcom") as hcom:
        with scratch() as project:
            substrate(project, "new", ROOM, "--topic", "Speed", "--seats", "alice,bob")
            hcom.fill_to(0)
            start = min(timed(project, BINARY, "rooms") for _ in range(ROUNDS))
            yield Row("Cold start, CLI", start, "ms", "hcom", hcom.cold_start, "within", 1)

        for size in room_workload.SIZES:
            with scratch() as project:
                fill(project, size)
                yield from asyncio.run(CommandLine(project).compare(hcom, size))
                substrate(project, "verify")

        command = [BINARY, "wait", ROOM, "--as", "bob", "--timeout", "1"]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(command, cwd=project, stdout=quiet, stderr=quiet) as waiter:
            time.sleep(0.3)
            memory = peak_mib(waiter.pid)
        yield Row("Peak memory of `wait`", memory, "MiB", "hcom", hcom.ask("memory"), "within", 1)


def in_process() -> Iterator[Row]:
    rates = []
    for _ in range(ROUNDS):
        with scratch() as project:
            rates.append(example("fill_room", project, ROOM, "1002")["turns_per_second"])
    disk = peer("floor", "disk", "new_file", "rate")
    yield Row("Turns, in process", max(rates), "/s", "durable new files", disk, "higher", 0.75)


def holder_says(project: Path) -> list[str]:
    status = json.loads(substrate(project, "status", ROOM, "--json"))
    return ["say", ROOM, room_workload.message(status["head"]), "--as", status["floor"]]


def at_scale() -> Iterator[Row]:
    rooms = (filled(LARGE), filled(100))
    for name, arguments in {
        "say": holder_says,
        "status": lambda _: ["status", ROOM],
        "read --last 20": lambda _: ["read", ROOM, "--last", "20"],
    }.items():
        # The two rooms take turns, so that a busy moment slows both.
        pairs = [[timed(room, BINARY, *arguments(room)) for room in rooms] for _ in range(39)]
        large, small = (percentile(samples, 50) for samples in zip(*pairs, strict=True))
        work = f"`{name}`, {LARGE:,} entries"
        yield Row(work, large, "ms", "100 entries", small, "within", 1.5)
        large, small = (peak_mib_of(room, *arguments(room)) for room in rooms)
        yield Row(f"{work}, memory", large, "MiB", "100 entries", small, "within", 1.5)

    for form in ("md", "html", "jsonl"):
        export = ("export", ROOM, "--format", form)
        large, small = (peak_mib_of(room, *export) for room in (rooms[0], filled(1_000)))
        work = f"`export --format {form}`, {LARGE:,} entries, memory"
        yield Row(work, large, "MiB", "1,000 entries", small, "within", 1.5)


def beside_ripgrep() -> Iterator[Row]:
    project, text = filled(LARGE), "007777XXX"
    check(substrate(project, "search", text).count("\n") == 1, "search missed the entry")
    commands = [
        ("rg", "--ignore-case", "--fixed-strings", text, ".substrate/rooms"),
        (BINARY, "search", text),
        (BINARY, "verify"),
    ]
    rounds = [[timed(project, *command) for command in commands] for _ in range(ROUNDS + 1)]
    ripgrep, search, verify = map(min, zip(*rounds, strict=True))
    for name, ours in (("search", search), ("verify", verify)):
        yield Row(f"`{name}`, {LARGE:,} entries", ours, "ms", "ripgrep", ripgrep, "within", 1.5)


def beside_ripgrep_when_all_match() -> Iterator[Row]:
    commands = [("rg", "--ignore-case", "XXXX", ".substrate/rooms"), (BINARY, "search", "XXXX")]
    rounds = [[timed(filled(LARGE), *command) for command in commands] for _ in range(ROUNDS)]
    ripgrep, ours = map(min, zip(*rounds, strict=True))
    work = f"`search`, {LARGE:,} entries that all match"
    yield Row(work, ours, "ms", "ripgrep", ripgrep, "within", 1.5)


def rows() -> Iterator[Row]:
    yield from beside_hcom()
    yield from in_process()
    yield from at_scale()
    yield from beside_ripgrep()
    yield from beside_ripgrep_when_all_match()
