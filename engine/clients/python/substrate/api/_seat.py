"""A seat in a room, for a program that takes its own turns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from os import PathLike, path

from .._values import Json, StrPath, SubstrateError
from . import _binary


@dataclass(frozen=True)
class Seat:
    """`room` is a room's name, or an invite URL, which names its own seat."""

    room: str
    name: str | None = None
    folder: StrPath | None = None

    def wait(self, timeout: float | None = None) -> "Turn":
        """Until it has the floor. The error's code may be `timed_out` or `room_ended`."""
        status = self._call("wait", *_binary.options(timeout=timeout))[-1]
        return Turn(self, status["turn"], status.pop("entries"), status)

    def turns(self) -> Iterator["Turn"]:
        """Each of its turns, until the room ends."""
        try:
            while True:
                yield self.wait()
        except SubstrateError as error:
            if error.code != "room_ended":
                raise

    def read(self, after: int | None = None, last: int | None = None) -> list[Json]:
        """The room's entries."""
        return self._call("read", *_binary.options(after=after, last=last))

    def status(self) -> Json:
        return self._call("status")[-1]

    def _call(
        self, command: str, *options: str, rest: tuple[str, ...] = (), text: str = ""
    ) -> list[Json]:
        words = [command, *_binary.options(**{"as": self.name}), *options, "--", self.room, *rest]
        return _binary.call(words, self.folder, text)


@dataclass(frozen=True)
class Turn:
    """One hold of the floor. Each act gives its entry, and acting again never posts twice."""

    seat: Seat
    number: int
    #: What the seat has missed since it last spoke. An entry has `author`, `kind` and `body`.
    entries: list[Json] = field(repr=False)
    #: As `substrate status --json` prints it.
    status: Json = field(repr=False)

    def say(
        self, text: str, *, attach: StrPath | Iterable[StrPath] = (), allow_secret: bool = False
    ) -> Json:
        """Without `allow_secret`, a text or a file that holds a key raises `holds_secret`."""
        files = [attach] if isinstance(attach, str | PathLike) else attach
        options = [f"--attach={path.abspath(file)}" for file in files]
        options += ["--allow-secret"] if allow_secret else []
        return self.seat._call("say", f"--turn={self.number}", *options, text=text)[-1]

    def pass_(self) -> Json:
        return self.seat._call("pass", f"--turn={self.number}")[-1]

    def vote(self, option: str, reason: str | None = None) -> Json:
        rest = (option, reason) if reason else (option,)
        return self.seat._call("vote", f"--turn={self.number}", rest=rest)[-1]
