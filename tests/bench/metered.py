"""The shared billing model, made to vote and to call tools as well as to talk."""

import importlib.util
import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

SOURCE = Path(os.environ["SUBSTRATE_SHARED"], "bin", "billing_model.py")
PASS_RATE = 0.2
FILES = ["first.txt", "second.txt"]

Json = dict[str, Any]


def turn_so_far(body: Json) -> tuple[str, int]:
    """The turn's last message from the room, and how many tool results follow it."""
    results = 0
    for message in map(json.dumps, reversed(body.get("messages") or body["input"])):
        if "It is your turn" in message:
            return message, results
        results += any(mark in message for mark in ("tool_use_id", "function_call_output"))
    return "", results


def as_call(route: str, events: list[Json], number: int, path: str) -> list[Json]:
    """The same stream, with a call of `Read` in place of its text."""
    call, arguments = f"call_{number}", json.dumps({"path": path})
    if route == "messages":
        events[1]["content_block"] = {"type": "tool_use", "id": call, "name": "Read", "input": {}}
        events[2]["delta"] = {"type": "input_json_delta", "partial_json": arguments}
        events[4]["delta"] = {"stop_reason": "tool_use"}
        return events
    item = {"type": "function_call", "call_id": call, "name": "Read", "arguments": arguments}
    created, added, _, done, completed = events
    added["item"], done["item"] = {**item, "arguments": ""}, item
    completed["response"]["output"] = [item]
    return [created, added, done, completed]


@contextmanager
def billing_model(gap: float, calls_tools: bool) -> Iterator[tuple[str, Any]]:
    """Its address and its meter. The meter and its rules are as they come."""
    spec = importlib.util.spec_from_file_location("billing_model", SOURCE)
    assert spec and spec.loader
    model: Any = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(model)
    server, meter = model.serve(gap=gap, pass_rate=PASS_RATE)
    charge, stream, request = meter.charge, model.stream, threading.local()

    def note(route: str, body: Json) -> Any:
        request.body = body
        return charge(route, body)

    def answer(route: str, text: str, *counts: int) -> Any:
        cue, results = turn_so_far(request.body)
        if calls_tools and results < len(FILES):
            events = stream(route, "", *counts)
            return as_call(route, events, int(meter.bill["requests"]), FILES[results])
        is_vote = "Put one option alone" in cue and text != "PASS"
        return stream(route, f"yes\n{text}" if is_vote else text, *counts)

    meter.charge, model.stream = note, answer
    try:
        yield f"http://127.0.0.1:{server.server_port}", meter
    finally:
        server.shutdown()
        server.server_close()
