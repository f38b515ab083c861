"""The process that the binary starts for a topology's file."""

import os
import sys
from functools import reduce
from types import ModuleType
from typing import Any

from . import _run
from ._channel import Channel
from ._topology import describe
from ._types import to_text
from ._worker import Worker, failure

# The binary uses an installed package only if it has the binary's own number here.
PROTOCOL = 1


def main(incoming: int, outgoing: int, path: str, function: str) -> None:
    channel = Channel(incoming, outgoing)
    try:
        description, code = describe(_load(os.path.abspath(path), function))
        line = to_text({"loaded": description})
    except BaseException as error:  # noqa: BLE001
        channel.write(f"{to_text({'failed': failure(error)})}\n".encode(errors="replace"))
        return
    channel.write(f"{line}\n".encode(errors="replace"))
    worker = Worker(channel, code)
    worker.start()
    worker.wait()


def _load(path: str, function: str) -> Any:
    """As `python FILE` would, but under the file's own name in place of `__main__`."""
    sys.argv, sys.dont_write_bytecode = [path], True
    sys.path.insert(0, os.path.dirname(path))
    stem = os.path.splitext(os.path.basename(path))[0]
    is_taken = stem in sys.modules or stem in sys.stdlib_module_names
    module = ModuleType("__topology__" if is_taken else stem)
    module.__file__, sys.modules[module.__name__] = path, module
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec")
    _run.is_loading = True
    exec(code, vars(module))  # noqa: S102
    _run.is_loading = False
    try:
        return reduce(getattr, function.split("."), module)
    except AttributeError:
        raise LookupError(f"it has no function `{function}(t)` at its top level") from None
