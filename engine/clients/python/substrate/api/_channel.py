"""The two pipes to the `substrate` binary, which carry a line of JSON for each message."""

import os
import select
import threading
from collections import deque
from contextlib import suppress
from time import perf_counter

# Waking a sleeping process takes longer than a whole step of a chain.
SPIN_SECONDS = 0.0003


class Channel:
    def __init__(self, incoming: int, outgoing: int) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._lines: deque[bytes] = deque()
        self._pieces: list[bytes] = []
        self._readable = select.poll()
        self._readable.register(incoming, select.POLLIN)
        self._writing = threading.Lock()
        self._is_closed = False

    def read(self, spins: bool) -> bytes | None:
        """The next line, or None at the end. One thread reads at a time."""
        while not self._lines:
            until = perf_counter() + SPIN_SECONDS
            while spins and not self._readable.poll(0) and perf_counter() < until:
                os.sched_yield()
            piece = os.read(self._incoming, 1 << 16)
            if not piece:
                return None
            *whole, rest = piece.split(b"\n")
            if whole and self._pieces:
                whole[0] = b"".join([*self._pieces, whole[0]])
                self._pieces.clear()
            self._lines += whole
            if rest:
                self._pieces.append(rest)
        return self._lines.popleft()

    def write(self, lines: bytes) -> None:
        with self._writing:
            if self._is_closed:
                return
            try:
                if (written := os.write(self._outgoing, lines)) < len(lines):
                    rest = memoryview(lines)[written:]
                    while rest:
                        rest = rest[os.write(self._outgoing, rest) :]
            except BrokenPipeError:
                pass  # The run is over, and `read` is about to say so.

    def close(self) -> None:
        """A producer that is still at work must not write to whatever file gets the number next."""
        with self._writing, suppress(OSError):
            self._is_closed = True
            os.close(self._outgoing)
            os.close(self._incoming)
