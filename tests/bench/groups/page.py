"""The invite page: how soon it opens and gets a new entry, and what a crowd of pages costs."""

import asyncio
import resource
import subprocess
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from time import perf_counter
from urllib.parse import urlsplit

from groups.gateway import Connection, ask, served
from harness import BINARY, QUICK, Row, check, milliseconds, peak_mib, percentile, scratch
from room_workload import ROOM, fill, filled, message

LONG_ROOM = 1_000 if QUICK else 100_000
SAMPLES, CROWD = 50, 1_000
# It writes 8 KB in about five seconds, and never ends its turn.
WRITER = "for n in $(seq 100); do printf '%080d\\n' $n; sleep 0.05; done; echo The end.; sleep 600"


class Page:
    """Asks what the page's script asks."""

    async def open(self, url: str) -> "Page":
        self.connection, self.cursor = await Connection().open(url), ""
        await self.until("")
        return self

    async def until(self, text: str, part: str = "entries") -> float:
        while True:
            update = await self.connection.request("GET", f"live?cursor={self.cursor}")
            self.cursor = update["cursor"]
            if text in update[part]:
                return perf_counter()


def opening(project: Path) -> float:
    with served(project):
        url = urlsplit(ask(project, "invite", ROOM, "alice")["url"])
        with closing(HTTPConnection(url.netloc)) as connection:

            def load() -> None:
                connection.request("GET", url.path, headers={"Accept": "text/html"})
                page = connection.getresponse().read()
                check(page.count(b"<div data-seq=") == 30, "the page lacks entries")

            return percentile([milliseconds(load) for _ in range(SAMPLES)], 50)


async def arrivals(project: Path, count: int, posts: int) -> list[float]:
    """For each post, the time from starting `say` until the last of `count` pages has it."""
    url = ask(project, "invite", ROOM, "--watch")["url"]
    pages, samples = [await Page().open(url) for _ in range(count)], []
    for number in range(posts):
        floor, text = ask(project, "status", ROOM)["floor"], message(count * 100 + number)
        waits = asyncio.gather(*(page.until(text) for page in pages))
        await asyncio.sleep(0.05 + count / 1000)
        start = perf_counter()
        await asyncio.to_thread(ask, project, "say", ROOM, text, "--as", floor)
        samples.append((max(await waits) - start) * 1000)
    for page in pages:
        page.connection.writer.close()
    return samples


async def streaming(project: Path) -> None:
    """Returns once a crowd of pages has followed an agent's answer to its end."""
    url = ask(project, "invite", ROOM, "--watch")["url"]
    pages = [await Page().open(url) for _ in range(CROWD)]
    ask(project, "agent", "add", ask(project, "status", ROOM)["floor"], "--", "sh", "-c", WRITER)
    quiet = subprocess.DEVNULL
    driver = await asyncio.create_subprocess_exec(
        BINARY, "attend", ROOM, cwd=project, stdout=quiet, stderr=quiet
    )
    try:
        waits = (page.until("The end.", "present") for page in pages)
        await asyncio.wait_for(asyncio.gather(*waits), 120)
    finally:
        driver.terminate()
        await driver.wait()
    for page in pages:
        page.connection.writer.close()


def rows() -> Iterator[Row]:
    long, short = opening(filled(LONG_ROOM)), opening(filled(100))
    work = f"Opening the invite page, {LONG_ROOM:,} entries"
    yield Row(work, long, "ms", "100 entries", short, "within", 1.5)

    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(4096, most), most))
    with scratch() as project:
        fill(project, 100)
        with served(project) as pid:
            alone = percentile(asyncio.run(arrivals(project, 1, SAMPLES)), 95)
            crowded = percentile(asyncio.run(arrivals(project, CROWD, 5)), 50)
            memory = peak_mib(pid)
        with served(project) as pid:
            asyncio.run(streaming(project))
            streamed = peak_mib(pid)
    yield Row("A new entry reaches a page, p95", alone, "ms", "limit", 100, "within", 1)
    yield Row(f"A new entry reaches the last of {CROWD:,} pages", crowded, "ms")
    yield Row(f"Server with {CROWD:,} open pages", memory, "MiB", "limit", 100, "within", 1)
    yield Row("The same while an answer streams", streamed, "MiB", "limit", 100, "within", 1)
