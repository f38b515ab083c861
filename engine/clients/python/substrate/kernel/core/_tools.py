"""The fields of a tool's call and result, which a block and a payload both carry."""

from dataclasses import dataclass, field
from typing import Any

from ..._frozen import freeze, set_field, thaw


@dataclass(frozen=True)
class ToolCall:
    call_id: str
    tool_name: str
    arguments: Any = field(default_factory=dict)

    def __post_init__(self) -> None:
        set_field(self, "arguments", freeze(self.arguments))

    def _json_fields(self) -> dict[str, Any]:
        return {"id": self.call_id, "name": self.tool_name, "input": thaw(self.arguments)}


@dataclass(frozen=True)
class ToolResult:
    call_id: str
    output: str
    is_error: bool = False

    def _json_fields(self) -> dict[str, Any]:
        return {"id": self.call_id, "output": self.output, "is_error": self.is_error}
