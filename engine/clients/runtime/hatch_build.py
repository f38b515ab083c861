"""Puts the binary into the wheel, as a program that is installed on PATH.

SUBSTRATE_RUNTIME_BIN names a binary that is already built. Without it, Cargo builds one.
"""

import os
import re
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BinaryHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        binary = os.environ.get("SUBSTRATE_RUNTIME_BIN") or self.build_binary()
        build_data["shared_scripts"] = {os.path.abspath(binary): "substrate"}
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())

    def build_binary(self) -> Path:
        project = Path(self.root).parents[2]
        subprocess.run(["cargo", "build", "--release", "--locked"], cwd=project, check=True)
        return project / os.environ.get("CARGO_TARGET_DIR", "target") / "release/substrate"
