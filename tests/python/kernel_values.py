"""Builds each of the kernel's values, and holds it to the JSON that Rust wrote for the same."""

import copy
import dataclasses
import json
import pickle
import sys
import uuid
from typing import Any

import pytest
from substrate.kernel.core import content as c
from substrate.kernel.core.identity import Actor, Topic
from substrate.kernel.core.usage import Usage
from substrate.kernel.messaging import message as m

chat = c.ChatMessage(
    c.Role.ASSISTANT,
    [
        c.TextBlock("é"),
        c.ImageBlock("image/png", "AA=="),
        c.ImageBlock(url="https://example.com/a.png"),
        c.ToolUseBlock(call_id="1", tool_name="Read", arguments={"path": ["a"]}),
        c.ToolResultBlock("1", "no", is_error=True),
        c.ReasoningBlock("hm", signature="s"),
        c.ReasoningBlock("zz", redacted=True),
        c.DataBlock([1]),
        c.UnknownBlock({"type": "echo", "api": "chat", "data": 1}),
        c.UnknownBlock({"type": "hologram", "depth": {"z": 3}}),
    ],
)
payloads = [
    m.ChatPayload(chat),
    m.DataPayload({"a": [None]}),
    m.ToolCallRequest("1", "Read", {"path": ["a"]}),
    m.ToolExecutionResult("1", "no", is_error=True),
]
plain = Usage(input_tokens=100, cached_tokens=40, output_tokens=50, reasoning_tokens=20)
priced = dataclasses.replace(
    plain,
    cache_write_tokens=3,
    cache_write_1h_tokens=2,
    estimated_tokens=1,
    cost_usd=0.1,
    notional=True,
)
values: dict[str, list[Any]] = {
    "actors": [Actor("judge"), Actor("desk", "a/b"), Actor.system(), Actor.user()],
    "topics": [Topic("news"), Topic.progress("7f"), Topic.stream("7f")],
    "chats": [c.ChatMessage(role, "hi") for role in c.Role],
    "usages": [Usage(), plain, priced, priced + priced + priced, sum([plain, priced, Usage()])],
    "messages": [
        *(m.Message(Actor("judge"), Actor.user(), payload) for payload in payloads),
        m.Message(Topic("news"), Actor.system(), payloads[1], "q1", {"urgent": True}),
    ],
}

from_rust = json.loads(sys.argv[1])
for name, ours in values.items():
    assert [value.to_json() for value in ours] == from_rust[name], name
    for value, written in zip(ours, from_rust[name], strict=True):
        read = type(value).from_json(written)
        assert read == value == copy.deepcopy(value) == pickle.loads(pickle.dumps(value))
        assert hash(read) == hash(value)
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(value, dataclasses.fields(value)[0].name, None)
for malformed in from_rust["malformed"]:
    with pytest.raises(ValueError):
        Actor.from_str(malformed)

assert plain.total_tokens == 150 and Actor("judge").is_singleton
assert uuid.UUID(Actor.generate("worker").key).version == 4
extended = {"type": "text", "text": "a", "citations": [1]}
assert c.Block.from_json(extended).to_json() == extended
with pytest.raises(TypeError):
    values["messages"][1].payload.data["a"].append(1)
with pytest.raises(TypeError, match="sender"):
    m.Message(Actor("judge"), None, payloads[1])  # type: ignore[arg-type]
with pytest.raises(ValueError, match="input_tokens"):
    Usage.from_json({"input_tokens": 100})
print("passed")
