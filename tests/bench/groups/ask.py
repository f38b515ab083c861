"""`ask` with three seats over GSM8K's recorded answers, beside llm-council-core on the same mock.

Calls and tokens depend on neither the machine nor the build.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean
from time import perf_counter

from gsm8k import MODELS, Json, RecordedModels, has_majority, recorded_models, recorded_number
from harness import BINARY, CACHE, QUICK, Row, check, scratch

PEER = "llm-council-core==0.53.0"
# Of those with a majority, and again of those without.
TIMED = 2 if QUICK else 15

Timer = Callable[[RecordedModels, list[Json]], list[float]]


def ask(server: RecordedModels, home: Path, question: Json) -> Json:
    seats = ",".join(f"openai/{model}" for model in MODELS)
    command = [BINARY, "ask", "--json", "--with", seats, "--base-url", server.url]
    ran = subprocess.run(
        [*command, "--", question["question"]],
        cwd=home,
        env={"HOME": str(home)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
    )
    result: Json = json.loads(ran.stdout)
    return result


def ours(server: RecordedModels, questions: list[Json]) -> list[float]:
    """The seconds that each whole command took. Each must stop exactly where it should."""
    seconds = []
    with scratch() as home:
        for question in questions:
            before, start = server.counts["calls"], perf_counter()
            result = ask(server, home, question)
            seconds.append(perf_counter() - start)
            calls = 3 if has_majority(question) else 4
            is_counted = result["calls"] == server.counts["calls"] - before == calls
            check(is_counted, f"{result['calls']} calls for: {question['question']}")
            number = recorded_number(f"\nA: {result['conclusion']}")
            is_right = calls == 3 and number == recorded_number(question["ground_truth"])
            server.counts.update(stopped=int(calls == 3), right=int(is_right))
    return seconds


def peer_python() -> Path:
    folder = Path(os.environ.get("PEERS_DIR", CACHE / "substrate-peers"), PEER)
    if not (folder / "bin" / "llm-council").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", PEER], check=True)
    return folder / "bin" / "python"


def theirs(server: RecordedModels, questions: list[Json]) -> list[float]:
    with scratch() as home:
        gateway = {"enabled": True, "base_url": f"{server.url}/v1/chat/completions"}
        settings = {"council": {"gateways": {"providers": {"openrouter": gateway}}}}
        (home / "llm_council.yaml").write_text(json.dumps(settings))
        environment = {
            "HOME": str(home),
            "LLM_COUNCIL_MODELS": ",".join(f"mock/{model}" for model in MODELS),
            "LLM_COUNCIL_CHAIRMAN": f"mock/{MODELS[0]}",
            "LLM_COUNCIL_OFFLINE": "true",
            "OPENROUTER_API_KEY": "not-a-key",
            # Whatever else it might send ends at the mock too.
            "HTTPS_PROXY": server.url,
        }
        printed = subprocess.check_output(
            [peer_python(), "-B", Path(__file__).parents[1] / "peer_council.py"],
            input="".join(json.dumps(it["question"]) + "\n" for it in questions),
            cwd=home,
            env=environment,
            text=True,
        )
    return [float(line) for line in printed.splitlines()]


def counted(run: Timer) -> tuple[int, dict[str, int]]:
    with recorded_models() as server:
        questions = server.questions[:: 40 if QUICK else 1]
        run(server, questions)
        return len(questions), server.counts


def timed(run: Timer) -> float:
    """The mean over all questions, from a sample of each kind, when every call takes a second."""
    with recorded_models() as server:
        server.delay = 1
        everything = server.questions
        kinds = [[it for it in everything if has_majority(it) == has] for has in (True, False)]
        return sum(mean(run(server, kind[:TIMED])) * len(kind) for kind in kinds) / len(everything)


def rows() -> Iterator[Row]:
    (count, own), (_, peer) = counted(ours), counted(theirs)
    name = f"`ask`, {count:,} questions"
    yield Row(f"{name}: stopped after three calls", own["stopped"], "questions")
    yield Row(f"{name}: right, of those", own["right"], "questions")
    for what in ("calls", "tokens"):
        yield Row(f"{name}: {what}", own[what], what, "llm-council", peer[what], "within", 0.5)
    work = "`ask`, a question at 1 s a call"
    yield Row(work, timed(ours), "s", "llm-council", timed(theirs), "within", 0.5)
