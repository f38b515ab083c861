"""Takes a seat through the official MCP client until the room ends.

Usage: mcp_agent.py SUBSTRATE SEAT ROOM
"""

import asyncio
import sys

from mcp import Client, StdioServerParameters


async def main(binary: str, seat: str, room: str) -> None:
    async with Client(StdioServerParameters(command=binary, args=["mcp", "--as", seat])) as client:
        while True:
            status = (await client.call_tool("wait_for_turn", {"room": room})).structured_content
            if status["status"] == "ended":
                return
            if status["your_turn"]:
                text = f"Over MCP, in round {status['round']}."
                await client.call_tool("say", {"room": room, "text": text, "turn": status["turn"]})


asyncio.run(main(*sys.argv[1:]))
