"""Starts the worker for a topology's file, from the installed SDK or else from the binary's copy."""

import os
import sys

PROTOCOL = 1

# Whatever the topology prints, or a process that it starts, must stay out of the channel.
incoming, outgoing = os.dup(0), os.dup(1)
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
if sys.path[:1] == [""]:
    del sys.path[0]
if sys.hexversion < 0x030B0000:
    sys.exit(f"{sys.executable} is older than Python 3.11; name another in SUBSTRATE_PYTHON")


def use_the_binarys_copy() -> None:
    import json
    from importlib.machinery import ModuleSpec
    from types import ModuleType

    os.write(outgoing, b'"sources"\n')
    with open(incoming, "rb", closefd=False) as channel:
        sources: dict[str, str] = json.loads(channel.readline())

    class Importer:
        def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
            stem = name.replace(".", "/")
            for path in (f"{stem}.py", f"{stem}/__init__.py"):
                if path in sources:
                    is_package = path.endswith("__init__.py")
                    return ModuleSpec(name, self, origin=path, is_package=is_package)  # type: ignore[arg-type]
            return None

        def create_module(self, spec: ModuleSpec) -> None:
            return None

        def exec_module(self, module: ModuleType) -> None:
            path = str(module.__spec__ and module.__spec__.origin)
            module.__file__ = f"<binary>/{path}"
            exec(compile(sources[path], module.__file__, "exec"), vars(module))  # noqa: S102

    for name in [name for name in sys.modules if name.split(".")[0] == "substrate"]:
        del sys.modules[name]
    sys.meta_path.insert(0, Importer())


def is_installed() -> bool:
    try:
        from substrate.api import _main
    except ImportError:
        return False
    return _main.PROTOCOL == PROTOCOL


if not is_installed():
    use_the_binarys_copy()

from substrate.api._main import main

main(incoming, outgoing, *sys.argv[1:])
