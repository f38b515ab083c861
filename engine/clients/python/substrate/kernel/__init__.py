"""What runs, agents and tools say to each other, as immutable values.

Each has `to_json` and `from_json`, for the JSON that a run's record holds.
"""

from .core.content import (
    Block,
    ChatMessage,
    DataBlock,
    ImageBlock,
    ReasoningBlock,
    Role,
    TextBlock,
    ToolResultBlock,
    ToolUseBlock,
    UnknownBlock,
)
from .core.identity import Actor, Topic
from .core.usage import Usage
from .messaging.message import (
    ChatPayload,
    DataPayload,
    Message,
    PayloadBase,
    ToolCallRequest,
    ToolExecutionResult,
)

__all__ = [
    "Actor",
    "Block",
    "ChatMessage",
    "ChatPayload",
    "DataBlock",
    "DataPayload",
    "ImageBlock",
    "Message",
    "PayloadBase",
    "ReasoningBlock",
    "Role",
    "TextBlock",
    "ToolCallRequest",
    "ToolExecutionResult",
    "ToolResultBlock",
    "ToolUseBlock",
    "Topic",
    "UnknownBlock",
    "Usage",
]
