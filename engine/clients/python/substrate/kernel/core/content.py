"""One turn of a conversation with a model, in a form that belongs to no provider."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

from ..._frozen import freeze, refuse_unknown, set_field, thaw
from ._tools import ToolCall, ToolResult


class Role(StrEnum):
    SYSTEM = "system"
    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"


class Block:
    """A part of a message's content."""

    def to_json(self) -> Any:
        raise NotImplementedError

    @staticmethod
    def from_json(json: Any) -> "Block":
        """A block of another type, or with other fields, is kept whole as an `UnknownBlock`."""
        block = _known_block(json)
        is_whole = block is not None and json.keys() <= block.to_json().keys()
        return block if block is not None and is_whole else UnknownBlock(json)


@dataclass(frozen=True)
class TextBlock(Block):
    text: str

    def to_json(self) -> dict[str, Any]:
        return {"type": "text", "text": self.text}


@dataclass(frozen=True)
class ImageBlock(Block):
    """Either `data`, in base64 and with its `media_type`, or a `url`."""

    media_type: str | None = None
    data: str | None = None
    url: str | None = None

    def __post_init__(self) -> None:
        if (self.data is None) == (self.url is None) or not (self.url or self.media_type):
            raise ValueError("an image has either `data` and its `media_type`, or a `url`")

    def to_json(self) -> dict[str, Any]:
        if self.url is None:
            return {"type": "image", "media_type": self.media_type, "data": self.data}
        return {"type": "image_url", "url": self.url} | _given(media_type=self.media_type)


@dataclass(frozen=True)
class ToolUseBlock(ToolCall, Block):
    def to_json(self) -> dict[str, Any]:
        return {"type": "tool_use"} | self._json_fields()


@dataclass(frozen=True)
class ToolResultBlock(ToolResult, Block):
    def to_json(self) -> dict[str, Any]:
        return {"type": "tool_result"} | self._json_fields()


@dataclass(frozen=True)
class ReasoningBlock(Block):
    """Providers want it back unchanged. If `redacted`, the text is their encrypted form of it."""

    text: str
    signature: str | None = None
    redacted: bool = False

    def to_json(self) -> dict[str, Any]:
        if self.redacted:
            return {"type": "redacted_reasoning", "data": self.text}
        return {"type": "reasoning", "text": self.text} | _given(signature=self.signature)


@dataclass(frozen=True)
class DataBlock(Block):
    data: Any

    def __post_init__(self) -> None:
        set_field(self, "data", freeze(self.data))

    def to_json(self) -> dict[str, Any]:
        return {"type": "data", "data": thaw(self.data)}


@dataclass(frozen=True)
class UnknownBlock(Block):
    """Any other block. `raw` is all of its JSON."""

    raw: Any

    def __post_init__(self) -> None:
        set_field(self, "raw", freeze(self.raw))

    def to_json(self) -> Any:
        return thaw(self.raw)


@dataclass(frozen=True, init=False)
class ChatMessage:
    role: Role
    content: Sequence[Block]

    def __init__(self, role: Role | str, content: str | Sequence[Block]) -> None:
        """Text stands for one `TextBlock`."""
        blocks = [TextBlock(content)] if isinstance(content, str) else list(content)
        for block in blocks:
            if not isinstance(block, Block):
                raise TypeError(f"a message's content is text, or blocks; {block!r} is neither")
        set_field(self, "role", Role(role))
        set_field(self, "content", freeze(blocks))

    @property
    def text(self) -> str:
        """The text blocks, joined."""
        return "".join(block.text for block in self.content if isinstance(block, TextBlock))

    def to_json(self) -> dict[str, Any]:
        return {"role": self.role.value, "content": [block.to_json() for block in self.content]}

    @classmethod
    def from_json(cls, json: Mapping[str, Any]) -> Self:
        refuse_unknown("a chat message", json, ("role", "content"))
        content = json["content"]
        blocks = content if isinstance(content, str) else list(map(Block.from_json, content))
        return cls(json["role"], blocks)


def _known_block(json: Any) -> Block | None:
    match json:
        case {"type": "text", "text": str(text)}:
            return TextBlock(text)
        case {"type": "image", "media_type": str(media_type), "data": str(data)} if media_type:
            return ImageBlock(media_type, data)
        case {"type": "image_url", "url": str(url)} if url:
            return ImageBlock(json.get("media_type"), url=url)
        case {"type": "tool_use", "id": str(id), "name": str(name), "input": arguments}:
            return ToolUseBlock(id, name, arguments)
        case {"type": "tool_result", "id": str(id), "output": str(output)}:
            return ToolResultBlock(id, output, json.get("is_error", False))
        case {"type": "reasoning", "text": str(text)}:
            return ReasoningBlock(text, json.get("signature"))
        case {"type": "redacted_reasoning", "data": str(data)}:
            return ReasoningBlock(data, redacted=True)
        case {"type": "data", "data": value}:
            return DataBlock(value)
    return None


def _given(**fields: str | None) -> dict[str, str]:
    return {name: value for name, value in fields.items() if value is not None}
