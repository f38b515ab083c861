"""`run(topology)`, whose functions stay in the calling process."""

import asyncio
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID

import pydantic
import pytest
from conftest import Project
from substrate.api import AsyncJob, Event, Job, RunFailed, SubstrateError, Topology, resume, run
from substrate.kernel import Actor, DataPayload, Message, Topic, Usage


def test_plain_and_async_producers_run_at_the_same_time_and_stream() -> None:
    all_here, was_heard = threading.Barrier(12), threading.Event()

    def topology(t: Topology) -> None:
        @t.producer(effect="pure")
        def plain(n: int) -> int:
            all_here.wait(60)
            return n

        @t.producer
        async def waits(n: int) -> int:
            await asyncio.to_thread(all_here.wait, 60)
            return n

        @t.producer
        def streams() -> Iterator[Event]:
            yield Event("early")
            assert was_heard.wait(60)

        t.producer(was_heard.set, name="hears")
        t.start(plain, each=range(10))
        t.start(waits, each=[100, 200])
        t.start(streams)
        t.trigger(after="early", start="hears")
        t.view("total", sum="result")
        t.stop(result=lambda views: views.total)

    assert run(topology).result == 345


def test_any_callable_can_be_a_producer() -> None:
    async def add(more: int, n: int) -> int:
        return more + n

    class Adder:
        async def __call__(self, n: int) -> int:
            return 10 + n

    def topology(t: Topology) -> None:
        t.producer(Adder(), name="object")
        t.producer(partial(add, 100), name="partial")
        t.producer(lambda n: add(1000, n), name="lambda")
        t.producer(lambda n: (Event("result", n), Event("result", n)), name="pair")
        t.start(["object", "partial", "lambda", "pair"], input=1)
        t.view("total", sum="result")
        t.stop(result=lambda views: views.total)

    assert run(topology).result == 1115


def test_receives_at_the_same_time_get_a_message_each() -> None:
    def topology(t: Topology) -> None:
        @t.producer
        async def both(job: AsyncJob) -> list[Any]:
            waits = asyncio.gather(job.receive(), job.receive())
            await asyncio.sleep(0)
            for n in (1, 2):
                await job.send(job.actor, n)
            return sorted(it.payload.to_json()["data"] for it in await waits)

        t.start(both)

    assert run(topology).result == [1, 2]


def test_views_routes_and_stop_rules_are_functions() -> None:
    def topology(t: Topology) -> None:
        @t.producer(effect="pure")
        def double(n: int) -> Event:
            return Event("doubled", n * 2)

        t.input(limit=20)
        t.view("long", collect="doubled", when=lambda e: e.data > 4, value=lambda e: str(e.data))
        t.view("product", fold="doubled", initial=1, value=lambda so_far, e: so_far * e.data)
        t.start(double, input=lambda run: run.input["first"])
        t.trigger(after="doubled", start=double, input=lambda event: event.input * 2)
        t.stop(
            when=lambda event, views, run: event.data > run.input["limit"],
            result=lambda event, views: [views.long, views["product"]],
        )
        t.input(first=5)

    outcome = run(topology, {"first": 1})
    assert outcome.result == [["8", "16", "32"], 2 * 4 * 8 * 16 * 32]
    assert outcome.record.views().long == ["8", "16", "32"]
    assert outcome.record.views(at=3).product == 2
    assert [event.sender for event in outcome.record.events("doubled")][-1] == "double/5"
    with pytest.raises(SubstrateError, match="Did you mean `limit`"):
        run(topology, {"limt": 1})


def test_a_condition_without_after_is_asked_when_the_views_that_it_reads_change() -> None:
    def topology(t: Topology) -> None:
        t.producer(lambda: Event("a"), name="a")
        t.producer(lambda: Event("b"), name="b")
        t.view("first", count="a")
        t.view("second", count="b")
        t.start("a")
        t.trigger(when=lambda event, views: views.first == 1, start="b")
        t.stop(result=lambda views: views.second, max_events=100)

    assert run(topology).result == 1


class Size(Enum):
    SMALL = "small"
    LARGE = "large"


