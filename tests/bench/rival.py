"""A room peer that is measured turn about with Substrate, so that a slow minute slows both."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE
from typing import Any

from harness import CACHE, PEERS, QUICK, scratch

INSTALLED = Path(os.environ.get("PEERS_DIR", CACHE / "substrate-peers"))


class Rival:
    """Without a process, as when the peers are absent or this one has died, it answers None."""

    def __init__(self, name: str, process: "subprocess.Popen[str] | None") -> None:
        self.name, self.process, self.entries = name, process, 0
        self.cold_start: float | None = None

    def ask(self, step: str, number: int = 0) -> Any:
        if self.process is None:
            return None
        assert self.process.stdin and self.process.stdout
        print(json.dumps([step, number]), file=self.process.stdin, flush=True)
        self.entries += number
        for said in map(json.loads, self.process.stdout):
            if "answer" in said:
                return said["answer"]
            self.cold_start = said["value"]
        print(f"NOT MEASURED from here on: {self.name}, which died", file=sys.stderr)
        self.process = None
        return None

    def fill_to(self, entries: int) -> None:
        self.ask("fill", max(entries - self.entries, 0))


@contextmanager
def rival(name: str) -> Iterator[Rival]:
    if not PEERS.exists():
        yield Rival(name, None)
        return
    driver, script = Path(__file__).with_name("peer_room.py"), PEERS.with_name(f"rooms_{name}.py")
    command = [INSTALLED / name / "bin/python", "-B", driver.resolve(), script]
    with scratch() as home:
        # As bare as the peers' own runner makes it.
        env = {"HOME": home, "TMPDIR": home, "LANG": "C.UTF-8", "PATH": "/usr/bin:/bin"}
        env |= {"PYTHONPATH": PEERS.parent, "QUICK": str(int(QUICK))}
        with subprocess.Popen(command, cwd=home, env=env, stdin=PIPE, stdout=PIPE, text=True) as it:
            yield Rival(name, it)
