"""One running instance of a producer, as its end of the channel."""

import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ._channel import Channel
from ._types import to_text

if TYPE_CHECKING:
    from concurrent.futures import Future

# After this much, it waits for the run to catch up. An event counts as at least 4 KiB.
WINDOW_BYTES = 1 << 20

_request_ids = itertools.count()


class Cancelled(BaseException):
    """Ends an instance that the run has stopped. Like `KeyboardInterrupt`, it is no `Exception`."""


class Instance:
    def __init__(self, channel: Channel, id: int, actor: str, run: str) -> None:
        self.id, self.actor, self.run = id, actor, run
        self.is_cancelled = False
        self.on_cancel: Callable[[], object] | None = None
        self._channel = channel
        self._unconfirmed = 0
        self._requests: dict[int, Future[Any]] = {}

    def emit(self, kind: str, data: Any) -> "Future[None] | None":
        """Gives something to wait for when the run has fallen behind."""
        if self.is_cancelled:
            raise Cancelled
        line = f'{{"emit":[{self.id},{to_text(kind)},{to_text(data)}]}}\n'.encode()
        self._channel.write(line)
        self._unconfirmed += max(len(line), 4096)
        if self._unconfirmed < WINDOW_BYTES:
            return None
        self._unconfirmed = 0
        return self.request("catch_up")

    def request(self, what: object) -> "Future[Any]":
        from concurrent.futures import Future  # Slow to import, and many runs never need it.

        id, future = next(_request_ids), Future[Any]()
        # Whoever gives up waiting can't cancel it, so a message that it brings is not lost.
        future.set_running_or_notify_cancel()
        self._requests[id] = future
        if self.is_cancelled:
            raise Cancelled
        self._channel.write(f"{to_text({'request': [self.id, id, what]})}\n".encode())
        return future

    def answer(self, request: int, value: Any) -> None:
        if future := self._requests.pop(request, None):
            future.set_result(value)

    def end(self, failure: dict[str, str] | None) -> None:
        line = f'{{"end":[{self.id},{to_text(failure) if failure else "null"}]}}\n'
        self._channel.write(line.encode(errors="replace"))

    def cancel(self) -> None:
        self.is_cancelled = True
        if self.on_cancel:
            self.on_cancel()
            return
        while self._requests:
            self._requests.popitem()[1].set_exception(Cancelled())
