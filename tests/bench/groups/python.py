"""Topologies in Python: two chains, a fan-out and a large payload.

The clock is around `run`, so it has the binary's start and exit in it. As for the peers, it leaves
out Python's own start and imports.
"""

import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from time import perf_counter

from harness import BINARY, ROUNDS, Row, check, peer, scratch, substrate

sys.path.insert(0, str(Path(__file__).parents[3] / "engine/clients/python"))
from substrate.api import Event, Topology, run

STEPS = 1_000
PAYLOAD_BYTES = 20_000_000


def chain(t: Topology, effect: str, steps: int = STEPS) -> None:
    """The step says whether the chain goes on, as autogen-core's handler does."""

    def step(n: int) -> Event:
        return Event("stepped" if n + 1 < steps else "done", n + 1)

    t.start(t.producer(step, effect=effect), input=0)
    t.trigger(after="stepped", start=step)
    t.stop(after="done", max_effects=steps)


def chain_with_a_condition(t: Topology, effect: str) -> None:
    """A second function says so, as LangGraph's conditional edge does."""

    def step(n: int) -> Event:
        return Event("stepped", n + 1)

    t.start(t.producer(step, effect=effect), input=0)
    t.trigger(after="stepped", when=lambda event: event.data < STEPS, start=step)


def fan_out(t: Topology) -> None:
    @t.producer(effect="pure")
    def branch(n: int) -> Event:
        return Event("branched", n)

    @t.producer(effect="pure")
    def join(results: list[int]) -> int:
        return len(set(results))

    t.view("results", collect="branched")
    t.start(branch, each=range(STEPS))
    t.trigger(
        when=lambda views: len(views.results) == STEPS,
        start=join,
        input=lambda views: views.results,
    )


def payload(t: Topology) -> None:
    t.start(t.producer(lambda: Event("made", "x" * PAYLOAD_BYTES), name="make"))
    t.trigger(after="made", start=t.producer(lambda text: len(text), name="measure"))


def seconds(topology: Callable[[Topology], None], result: int) -> float:
    def once() -> float:
        with scratch() as folder:
            substrate(folder, "init")
            start = perf_counter()
            outcome = run(topology, folder=folder)
            took = perf_counter() - start
        check(outcome.result == result, "work was left undone")
        return took

    return min(once() for _ in range(ROUNDS))


def rows() -> Iterator[Row]:
    os.environ["SUBSTRATE_RUNTIME_BIN"] = BINARY
    langgraph = peer("bus", "langgraph", "chain_1000", "rate")
    rate = STEPS / seconds(partial(chain_with_a_condition, effect="side_effect"), STEPS)
    yield Row("Python chain, each step synced", rate, "steps/s", "langgraph", langgraph, target=3)

    autogen = peer("bus", "autogen", "chain_1000", "rate")
    rate = STEPS / seconds(partial(chain, effect="pure"), STEPS)
    yield Row(
        "Python chain of 1,000 pure steps", rate, "steps/s", "autogen-core", autogen, target=2
    )
    rate = STEPS / seconds(partial(chain_with_a_condition, effect="pure"), STEPS)
    yield Row("The same, with a condition in Python", rate, "steps/s", "autogen-core", autogen)
    rate = 20 * STEPS / seconds(partial(chain, effect="pure", steps=20 * STEPS), 20 * STEPS)
    yield Row("Python chain of 20,000 pure steps", rate, "steps/s")

    theirs = peer("bus", "autogen", "fan_out_1000", "elapsed")
    ours = seconds(fan_out, STEPS) * 1000
    work = "Python fan-out of 1,000 and join"
    yield Row(work, ours, "ms", "autogen-core", theirs and theirs * 1000, "lower")
    ours = seconds(payload, PAYLOAD_BYTES) * 1000
    yield Row("20 MB from one Python producer to the next, synced", ours, "ms")
