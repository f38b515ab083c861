"""What one actor says to another, or to a topic."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from ..._frozen import freeze, refuse_unknown, set_field, thaw
from ..core._tools import ToolCall, ToolResult
from ..core.content import ChatMessage
from ..core.identity import Actor, Topic


class PayloadBase:
    """What a message carries. In JSON, an object with one key, which names the sort."""

    def to_json(self) -> dict[str, Any]:
        raise NotImplementedError(f"{type(self).__name__} has no JSON form; send a DataPayload")

    @staticmethod
    def from_json(json: Mapping[str, Any]) -> "PayloadBase":
        match list(json.items()):
            case [("chat", message)]:
                return ChatPayload(ChatMessage.from_json(message))
            case [("data", data)]:
                return DataPayload(data)
            case [("tool_call", call)]:
                refuse_unknown("a tool call", call, ("id", "name", "input"))
                return ToolCallRequest(call["id"], call["name"], call["input"])
            case [("tool_result", result)]:
                refuse_unknown("a tool result", result, ("id", "output", "is_error"))
                is_error = result.get("is_error", False)
                return ToolExecutionResult(result["id"], result["output"], is_error)
        raise ValueError(f"a payload is one chat, data, tool_call or tool_result, not {list(json)}")


@dataclass(frozen=True)
class ChatPayload(PayloadBase):
    message: ChatMessage

    def to_json(self) -> dict[str, Any]:
        return {"chat": self.message.to_json()}


@dataclass(frozen=True)
class DataPayload(PayloadBase):
    data: Any

    def __post_init__(self) -> None:
        set_field(self, "data", freeze(self.data))

    def to_json(self) -> dict[str, Any]:
        return {"data": thaw(self.data)}


@dataclass(frozen=True)
class ToolCallRequest(ToolCall, PayloadBase):
    def to_json(self) -> dict[str, Any]:
        return {"tool_call": self._json_fields()}


@dataclass(frozen=True)
class ToolExecutionResult(ToolResult, PayloadBase):
    def to_json(self) -> dict[str, Any]:
        return {"tool_result": self._json_fields()}


@dataclass(frozen=True)
class Message:
    target: Actor | Topic
    sender: Actor
    payload: PayloadBase
    #: Shared by a request and its replies.
    correlation_id: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, kinds in _FIELD_TYPES.items():
            if not isinstance(getattr(self, name), kinds):
                wanted = " or ".join(kind.__name__ for kind in kinds)
                raise TypeError(f"a message's {name} must be {wanted}, not {getattr(self, name)!r}")
        set_field(self, "metadata", freeze(self.metadata))

    def reply(self, sender: Actor, payload: PayloadBase) -> "Message":
        """An answer to whoever sent this, under the same correlation id."""
        return Message(self.sender, sender, payload, self.correlation_id)

    def to_json(self) -> dict[str, Any]:
        target = {"actor" if isinstance(self.target, Actor) else "topic": str(self.target)}
        json: dict[str, Any] = {"target": target, "sender": str(self.sender)}
        json["payload"] = self.payload.to_json()
        if self.correlation_id is not None:
            json["correlation"] = self.correlation_id
        if self.metadata:
            json["metadata"] = thaw(self.metadata)
        return json

    @classmethod
    def from_json(cls, json: Mapping[str, Any]) -> Self:
        refuse_unknown(
            "a message", json, ("target", "sender", "payload", "correlation", "metadata")
        )
        if missing := [name for name in _FIELD_TYPES if name not in json]:
            raise ValueError(f"a message needs its `{missing[0]}`")
        to = json["target"]
        refuse_unknown("a target", to, ("actor", "topic"))
        return cls(
            Actor.from_str(to["actor"]) if "actor" in to else Topic(to["topic"]),
            Actor.from_str(json["sender"]),
            PayloadBase.from_json(json["payload"]),
            json.get("correlation"),
            json.get("metadata", {}),
        )


_FIELD_TYPES: dict[str, tuple[type, ...]] = {
    "target": (Actor, Topic),
    "sender": (Actor,),
    "payload": (PayloadBase,),
}
