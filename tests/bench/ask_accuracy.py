"""One seat against three, with a real model on the first 30 questions of GSM8K.

    MODEL_SIZE=1.7B ../shared/bin/local-model serve &
    SUBSTRATE_SHARED=../shared python3 tests/bench/ask_accuracy.py http://127.0.0.1:18080 FOLDER

It is no group of `tests/bench/run`, as it takes long. FOLDER keeps the rooms and the results, and a
second run goes on where the first stopped.
"""

import json
import math
import re
import subprocess
import sys
from decimal import Decimal
from pathlib import Path
from statistics import mean, stdev

from gsm8k import Json, questions, recorded_number
from harness import BINARY

COUNT = 30
MODEL = ["--model", "ollama/smollm2", "--context", "4096", "--max-tokens", "300", "--timeout", "1h"]
Z = 1.96


def substrate(home: Path, *arguments: str) -> list[Json]:
    command, environment = [BINARY, "--json", *arguments], {"HOME": str(home)}
    printed = subprocess.check_output(command, cwd=home, env=environment, stdin=subprocess.DEVNULL)
    return [json.loads(line) for line in printed.splitlines()]


def ask(home: Path, question: Json) -> Json:
    [result] = substrate(home, "ask", "--with", "small", "--samples", "3", question["question"])
    entries = substrate(home, "read", result["room"], "--all")
    result["alone"] = [it.get("conclusion") for it in entries if it.get("council") == "answer"]
    return result


def is_right(conclusion: str | None, question: Json) -> bool:
    """By its last number, so that `18 eggs` counts."""
    numbers = re.findall(r"-?\d+(?:\.\d+)?", (conclusion or "").replace(",", ""))
    return bool(numbers) and Decimal(numbers[-1]) == recorded_number(question["ground_truth"])


def wilson(right: int, count: int) -> str:
    middle = (right + Z**2 / 2) / (count + Z**2)
    half = Z * math.sqrt(right * (count - right) / count + Z**2 / 4) / (count + Z**2)
    return f"{right} of {count}, 95% interval {middle - half:.0%} to {middle + half:.0%}"


def report(results: list[Json]) -> None:
    pairs, count = list(zip(results, questions(), strict=False)), len(results)
    alone = [[is_right(it, question) for it in result["alone"]] for result, question in pairs]
    together = [is_right(result["conclusion"], question) for result, question in pairs]
    gains = [council - mean(seats) for council, seats in zip(together, alone, strict=True)]
    readable = sum(it is not None for result in results for it in result["alone"])
    judged = [it for it in results if it["decided_by"] != "majority"]
    print(f"Answers with a conclusion: {readable} of {3 * count}")
    print(f"Judged: {len(judged)}, with a conclusion: {sum(bool(it['conclusion']) for it in judged)}")
    for seat in range(3):
        print(f"Seat {seat + 1} alone: {wilson(sum(it[seat] for it in alone), count)}")
    print(f"Three seats: {wilson(sum(together), count)}")
    print(f"Gain on the mean seat: {mean(gains):+.0%} ± {Z * stdev(gains) / math.sqrt(count):.0%}")
    tokens = mean(it["usage"]["input"] + it["usage"]["output"] for it in results)
    print(f"For a question: {mean(it['calls'] for it in results):.1f} calls, {tokens:.0f} tokens")


def main(url: str, home: Path) -> None:
    home.mkdir(exist_ok=True)
    substrate(home, "agent", "add", "small", *MODEL, "--base-url", url)
    with (home / "results.jsonl").open("a+") as kept:
        kept.seek(0)
        results = [json.loads(line) for line in kept]
        for question in questions()[len(results) : COUNT]:
            results.append(ask(home, question))
            print(json.dumps(results[-1]), file=kept, flush=True)
    report(results)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).resolve())
