"""Checks the requests that the tests sent to mock models against the official SDKs' own types.

    model_requests.py FILE  FILE has a line {"path": ..., "body": ...} for each request

No hosted service can be called from the tests, so this is what shows that one would take them.
A field that a type lacks is an error here, although most SDKs would pass it on.
"""

import collections.abc
import enum
import functools
import json
import sys
import types
import typing
from collections import Counter
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin

import ollama._types as ollama
import pydantic
import typing_extensions
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from google.genai import types as gemini
from groq.types.chat.completion_create_params import CompletionCreateParams as GroqRequest
from mistralai.client.models import ChatCompletionStreamRequest as MistralRequest
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from openrouter.components import ChatRequest as OpenRouterRequest


class GeminiRequest(typing.TypedDict, total=False):
    """The SDK has a type for each field of the request, but none for the whole."""

    contents: Required[list[gemini.Content]]
    systemInstruction: gemini.Content
    tools: list[gemini.Tool]
    generationConfig: gemini.GenerationConfig
    continuationToken: str


class OllamaRequest(ollama.ChatRequest):
    """The SDK's own would take any mapping as a message."""

    messages: list[ollama.Message]


# Each request's type, and the fields that may be sent although that type lacks them.
SDKS: dict[str, tuple[Any, set[str]]] = {
    "openai responses": (ResponseCreateParamsStreaming, set()),
    # DeepSeek, xAI and others have users call them through this SDK. The first two fields only
    # go back to a server that sent them, and the last is DeepSeek's own.
    "openai chat": (
        CompletionCreateParamsStreaming,
        {"reasoning_content", "extra_content", "thinking"},
    ),
    # Older models still take it, and it is left out once a model has refused it.
    "anthropic": (MessageCreateParamsStreaming, {"temperature"}),
    "gemini": (GeminiRequest, set()),
    # The server has them, as the tests with the real one show.
    "ollama": (OllamaRequest, {"truncate", "shift"}),
    "groq": (GroqRequest, set()),
    "mistral": (MistralRequest, set()),
    "openrouter": (OpenRouterRequest, set()),
}


def sdk_of(path: str, body: dict[str, Any]) -> str:
    if path.endswith("/chat/completions"):
        if body["model"] in ("anthropic/mock", "openai/mock"):
            return "openrouter"
        provider = body["model"].removesuffix("-mock")
        return provider if provider in ("groq", "mistral", "openrouter") else "openai chat"
    routes = {"/responses": "openai responses", "/messages": "anthropic", "/api/chat": "ollama"}
    return next((sdk for route, sdk in routes.items() if path.endswith(route)), "gemini")


@functools.cache
def fields_of(kind: Any) -> dict[str, tuple[Any, bool]]:
    """Each field's type, and whether it is required, by its name in JSON."""
    if typing_extensions.is_typeddict(kind):
        hints = typing_extensions.get_type_hints(kind, include_extras=True)
        return {name: (hint, get_origin(hint) is Required) for name, hint in hints.items()}
    kind.model_rebuild()
    fields = kind.model_fields.items()
    return {it.alias or name: (it.annotation, it.is_required()) for name, it in fields}


def faults(value: Any, kind: Any, place: str, extras: set[str]) -> list[str]:
    origin, inner = get_origin(kind), get_args(kind)
    wrong = [f"{place}: {json.dumps(value)[:60]} is not {str(kind)[:80]}"]
    if kind in (Any, object):
        return []
    if hasattr(kind, "__value__"):
        alias = kind.__value__[inner] if inner else kind.__value__
        return faults(value, alias, place, extras)
    if origin in (Annotated, Required, NotRequired):
        return faults(value, inner[0], place, extras)
    if origin in (Union, types.UnionType):
        tried = [faults(value, one, place, extras) for one in inner]
        # The alternative that got furthest is probably the one that was meant.
        return min(tried, key=lambda found: (bool(found), -len("".join(found[:1]).split(":")[0])))
    if origin is Literal:
        return [] if any(value == it and type(value) is type(it) for it in inner) else wrong
    if origin in (dict, collections.abc.Mapping):
        if not isinstance(value, dict):
            return wrong
        return [f for k, v in value.items() for f in faults(v, inner[1], f"{place}.{k}", extras)]
    if origin is not None:
        if not isinstance(value, list):
            return wrong
        return [f for i, v in enumerate(value) for f in faults(v, inner[0], f"{place}.{i}", extras)]
    if kind is ollama.Image:
        kind = str
    if typing_extensions.is_typeddict(kind) or issubclass(kind, pydantic.BaseModel):
        return object_faults(value, kind, place, extras) if isinstance(value, dict) else wrong
    if issubclass(kind, enum.Enum):
        return [] if value in [member.value for member in kind] else wrong
    plain = {bytes: (str,), float: (int, float)}.get(kind, (kind,))
    return [] if type(value) in plain else wrong


def object_faults(value: dict[str, Any], kind: Any, place: str, extras: set[str]) -> list[str]:
    fields = fields_of(kind)
    required = [name for name, (_, is_required) in fields.items() if is_required]
    found = [f"{place}: {kind.__name__} needs `{name}`" for name in required if name not in value]
    # A tool's input is any JSON Schema, of which Ollama's SDK lists only the commonest keywords.
    if kind is ollama.Tool.Function.Parameters:
        return found
    for name, item in value.items():
        if name in fields:
            found += faults(item, fields[name][0], f"{place}.{name}", extras)
        elif name not in extras:
            found.append(f"{place}.{name}: {kind.__name__} has no such field")
    return found


def check(sdk: str, body: dict[str, Any]) -> list[str]:
    kind, extras = SDKS[sdk]
    return faults(body, kind, sdk, extras)


def spoiled(body: dict[str, Any]) -> list[dict[str, Any]]:
    """Wrong forms of a right request, to show that the check can fail."""
    key = next(key for key in ("messages", "input", "contents") if key in body)
    return [{**body, "surprise": 1}, {**body, key: [{**body[key][0], "surprise": 1}]}]


def main(log: str) -> int:
    counts: Counter[str] = Counter()
    found: Counter[str] = Counter()
    with open(log) as lines:
        for request in map(json.loads, lines):
            sdk = sdk_of(request["path"], request["body"])
            found.update(check(sdk, request["body"]))
            if not counts[sdk] and not all(check(sdk, it) for it in spoiled(request["body"])):
                found[f"{sdk}: the check passes a wrong request"] += 1
            counts[sdk] += 1
    found.update(f"{sdk}: the tests sent no request" for sdk in SDKS if not counts[sdk])
    print(", ".join(f"{sdk} {count}" for sdk, count in sorted(counts.items())))
    for fault, count in found.most_common():
        print(f"{count} times: {fault}", file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