class Address(pydantic.BaseModel):
    city: str


@dataclass
class OrderPlaced:
    size: Size
    to: list[Address]
    price: float = 1


def test_hints_give_the_types_of_inputs_and_events() -> None:
    got: list[Any] = []

    def topology(t: Topology) -> None:
        @t.producer
        def shop(*, city: str, size: Size = Size.SMALL) -> Iterator[OrderPlaced]:
            yield OrderPlaced(size, [Address(city=city)])

        @t.producer
        def ship(order: OrderPlaced) -> Event[int]:
            got.append(order)
            return Event("shipped", "soon")  # type: ignore[arg-type]

        t.start(shop, each=[{"city": "Oslo"}, {"city": 7}])
        t.trigger(after=OrderPlaced, start=ship)

    record = run(topology, check=False).record
    assert got == [OrderPlaced(Size.SMALL, [Address(city="Oslo")], 1.0)]
    (failed,), (refused,) = record.events("failed"), record.events("refused")
    assert failed.data["code"] == "bad_input" and "/city" in failed.data["message"]
    assert refused.data["kind"] == "shipped" and "integer" in refused.data["message"]


def test_a_parameter_that_cannot_be_an_object_takes_its_field() -> None:
    def topology(t: Topology) -> None:
        @t.producer(at_once=1)
        def repeat(word: str = "default", times: int = 1) -> str:
            return word * times

        t.input(word="run")
        t.start(repeat)
        t.start(repeat, each=["a", {"word": "b", "times": 3}, {}, 7, {"word": 7}])

    record = run(topology, check=False).record
    assert [it.data for it in record.events("result")] == ["run", "a", "bbb", "default"]
    whole, field = (it.data["message"] for it in record.events("failed"))
    assert whole.endswith('fit: 7 is not of type "string"') and "at /word, 7" in field


def test_local_classes_and_values_that_are_text_arrive_as_they_were_sent() -> None:
    sent, got = [], []

    def topology(t: Topology) -> None:
        class Price(NamedTuple):
            amount: Decimal
            currency: str = "EUR"

        @dataclass
        class Bill:
            id: UUID
            price: "Price"

        @t.producer
        def pay(bill: "Bill") -> None:
            got.append((bill, bill.price.currency))

        sent.append((Bill(UUID(int=7), Price(Decimal("1.10"))), "EUR"))
        t.start(pay, input=sent[0][0])

    run(topology)
    assert got == sent


def test_an_exception_is_a_failed_event_with_its_traceback() -> None:
    def topology(t: Topology) -> None:
        @t.producer
        def divide(n: int) -> Iterator[Event]:
            yield Event("quotient", object() if n else 1 / n)

        t.start(divide, each=[0, 1])

    with pytest.raises(RunFailed) as raised:
        run(topology)
    zero, odd = sorted(raised.value.outcome.record.events("failed"), key=lambda it: it.sender)
    assert zero.data["message"].startswith("ZeroDivisionError: division by zero (test_in_process")
    assert "1 / n" in zero.data["traceback"] and "_worker" not in zero.data["traceback"]
    assert "can't be written as JSON" in odd.data["message"]


@pytest.mark.parametrize(
    "change", [lambda views: views.all.pop(), lambda views: views.all[0]["words"].append("x")]
)
def test_a_condition_that_raises_fails_the_run_and_cannot_change_a_view(change: Any) -> None:
    def topology(t: Topology) -> None:
        t.producer(lambda: Event("a", {"words": []}), name="a")
        t.view("all", collect="a")
        t.start("a")
        t.stop(when=change)

    with pytest.raises(RunFailed, match="read-only"):
        run(topology)


def test_text_in_an_input_is_never_a_template() -> None:
    texts = ["{{ run.name }}", "{% if %}}}", 'é😀 "{{\n']

    def topology(t: Topology) -> None:
        t.producer(lambda text: text, name="echo", at_once=1)
        t.start("echo", each=texts)
        t.start("echo", input={"a": texts})

    assert [it.data for it in run(topology).record.events("result")] == [*texts, {"a": texts}]


