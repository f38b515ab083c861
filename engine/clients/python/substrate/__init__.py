"""Sandboxed file and shell tools for agents. `substrate.api` has topologies, records and seats."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._values import (
    Artifact,
    Effect,
    Host,
    Policy,
    SessionInfo,
    SubstrateError,
    ToolResult,
    Worker,
    Workspace,
)

if TYPE_CHECKING:
    from ._environment import Environment
    from ._session import Session, tool_schemas
else:

    def __getattr__(name: str) -> object:
        """The HTTP client takes longer to import than most topologies take to run."""
        if name not in __all__:
            raise AttributeError(f"module 'substrate' has no attribute '{name}'")
        module = "._environment" if name == "Environment" else "._session"
        return getattr(import_module(module, __name__), name)


__all__ = [
    "Artifact",
    "Effect",
    "Environment",
    "Host",
    "Policy",
    "Session",
    "SessionInfo",
    "SubstrateError",
    "ToolResult",
    "Worker",
    "Workspace",
    "tool_schemas",
]
