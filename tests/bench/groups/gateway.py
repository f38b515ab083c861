"""Hand-offs over MCP and over HTTP, and what a crowd of waiting clients costs the server."""

import asyncio
import json
import resource
import subprocess
from collections.abc import AsyncIterator, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
)
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from harness import BINARY, Row, check, peak_mib, scratch, substrate
from mcp import Client, StdioServerParameters
from rival import Rival, rival
from room_workload import ROOM, SEATS, SIZES, Interface, compare, filled

ROOMS, SEATS_A_ROOM = 100, 10


class Tools:
    """The room tools through the official client."""

    def __init__(self, clients: list[Client], turn: int) -> None:
        self.clients, self.turn = clients, turn

    async def call(self, seat: int, tool: str, **arguments: object) -> dict[str, Any]:
        result = await self.clients[seat].call_tool(tool, {"room": ROOM, **arguments})
        check(not result.is_error, tool + " failed")
        return result.structured_content

    async def post(self, seat: int, text: str) -> None:
        await self.call(seat, "say", text=text, turn=self.turn)

    async def wait(self, seat: int) -> str:
        status = await self.call(seat, "wait_for_turn")
        self.turn = status["turn"]
        return status["entries"][-1]["body"]


class Connection:
    """The JSON routes of one invite, over one connection that stays open."""

    async def open(self, url: str) -> "Connection":
        self.url = urlsplit(url)
        self.reader, self.writer = await asyncio.open_connection(self.url.hostname, self.url.port)
        return self

    async def request(self, method: str, route: str, body: str = "") -> dict[str, Any]:
        self.writer.write(
            f"{method} {self.url.path}/{route} HTTP/1.1\r\nHost: {self.url.netloc}\r\n"
            f"Accept: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = await self.reader.readuntil(b"\r\n\r\n")
        check(head.startswith(b"HTTP/1.1 200"), route + " failed")
        length = int(head.split(b"content-length: ")[1].split()[0])
        return json.loads(await self.reader.readexactly(length))


class Routes:
    def __init__(self, connections: list[Connection], turn: int) -> None:
        self.connections, self.turn = connections, turn

    async def post(self, seat: int, text: str) -> None:
        await self.connections[seat].request("POST", f"say?turn={self.turn}", text)

    async def wait(self, seat: int) -> str:
        status = await self.connections[seat].request("GET", "wait")
        self.turn = status["turn"]
        return status["entries"][-1]["body"]


@contextmanager
def served(project: Path) -> Iterator[int]:
    command = [BINARY, "--json", "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            yield server.pid
        finally:
            server.kill()


def ask(project: Path, *arguments: str) -> dict[str, Any]:
    return json.loads(substrate(project, "--json", *arguments))


@asynccontextmanager
async def through_tools(project: Path, servers: list[Any]) -> AsyncIterator[Interface]:
    async with AsyncExitStack() as stack:
        clients = [await stack.enter_async_context(Client(server)) for server in servers]
        yield Tools(clients, ask(project, "status", ROOM)["turn"])


def mcp_on_stdio(project: Path) -> AbstractAsyncContextManager[Interface]:
    commands = [["-C", str(project), "mcp", "--as", seat] for seat in SEATS]
    return through_tools(project, [StdioServerParameters(command=BINARY, args=a) for a in commands])


def mcp_on_http(project: Path) -> AbstractAsyncContextManager[Interface]:
    urls = [ask(project, "invite", ROOM, seat)["url"] + "/mcp" for seat in SEATS]
    return through_tools(project, urls)


@asynccontextmanager
async def json_routes(project: Path) -> AsyncIterator[Interface]:
    urls = [ask(project, "invite", ROOM, seat)["url"] for seat in SEATS]
    connections = [await Connection().open(url) for url in urls]
    yield Routes(connections, ask(project, "status", ROOM)["turn"])
    for connection in connections:
        connection.writer.close()


async def play(
    way: AbstractAsyncContextManager[Interface], peer: Rival, through: str, size: int, target: float
) -> list[Row]:
    async with way as interface:
        return await compare(interface, peer, through, size, (target, target))


async def crowd(project: Path) -> float:
    """The server's peak memory when every seat waits, and then each takes its turn."""
    rooms, seats = [f"room{n}" for n in range(ROOMS)], [f"seat{n}" for n in range(SEATS_A_ROOM)]
    for room in rooms:
        ask(project, "new", room, "--topic", "Crowd", "--seats", ",".join(seats), "--as", "chair")

    async def take_turn(url: str) -> None:
        connection = await Connection().open(url)
        status = await connection.request("GET", "wait?timeout_seconds=600")
        await connection.request("POST", f"say?turn={status['turn']}", "x" * 500)
        connection.writer.close()

    with served(project) as pid:
        urls = [ask(project, "invite", room, seat)["url"] for room in rooms for seat in seats]
        turns = asyncio.gather(*map(take_turn, urls))
        for room in rooms:
            while any(
                p["activity"] != "waiting" for p in ask(project, "status", room)["presence"][1:]
            ):
                await asyncio.sleep(0.05)
        for room in rooms:
            ask(project, "say", room, "Go.", "--as", "chair")
        await turns
        heads = {ask(project, "status", room)["head"] for room in rooms}
        check(heads == {SEATS_A_ROOM + 2}, "a client did not get its turn")
        return peak_mib(pid)


def rows() -> Iterator[Row]:
    for size in SIZES:
        with rival("chatnut") as chatnut:
            project = filled(size)
            yield from asyncio.run(play(mcp_on_stdio(project), chatnut, "MCP", size, 3))
            with served(project):
                for name, way in (("HTTP", json_routes), ("MCP over HTTP", mcp_on_http)):
                    yield from asyncio.run(play(way(project), chatnut, name, size, 2))

    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(4096, most), most))
    with scratch() as project:
        memory = asyncio.run(crowd(project))
    yield Row(
        "Server with 1,000 clients waiting in 100 rooms", memory, "MiB", "limit", 100, "within", 1
    )
