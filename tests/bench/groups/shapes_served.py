"""Every route and room tool on unusual shapes: no time may grow faster than the shape."""

import json
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from growth import Figures, Timer, against_a_tenth, best, made, once, run, slowest
from harness import Row, check, peak_mib
from room_workload import ROOM, filled
from shaped import long_entries, many_rooms, many_seats
from tool_clients import Mcp, started

JSON, TEXT, HTML = "application/json", "text/plain", "text/html"
PAGES = ["", "/status", "/wait?timeout_seconds=0", "/read?after=1", "/read?last=5"]
PAGES += ["/read?decisions=true"]


def open_poll(project: Path, fork: str) -> tuple[str, int]:
    """Who votes first, and in which turn. It is in a fork, so that the room stays as it is."""
    run(project, f"redirect {fork} --as chair")
    run(project, f"poll {fork} Drop? --options yes,no --as chair")
    status = json.loads(run(project, f"status {fork} --json"))
    return status["floor"], status["turn"]


def routes(project: Path) -> Figures:
    with started(project, "-C", str(project), "--json", "serve", "--listen=127.0.0.1:0") as server:
        assert server.stdout
        server.stdout.readline()
        url = urlsplit(run(project, f"invite {ROOM} chair").strip())
        with closing(HTTPConnection(url.netloc)) as connection:

            def ask(route: str, accept: str = JSON, method: str = "GET", seat: str = "") -> str:
                connection.request(method, (seat or url.path) + route, headers={"Accept": accept})
                response = connection.getresponse()
                body = response.read()
                check(response.status == 200, f"{route} gave {body[:300]!r}")
                return body[-1000:].decode(errors="replace")

            def act(route: str) -> float:
                turn = json.loads(run(project, f"status {ROOM} --json"))["turn"]
                return once(lambda: ask(f"{route}&turn={turn}", method="POST"), "chair")

            steps = [
                "/moderate?action=redirect",
                "/say?text=Go",
                "/moderate?action=redirect&text=Mine",
                "/pass?confirm=yes",
                "/moderate?action=redirect&text=Again",
            ]
            acts = {route: act(route) for route in steps}
            acts["/hand"] = once(lambda: ask("/hand?raised=false", method="POST"), "")
            acts["/fork"] = once(lambda: ask("/fork?new=by-url&at=2", method="POST"), "")
            voter, turn = open_poll(project, "by-url")
            seat = urlsplit(run(project, f"invite by-url {voter}").strip()).path
            acts["/vote"] = once(lambda: ask(f"/vote?option=yes&turn={turn}", seat=seat), "yes")
            pages = {
                f"{route} {accept}": best(lambda: ask(route, accept), "")  # noqa: B023
                for route in PAGES
                for accept in (JSON, TEXT, HTML)
            }
            return {
                **slowest("pages by URL", pages),
                **slowest("acts by URL", acts),
                "`/search`": best(lambda: ask("/search?text=nowhere"), "[]"),
                "`/export`": once(lambda: ask("/export?format=html"), "</html>"),
                "the server's memory": peak_mib(server.pid),
            }


def tools(project: Path) -> Figures:
    with started(project, "-C", str(project), "mcp", "--as", "chair") as server:
        client = Mcp(server)

        def call(tool: str, timer: Timer = best, **arguments: object) -> float:
            return timer(lambda: client.calls(None, tool, [arguments]).replies[0]["output"], "")

        def act(tool: str, **arguments: object) -> float:
            turn = json.loads(run(project, f"status {ROOM} --json"))["turn"]
            return call(tool, once, room=ROOM, turn=turn, **arguments)

        calls = {
            "room_status": call("room_status", room=ROOM),
            "read_room": call("read_room", room=ROOM),
            "read_room last": call("read_room", room=ROOM, last=5),
            "wait_for_turn": call("wait_for_turn", room=ROOM, timeout_seconds=0),
            "raise_hand": call("raise_hand", room=ROOM, raised=False),
            "say": act("say", text="Go"),
            "moderate": act("moderate", action="redirect"),
            "pass": act("pass"),
            "moderate again": act("moderate", action="redirect"),
            "fork_room": call("fork_room", once, room=ROOM, new="by-mcp", at=2),
        }
        voter, turn = open_poll(project, "by-mcp")
        with started(project, "-C", str(project), "mcp", "--as", voter) as other:
            seat, vote = Mcp(other), {"room": "by-mcp", "turn": turn, "option": "yes"}
            calls["vote"] = once(lambda: str(seat.calls(None, "vote", [vote]).replies), "Recorded")
        return {
            **slowest("MCP calls", calls),
            "`list_rooms`": call("list_rooms"),
            "`search` over MCP": call("search", text="chair"),
            "`export_room`": call("export_room", once, room=ROOM),
            "the MCP server's memory": peak_mib(server.pid),
        }


def both(project: Path) -> Figures:
    return routes(project) | tools(project)


def rows() -> Iterator[Row]:
    yield from against_a_tenth("{:,} seats", 200, lambda n: both(made(many_seats, n)))
    yield from against_a_tenth("{:,} rooms", 1_000, lambda n: both(made(many_rooms, n)))
    yield from against_a_tenth(
        "20 entries of {:,} KiB", 1_000, lambda kib: both(made(long_entries, kib))
    )
    yield from against_a_tenth("{:,} entries", 100_000, lambda n: both(filled(n)))
