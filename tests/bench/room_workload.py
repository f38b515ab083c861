"""The room workload of the peers, for any interface: alice and bob alternate 500-byte messages."""

import asyncio
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Protocol

from harness import QUICK, ROUNDS, Row, check, example, percentile, scratch
from rival import Rival

ROOM = "speed"
SEATS = ("alice", "bob")
SIZES = (1_000,) if QUICK else (1_000, 10_000)
TURNS = 30 if QUICK else 100
# How many hand-offs one side makes before the other has its turn.
AT_A_TIME = 10
SETTLE_SECONDS = 0.03


class Interface(Protocol):
    async def post(self, seat: int, text: str) -> None:
        """Returns once the entry is acknowledged."""

    async def wait(self, seat: int) -> str:
        """Blocks until it is this seat's turn, and returns the last entry's body."""


def fill(project: Path, entries: int, room: str = ROOM) -> None:
    """Makes a room by ordinary posts. With an even number of entries, alice has the floor."""
    check(example("fill_room", project, room, str(entries))["entries"] == entries, "fill failed")


@cache
def filled(entries: int) -> Path:
    """A project with a room of this size, made once for all groups of a run."""
    with scratch() as project:
        fill(project, entries)
    return project


def message(number: int) -> str:
    return f"{number:06}".ljust(500, "y")


async def _receive(interface: Interface, seat: int, number: int) -> float:
    text = await interface.wait(seat)
    arrived = perf_counter()
    check(text == message(number), f"message {number} arrived as {text[:20]!r}")
    return arrived


async def _handoffs(interface: Interface, first: int) -> list[float]:
    samples = []
    for number in range(first, first + AT_A_TIME):
        waiter = asyncio.create_task(_receive(interface, 1 - number % 2, number))
        await asyncio.sleep(SETTLE_SECONDS)
        start = perf_counter()
        await interface.post(number % 2, message(number))
        samples.append((await waiter - start) * 1000)
    return samples


async def _rate(interface: Interface, first: int) -> float:
    async def play(seat: int) -> None:
        for number in range(first, first + TURNS):
            if number % 2 == seat:
                await interface.post(seat, message(number))
            else:
                await _receive(interface, seat, number)

    start = perf_counter()
    await asyncio.gather(play(0), play(1))
    return TURNS / (perf_counter() - start)


async def compare(
    interface: Interface, rival: Rival, through: str, size: int, targets: tuple[float, float]
) -> list[Row]:
    """Each side's best round in a room of `size` entries, in which alice must have the floor.

    `targets` are the ratios for a hand-off and for turns a second.
    """
    rival.fill_to(size)
    handoffs, rates, their_handoffs, their_rates = [], [], [], []
    for first in range(0, ROUNDS * 2 * TURNS, 2 * TURNS):
        ours, theirs = [], []
        for start in range(first, first + TURNS, AT_A_TIME):
            ours += await _handoffs(interface, start)
            theirs += rival.ask("handoffs", AT_A_TIME) or []
        handoffs.append(percentile(ours, 50))
        rates.append(await _rate(interface, first + TURNS))
        if their_rate := rival.ask("rate", TURNS):
            their_handoffs.append(percentile(theirs, 50))
            their_rates.append(their_rate)

    where, name = f"{through}, {size:,} entries", rival.name
    handoff, rate = min(their_handoffs, default=None), max(their_rates, default=None)
    return [
        Row(f"Hand-off p50, {where}", min(handoffs), "ms", name, handoff, "lower", targets[0]),
        Row(f"Turns, {where}", max(rates), "/s", name, rate, "higher", targets[1]),
    ]
