"""Uses `substrate mcp --tools` through the official client. The argument is the binary."""

import asyncio
import sys
from contextlib import suppress

from mcp import Client, StdioServerParameters


def server(*more: str) -> StdioServerParameters:
    return StdioServerParameters(command=sys.argv[1], args=["mcp", "--tools", ".", *more])


async def main() -> None:
    for mode in ("2026-07-28", "auto", "legacy"):
        async with Client(server(), mode=mode) as client:
            assert len((await client.list_tools()).tools) == 7
            await client.call_tool("Write", {"path": f"{mode}.txt", "content": "hello"})
            shown = await client.call_tool("Bash", {"command": f"cat {mode}.txt"})
            assert (shown.is_error, shown.content[0].text) == (False, "hello")
            secret = await client.call_tool("Read", {"path": ".env"})
            assert secret.is_error and "hidden" in secret.content[0].text

            # Calls run one at a time, so the next is answered only if the cancel took effect.
            with suppress(TimeoutError):
                await asyncio.wait_for(client.call_tool("Bash", {"command": "sleep 600"}), 0.3)
            assert not (await asyncio.wait_for(client.call_tool("List", {}), 100)).is_error

    async with Client(server("--rights", "read")) as client:
        assert len((await client.list_tools()).tools) == 4
        assert (await client.call_tool("Write", {"path": "f", "content": ""})).is_error


asyncio.run(main())
