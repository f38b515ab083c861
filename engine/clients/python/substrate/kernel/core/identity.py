"""Where a message comes from and goes to: one actor, or a topic that many follow."""

import re
from dataclasses import dataclass
from typing import Self

_NOT_IN_AN_ADDRESS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]")


def _check(what: str, text: str) -> None:
    if not isinstance(text, str):
        raise TypeError(f"{what} is text, not {text!r}")
    if not text or _NOT_IN_AN_ADDRESS.search(text):
        raise ValueError(f"{what} can't be empty, or hold a space or a control character: {text!r}")


@dataclass(frozen=True, slots=True)
class Actor:
    """An address: `type/key`, or `type` alone for a singleton."""

    type: str
    key: str | None = None

    def __post_init__(self) -> None:
        _check("an actor's type", self.type)
        if "/" in self.type:
            raise ValueError(f"an actor's type can't hold `/`: {self.type!r}; use Actor.from_str")
        if self.key is not None:
            _check("an actor's key", self.key)

    def __str__(self) -> str:
        return self.type if self.key is None else f"{self.type}/{self.key}"

    @property
    def is_singleton(self) -> bool:
        return self.key is None

    @classmethod
    def from_str(cls, text: str) -> Self:
        type, slash, key = text.partition("/")
        return cls(type, key if slash else None)

    @classmethod
    def system(cls) -> Self:
        return cls("system", "bootstrap")

    @classmethod
    def user(cls, key: str = "default") -> Self:
        return cls("user", key)

    @classmethod
    def generate(cls, type: str = "agent") -> Self:
        """An actor whose key is a new UUID."""
        import uuid  # Slow to import, and most runs never need it.

        return cls(type, str(uuid.uuid4()))

    def to_json(self) -> str:
        return str(self)

    @classmethod
    def from_json(cls, json: str) -> Self:
        return cls.from_str(json)


@dataclass(frozen=True, slots=True)
class Topic:
    """A channel: a message to it reaches each of its followers."""

    name: str

    def __post_init__(self) -> None:
        _check("a topic's name", self.name)

    def __str__(self) -> str:
        return self.name

    @classmethod
    def progress(cls, run_id: str) -> Self:
        """Where a run's producers say how far they have got."""
        return cls(f"agent.progress/{run_id}")

    @classmethod
    def stream(cls, run_id: str) -> Self:
        """Where a run's text goes as it is written."""
        return cls(f"agent.stream/{run_id}")

    def to_json(self) -> str:
        return self.name

    @classmethod
    def from_json(cls, json: str) -> Self:
        return cls(json)
