"""Runs what the binary asks for: instances of producers, and calls of a topology's functions.

Handing work to another thread costs more than a quick step does. So the thread that reads the
channel runs a plain producer itself, and if that takes a while, a new thread takes over the reading.
"""

import json
import os
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import TYPE_CHECKING, Any

from .._frozen import FrozenList
from .._values import Json
from ._channel import Channel
from ._instance import Cancelled, Instance
from ._job import AsyncJob, Job
from ._producer import Producer, events_in
from ._topology import Code
from ._types import to_text

if TYPE_CHECKING:
    import asyncio

# A producer that took longer gets a thread next time, and the first that does so is noticed later.
QUICK_SECONDS = 0.0005
WATCH_SECONDS = 0.004
# For the `finally` blocks of the producers that are stopped when the run ends.
CLEAN_UP_SECONDS = 0.5

_decode = json.JSONDecoder().raw_decode


class Worker:
    def __init__(self, channel: Channel, code: Code) -> None:
        #: The last object that the binary printed. Its requests are lists.
        self.report: Json | None = None
        self._channel, self._code = channel, code
        self._instances: dict[int, Instance] = {}
        self._collected: dict[int, dict[str, FrozenList]] = defaultdict(dict)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._lock = threading.Lock()
        #: What the reading thread is running.
        self._inline: tuple[Producer, Instance] | None = None
        self._is_watched, self._is_over = threading.Event(), threading.Event()

    def start(self) -> None:
        _in_thread(self._read)
        _in_thread(self._watch)

    def wait(self) -> None:
        """Until the binary closes the channel."""
        self._is_over.wait()
        for instance in list(self._instances.values()):
            instance.cancel()
        until = time.monotonic() + CLEAN_UP_SECONDS
        while self._instances and time.monotonic() < until:
            time.sleep(0.001)
        if self._loop:
            self._loop.call_soon_threadsafe(self._loop.stop)

    def _read(self) -> None:
        while (line := self._channel.read(spins=not self._instances)) is not None:
            request = _decode(line.decode())[0]
            if isinstance(request, dict):
                self.report = request
            elif request[0] == "start":
                if not self._start(*request[1:]):
                    return
            elif request[0] == "call":
                self._call(*request[1:])
            elif request[0] == "forget":
                self._collected.pop(request[1], None)
            elif instance := self._instances.get(request[1]):
                if request[0] == "cancel":
                    instance.cancel()
                else:
                    instance.answer(*request[2:])
        self._is_over.set()
        self._is_watched.set()

    def _watch(self) -> None:
        while self._is_watched.wait() and not self._is_over.is_set():
            seen = self._inline
            time.sleep(WATCH_SECONDS)
            with self._lock:
                if seen and self._inline is seen:
                    self._inline, seen[0].blocks = None, True
                    _in_thread(self._read)
                elif not seen and not self._inline:
                    self._is_watched.clear()
            if self._is_over.is_set():
                return

    def _call(self, id: int, name: str, run: int, values: list[Any]) -> None:
        try:
            value = self._code.functions[name](values, self._collected[run])
            line = f'{{"value":[{id},{to_text(value)}]}}\n'.encode()
        except BaseException as error:  # noqa: BLE001
            line = f"{to_text({'raised': [id, summary(error)]})}\n".encode(errors="replace")
        self._channel.write(line)

    def _start(self, id: int, name: str, actor: str, run: str, input: Any) -> bool:
        """Returns whether this thread is still the one that reads."""
        producer = self._code.producers[name]
        instance = self._instances[id] = Instance(self._channel, id, actor, run)
        if producer.is_async:
            self._event_loop().call_soon_threadsafe(self._begin_task, producer, instance, input)
            return True
        if producer.blocks:
            _in_thread(self._run, producer, instance, input)
            return True
        with self._lock:
            self._inline = inline = (producer, instance)
            if not self._is_watched.is_set():
                self._is_watched.set()
        self._run(producer, instance, input)
        with self._lock:
            if self._inline is not inline:
                return False
            self._inline = None
        return True

    def _run(self, producer: Producer, instance: Instance, input: Any) -> None:
        job, error, began = Job(instance), None, time.monotonic()
        try:
            given = producer.begin(input, job)
            if isinstance(given, GeneratorType):
                given = _drain(given, job)
            elif isinstance(given, CoroutineType | AsyncGeneratorType):
                given = self._wait_for(given, instance)
            for kind, data in events_in(given):
                job.emit(kind, data)
        except BaseException as raised:  # noqa: BLE001
            error = raised
        producer.blocks = time.monotonic() - began > QUICK_SECONDS
        self._end(instance, error)

    def _wait_for(self, given: Any, instance: Instance) -> Any:
        """For a plain function, such as a lambda, that turns out to call an async one."""
        import asyncio

        work = _finish(given, AsyncJob(instance))
        running = asyncio.run_coroutine_threadsafe(work, self._event_loop())
        instance.on_cancel = running.cancel
        return running.result()

    def _event_loop(self) -> "asyncio.AbstractEventLoop":
        import asyncio  # Slow to import, and only async producers need it.

        with self._lock:
            if not self._loop:
                self._loop = loop = asyncio.new_event_loop()
                _in_thread(lambda: (loop.run_forever(), loop.close()))
            return self._loop

    def _begin_task(self, producer: Producer, instance: Instance, input: Any) -> None:
        loop = self._event_loop()
        task = loop.create_task(self._run_async(producer, instance, input))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        instance.on_cancel = lambda: loop.call_soon_threadsafe(task.cancel)

    async def _run_async(self, producer: Producer, instance: Instance, input: Any) -> None:
        job, error = AsyncJob(instance), None
        try:
            if instance.is_cancelled:
                raise Cancelled
            for kind, data in events_in(await _finish(producer.begin(input, job), job)):
                await job.emit(kind, data)
        except BaseException as raised:  # noqa: BLE001
            error = raised
        self._end(instance, error)

    def _end(self, instance: Instance, error: BaseException | None) -> None:
        del self._instances[instance.id]
        if not instance.is_cancelled:
            instance.end(None if error is None else failure(error))


