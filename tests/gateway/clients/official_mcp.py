"""Passes each request on standard input to the official MCP client, and prints what it got.

Usage: official_mcp.py MODE URL, or official_mcp.py MODE COMMAND...
"""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters


async def answer(client: Client, method: str, params: dict) -> dict:
    if method == "initialize":
        return {"protocolVersion": client.protocol_version, "instructions": client.instructions}
    if method == "tools/list":
        result = await client.list_tools()
    else:
        result = await client.call_tool(params["name"], params["arguments"])
    return result.model_dump(mode="json", by_alias=True)


async def main(mode: str, target: str, *arguments: str) -> None:
    server = StdioServerParameters(command=target, args=list(arguments)) if arguments else target
    async with Client(server, mode=mode) as client:
        while line := await asyncio.to_thread(sys.stdin.readline):
            request = json.loads(line)
            if "id" in request:
                result = await answer(client, request["method"], request["params"])
                print(json.dumps({"id": request["id"], "result": result}), flush=True)


asyncio.run(main(*sys.argv[1:]))
