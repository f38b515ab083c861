"""Declares a topology. It only writes down what a YAML file would say; the binary checks it."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from types import FrameType
from typing import Any, Literal, TypeVar, overload

from .._values import Json
from . import _types
from ._function import Function
from ._producer import Producer

Call = Callable[..., Any]
F = TypeVar("F", bound=Call)
#: A producer is named by its function or by its name, and a kind of event by text or by a class.
Names = str | Call | Sequence[str | Call]
Effect = Literal["pure", "model", "resumable", "side_effect"]

_SHARED_KEYS = ("input", "emits", "timeout", "at_once", "follows")
_TRIGGER = ("event", "views", "run")
_SETTING = ("input", "run")
# Blocking functions take a thread each.
_THREADS_AT_ONCE = 64


class Code:
    """The Python of a topology and of those composed in it, by the names that the run uses."""

    def __init__(self) -> None:
        self.producers: dict[str, Producer] = {}
        self.functions: dict[str, Function] = {}
        self.reads: dict[str, list[str]] = {}
        self.lines: dict[str, int] = {}


class Topology:
    """Its methods take the keys of a topology file, with `from_` for `from`."""

    def __init__(self, code: Code | None = None, place: str = "") -> None:
        """A `topology` function is handed one."""
        self.name: str | None = None
        self.about = ""
        self._code, self._place = code or Code(), place
        self._file: Json = {"input": {}, "events": {}, "producers": {}, "views": {}, "stop": {}}
        self._file |= {"start": [], "triggers": []}
        self._names: dict[Call, str] = {}
        self._calls: list[tuple[Json, str, str]] = []

    def input(self, **defaults: object) -> None:
        """Fields of the run's input, with their defaults."""
        self._file["input"] |= defaults

    def event(self, kind: str, type: object) -> None:
        """An event of this kind whose data is not of this type is refused."""
        if declared := _types.schema(type, _caller().f_locals):
            self._file["events"][kind] = declared
            self._note_line(f"events.{kind}")

    @overload
    def producer(self, function: F, /, **options: Any) -> F: ...
    @overload
    def producer(
        self,
        /,
        *,
        name: str | None = None,
        effect: Effect = "side_effect",
        emits: Names | None = None,
        follows: str | Sequence[str] | None = None,
        timeout: str | float | None = None,
        at_once: int | None = None,
    ) -> Callable[[F], F]: ...
    def producer(self, function: Any = None, /, **options: Any) -> Any:
        """Makes a function or generator, plain or async, a producer. Use it as a decorator."""
        if function is None:
            return lambda function: self.producer(function, **options)
        if not callable(function):
            raise TypeError(f"a producer is a function; to name it, write name={function!r}")
        name = options.pop("name", None) or getattr(function, "__name__", "<lambda>")
        if name == "<lambda>":
            raise TypeError('this producer needs a name, as in t.producer(function, name="fetch")')
        producer = Producer(function, _caller().f_locals)
        output, kinds = producer.output()
        keys = {"input": producer.input_type(), "output": output, "emits": kinds}
        keys |= {"follows": []} if producer.job_parameter else {}
        if options.get("follows") and not producer.job_parameter:
            raise TypeError(f"`{name}` follows a topic, so it needs a `job` to receive() from")
        keys |= {} if producer.is_async else {"at_once": _THREADS_AT_ONCE}  # type: ignore[dict-item]
        self._code.producers[self._place + name] = producer
        given = {key: value for key, value in options.items() if value is not None}
        self._names[function] = self._add(name, "python", self._place + name, keys | given)
        return function

    def model(self, name: str, model: str | Call = "default", **settings: object) -> str:
        """Each setting is a template, or a function of `input` and `run`."""
        return self._add(name, "model", model, settings, takes_functions=True)

    def agent(self, name: str, agent: str | None = None, **settings: object) -> str:
        """One from `agent add`, by default that of the same name. `prompt` is a template.

        Or one given here, as `preset=`, `acp=` or `program=`, whose input is `{"prompt": TEXT}`.
        """
        for kind in ("preset", "acp", "program"):
            if agent is None and kind in settings:
                return self._add(name, kind, settings.pop(kind), settings)
        return self._add(name, "agent", agent or name, settings)

    def tool(self, name: str, rights: Literal["read", "write", "exec"], **settings: object) -> str:
        return self._add(name, "tool", rights, settings)

    def human(self, name: str, question: str | Call, **settings: object) -> str:
        return self._add(name, "human", question, settings, takes_functions=True)

    def command(self, name: str, words: Sequence[str | PathLike[str]], **settings: object) -> str:
        return self._add(name, "command", words, settings)

    def topology(self, name: str, inner: str | PathLike[str] | Call, **settings: object) -> str:
        """Another topology: its function, its file, or a bundled one's name."""
        if not callable(inner):
            return self._add(name, "topology", inner, settings)
        composed = Topology(self._code, f"{self._place}producers.{name}.topology.")
        inner(composed)
        return self._add(name, "topology", composed._as_file(), settings)

    def view(
        self,
        name: str,
        *,
        collect: Names | None = None,
        count: Names | None = None,
        last: Names | None = None,
        sum: Names | None = None,
        fold: Names | None = None,
        from_: Names | None = None,
        when: str | Call | None = None,
        value: object = None,
        initial: object = None,
    ) -> None:
        """`when` and `value` are functions of `event`; for a fold, of `view` and `event`."""
        folds = {"collect": collect, "count": count, "last": last, "sum": sum, "fold": fold}
        keys = _given(**{key: _kinds(kinds) for key, kinds in folds.items()})
        keys |= _given(**{"from": self._producers(from_)}, when=when, value=value, initial=initial)
        offered = ("view", "event", "run") if fold else ("event", "view", "run")
        self._declare("views", name, keys)
        self._take_functions(f"views.{name}", keys, when=("event", "view", "run"), value=offered)

    def start(
        self, producer: Names, *, each: object = None, input: object = None, key: object = None
    ) -> None:
        """`each` may be a function of `run`. Beside it, `input` and `key` are of each `item`."""
        each, input = _as_data(each, is_each=True), _as_data(input)
        offered = ("run", "views") if each is None else ("item", "index", "run", "views")
        for name in self._producers(producer) or ():
            keys = _given(producer=name, each=each, input=input, key=key)
            place = self._append("start", keys)
            self._take_functions(place, keys, each=("run", "views"), input=offered, key=offered)

    def trigger(
        self,
        *,
        after: Names | None = None,
        from_: Names | None = None,
        when: str | Call | None = None,
        once: bool = False,
        cancel: Names | None = None,
        start: Names | None = None,
        each: object = None,
        input: object = None,
        key: object = None,
        name: str | None = None,
    ) -> None:
        """Its functions are of `event` and `views`, and beside `each` of `item` and `index` too."""
        keys = _given(name=name, after=_kinds(after), when=when, once=once, key=key)
        keys |= _given(each=_as_data(each, is_each=True), input=_as_data(input))
        named = {"from": from_, "cancel": cancel, "start": start}
        keys |= _given(**{key: self._producers(names) for key, names in named.items()})
        offered = _TRIGGER if each is None else ("event", "views", "item", "index", "run")
        place = self._append("triggers", keys)
        self._take_functions(place, keys, when=_TRIGGER, each=_TRIGGER, input=offered, key=offered)

    def stop(
        self,
        *,
        after: Names | None = None,
        from_: Names | None = None,
        when: str | Call | None = None,
        result: object = None,
        quiet: str | float | None = None,
        **budgets: str | float,
    ) -> None:
        """`when` and `result` are functions of `event` and `views`."""
        keys = _given(after=_kinds(after), when=when, result=result, quiet=quiet, **budgets)
        keys |= _given(**{"from": self._producers(from_)})
        if again := keys.keys() & self._file["stop"].keys():
            raise ValueError(
                f"the stop rule has its `{min(again)}` already; a topology has one rule"
            )
        self._file["stop"] |= keys
        self._note_line("stop")
        self._take_functions("stop", self._file["stop"], when=_TRIGGER, result=_TRIGGER)

    def _add(
        self, name: str, kind: str, value: object, keys: Json, takes_functions: bool = False
    ) -> str:
        keys = _given(**{kind: value}, **keys)
        if "emits" in keys:
            keys["emits"] = _kinds(keys["emits"])
        if not isinstance(keys.get("input", {}), dict | str):
            keys["input"] = _types.schema(keys["input"], _caller().f_locals)
        if not takes_functions and (fixed := [key for key, it in keys.items() if callable(it)]):
            raise TypeError(f"`{fixed[0]}` can't be a function; give what varies as the input")
        self._declare("producers", name, keys)
        if takes_functions:
            offers = {key: _SETTING for key in keys if key not in _SHARED_KEYS}
            self._take_functions(f"producers.{name}", keys, **offers)
        return name

    def _declare(self, section: str, name: str, keys: Json) -> None:
        if self._file[section].setdefault(name, keys) is not keys:
            raise ValueError(f"two {section} are named `{name}`; give one another name")
        self._note_line(f"{section}.{name}")

    def _append(self, section: str, keys: Json) -> str:
        place = f"{section}[{len(self._file[section])}]"
        self._file[section].append(keys)
        self._note_line(place)
        return place

    def _note_line(self, place: str) -> None:
        self._code.lines[self._place + place] = _caller().f_lineno

    def _producers(self, names: Names | None) -> list[str] | None:
        def named(it: str | Call) -> str:
            if not isinstance(it, str) and it not in self._names:
                raise ValueError(f"`{getattr(it, '__name__', it)}` is not declared with t.producer")
            return it if isinstance(it, str) else self._names[it]

        return None if names is None else list(map(named, _listed(names)))

    def _take_functions(self, place: str, keys: Json, /, **offers: Sequence[str]) -> None:
        for key, offered in offers.items():
            if callable(keys.get(key)):
                words = f"{self._place}{place}.{key}".replace("]", "")
                name = "".join(it if it.isalnum() and it.isascii() else "_" for it in words)
                name += "_" * sum(it.rstrip("_") == name for it in self._code.functions)
                self._code.functions[name] = Function(keys[key], offered, key == "when")
                keys[key] = name
                self._calls.append((keys, key, name))

    def _as_file(self) -> Json:
        """A function stands in it as an expression that calls it with what it reads."""
        for keys, key, name in self._calls:
            reads = self._code.reads[name] = self._code.functions[name].reads(self._file["views"])
            is_plain = all(part.isidentifier() for it in reads for part in it.split("."))
            shown = reads if is_plain else dict.fromkeys(it.split(".")[0] for it in reads)
            call = f"python.{name}({', '.join(shown)})"
            keys[key] = call if key in ("when", "each") else f"{{{{ {call} }}}}"
        return self._file | _given(name=self.name, about=self.about)


