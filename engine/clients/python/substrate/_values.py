"""The values that go to a host and come back from it."""

import os
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

Json = dict[str, Any]
StrPath = str | os.PathLike[str]


class Workspace(TypedDict, total=False):
    kind: Literal["new", "existing"]
    root: StrPath


class NetworkPolicy(TypedDict, total=False):
    enabled: bool


class ProcessPolicy(TypedDict, total=False):
    allowExec: bool
    allowedCommands: list[str]
    maxMemoryBytes: int
    maxProcesses: int


class Policy(TypedDict, total=False):
    readRoots: list[str]
    writeRoots: list[str]
    allowSecretFiles: bool
    network: NetworkPolicy
    process: ProcessPolicy
    maxDurationMs: int
    maxOutputBytes: int


class Host(TypedDict, total=False):
    """`http` takes `baseUrl` and perhaps `token`; `broker` takes `broker`; `managed` starts one."""

    kind: Literal["http", "broker", "managed"]
    baseUrl: str
    token: str
    broker: str


class Worker(TypedDict, total=False):
    """`managed` starts a worker; `external` relies on those that run already."""

    kind: Literal["managed", "external"]
    id: str


class Artifact(TypedDict):
    """A whole workspace as plain JSON: a tar archive in base64, with its checksum."""

    checksum: str
    bytes: int
    data: str


@dataclass(frozen=True)
class SessionInfo:
    id: str
    created_at: str

    @classmethod
    def of(cls, json: Json) -> "SessionInfo":
        return cls(json["id"], json["createdAt"])


@dataclass(frozen=True)
class Effect:
    """One thing that a call did: ran a command, or changed a file."""

    session_id: str
    call_id: str
    tool: str
    at: str
    kind: Literal["ran", "created", "modified", "deleted", "interrupted"]
    command: str | None
    path: str | None
    before: str | None
    after: str | None

    @classmethod
    def of(cls, json: Json) -> "Effect":
        keys = ("sessionId", "callId", "tool", "at", "kind", "command", "path", "before", "after")
        values: list[Any] = [json.get(key) for key in keys]
        return cls(*values)


@dataclass(frozen=True)
class ToolResult:
    """What a call gave. `output` and `is_error` are ready to hand back to a model."""

    id: str
    output: str
    is_error: bool
    truncated: bool
    error: dict[str, str] | None
    paths: list[str] | None
    exit_code: int | None
    stdout: str | None
    stderr: str | None
    effects: list[Effect]

    @classmethod
    def of(cls, json: Json) -> "ToolResult":
        keys = ("id", "output", "isError", "truncated", "error", "paths", "exitCode", "stdout")
        values: list[Any] = [json.get(key) for key in (*keys, "stderr")]
        values.append([Effect.of(effect) for effect in json.get("effects", ())])
        return cls(*values)


class SubstrateError(Exception):
    """A refusal or failure. `code` is stable; `result` is there when a tool failed."""

    def __init__(self, code: str, message: str, hint: str, result: ToolResult | None = None):
        super().__init__(code, message, hint, result)
        self.code, self.message, self.hint, self.result = code, message, hint, result

    def __str__(self) -> str:
        if self.result and self.result.is_error:
            return self.result.output
        return f"{self.message} {self.hint}"
