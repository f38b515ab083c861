"""What Substrate adds to a turn that it drives, and how long a blind round takes."""

import json
import os
import secrets
import socket
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.client import parse_headers
from pathlib import Path
from time import perf_counter

from harness import BINARY, QUICK, Row, check, milliseconds, peak_mib, percentile, scratch
from room_workload import ROOM, SEATS, fill

SIZES = (100, 10_000)
ROUNDS = 20 if QUICK else 100
BLIND_SEATS = [f"seat{number}" for number in range(5)]
BLIND_SECONDS = 2


class InstantModel:
    """Answers at once, and times the gap from each answer to the next whole request.

    That gap holds all of Substrate's work: ending and syncing a run, posting the entry, waking
    the next seat, briefing it, starting and syncing its run, and sending the request.
    """

    def __init__(self) -> None:
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.gaps: list[float] = []
        self.answered: float | None = None
        self.last_request = b""
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        while True:
            connection, _ = self.listener.accept()
            threading.Thread(target=self.serve, args=[connection], daemon=True).start()

    def serve(self, connection: socket.socket) -> None:
        with connection, connection.makefile("rb") as reader:
            while reader.readline():
                length = int(parse_headers(reader)["content-length"])
                self.last_request = reader.read(length)
                if self.answered is not None:
                    self.gaps.append((perf_counter() - self.answered) * 1000)
                choice = {"delta": {"content": secrets.token_hex(20)}, "finish_reason": "stop"}
                body = f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n"
                self.answered = perf_counter()
                connection.sendall(
                    f"HTTP/1.1 200 OK\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()
                )


def run(project: Path, *arguments: str) -> str:
    """Approvals go to the scratch folder, and not among the user's own."""
    command = [BINARY, "-C", str(project), *arguments]
    return subprocess.check_output(command, env=environment(project), text=True)


def environment(project: Path) -> dict[str, str]:
    return {"HOME": str(project / "home"), "PATH": "/usr/bin:/bin"}


@contextmanager
def attended(project: Path) -> Iterator[subprocess.Popen[str]]:
    command = [BINARY, "-C", str(project), "attend", ROOM]
    with subprocess.Popen(
        command, env=environment(project), stdout=subprocess.PIPE, text=True
    ) as it:
        try:
            yield it
        finally:
            it.terminate()


def read_until(driver: subprocess.Popen[str], word: str, count: int) -> None:
    assert driver.stdout
    for _ in range(count):
        line = driver.stdout.readline()
        check(word in line, f"the driver said {line!r}")


def driven_turns(entries: int) -> tuple[float, float, float]:
    """The median and 95th percentile of the gap, and the driver's peak memory."""
    model = InstantModel()
    with scratch() as project:
        fill(project, entries)
        for seat in SEATS:
            run(project, "agent", "add", seat, "--model", "openai/m", "--base-url", model.url)
        with attended(project) as driver:
            read_until(driver, "attending", len(SEATS))
            read_until(driver, "spoke", 2 * ROUNDS)
            memory = peak_mib(driver.pid)
    check(model.last_request.count(b"<entry") > 20, "the briefing had no transcript")
    return percentile(model.gaps, 50), percentile(model.gaps, 95), memory


def blind_round() -> float:
    with scratch() as project:
        seats = ",".join(BLIND_SEATS)
        run(project, "new", ROOM, "--topic", "Speed", "--seats", seats, "--moderator", "chair")
        for seat in BLIND_SEATS:
            script = f"sleep {BLIND_SECONDS}; echo {seat}"
            run(project, "agent", "add", seat, "--", "sh", "-c", script)
        run(project, "blind", ROOM, "--as", "chair")
        with attended(project) as driver:
            read_until(driver, "attending", len(BLIND_SEATS))

            def play() -> None:
                run(project, "say", ROOM, "--as", "chair", "Go.")
                read_until(driver, "spoke", len(BLIND_SEATS))

            return milliseconds(play) / 1000