def describe(build: Callable[[Topology], object]) -> tuple[Json, Code]:
    """What the binary must know of a topology, and the code that stays here."""
    topology = Topology()
    if hasattr(build(topology), "send"):
        raise TypeError("a topology is declared in a plain function, with no `async` or `yield`")
    file, code = topology._as_file(), topology._code
    known = {"producers": list(code.producers), "reads": code.reads, "lines": code.lines}
    return {"topology": file, **known}, code


def _caller() -> FrameType:
    frame = sys._getframe()
    while frame.f_globals["__name__"] == __name__ and frame.f_back:
        frame = frame.f_back
    return frame


def _given(**keys: object) -> Json:
    return {key: value for key, value in keys.items() if value is not None}


def _listed(names: Names) -> Iterable[str | Call]:
    return [names] if isinstance(names, str) or callable(names) else names


def _kinds(kinds: Names | None) -> list[str] | None:
    def kind(it: str | Call) -> str:
        if not isinstance(it, str | type):
            raise TypeError(f"{it!r} is no kind of event; to name a producer, use `from_`")
        return it if isinstance(it, str) else _types.kind_of(it)

    return None if kinds is None else list(map(kind, _listed(kinds)))


def _as_data(value: object, is_each: bool = False) -> object:
    """Text in an input is data, so what would be read as a template is quoted."""

    def quoted(it: Any) -> Any:
        if isinstance(it, str) and ("{{" in it or "{%" in it):
            return "{{ " + json.dumps(it).replace("{", r"\u007b").replace("}", r"\u007d") + " }}"
        if isinstance(it, dict):
            return {key: quoted(member) for key, member in it.items()}
        return list(map(quoted, it)) if isinstance(it, list) else it

    is_code = callable(value) or (is_each and isinstance(value, str))
    return value if is_code else quoted(json.loads(_types.to_text(value)))
