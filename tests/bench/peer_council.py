"""Runs llm-council-core on each question of standard input, and prints the seconds that it took.

It runs in that package's own environment. Python's start is left out, in the peer's favour.
"""

import asyncio
import importlib
import json
import sys
from time import perf_counter


async def main() -> None:
    council = importlib.import_module("llm_council.council")
    for line in sys.stdin:
        start = perf_counter()
        answers, reviews, final, _ = await council.run_full_council(json.loads(line))
        if len(answers) != 3 or len(reviews) != 3 or not final["response"]:
            sys.exit("llm-council did not finish its three stages")
        print(perf_counter() - start, flush=True)


asyncio.run(main())