def stop_after_skip() -> float:
    """From starting `substrate skip` until the agent's grandchild is dead."""
    with scratch() as project:
        run(project, "new", ROOM, "--topic", "Speed", "--seats", "a", "--moderator", "chair")
        os.mkfifo(project / "alive")
        run(project, "agent", "add", "a", "--", "sh", "-c", "sleep 60 > alive & wait")
        run(project, "say", ROOM, "--as", "chair", "Go.")
        with attended(project), (project / "alive").open() as alive:
            return milliseconds(lambda: (run(project, "skip", ROOM, "--as", "chair"), alive.read()))


def answer_after_note() -> float:
    """From `steer` to the entry of a command that had to start again for it."""
    with scratch() as project:
        run(project, "new", ROOM, "--topic", "Speed", "--seats", "a", "--moderator", "chair")
        os.mkfifo(project / "alive")
        run(project, "agent", "add", "a", "--", "sh", "-c", "grep Pelican || sleep 60 > alive")
        run(project, "say", ROOM, "--as", "chair", "Go.")
        with attended(project) as driver, (project / "alive").open():
            read_until(driver, "attending", 1)

            def steer() -> None:
                run(project, "steer", ROOM, "--as", "chair", "Pelican")
                read_until(driver, "spoke", 1)

            return milliseconds(steer)


def rounds_around_a_checkout() -> tuple[float, float]:
    """The median round, before and after git has removed the room's folders and made them again."""
    with scratch() as project:

        def git(line: str) -> None:
            name = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com"]
            subprocess.run(["git", "-C", project, *name, *line.split()], check=True)

        def play() -> None:
            run(project, "say", ROOM, "--as", "chair", "Go.")
            read_until(driver, "spoke", 1)

        git("init -qb main")
        git("commit -q --allow-empty -m before")
        run(project, "new", ROOM, "--topic", "Speed", "--seats", "a", "--moderator", "chair")
        run(project, "agent", "add", "a", "--", "echo", "Done.")
        with attended(project) as driver:
            read_until(driver, "attending", 1)
            before = percentile([milliseconds(play) for _ in range(15)], 50)
            for line in ("add .substrate", "commit -qm room", "checkout -q HEAD~"):
                git(line)
            read_until(driver, "not in the project", 1)
            git("checkout -q main")
            return before, percentile([milliseconds(play) for _ in range(15)], 50)


def syncs_alone() -> float:
    """The files and syncs of one turn, with no other work: a run's record, and an entry."""

    def sync_folder(folder: Path) -> None:
        descriptor = os.open(folder, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)

    def turn(project: Path, number: int) -> None:
        folder = project / str(number)
        folder.mkdir()
        with (folder / "record").open("wb", buffering=0) as record:
            for folders in ([folder, project], []):
                record.write(bytes(1500))
                os.fdatasync(record.fileno())
                for changed in folders:
                    sync_folder(changed)
        with (project / f"{number}.md").open("wb", buffering=0) as entry:
            entry.write(bytes(250))
            os.fsync(entry.fileno())
        sync_folder(project)

    with scratch() as project:
        return percentile([milliseconds(partial(turn, project, it)) for it in range(ROUNDS)], 50)


def rows() -> Iterator[Row]:
    results = {entries: driven_turns(entries) for entries in SIZES}
    for entries, (median, slow, memory) in results.items():
        work = f"Added to a driven turn, {entries:,} entries"
        yield Row(f"{work}, p50", median, "ms", "the allowance", 5, "within", 1)
        yield Row(f"{work}, p95", slow, "ms")
        yield Row(f"Driver's peak memory, {entries:,} entries", memory, "MiB")
    small, large = (results[entries][0] for entries in SIZES)
    yield Row("Added to a driven turn, 10,000 entries", large, "ms", "100", small, "within", 1.5)
    yield Row("Of that, the turn's files and syncs alone", syncs_alone(), "ms")
    before, after = rounds_around_a_checkout()
    yield Row(
        "A round, after a checkout away and back", after, "ms", "before", before, "within", 1.5
    )
    yield Row(
        "A skip stops an agent's processes",
        stop_after_skip(),
        "ms",
        "the allowance",
        1000,
        "within",
        1,
    )
    yield Row("A note restarts a command, which answers", answer_after_note(), "ms")
    work = f"Blind round of five {BLIND_SECONDS} s seats"
    yield Row(work, blind_round(), "s", "the allowance", 3, "within", 1)
