"""A scratch project for each test. `tests/runs/python.rs` names the binary and the SDK."""

import json
import os
import subprocess
import sys
import textwrap
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

BINARY = os.environ["SUBSTRATE_RUNTIME_BIN"]
IMPORTS = "import asyncio, os, sys, time\nfrom substrate.api import *\n"


class Project:
    def __init__(self) -> None:
        self.started: list[subprocess.Popen[str]] = []

    def write(self, body: str, name: str = "plan.py") -> str:
        """`body` is that of the function `topology(t)`."""
        inside = textwrap.indent(textwrap.dedent(body).strip(), "    ")
        main = 'if __name__ == "__main__":\n    print(run(topology).result)'
        Path(name).write_text(f"{IMPORTS}def topology(t):\n{inside}\n{main}\n")
        return name

    def run(self, *words: str, **variables: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [BINARY, *words],
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )

    def json(self, *words: str, **variables: str) -> Any:
        ran = self.run("--json", *words, **variables)
        assert (ran.returncode, ran.stderr) == (0, "")
        return json.loads(ran.stdout.splitlines()[-1])

    def error(self, *words: str, **variables: str) -> Any:
        return json.loads(self.run("--json", *words, **variables).stderr)["error"]

    def start(self, *command: str) -> "subprocess.Popen[str]":
        self.started.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return self.started[-1]

    def only_run(self) -> str:
        return eventually(lambda: next(Path(".substrate/runs").glob("[!.]*"), None)).name

    def replays(self, run: str) -> None:
        for level in ("2", "3b"):
            assert self.json("replay", run, "--level", level, "--yes")["ok"]


def eventually(look: Callable[[], Any]) -> Any:
    until = time.monotonic() + 120
    while not (found := look()):
        assert time.monotonic() < until
        time.sleep(0.01)
    return found


@pytest.fixture(autouse=True)
def project(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Project]:
    (tmp_path / "project").mkdir()
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("SUBSTRATE_PYTHON", sys.executable)
    project = Project()
    yield project
    for process in project.started:
        with process:
            process.kill()
