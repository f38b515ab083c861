"""Runs a topology from a program. The binary keeps the log, and this process runs the functions."""

import os
import signal
import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress

from .._values import StrPath, SubstrateError
from . import _binary
from ._channel import Channel
from ._record import Outcome
from ._topology import Topology, describe
from ._types import to_text
from ._worker import Worker

SECONDS_TO_PAUSE = 5

#: Whether `substrate run` is importing a topology's file into this process.
is_loading = False


class RunFailed(SubstrateError):
    """A run that neither completed nor waits for a person."""

    def __init__(self, error: SubstrateError, outcome: Outcome) -> None:
        super().__init__(error.code, error.message, error.hint)
        self.outcome = outcome
        if outcome.failure and "traceback" in outcome.failure:
            self.add_note(f"\nIn the producer:\n{outcome.failure['traceback'].rstrip()}")


def run(
    topology: Callable[[Topology], object],
    input: Mapping[str, object] | None = None,
    *,
    folder: StrPath | None = None,
    check: bool = True,
    **options: str | None,
) -> Outcome:
    """Until it ends or waits for a person. With `check`, any other outcome raises `RunFailed`.

    `options` are those of `substrate run`, such as `model`, `base_url` and `bus`.
    """
    return _serve(topology, input or {}, _binary.options(**options), folder, check)


def resume(
    topology: Callable[[Topology], object],
    run: str,
    *,
    answer: str | None = None,
    folder: StrPath | None = None,
    check: bool = True,
    **options: str | None,
) -> Outcome:
    """Goes on with a run of this topology that paused, crashed or waits for an answer."""
    words = _binary.options(resume=run, answer=answer, **options)
    return _serve(topology, {}, words, folder, check)


def _serve(
    topology: Callable[[Topology], object],
    input: Mapping[str, object],
    words: list[str],
    folder: StrPath | None,
    check: bool,
) -> Outcome:
    if is_loading:
        raise RuntimeError('run() was called on import; put it under `if __name__ == "__main__":`')
    if not callable(topology):
        raise TypeError(f"run() takes the function that declares a topology, not {topology!r}")
    description, code = describe(topology)
    path = getattr(getattr(topology, "__code__", None), "co_filename", "<unknown>")
    source = {
        "file": os.path.abspath(path) if os.path.exists(path) else path,
        "function": getattr(topology, "__qualname__", "topology"),
    }
    greeting = to_text({"loaded": description | {"source": source, "input": input}}).encode()
    (incoming, its_output), (its_input, outgoing) = os.pipe(), os.pipe()
    channel = Channel(incoming, outgoing)
    try:
        try:
            process = _binary.start(
                ["run", "--attached", *words], folder, its_input, its_output, True
            )
        finally:
            os.close(its_input)
            os.close(its_output)
        worker = Worker(channel, code)
        worker.start()
        try:
            channel.write(greeting + b"\n")
            complaint = process.communicate()[1]
        except BaseException:
            # As Ctrl+C does on the command line, this pauses the run.
            process.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=SECONDS_TO_PAUSE)
            process.kill()
            raise
        finally:
            worker.wait()
    finally:
        channel.close()
    if worker.report is None:
        raise _binary.error_in(complaint, process.returncode)
    outcome = Outcome.of(worker.report)
    if process.returncode and check:
        raise RunFailed(_binary.error_in(complaint, process.returncode), outcome)
    return outcome
