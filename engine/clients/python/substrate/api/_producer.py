"""A function as a producer: the types that its hints declare, and the events in what it gives."""

import inspect
from collections import abc
from functools import partial
from types import NoneType
from typing import Any, Union, get_args, get_origin, get_type_hints

from .._values import Json
from ..kernel import Message, Usage
from . import _types
from ._event import Event
from ._job import AsyncJob, Job

_STREAMS = (abc.Iterator, abc.Iterable, abc.Generator)
_ASYNC_STREAMS = (abc.AsyncIterator, abc.AsyncIterable, abc.AsyncGenerator)


class Producer:
    """Its first parameter takes the whole input if it can. Otherwise, each takes a field."""

    def __init__(self, call: abc.Callable[..., Any], names: dict[str, Any]) -> None:
        """`names` are those around its definition, for hints that are written as text."""
        self.call, self._names = call, names
        inner = _function_behind(call)
        self.is_async = inspect.iscoroutinefunction(inner) or inspect.isasyncgenfunction(inner)
        #: Whether it has been seen to wait, so that its instances get threads of their own.
        self.blocks = False
        self._hints = get_type_hints(inner, localns=names) if inspect.isroutine(inner) else {}
        every = inspect.signature(call).parameters.values()
        named = [it for it in every if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)]
        jobs = [it.name for it in named if self._is_job(it.name)]
        self.job_parameter = jobs[0] if jobs else None
        self._inputs = [it for it in named if it.name not in jobs]
        rest_have_defaults = all(it.default is not it.empty for it in self._inputs[1:])
        first = self._inputs[0] if self._inputs and rest_have_defaults else None
        self._whole = first if first and first.kind != first.KEYWORD_ONLY else None
        #: Whether it takes the fields of an object, as `word: str` has to.
        self._takes_fields = not self._whole or (
            self._whole.kind != self._whole.POSITIONAL_ONLY
            and not _allows_object(self._schema(self._hint(self._whole.name)))
        )
        self._converts = not all(_types.is_json(self._hint(it.name)) for it in self._inputs)

    def _hint(self, name: str) -> Any:
        return self._hints.get(name, Any)

    def _schema(self, hint: Any) -> Json:
        return _types.schema(hint, self._names) or {}

    def _is_job(self, name: str) -> bool:
        wanted, other = (AsyncJob, Job) if self.is_async else (Job, AsyncJob)
        if self._hint(name) is other:
            raise TypeError(f"this function's `{name}` will be of the type {wanted.__name__}")
        return self._hint(name) is wanted or (name == "job" and name not in self._hints)

    def input_type(self) -> Json | None:
        if not self._inputs:
            return None
        fields = {it.name: self._schema(self._hint(it.name)) for it in self._inputs}
        if self._whole and not self._takes_fields:
            return fields[self._whole.name] or None
        definitions = {k: v for it in fields.values() for k, v in it.pop("$defs", {}).items()}
        required = [it.name for it in self._inputs if it.default is it.empty]
        wanted: Json = {"type": "object", "properties": fields, "required": required}
        if self._whole:
            either = {"if": {"type": "object"}, "then": wanted, "else": fields[self._whole.name]}
            wanted = {"allOf": [either]}  # Alone, those three would be read as names of fields.
        return wanted | {"$defs": definitions} if definitions else wanted

    def output(self) -> tuple[Json | None, list[str] | None]:
        """The type of its events' data, and their kinds, as far as its return hint says."""
        hint = self._hint("return")
        if get_origin(hint) in (*_STREAMS, *_ASYNC_STREAMS):
            hint = (*get_args(hint), Any)[0]
        parts = [it for it in _types.members(hint) if it not in (NoneType, Message, Usage)]
        parts = [get_args(it)[0] if _is_list_of_events(it) else it for it in parts]
        # It may emit anything through its job.
        if not parts or Any in parts or self.job_parameter:
            return None, None
        data = [(*get_args(it), Any)[0] if _is_event(it) else it for it in parts]
        kinds = [_types.kind_of(it) if _types.is_record(it) else "result" for it in parts]
        either = Any if Any in data else Union[tuple(data)]  # noqa: UP007
        return self._schema(either) or None, None if any(map(_is_event, parts)) else kinds

    def begin(self, input: Any, job: Job | AsyncJob) -> Any:
        if self._whole and not (self._takes_fields and isinstance(input, dict)):
            arguments = {self._whole.name: input}
        else:
            arguments = {it.name: input[it.name] for it in self._inputs if it.name in input}
        if self._converts:
            arguments = {
                name: _types.convert(self._hint(name), it) for name, it in arguments.items()
            }
        if self.job_parameter:
            arguments[self.job_parameter] = job
        if self._whole and self._whole.kind == self._whole.POSITIONAL_ONLY:
            return self.call(arguments.pop(self._whole.name), **arguments)
        return self.call(**arguments)


def _allows_object(schema: Json) -> bool:
    if "anyOf" in schema:
        return any(map(_allows_object, schema["anyOf"]))
    if "enum" in schema:
        return any(isinstance(it, dict) for it in schema["enum"])
    return bool(schema.get("type", "object") == "object")


def _function_behind(call: Any) -> Any:
    """Looks through decorators, `partial`, and an object that can be called."""
    if isinstance(call, partial):
        return _function_behind(call.func)
    is_object = not inspect.isroutine(call) and not isinstance(call, type)
    return inspect.unwrap(call if hasattr(call, "__wrapped__") or not is_object else call.__call__)


def _is_event(hint: Any) -> bool:
    return (get_origin(hint) or hint) is Event


def _is_list_of_events(hint: Any) -> bool:
    return get_origin(hint) is list and _is_event(get_args(hint)[0])


def events_in(given: Any) -> list[tuple[str, Any]]:
    """The kind and data of each event that a yielded or returned value stands for."""
    if isinstance(given, Event):
        return [(given.kind, given.data)]
    if given is None:
        return []
    if isinstance(given, Message | Usage):
        return [("message" if isinstance(given, Message) else "usage", given)]
    if isinstance(given, list | tuple) and given and all(isinstance(it, Event) for it in given):
        return [(event.kind, event.data) for event in given]
    return [(_types.kind_of(type(given)) if _types.is_record(type(given)) else "result", given)]
