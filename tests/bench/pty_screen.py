"""The binary in a pseudo-terminal of 200 by 50, timed frame by frame."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter

from harness import BINARY, check

FRAME_END = b"\x1b[?2026l"
# Longer than the gap within which keys are taken for a paste.
BETWEEN_KEYS = 0.02


class Screen:
    def __init__(self, project: Path, *arguments: str) -> None:
        self.terminal, inner = pty.openpty()
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
        environment = {"HOME": str(project), "TERM": "xterm-256color", "COLORTERM": "truecolor"}
        started = perf_counter()
        self.process = subprocess.Popen(
            [BINARY, *arguments],
            cwd=project,
            env=environment,
            stdin=inner,
            stdout=inner,
            start_new_session=True,
        )
        os.close(inner)
        self.first_frame = self.frame()
        self.first_frame_ms = (perf_counter() - started) * 1000

    def frame(self, holding: bytes = b"") -> bytes:
        """Reads to the end of the next frame that holds these bytes."""
        output = b""
        while holding not in output or FRAME_END not in output[output.index(holding) :]:
            check(bool(select.select([self.terminal], [], [], 20)[0]), "no frame came")
            output += os.read(self.terminal, 1 << 16)
        return output

    def drain(self, seconds: float) -> None:
        end = perf_counter() + seconds
        while select.select([self.terminal], [], [], max(0, end - perf_counter()))[0]:
            os.read(self.terminal, 1 << 16)

    def key_ms(self, key: bytes, holding: bytes = b"") -> float:
        self.drain(BETWEEN_KEYS)
        started = perf_counter()
        os.write(self.terminal, key)
        self.frame(holding)
        return (perf_counter() - started) * 1000

    def cpu_seconds(self) -> float:
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


@contextmanager
def screen(project: Path, *arguments: str) -> Iterator[Screen]:
    opened = Screen(project, *arguments)
    try:
        yield opened
    finally:
        opened.process.kill()
        opened.process.wait()
        os.close(opened.terminal)
