"""From a type hint to the JSON Schema that the run checks, and between JSON and such values."""

import dataclasses
import json
import re
from collections import abc
from enum import Enum
from os import PathLike, fspath
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints, is_typeddict

from .._values import Json

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}
_LISTS = (list, abc.Sequence, abc.MutableSequence, abc.Iterable, abc.Collection)
_SETS = (set, frozenset, abc.Set)
_MAPS = (dict, abc.Mapping, abc.MutableMapping)

# These are text in JSON. They go by name, since their modules are slow to import.
_WRITTEN_AS_TEXT = (("decimal", "Decimal"), ("uuid", "UUID"))

#: The hints of each class that `schema` has met.
_hints: dict[Any, dict[str, Any]] = {}


def _plain(value: Any) -> Any:
    if hasattr(value, "to_json") and hasattr(value, "from_json"):
        return value.to_json()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True)
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, PathLike):
        return fspath(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if _is_written_as_text(type(value)):
        return str(value)
    if isinstance(value, abc.Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        # A set's own order differs from process to process, and a replay must get the same.
        return sorted(value, key=to_text)
    if isinstance(value, abc.Iterator | abc.MappingView | range):
        return list(value)  # type: ignore[arg-type]
    raise TypeError(f"a value of the type {type(value).__name__} can't be written as JSON")


to_text = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain
).encode


def _is_written_as_text(hint: Any) -> bool:
    return isinstance(hint, type) and (hint.__module__, hint.__name__) in _WRITTEN_AS_TEXT


def _is_named_tuple(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, tuple) and hasattr(hint, "_fields")


def is_record(hint: Any) -> bool:
    """Whether it is a dataclass or a pydantic model, whose instances know their class."""
    has_fields = dataclasses.is_dataclass(hint) or hasattr(hint, "model_validate")
    return isinstance(hint, type) and has_fields and not hasattr(hint, "from_json")


def kind_of(record: type) -> str:
    """`word_measured` for the class `WordMeasured`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", record.__name__).lower()


def members(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def schema(hint: Any, names: Json | None = None) -> Json | None:
    """None for a hint that allows anything. `names` resolve hints that are written as text."""
    definitions: Json = {}
    found = _schema(hint, names, definitions, ())
    return (found | {"$defs": definitions} if definitions else found) or None


def _schema(hint: Any, names: Json | None, definitions: Json, outer: tuple[Any, ...]) -> Json:
    def inner(part: Any) -> Json:
        return _schema(part, names, definitions, (*outer, hint))

    hint = _resolved(hint)
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if hint in (Any, object) or isinstance(hint, TypeVar) or hint in outer:
        return {}
    if hint in _SCALARS:
        return {"type": _SCALARS[hint]}
    if origin in (Union, UnionType):
        return {"anyOf": [inner(member) for member in arguments]}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is tuple and arguments and arguments[-1] is not ...:
        size = {"minItems": len(arguments), "maxItems": len(arguments)}
        return {"type": "array", "prefixItems": [inner(part) for part in arguments], **size}
    if _is_named_tuple(origin):
        parts = [inner(part) for part in _hints_of_fields(origin, names).values()]
        size = {"minItems": len(parts) - len(origin._field_defaults), "maxItems": len(parts)}
        return {"type": "array", "prefixItems": parts, **size}
    if origin in (*_LISTS, *_SETS, tuple):
        return {"type": "array", "items": inner(arguments[0] if arguments else Any)}
    if origin in _MAPS:
        return {"type": "object", "additionalProperties": inner(arguments[1] if arguments else Any)}
    if hasattr(origin, "model_json_schema"):
        whole: Json = origin.model_json_schema()
        definitions.update(whole.pop("$defs", {}))
        return whole
    if hasattr(origin, "from_json"):
        return {}
    if is_typeddict(origin) or dataclasses.is_dataclass(origin):
        fields = {name: inner(part) for name, part in _hints_of_fields(origin, names).items()}
        return {"type": "object", "properties": fields, "required": _required(origin)}
    if isinstance(hint, type) and issubclass(hint, Enum):
        return {"enum": [member.value for member in hint]}
    if hasattr(hint, "fromisoformat") or hasattr(hint, "__fspath__") or _is_written_as_text(hint):
        return {"type": "string"}
    raise TypeError(f"the type {getattr(hint, '__name__', hint)} has no JSON form")


def is_json(hint: Any) -> bool:
    """Whether JSON is already what the hint asks for, which saves going through it."""
    origin = get_origin(hint) or hint
    if origin in (Union, UnionType, list, dict):
        keys_are_text = origin is not dict or get_args(hint)[:1] != (int,)
        return keys_are_text and all(map(is_json, get_args(hint)))
    return origin in (Any, object, str, int, bool, NoneType, Literal)


def convert(hint: Any, value: Any) -> Any:
    """JSON that fits the hint's schema, as a value of that type."""
    hint = _resolved(hint)
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if value is None or is_json(hint) or isinstance(hint, TypeVar):
        return value
    if origin in (Union, UnionType):
        return convert(next((it for it in arguments if _suits(it, value)), Any), value)
    if origin is tuple and arguments and arguments[-1] is not ...:
        return tuple(map(convert, arguments, value))
    if _is_named_tuple(origin):
        return origin(*map(convert, _hints_of_fields(origin).values(), value))
    if origin in (*_LISTS, *_SETS, tuple):
        items = [convert(arguments[0] if arguments else Any, item) for item in value]
        return items if origin in _LISTS else (set if origin is abc.Set else origin)(items)
    if origin in _MAPS:
        keys, values = arguments or (Any, Any)
        as_key = int if keys is int else lambda key: convert(keys, key)
        return {as_key(key): convert(values, member) for key, member in value.items()}
    for reader in ("model_validate", "from_json", "fromisoformat"):
        if hasattr(origin, reader):
            return getattr(origin, reader)(value)
    if is_typeddict(origin) or dataclasses.is_dataclass(origin):
        hints = _hints_of_fields(origin)
        fields = {name: convert(hints[name], value[name]) for name in hints if name in value}
        return value | fields if is_typeddict(origin) else origin(**fields)
    return origin(value)


def _resolved(hint: Any) -> Any:
    """What a `NewType` or a `type` statement stands for."""
    while (meant := getattr(hint, "__supertype__", getattr(hint, "__value__", hint))) is not hint:
        hint = meant
    return NoneType if hint is None else hint


def _suits(hint: Any, value: Any) -> bool:
    """Picks the member of a union. The run has checked that one of them fits."""
    wanted = schema(hint) or {}
    if "enum" in wanted:
        return value in wanted["enum"]
    if isinstance(value, dict):
        tags = {
            name: it["enum"] for name, it in wanted.get("properties", {}).items() if "enum" in it
        }
        is_tagged = all(value[name] in tags[name] for name in tags if name in value)
        has_fields = value.keys() >= set(wanted.get("required", ()))
        return wanted.get("type", "object") == "object" and has_fields and is_tagged
    found = _SCALARS.get(type(value), "array")
    return wanted.get("type", found) in (found, "number" if found == "integer" else found)


def _hints_of_fields(record: Any, names: Json | None = None) -> dict[str, Any]:
    if record not in _hints:
        try:
            hints = get_type_hints(record)
        except NameError:  # It names a class that is local to a function.
            hints = get_type_hints(record, localns=names)
        if _is_named_tuple(record):
            hints = {name: hints.get(name, Any) for name in record._fields}
        elif not is_typeddict(record):
            hints = {it.name: hints[it.name] for it in dataclasses.fields(record) if it.init}
        _hints[record] = hints
    return _hints[record]


def _required(record: Any) -> list[str]:
    if is_typeddict(record):
        return sorted(record.__required_keys__)
    missing, fields = dataclasses.MISSING, dataclasses.fields(record)
    return [it.name for it in fields if it.init and it.default is missing is it.default_factory]
