"""One client's use of an environment: the tools."""

import builtins
import json
import uuid
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Self

from ._values import Effect, Json, SessionInfo, SubstrateError, ToolResult

Send = Callable[..., Json]


def tool_schemas(provider: Literal["anthropic", "openai"] = "anthropic") -> list[Any]:
    """The seven tools, in the form that the provider's `tools=` takes."""
    tools: list[Json] = json.loads(Path(__file__).with_name("tools.json").read_bytes())
    if provider == "anthropic":
        return tools
    if provider != "openai":
        message = f"There are no schemas for `{provider}`."
        raise SubstrateError("bad_request", message, "Choose anthropic or openai.")
    for tool in tools:
        tool["parameters"] = tool.pop("input_schema")
    return [{"type": "function", "function": tool} for tool in tools]


def list_effects(send: Send, **scope: str) -> list[Effect]:
    effects: list[Effect] = []
    cursor: int | None = 0
    while cursor is not None:
        page = send("listEffects", cursor=cursor, **scope)
        effects += map(Effect.of, page["effects"])
        cursor = page.get("next")
    return effects


class Session:
    """The named tools raise `SubstrateError` on a failure; `execute` and `submit_tool` don't."""

    def __init__(self, session: SessionInfo, send: Send) -> None:
        self.session = session
        self._send = send

    def execute(self, call: Mapping[str, Any] | Iterable[tuple[str, Any]]) -> ToolResult:
        """Runs a model's `{id, name, input}`, or Anthropic's block. A repeat runs nothing."""
        fields = dict(call)
        reply = self._send(
            "call",
            sessionId=self.session.id,
            id=fields.get("id") or uuid.uuid4().hex,
            name=fields.get("name"),
            input=fields.get("input"),
        )
        return ToolResult.of(reply)

    def submit_tool(self, name: str, /, **arguments: object) -> ToolResult:
        return self.execute({"name": name, "input": arguments})

    def read(self, path: str) -> str:
        """The exact text. Raises if only a part can be had, which `submit_tool` would return."""
        return self._whole(self._run("Read", path=path)).output

    def write(self, path: str, text: str) -> ToolResult:
        return self._run("Write", path=path, content=text)

    def edit(self, edit: Mapping[str, object]) -> ToolResult:
        """Takes `path`, `oldString`, `newString` and perhaps `replaceAll`."""
        return self._run("Edit", **edit)

    def bash(self, command: str, timeoutMs: int | None = None) -> str:
        """Standard output, then standard error. Raises unless the exit status is 0."""
        return self._run("Bash", command=command, timeoutMs=timeoutMs).output

    def list(self, path: str | None = None) -> builtins.list[str]:
        """The names in a folder. Those of folders end with a slash."""
        return self._whole(self._run("List", path=path)).paths or []

    def glob(self, pattern: str, path: str | None = None) -> builtins.list[str]:
        return self._whole(self._run("Glob", pattern=pattern, path=path)).paths or []

    def effects(self) -> builtins.list[Effect]:
        return list_effects(self._send, sessionId=self.session.id)

    def close(self) -> None:
        self._send("closeSession", sessionId=self.session.id)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, name: str, /, **arguments: object) -> ToolResult:
        result = self.submit_tool(name, **arguments)
        if result.error:
            raise SubstrateError(**result.error, result=result)
        return result

    @staticmethod
    def _whole(result: ToolResult) -> ToolResult:
        if result.truncated:
            message = f"Only a part of the result came: {result.output.splitlines()[-1]}"
            hint = "Raise the policy's `maxOutputBytes`, or take the part with `submit_tool`."
            raise SubstrateError("truncated", message, hint, result)
        return result
