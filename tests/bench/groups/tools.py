"""The tools through the host, MCP and the SDKs: beside the reference MCP server and bubblewrap."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import QUICK, ROUNDS, Row, check, milliseconds, peak_mib, peer, percentile, scratch
from tool_clients import TOKEN, Http, Mcp, Timed, started

CLIENTS = Path(__file__).parents[3] / "engine/clients"
CONTENT = "x" * 1024
FILES = 1_000
COMMANDS = 30 if QUICK else 100
# The peer's workload, our name for it, and the target.
FILE_WORK = [
    ("write_1k", "`Write`, synced", 1.5),
    ("write_1k_32_in_flight", "`Write`, synced, 32 in flight", 1),
    ("read_1k", "`Read`", 4),
    ("search_250", "`Glob` over 250 files", 100),
]
# Calls a second that a published host of the same design reached, on its author's machine.
PUBLISHED = [
    ("health", "Health check", 6861),
    ("write_1k", "`Write`", 200),
    ("read_1k", "`Read`", 3968),
    ("search_250", "`Glob` over 250 files", 2538),
    ("write_1k_32_in_flight", "`Write`, 8 environments and 32 clients", 320),
]


def rows() -> Iterator[Row]:
    with scratch() as folder, started(folder, "host", "--listen=127.0.0.1:0") as process:
        host = Http(process)
        places = [host.environment(folder / f"root{n}") for n in range(8)]
        over_http = best_of_rounds(host, places, folder)
        yield from file_rows("HTTP", over_http)
        with started(folder, "mcp", "--tools", str(folder / "root0")) as server:
            yield from file_rows("MCP", best_of_rounds(Mcp(server), places, folder))
        over_http["health"] = host.time([("health", {})] * FILES)
        yield from published_rows(over_http)
        yield from command_rows(host, folder)
        yield from sdk_rows(host, folder)
    yield from memory_rows()


def best_of_rounds(client: Http | Mcp, places: Sequence[str], folder: Path) -> dict[str, Timed]:
    names = (f"{type(client).__name__}{n}" for n in range(ROUNDS))
    rounds = [file_round(client, places, folder, name) for name in names]
    return {work: max((it[work] for it in rounds), key=lambda it: it.rate) for work in rounds[0]}


def file_round(
    client: Http | Mcp, places: Sequence[str], folder: Path, name: str
) -> dict[str, Timed]:
    def write(where: Sequence[str], into: str, at_once: int) -> Timed:
        inputs = [{"path": f"{into}/{n}.txt", "content": CONTENT} for n in range(FILES)]
        timed = client.calls(where, "Write", inputs, at_once)
        written = [path.read_text() for path in folder.glob(f"root*/{into}/*")]
        check(written == [CONTENT] * FILES, "writes were lost")
        return timed

    serial = write(places[:1], f"serial{name}", 1)
    reads = client.calls(
        places[:1], "Read", [{"path": f"serial{name}/{n}.txt"} for n in range(FILES)]
    )
    check({reply["output"] for reply in reads.replies} == {CONTENT}, "a read gave the wrong text")
    fill(folder / f"root0/tree{name}", 10, 25, CONTENT)
    search = {"path": f"tree{name}", "pattern": "**/f07.txt"}
    globs = client.calls(places[:1], "Glob", [search] * FILES)
    check(all(it["output"].count("f07.txt") == 10 for it in globs.replies), "a glob missed files")
    parallel = write(places, f"parallel{name}", 32)
    return dict(zip((it[0] for it in FILE_WORK), (serial, parallel, reads, globs), strict=True))


def fill(tree: Path, folders: int, files: int, content: str) -> None:
    for folder in range(folders):
        (tree / f"d{folder}").mkdir(parents=True)
        for file in range(files):
            (tree / f"d{folder}/f{file:02d}.txt").write_text(content)


def file_rows(through: str, timings: dict[str, Timed]) -> Iterator[Row]:
    for workload, work, target in FILE_WORK:
        theirs = peer("tools", "filesystem", workload, "rate")
        rate = timings[workload].rate
        yield Row(f"{work}, {through}", rate, "calls/s", "server-filesystem", theirs, target=target)


def published_rows(timings: dict[str, Timed]) -> Iterator[Row]:
    for workload, work, theirs in PUBLISHED:
        timed = timings[workload]
        median, p95 = (percentile(timed.milliseconds, rank) for rank in (50, 95))
        work = f"{work}, HTTP (median {median:.2g} ms, p95 {p95:.2g} ms)"
        yield Row(work, timed.rate, "calls/s", "published, on another machine", theirs)


def command_rows(host: Http, folder: Path) -> Iterator[Row]:
    fill(folder / "large", 1000, 100, "")
    subprocess.run(["sync", "-f", folder], check=True)
    # That script reports the bare spawn first, so this is the sandbox's figure.
    theirs = peer("tools", "bubblewrap", "run_true", "p50")
    for name, files in (("empty", "no"), ("large", "100,000")):
        place = [host.environment(folder / name)]
        first = host.calls(place, "Bash", [{"command": "true"}]).milliseconds[0]
        rounds = (
            host.calls(place, "Bash", [{"command": "true"}] * COMMANDS) for _ in range(ROUNDS)
        )
        median = min(percentile(timed.milliseconds, 50) for timed in rounds)
        work = f"`Bash` running `true`, among {files} files"
        yield Row(work, median, "ms", "a new bubblewrap", theirs, "lower", 2)
        yield Row(f"{work}, an environment's first", first, "ms")
        [touched] = host.calls(place, "Bash", [{"command": "touch new"}]).replies
        check(touched["effects"][1]["path"] == "new", "a command's change was missed")


def sdk_rows(host: Http, folder: Path) -> Iterator[Row]:
    over_http = {"host": {"kind": "http", "baseUrl": host.url, "token": TOKEN}}
    over_folder = {"broker": str(folder / "broker"), "worker": {"kind": "external"}}
    with started(folder, "worker", "--broker", str(folder / "broker"), "--host", host.url):
        for sdk, read in (("Python", python_read), ("TypeScript", typescript_read)):
            direct, brokered = (
                min(read(it) for _ in range(ROUNDS)) for it in (over_http, over_folder)
            )
            work = f"`Read`, {sdk} SDK, directory broker"
            yield Row(work, brokered, "ms", "the same over HTTP", direct, "within", 3)


def python_read(route: dict) -> float:
    sys.path.append(str(CLIENTS / "python"))
    from substrate import Environment

    with Environment.create(**route) as env:
        session = env.create_session()
        session.write("f", CONTENT)
        read = lambda: check(session.read("f") == CONTENT, "a read gave the wrong text")
        return percentile([milliseconds(read) for _ in range(FILES)], 50)


def typescript_read(route: dict) -> float:
    package = CLIENTS / "typescript"
    newest = max(path.stat().st_mtime for path in package.glob("src/*"))
    if not (built := package / "dist/index.js").exists() or built.stat().st_mtime < newest:
        with scratch() as folder:
            subprocess.run(
                [CLIENTS / "build", folder, "typescript"], capture_output=True, check=True
            )
    script = Path(__file__).parents[1] / "sdk_reads.mjs"
    return float(subprocess.check_output(["node", script, json.dumps(route)]))


def memory_rows() -> Iterator[Row]:
    with scratch() as folder, started(folder, "host", "--listen=127.0.0.1:0") as process:
        host = Http(process)
        for n in range(100):
            place = [host.environment(folder / str(n))]
            host.calls(place, "Write", [{"path": "f", "content": CONTENT}])
            host.calls(place, "Bash", [{"command": "cat f"}])
        # Long enough for the host to notice that the sandboxes are idle.
        time.sleep(2)
        ours = peak_mib(host.pid) + sum(map(shared_out_mib, descendants(host.pid)))
        work = (
            "Memory of a host and its sandboxes, with 100 idle environments that have run a command"
        )
        yield Row(work, ours, "MiB", "the budget", 100, "within", 1)


def descendants(pid: int) -> list[int]:
    listed = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, check=False).stdout
    return [it for child in map(int, listed.split()) for it in (child, *descendants(child))]


def shared_out_mib(pid: int) -> float:
    """Counts a page that several processes share once in all."""
    return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024
