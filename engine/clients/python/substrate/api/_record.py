"""Reads a run's record. It runs none of the topology's code."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._values import Json, StrPath
from ..kernel import Actor, Topic, Usage
from . import _binary
from ._event import Event, Views
from ._types import to_text


@dataclass(frozen=True)
class Question:
    instance: str
    seq: int
    text: str


@dataclass(frozen=True)
class Outcome:
    """Where a run stands."""

    run: str
    #: `completed`, `waiting`, `failed`, `exhausted`, `cancelled`, `paused`, `running` or `crashed`.
    status: str
    reason: str
    result: Any
    usage: Usage
    events: int
    record: "Record"
    #: Its `code`, `message`, and perhaps `hint` and `traceback`.
    failure: dict[str, str] | None
    questions: list[Question]

    @classmethod
    def of(cls, json: Json) -> "Outcome":
        plain = {key: json[key] for key in ("run", "status", "reason", "result", "events")}
        return cls(
            **plain,
            usage=Usage.from_json(json["usage"]),
            record=Record(json["record"]),
            failure=json.get("failure"),
            questions=[Question(**question) for question in json.get("questions", ())],
        )


@dataclass(frozen=True)
class Record:
    """A run's id, a unique start of one, or a record's path. `folder` is the project."""

    run: StrPath
    folder: StrPath | None = None

    def __iter__(self) -> Iterator[Event]:
        return self.events()

    def events(self, *kinds: str) -> Iterator[Event]:
        """In order, as far as they are written: all of them, or those of some kinds."""
        for json in _binary.stream(self._words("inspect", "--events"), self.folder):
            if not kinds or json["kind"] in kinds:
                event = Event(json["kind"], json["data"])
                event.seq, event.cause, event.at = json["seq"], json["cause"], json["at"]
                event.sender, event.producer = json["subject"], json["subject"].split("/")[0]
                yield event

    def outcome(self) -> Outcome:
        return Outcome.of(self._call("inspect"))

    def views(self, at: int | None = None) -> Views:
        """After the last event, or after event `at`."""
        return Views(self._call("replay", "--level=1", *_binary.options(at=at))["views"])

    def why(self, seq: int) -> list[Json]:
        """An event, its cause, and so on."""
        return list(self._call("inspect", f"--why={seq}")["chain"])

    def send(self, to: Actor | Topic | str, payload: object, *, name: str | None = None) -> None:
        """Sends text or other JSON into a live run, as `user/NAME`."""
        target = "topic" if isinstance(to, Topic) else "to"
        words = _binary.options(**{target: to, "as": name})
        if not isinstance(payload, str):
            words, payload = [*words, "--data"], to_text(payload)
        _binary.call(self._words("send", *words), self.folder, payload)

    def _call(self, command: str, *options: str) -> Json:
        return _binary.call(self._words(command, *options), self.folder)[-1]

    def _words(self, command: str, *options: str) -> list[str]:
        return [command, *options, "--", os.fspath(self.run)]
