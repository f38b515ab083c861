"""Calls the `substrate` binary, and reads the JSON that it prints."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress

from .._runtime import find_binary, no_binary
from .._values import Json, StrPath, SubstrateError


def start(
    words: list[str], folder: StrPath | None, stdin: int, stdout: int, own_session: bool = False
) -> "subprocess.Popen[bytes]":
    elsewhere = [] if folder is None else ["-C", os.fspath(folder)]
    command = [find_binary(None), "--json", *elsewhere, *words]
    try:
        return subprocess.Popen(
            command,
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
            start_new_session=own_session,
        )
    except OSError as error:
        raise no_binary(str(error)) from error


def options(**given: object) -> list[str]:
    return [f"--{name.replace('_', '-')}={it}" for name, it in given.items() if it is not None]


def error_in(printed: bytes, status: int) -> SubstrateError:
    with suppress(ValueError, LookupError, TypeError):
        error = json.loads(printed.splitlines()[-1])["error"]
        return SubstrateError(error["code"], error["message"], error["hint"])
    message = f"substrate exited with status {status}: {printed.decode(errors='replace').strip()}"
    return SubstrateError("failed", message, "Check that it is as new as this package.")


def call(words: list[str], folder: StrPath | None, text: str = "") -> list[Json]:
    with start(words, folder, subprocess.PIPE, subprocess.PIPE) as process:
        printed, complaint = process.communicate(text.encode())
    if process.returncode:
        raise error_in(complaint, process.returncode)
    return list(map(json.loads, printed.splitlines()))


def stream(words: list[str], folder: StrPath | None) -> Iterator[Json]:
    """For output that may not fit in memory."""
    with start(words, folder, subprocess.DEVNULL, subprocess.PIPE) as process:
        assert process.stdout and process.stderr
        yield from map(json.loads, process.stdout)
        complaint = process.stderr.read()
    if process.returncode:
        raise error_in(complaint, process.returncode)
