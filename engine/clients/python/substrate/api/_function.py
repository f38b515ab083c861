"""A condition, route or other pure function of a topology: what it reads, and how it is called."""

import dis
import inspect
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise
from types import FunctionType, SimpleNamespace
from typing import Any

from .._frozen import FrozenList, freeze
from ._event import Event, Views

EVENT_FIELDS = ("kind", "data", "sender", "producer", "seq", "cause", "input", "text")


class Function:
    """The run sends only the variables that it reads, such as `event.data` or `views.notes`."""

    def __init__(self, call: Callable[..., Any], offered: Sequence[str], is_condition: bool):
        if inspect.iscoroutinefunction(call):
            raise TypeError("only a producer can be async")
        self._call, self._is_condition = call, is_condition
        self._parameters = _bind(call, offered)
        keyword_only = inspect.Parameter.KEYWORD_ONLY
        self._keywords = [it.name for it, _ in self._parameters if it.kind == keyword_only]
        self._variables = [variable for _, variable in self._parameters]
        # A view sees no other views, and nothing that the record does not hold.
        self._event_fields = EVENT_FIELDS if "views" in offered else EVENT_FIELDS[:-2]
        self._paths: list[tuple[str, str]] = []

    def reads(self, views: Collection[str]) -> list[str]:
        """Call it once all views are declared."""
        self._paths = []
        for parameter, variable in self._parameters:
            fields = _fields_read(self._call, parameter.name)
            if variable in ("event", "views"):
                every = self._event_fields if variable == "event" else views
                self._paths += [(variable, it) for it in (every if fields is None else fields)]
            elif fields != []:
                self._paths.append((variable, ""))
        return [f"{variable}.{field}".rstrip(".") for variable, field in self._paths]

    def __call__(self, values: list[Any], collected: dict[str, FrozenList]) -> Any:
        """`collected` holds the items of `collect` views that this run has sent so far."""
        event, views = Event.__new__(Event), {}
        variables: dict[str, Any] = {"event": event}
        for (variable, field), value in zip(self._paths, values, strict=True):
            if variable == "event":
                setattr(event, field, value)
            elif variable != "views":
                variables[variable] = SimpleNamespace(**value) if variable == "run" else value
            elif "value" in value:
                views[field] = value["value"]
            else:
                views[field] = collected.setdefault(field, FrozenList())
                list.extend(views[field], map(freeze, value["new"]))
        variables["views"] = Views(views)
        arguments = [variables.get(variable) for variable in self._variables]
        keywords = {name: arguments.pop() for name in reversed(self._keywords)}
        result = self._call(*arguments, **keywords)
        return bool(result) if self._is_condition else result


def _bind(call: Callable[..., Any], offered: Sequence[str]) -> list[tuple[inspect.Parameter, str]]:
    """A parameter gets the variable of its name, or else the next one that none has named."""
    parameters = inspect.signature(call).parameters
    unnamed = [variable for variable in offered if variable not in parameters]
    bound, has_gap = [], False
    for name, it in parameters.items():
        if it.kind in (it.VAR_POSITIONAL, it.VAR_KEYWORD):
            continue
        if name in offered:
            bound.append((it.replace(kind=it.KEYWORD_ONLY) if has_gap else it, name))
        elif it.default is not it.empty:
            has_gap = True
        elif unnamed and name not in ("event", "views", "view", "item", "index", "run"):
            bound.append((it, unnamed.pop(0)))
        else:
            raise TypeError(f"there is no `{name}` here; a function can take {', '.join(offered)}")
    return bound


def _fields_read(call: Callable[..., Any], parameter: str) -> list[str] | None:
    """The attributes that it reads of a parameter, or None if it does anything else with it."""
    if not isinstance(call, FunctionType) or hasattr(call, "__wrapped__"):
        return None
    code = call.__code__
    if parameter in code.co_cellvars or {"locals", "vars", "eval"} & set(code.co_names):
        return None
    fields, steps = set(), list(dis.get_instructions(code))
    for step, after in pairwise(steps):
        names = step.argval if isinstance(step.argval, tuple) else (step.argval,)
        if "FAST" not in step.opname or parameter not in names:
            continue
        is_on_top = "LOAD_FAST" in step.opname and parameter not in names[:-1]
        if not is_on_top or after.opname != "LOAD_ATTR" or after.argval.startswith("__"):
            return None
        fields.add(after.argval)
    return sorted(fields)
