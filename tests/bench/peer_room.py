"""`peer_room.py SCRIPT` runs in a peer's own Python, and plays that peer's room workload piecemeal.

Each line of input is a JSON list of a step and a number, and each answer is a line of JSON. The
steps are the peer script's own, so only their order differs from a whole run of it.
"""

import asyncio
import json
import runpy
import sys

import rooms

# chatnut now and then loses sight of its room for one call.
ATTEMPTS = 10


async def fill(room: rooms.Room, entries: int) -> None:
    for turn in range(entries):
        await attempt(room, lambda turn=turn: room.post(turn % 2, rooms.message(turn)))
    await room.catch_up()


async def attempt(room: rooms.Room, step):
    background = asyncio.all_tasks()
    for _ in range(ATTEMPTS - 1):
        try:
            return await step()
        except RuntimeError:
            for task in asyncio.all_tasks() - background:
                task.cancel()
            await asyncio.sleep(0.1)
            await fill(room, 2)
    return await step()


async def obey(_peer: object, room: rooms.Room) -> None:
    for line in sys.stdin:
        step, number = json.loads(line)
        rooms.TURNS = number
        if step == "fill":
            answer = await fill(room, number)
        elif step == "handoffs":
            answer = await attempt(room, lambda: rooms.handoffs_ms(room, 0))
        elif step == "rate":
            answer = await attempt(room, lambda: rooms.turns_per_second(room, 0))
        else:
            answer = await room.rss_mib()
        print(json.dumps({"answer": answer}), flush=True)


rooms.measure = obey
runpy.run_path(sys.argv[1], run_name="__main__")
