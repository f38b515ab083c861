"""Finds the `substrate` binary, and starts the hosts and workers that end with this process."""

import json
import os
import shutil
import signal
import subprocess
import threading
from contextlib import suppress

from ._values import Json, StrPath, SubstrateError

# Held here so that dropping an environment's handle closes no pipe, and so stops nothing.
_running: set["subprocess.Popen[bytes]"] = set()


def find_binary(given: StrPath | None) -> str:
    found = (
        given
        or os.environ.get("SUBSTRATE_RUNTIME_BIN")
        or _in_wheel()
        or shutil.which("substrate-runtime")
        or shutil.which("substrate")
    )
    if not found:
        raise no_binary("it is not on PATH")
    return os.fspath(found)


def _in_wheel() -> str | None:
    from importlib import metadata  # Slow to import, and attached clients never need it.

    with suppress(metadata.PackageNotFoundError):
        for file in metadata.files("substrate-runtime") or ():
            if file.name == "substrate":
                return str(file.locate())
    return None


def no_binary(cause: str) -> SubstrateError:
    hint = "Install the substrate-runtime wheel, or set SUBSTRATE_RUNTIME_BIN or `binary_path`."
    return SubstrateError("no_binary", f"Could not start the substrate binary: {cause}.", hint)


class Managed:
    """A host or worker that stops when its standard input, our pipe, closes."""

    def __init__(self, binary: str, arguments: list[str], variables: dict[str, str]) -> None:
        ours = ("SUBSTRATE_RELAY", "SUBSTRATE_BROKER")
        inherited = {key: value for key, value in os.environ.items() if key not in ours}
        pipe = subprocess.PIPE
        try:
            # Its own session keeps Ctrl+C from stopping it before the program has cleaned up.
            self._process = process = subprocess.Popen(
                [binary, "--json", *arguments, "--managed"],
                env=inherited | variables,
                stdin=pipe,
                stdout=pipe,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            raise no_binary(str(error)) from error
        _running.add(process)
        assert process.stdout
        line = process.stdout.readline()
        try:
            self.greeting: Json = json.loads(line)
        except ValueError:
            self.stop()
            raise no_binary(f"{binary} printed {line!r}") from None
        if "error" in self.greeting:
            self.stop()
            raise SubstrateError(**self.greeting["error"])

    def stop(self) -> None:
        self._process.terminate()
        self._reap()

    def release(self) -> None:
        """Stops a host, unless other clients are attached. Then it stops when they have left."""
        self._process.send_signal(signal.SIGHUP)
        assert self._process.stdout
        if self._process.stdout.readline():
            threading.Thread(target=self._reap, daemon=True).start()
        else:
            self._reap()

    def _reap(self) -> None:
        self._process.communicate()
        _running.discard(self._process)
