"""What the benchmark groups share. A group is a module whose `rows()` yields `Row`s."""

import json
import math
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Literal

QUICK = os.environ.get("QUICK") == "1"
ROUNDS = 1 if QUICK else 3
RELEASE = Path(os.environ.get("CARGO_TARGET_DIR", "target"), "release").resolve()
BINARY = str(RELEASE / "substrate")
PEERS = Path(os.environ["SUBSTRATE_SHARED"], "peers", "run")
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))


@dataclass
class Row:
    work: str
    ours: float
    unit: str
    against: str = ""
    theirs: float | None = None
    # higher: ours/theirs must reach the target. lower: theirs/ours must.
    # within: ours/theirs must stay under it.
    goal: Literal["higher", "lower", "within"] = "higher"
    target: float | None = None


def peer(group: str, name: str, workload: str, metric: str) -> float | None:
    """A peer's figure, measured now and once for each run; None when the peers are absent."""
    return _peer_figures(group, name).get((workload, metric))


@cache
def _peer_figures(group: str, name: str) -> dict[tuple[str, str], float]:
    if not PEERS.exists():
        return {}
    ran = subprocess.run([PEERS, group, name], capture_output=True, text=True, check=False)
    figures = map(json.loads, ran.stdout.splitlines() if ran.returncode == 0 else [])
    return {(f["workload"], f["metric"]): f["value"] for f in figures}


@cache
def _run_folder() -> "tempfile.TemporaryDirectory[str]":
    folder = tempfile.TemporaryDirectory(dir=os.environ.get("PEERS_DIR", CACHE))
    # Spare copies of entries go to the same disk, and not among the user's own.
    os.environ["XDG_STATE_HOME"] = str(Path(folder.name, "state"))
    return folder


@contextmanager
def scratch() -> Iterator[Path]:
    """An empty folder on the disk where the peers are measured.

    All are deleted together when the run ends, since ext4 without a journal makes new files
    slowly for a while after many were deleted.
    """
    yield Path(tempfile.mkdtemp(dir=_run_folder().name))


def substrate(folder: Path, *arguments: str) -> str:
    return subprocess.check_output([BINARY, *arguments], cwd=folder, text=True)


def example(name: str, *arguments: str | Path) -> dict[str, float]:
    """Runs a Rust workload, which prints its figures as one JSON object."""
    figures: dict[str, float] = json.loads(
        subprocess.check_output([RELEASE / "examples" / name, *arguments])
    )
    return figures


def check(condition: bool, failure: str) -> None:
    """Stops the run, so that work left undone is never reported as fast."""
    if not condition:
        raise RuntimeError(failure)


def milliseconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return (perf_counter() - start) * 1000


def percentile(samples: Sequence[float], rank: int) -> float:
    return sorted(samples)[math.ceil(len(samples) * rank / 100) - 1]


def peak_mib(pid: int) -> float:
    """The peak resident memory of a running process."""
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def peak_mib_of(folder: Path, *arguments: str) -> float:
    """The peak resident memory of a whole command. GNU time's own is too small to hide it."""
    report = folder / "peak"
    command = ["/usr/bin/time", "-f", "%M", "-o", str(report), BINARY, *arguments]
    subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
    return int(report.read_text()) / 1024