def test_a_cancel_and_a_timeout_stop_a_producer() -> None:
    ended = []

    def topology(t: Topology) -> None:
        @t.producer(effect="pure")
        def endless() -> Iterator[Event]:
            try:
                while True:
                    yield Event("tick")
            finally:
                ended.append("endless")

        @t.producer(timeout="50ms")
        async def sleeps() -> None:
            await asyncio.sleep(600)

        t.view("ticks", count="tick")
        t.start([endless, sleeps])
        t.trigger(when=lambda views: views.ticks == 600, cancel=endless)

    outcome = run(topology, check=False)
    assert ended == ["endless"] and outcome.record.views().ticks == 600
    assert outcome.failure and outcome.failure["code"] == "timed_out"


def test_messages_wait_for_a_keyed_instance_and_replies_find_their_question() -> None:
    def topology(t: Topology) -> None:
        @t.producer
        async def client(job: AsyncJob) -> Event:
            await job.send("desk/analyst", {"n": 20}, correlation_id="q")
            await job.send(Topic("news"), 1)
            with pytest.raises(TimeoutError):
                await job.receive(timeout=0.01)
            await job.emit("sent", None)
            reply = await job.receive()
            return Event("done", [reply.sender, reply.correlation_id, reply.payload])

        @t.producer(follows="news")
        def desk(job: Job) -> Iterator[Message | Usage]:
            question, news = job.receive(), job.receive()
            assert question.payload == DataPayload({"n": 20}) and news.target == Topic("news")
            yield Usage(input_tokens=100, output_tokens=5)
            yield question.reply(Actor("anyone"), DataPayload(21))

        t.start(client)
        t.trigger(after="sent", start=desk, key="analyst")
        t.stop(after="done")

    outcome = run(topology)
    assert outcome.result == ["desk/analyst", "q", {"data": 21}]
    assert outcome.usage.total_tokens == 105


def test_people_commands_and_composed_topologies_take_part(project: Project) -> None:
    shout = project.write("t.start(t.producer(lambda *, s: s.upper(), name='up'))")

    def inner(t: Topology) -> None:
        @t.producer(effect="pure")
        def confirm(job: Job, *, text: str) -> str:
            return f"{text} {job.ask('Sure?')}"

        t.start(confirm)
        t.stop(when=lambda event: event.kind == "result")

    def topology(t: Topology) -> None:
        t.human("owner", lambda input: f"Ship {input}?")
        t.topology("check", inner)
        t.topology("shout", Path(shout).absolute())
        t.command("count", ["wc", "-c"])
        t.start("owner", input="v2")
        t.trigger(after="answer", start="check")
        t.trigger(after="result", from_="check", start="shout", input=lambda e: {"s": e.data})
        t.trigger(after="result", from_="shout", start="count")
        t.view("said", last="result")
        t.stop(after="text", result=lambda event, views: [views.said, event.data["text"].strip()])

    waiting = run(topology)
    assert (waiting.status, waiting.questions[0].text) == ("waiting", "Ship v2?")
    assert resume(topology, waiting.run, answer="yes").questions[0].text == "Sure?"
    assert resume(topology, waiting.run, answer="quite").result == ["YES QUITE", "12"]


def test_a_tool_and_an_agent_take_part() -> None:
    Path("note").write_text("apples")

    def topology(t: Topology) -> None:
        t.tool("files", "read")
        t.agent("shouter", program=["tr", "a-z", "A-Z"])
        t.start("files", input={"name": "Read", "input": {"path": "note"}})
        t.trigger(
            after="tool_result", start="shouter", input=lambda e: {"prompt": e.data["output"]}
        )
        t.stop(after="answer", result=lambda event: event.data["text"])

    assert run(topology).result == "APPLES"


def test_a_large_payload_passes_both_ways() -> None:
    def topology(t: Topology) -> None:
        t.producer(lambda: Event("large", "é" * 300_000), name="make")
        t.producer(lambda text: len(text), name="measure")
        t.start("make")
        t.trigger(after="large", when=lambda event: event.data[-1] == "é", start="measure")

    assert run(topology).result == 300_000
