"""The invite page: how soon it opens and gets a new entry, and what a crowd of pages costs."""

import asyncio
import resource
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from time import perf_counter
from urllib.parse import urlsplit

from harness import QUICK, Row, check, milliseconds, peak_mib, percentile, scratch
from room_workload import ROOM, fill, filled, message

from groups.gateway import Connection, ask, served

LONG_ROOM = 1_000 if QUICK else 100_000
SAMPLES, CROWD = 50, 1_000


class Page:
    """Asks what the page's script asks."""

    async def open(self, url: str) -> "Page":
        self.connection, self.cursor = await Connection().open(url), ""
        await self.until("")
        return self

    async def until(self, text: str) -> float:
        while True:
            update = await self.connection.request("GET", f"live?cursor={self.cursor}")
            self.cursor = update["cursor"]
            if text in update["entries"]:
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
    yield Row("A new entry reaches a page, p95", alone, "ms", "limit", 100, "within", 1)
    yield Row(f"A new entry reaches the last of {CROWD:,} pages", crowded, "ms")
    yield Row(f"Server with {CROWD:,} open pages", memory, "MiB", "limit", 100, "within", 1)
