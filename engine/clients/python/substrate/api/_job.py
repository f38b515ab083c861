"""What a producer gets if it has a parameter `job`: its address, its messages, and a person."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ..kernel import Actor, ChatMessage, ChatPayload, DataPayload, Message, PayloadBase, Topic
from ._instance import Instance

if TYPE_CHECKING:
    from concurrent.futures import Future


class _Job:
    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        #: Requests for a message whose waits timed out. The next waits go on with them.
        self._abandoned: deque[Future[Any]] = deque()

    @property
    def actor(self) -> Actor:
        """This instance's address, such as `reviewer/2`."""
        return Actor.from_str(self._instance.actor)

    @property
    def run_id(self) -> str:
        return self._instance.run

    @property
    def is_cancelled(self) -> bool:
        return self._instance.is_cancelled

    def _message(self, to: Actor | Topic | str, payload: object, id: str | None) -> Message:
        if isinstance(payload, ChatMessage):
            payload = ChatPayload(payload)
        wrapped = payload if isinstance(payload, PayloadBase) else DataPayload(payload)
        return Message(Actor.from_str(to) if isinstance(to, str) else to, self.actor, wrapped, id)

    @contextmanager
    def _next_message(self) -> "Iterator[Future[Any]]":
        try:
            request = self._abandoned.popleft()
        except IndexError:
            request = self._instance.request("receive")
        try:
            yield request
        except BaseException:
            self._abandoned.appendleft(request)
            raise


class Job(_Job):
    """For a plain function or generator."""

    def emit(self, kind: str, data: object) -> None:
        if caught_up := self._instance.emit(kind, data):
            caught_up.result()

    def send(
        self, to: Actor | Topic | str, payload: object, correlation_id: str | None = None
    ) -> None:
        """`to` may be an actor's address as text, and `payload` any JSON."""
        self.emit("message", self._message(to, payload, correlation_id))

    def reply(self, to: Message, payload: object) -> None:
        self.send(to.sender, payload, to.correlation_id)

    def receive(self, timeout: float | None = None) -> Message:
        """Raises `TimeoutError` after so many seconds."""
        with self._next_message() as request:
            return Message.from_json(request.result(timeout))

    def ask(self, question: str) -> str:
        """Asks a person, and waits."""
        return str(self._instance.request({"ask": question}).result())


class AsyncJob(_Job):
    """The same for an async function or generator."""

    async def emit(self, kind: str, data: object) -> None:
        if caught_up := self._instance.emit(kind, data):
            await _result(caught_up)

    async def send(
        self, to: Actor | Topic | str, payload: object, correlation_id: str | None = None
    ) -> None:
        await self.emit("message", self._message(to, payload, correlation_id))

    async def reply(self, to: Message, payload: object) -> None:
        await self.send(to.sender, payload, to.correlation_id)

    async def receive(self, timeout: float | None = None) -> Message:
        with self._next_message() as request:
            return Message.from_json(await _result(request, timeout))

    async def ask(self, question: str) -> str:
        return str(await _result(self._instance.request({"ask": question})))


async def _result(future: "Future[Any]", timeout: float | None = None) -> Any:
    import asyncio  # Slow to import, and only async producers need it.

    return await asyncio.wait_for(asyncio.wrap_future(future), timeout)
