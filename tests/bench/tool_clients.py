"""Bare clients for the tool benchmarks, as thin as the one that measures the peer."""

import json
import os
import select
import socket
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

from harness import BINARY, check

TOKEN = "only-for-this-benchmark"
Json = dict[str, Any]


@dataclass
class Timed:
    rate: float
    milliseconds: list[float]
    replies: list[Json]


@contextmanager
def started(folder: Path, *arguments: str) -> Iterator["subprocess.Popen[bytes]"]:
    variables = {"XDG_STATE_HOME": str(folder / "state"), "SUBSTRATE_HOST_TOKEN": TOKEN}
    pipe = subprocess.PIPE
    command = [BINARY, *arguments]
    with subprocess.Popen(command, env=os.environ | variables, stdin=pipe, stdout=pipe) as process:
        try:
            yield process
        finally:
            process.terminate()


class Http:
    def __init__(self, host: "subprocess.Popen[bytes]") -> None:
        assert host.stdout
        self.url = host.stdout.readline().decode().strip()
        self.pid = host.pid
        self.last_id = 0

    def ask(self, operation: str, **body: object) -> Json:
        return self.time([(operation, body)]).replies[0]

    def environment(self, root: Path) -> str:
        root.mkdir(exist_ok=True)
        workspace, policy = (
            {"kind": "existing", "root": str(root)},
            {"process": {"allowExec": True}},
        )
        name: str = self.ask("createEnvironment", workspace=workspace, policy=policy)["id"]
        self.ask("createSession", environmentId=name, sessionId="s")
        return name

    def calls(
        self, places: Sequence[str], tool: str, inputs: Sequence[Json], at_once: int = 1
    ) -> Timed:
        """The calls go to the environments in turn."""
        requests = []
        for arguments in inputs:
            self.last_id += 1
            place = {"environmentId": places[self.last_id % len(places)], "sessionId": "s"}
            requests.append(
                ("call", {**place, "id": str(self.last_id), "name": tool, "input": arguments})
            )
        timed = self.time(requests, at_once)
        check(not any(reply["isError"] for reply in timed.replies), f"a {tool} failed")
        return timed

    def time(self, requests: Sequence[tuple[str, Json]], at_once: int = 1) -> Timed:
        address = ("127.0.0.1", int(self.url.rsplit(":", 1)[1]))
        idle = [socket.create_connection(address) for _ in range(at_once)]
        waiting: dict[socket.socket, float] = {}
        timed = Timed(0, [], [])
        start = perf_counter()
        for sent, (operation, body) in enumerate(requests, 1):
            connection = idle.pop()
            waiting[connection] = perf_counter()
            connection.sendall(_request(operation, body))
            while waiting and (not idle or sent == len(requests)):
                for ready in select.select(waiting, [], [])[0] if at_once > 1 else [connection]:
                    timed.replies.append(_response(ready))
                    timed.milliseconds.append((perf_counter() - waiting.pop(ready)) * 1000)
                    idle.append(ready)
        timed.rate = len(requests) / (perf_counter() - start)
        for connection in idle:
            connection.close()
        return timed


def _request(operation: str, body: Json) -> bytes:
    if operation == "health":
        return b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
    payload = json.dumps(body)
    head = f"POST /v1/{operation} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
    return f"{head}Content-Length: {len(payload)}\r\n\r\n{payload}".encode()


def _response(connection: socket.socket) -> Json:
    head, _, body = connection.recv(65536).partition(b"\r\n\r\n")
    check(head.startswith(b"HTTP/1.1 200"), "the host refused a request")
    length = int(head.partition(b"content-length: ")[2].partition(b"\r")[0])
    if len(body) < length:
        body += connection.recv(length - len(body), socket.MSG_WAITALL)
    reply: Json = json.loads(body)
    return reply


class Mcp:
    def __init__(self, server: "subprocess.Popen[bytes]") -> None:
        assert server.stdin and server.stdout
        self.requests, self.replies, self.last_id = server.stdin, server.stdout, 0
        hello = {"name": "bench", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=hello)
        self.replies.readline()
        self.send(method="notifications/initialized")

    def send(self, **frame: object) -> None:
        self.requests.write(json.dumps({"jsonrpc": "2.0", **frame}).encode() + b"\n")
        self.requests.flush()

    def ask(self, method: str, **params: object) -> None:
        self.last_id += 1
        self.send(id=self.last_id, method=method, params=params)

    def calls(self, _: object, tool: str, inputs: Sequence[Json], at_once: int = 1) -> Timed:
        results = []
        start = perf_counter()
        for sent, arguments in enumerate(inputs, 1):
            self.ask("tools/call", name=tool, arguments=arguments)
            if sent >= at_once:
                results.append(json.loads(self.replies.readline())["result"])
        while len(results) < len(inputs):
            results.append(json.loads(self.replies.readline())["result"])
        rate = len(inputs) / (perf_counter() - start)
        check(not any(result["isError"] for result in results), f"a {tool} failed")
        return Timed(rate, [], [{"output": result["content"][0]["text"]} for result in results])
