"""Sandboxed file and shell tools for agents, served by a Substrate host."""

from ._environment import Environment
from ._session import Session, tool_schemas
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