def _drain(generator: Generator[Any, None, Any], job: Job) -> Any:
    """Emits what it yields, and gives what it returns. An error is raised at its `yield`."""
    try:
        given = next(generator)
        while True:
            try:
                for kind, data in events_in(given):
                    job.emit(kind, data)
            except Exception as error:  # noqa: BLE001
                given = generator.throw(error)
            else:
                given = next(generator)
    except StopIteration as end:
        return end.value
    finally:
        generator.close()


async def _finish(work: Awaitable[Any] | AsyncGenerator[Any, None], job: AsyncJob) -> Any:
    """Gives what a coroutine returns, or emits what a generator yields."""
    if isinstance(work, Awaitable):
        return await work
    try:
        async for given in work:
            for kind, data in events_in(given):
                await job.emit(kind, data)
    finally:
        await work.aclose()


def _in_thread(work: Callable[..., object], *arguments: object) -> None:
    threading.Thread(target=work, args=arguments, daemon=True).start()


def _users_frames(error: BaseException) -> traceback.TracebackException:
    found = traceback.TracebackException.from_exception(error)
    package = os.path.dirname(os.path.dirname(__file__)) + os.sep
    ours = (package, os.path.dirname(json.__file__) + os.sep, "<string>", "<frozen ")
    while found.stack and found.stack[0].filename.startswith(ours):
        del found.stack[0]
    return found


def summary(error: BaseException) -> str:
    """Such as `KeyError: 'word' (plan.py, line 12)`: the last place in the outermost file."""
    stack = _users_frames(error).stack
    own = [frame for frame in stack if frame.filename == stack[0].filename][-1:]
    place = "".join(f" ({os.path.basename(it.filename)}, line {it.lineno})" for it in own)
    return f"{type(error).__name__}: {str(error)[:1000]}".removesuffix(": ") + place


def failure(error: BaseException) -> dict[str, str]:
    whole = "".join(_users_frames(error).format())
    return {"code": "exception", "message": summary(error), "traceback": whole}
