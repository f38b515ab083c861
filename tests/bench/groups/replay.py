"""The replay screen in a pseudo-terminal, on a long record against a short one."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from time import perf_counter, sleep

from harness import BINARY, QUICK, Row, check, peak_mib, percentile, scratch, substrate
from pty_screen import Screen, screen

SHORT, LONG = 1_000, 100_000 if QUICK else 1_000_000
STARTS = 7 if QUICK else 21
SEEKS = 20 if QUICK else 60
SCRUBBER_ROW, COLUMNS = 49, 200

# Four events a step. Its view keeps something of every step, as a real run's would.
CHAIN = """
name: chain
input: {steps: 1}
producers:
  step: {emit: {kind: stepped, data: {n: "{{ input.n }}", note: one more step}}}
views:
  steps: {collect: stepped}
start: [{producer: step, input: {n: 1}}]
triggers:
  - after: stepped
    when: event.data.n < run.input.steps
    start: step
    input: {n: "{{ event.data.n + 1 }}"}
"""


def chain(events: int) -> list[str]:
    return ["run", "chain.yaml", "--json", "--input", f"steps={events // 4}"]


def seeks_ms(opened: Screen) -> float:
    """Clicks all over the scrubber."""
    columns = [2 + seek * 61 % (COLUMNS - 2) for seek in range(1, SEEKS + 1)]
    places = [f"{column};{SCRUBBER_ROW}" for column in columns]
    # The scrubber's mark is drawn anew only if the cursor has moved.
    return median(opened.key_ms(f"\x1b[<0;{place}M".encode(), "●".encode()) for place in places)


def measure(project: Path, events: int) -> dict[str, float]:
    ran = json.loads(substrate(project, *chain(events)))
    check(ran["events"] >= events, "the record is too short")
    starts = []
    for _ in range(STARTS):
        with screen(project, "replay", ran["run"]) as opened:
            check(b"run_started" in opened.first_frame, "the first frame shows no event")
            starts.append(opened.first_frame_ms)

    started = perf_counter()
    with screen(project, "replay", ran["run"]) as opened:
        os.write(opened.terminal, b"G")
        opened.frame(b"ended,")
        indexed_ms = (perf_counter() - started) * 1000
        figures = {"first frame": median(starts), "a seek": seeks_ms(opened)}
        opened.key_ms(b"v")
        figures["a seek, with the views shown"] = seeks_ms(opened)
        return figures | {"indexed": indexed_ms, "memory": peak_mib(opened.process.pid)}


def keys_while_writing(project: Path) -> list[float]:
    """Each key ends a zoom, so its frame is the one that brings the topology back."""
    command = [BINARY, *chain(4_000_000)]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.DEVNULL) as writer:
        runs = project / ".substrate" / "runs"
        while not (written := [it for it in runs.glob("*/record.jsonl") if it.stat().st_size]):
            sleep(0.005)
        samples = []
        with screen(project, "replay", str(written[0])) as opened:
            check(b"following" in opened.first_frame, "the run is not followed")
            while writer.poll() is None and len(samples) < SEEKS:
                opened.key_ms(b"z")
                samples.append(opened.key_ms(b"z", b"Topology"))
        writer.kill()
    check(len(samples) >= 10, "the run ended too soon")
    return samples


def rows() -> Iterator[Row]:
    with scratch() as project:
        (project / "chain.yaml").write_text(CHAIN)
        short, long = measure(project, SHORT), measure(project, LONG)
    name, against = f"Replay screen, {LONG:,} events", f"{SHORT:,} events"
    indexed, memory = long.pop("indexed"), long.pop("memory")
    for work, ours in long.items():
        yield Row(f"{name}: {work}", ours, "ms", against, short[work], "within", 2)
    yield Row(f"{name}: from the start to the last event", indexed, "ms")
    yield Row(f"{name}: peak memory", memory, "MiB", "limit", 100, "within", 1)

    with scratch() as project:
        (project / "chain.yaml").write_text(CHAIN)
        samples = keys_while_writing(project)
    for rank in (50, 95):
        work = f"Replay screen: key to frame while a run writes at full speed, p{rank}"
        yield Row(work, percentile(samples, rank), "ms")
