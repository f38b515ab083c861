"""The bus: chains, a fan-out, streaming, replay and memory.

A command-line figure is the whole process, from its start to its exit, while a peer's clock leaves
out its start-up.
"""

import json
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import (
    BINARY,
    ROUNDS,
    Row,
    check,
    example,
    milliseconds,
    peak_mib_of,
    peer,
    scratch,
    substrate,
)

STEPS = 1_000
# A step is four events.
MILLION_EVENT_STEPS = 250_000

CHAIN = """
input: {steps: 0}
producers:
  step: {emit: {kind: stepped, data: {n: "{{ input.n + 1 }}"}}}
views:
  steps: {count: stepped}
start: [{producer: step, input: {n: 0}}]
triggers:
  - after: stepped
    when: views.steps < run.input.steps
    start: step
    input: {n: "{{ event.data.n }}"}
"""

FAN_OUT = """
input: {steps: 0}
producers:
  branch: {emit: {kind: branched, data: {n: "{{ input.n }}"}}}
  join: {emit: {kind: joined, data: {n: "{{ input.all | length }}"}}}
views:
  results: {collect: branched}
start: [{producer: branch, each: "{{ range(run.input.steps) }}", input: {n: "{{ item }}"}}]
triggers:
  - when: views.results | length == run.input.steps
    start: join
    input: {all: "{{ views.results }}"}
"""


def in_process(workload: str, count: int) -> float:
    def once() -> float:
        with scratch() as folder:
            return example("bus_workloads", workload, str(count), folder)["per_second"]

    return max(once() for _ in range(ROUNDS))


def prepare(folder: Path, topology: str, steps: int) -> list[str]:
    (folder / "topology.yaml").write_text(topology)
    substrate(folder, "init")
    return ["run", "topology.yaml", "--input", f"steps={steps}", "--json"]


def from_yaml(topology: str, steps: int) -> float:
    """Milliseconds."""

    def once() -> float:
        printed: list[str] = []
        with scratch() as folder:
            arguments = prepare(folder, topology, steps)
            took = milliseconds(lambda: printed.append(substrate(folder, *arguments)))
        check(json.loads(printed[0])["result"] == {"n": steps}, "steps were lost")
        return took

    return best(once)


def best(measure: Callable[[], float]) -> float:
    return min(measure() for _ in range(ROUNDS))


def silently(*command: str) -> float:
    return milliseconds(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))


def million_events() -> Iterator[Row]:
    with scratch() as folder:
        peak = peak_mib_of(folder, *prepare(folder, CHAIN, MILLION_EVENT_STEPS))
        yield Row("Run of 1,000,000 events, peak memory", peak, "MiB", "limit", 100, "within", 1)
        record = json.loads(substrate(folder, "runs", "--json"))["record"]
        state = json.loads(substrate(folder, "replay", record, "--level", "1", "--json"))
        check(state["events"] >= 1_000_000, "events are missing")
        check(state["views"] == {"steps": MILLION_EVENT_STEPS}, "the fold is wrong")
        ours = best(lambda: silently(BINARY, "replay", record, "--level", "1"))
        jq = silently("jq", "-c", ".", record)
        yield Row("Replay level 1 of 1,000,000 events, CLI", ours, "ms", "jq -c", jq, "lower", 5)
        for level in ("2", "3b"):
            took = silently(BINARY, "replay", record, "--level", level)
            yield Row(f"Replay level {level} of 1,000,000 events, CLI", took, "ms")


def rows() -> Iterator[Row]:
    synced = in_process("chain", STEPS)
    for name in ("langgraph", "dbos"):
        theirs = peer("bus", name, "chain_1000", "rate")
        yield Row(
            "Chain, each step synced, Rust builder", synced, "steps/s", name, theirs, target=3
        )

    pure = STEPS / from_yaml(CHAIN, STEPS) * 1000
    theirs = peer("bus", "autogen", "chain_1000", "rate")
    yield Row("Chain of 1,000 pure steps, CLI", pure, "steps/s", "autogen-core", theirs, target=5)

    fan_out = from_yaml(FAN_OUT, STEPS)
    seconds = peer("bus", "autogen", "fan_out_1000", "elapsed")
    theirs = seconds and seconds * 1000
    yield Row("Fan-out of 1,000 and join, CLI", fan_out, "ms", "autogen-core", theirs, "lower", 5)
    yield Row("Fan-out of 100,000 and join, CLI", from_yaml(FAN_OUT, 100_000), "ms")

    streamed = in_process("stream", 100_000)
    disk = peer("floor", "disk", "append_sync_every_100", "rate")
    work = "Events of 500 bytes streamed, Rust builder"
    yield Row(work, streamed, "events/s", "the disk's appends", disk, target=0.5)
    yield Row("A run of one synced producer, Rust builder", 1000 / in_process("tiny", 200), "ms")
    yield from million_events()
