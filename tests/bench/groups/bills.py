"""What a room's input is billed, by the providers' rules for prompt caches, against the least
that it could be. No figure here depends on the machine or the build."""

import json
import os
import secrets
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

from harness import BINARY, Row, check, scratch
from metered import FILES, SOURCE, billing_model

ROOM = "bills"
MINUTE, HOUR = 60, 3600

OPENAI = ("--model", "openai/mock", "--api", "responses")
OPENAI_CHAT = ("--model", "openai/mock")
ANTHROPIC = ("--model", "anthropic/mock")
CLAUDE_CODE = ("--preset", "claude", "--model", "mock")


@dataclass(frozen=True)
class Meeting:
    agent: tuple[str, ...]
    seats: int = 4
    rounds: int = 20
    # Simulated seconds from one request to the next.
    gap: float = 40
    order: str = "fixed"
    # What every second round is: "blind" or "poll".
    special: str = ""
    # Each turn reads two files before it answers.
    tools: bool = False
    # Simulated seconds without a word, after every fifth round.
    silence: float = 0


def play(meeting: Meeting) -> dict[str, float]:
    """Holds the meeting, and gives the meter's bill."""
    with scratch() as folder, billing_model(meeting.gap, meeting.tools) as (url, meter):
        project = folder / "project"
        project.mkdir()
        environment = {
            "HOME": str(folder),
            "PATH": f"{os.environ.get('SUBSTRATE_TEST_CODING_AGENTS', '/bin')}:/usr/bin:/bin",
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "sk-not-a-key",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

        def run(*arguments: str) -> str:
            command = [BINARY, *arguments]
            return subprocess.check_output(command, cwd=project, env=environment, text=True)

        def chair(act: str, *arguments: str) -> str:
            return run(act, ROOM, "--as", "chair", *arguments)

        seats = [f"seat{number}" for number in range(meeting.seats)]
        opening = ["--topic", "Bills", "--seats", ",".join(seats), "--order", meeting.order]
        run("new", ROOM, "--moderator", "chair", *opening)
        # A context that holds the whole meeting, as a hosted model's does.
        options = [*meeting.agent, "--context", "400000"]
        options += ["--base-url", url] if "--preset" not in meeting.agent else []
        options += ["--tools", "write"] if meeting.tools else []
        for seat in seats:
            run("agent", "add", seat, *options)
        for name in FILES:
            (project / name).write_text("\n".join(secrets.token_hex(32) for _ in range(50)))

        attend = [BINARY, "attend", ROOM]
        with subprocess.Popen(
            attend, cwd=project, env=environment, stdout=subprocess.DEVNULL
        ) as it:
            try:
                for number in range(1, meeting.rounds + 1):
                    special = meeting.special if number % 2 == 0 else ""
                    if special == "poll":
                        chair("poll", f"Settle point {number}?", "--options", "yes,no")
                    else:
                        if special == "blind":
                            chair("blind")
                        chair("say", f"Go on to point {number}.")
                    chair("wait", "--timeout", "2m")
                    meter.now += meeting.silence if number % 5 == 0 else 0
            finally:
                it.terminate()

        entries = map(json.loads, chair("read", "--all", "--json").splitlines())
        turns = meeting.seats * meeting.rounds
        check(sum(entry["author"] in seats for entry in entries) == turns, "a seat lost a turn")
        requests = turns * (1 + len(FILES) * meeting.tools)
        check(meter.bill["requests"] == requests, f"there were {meter.bill['requests']} requests")
        return dict(meter.bill)


def row(work: str, meeting: Meeting, target: float | None = None) -> Row:
    bill = play(meeting)
    # Where no cache lasts from round to round, the best is to write to none.
    against = "uncached" if meeting.gap * meeting.seats > HOUR else "floor"
    name = {"floor": "the floor", "uncached": "no cache"}[against]
    return Row(
        f"Input billed, {work}", bill["billed"], "tokens", name, bill[against], "within", target
    )


def rows() -> Iterator[Row]:
    if not SOURCE.exists():
        print(f"NOT RUN: the bills, because {SOURCE} is not there", file=sys.stderr)
        return
    yield row("OpenAI", Meeting(OPENAI), 1.15)
    yield row("OpenAI's chat API", Meeting(OPENAI_CHAT), 1.15)
    yield row("Anthropic", Meeting(ANTHROPIC), 1.15)
    yield row("Anthropic, rounds of over five minutes", Meeting(ANTHROPIC, gap=100), 1.9)
    if "SUBSTRATE_TEST_CODING_AGENTS" in os.environ:
        yield row("Claude Code", Meeting(CLAUDE_CODE, seats=2, rounds=12), 1.3)
        slow = Meeting(CLAUDE_CODE, seats=2, rounds=12, gap=200)
        yield row("Claude Code, rounds of over five minutes", slow)
    else:
        print("NOT RUN: Claude Code's bill, because it is not installed", file=sys.stderr)
    for name, agent in ("OpenAI", OPENAI), ("Anthropic", ANTHROPIC):
        usual = Meeting(agent)
        for work, meeting in {
            "nominated order": replace(usual, order="nominated"),
            "blind rounds": replace(usual, special="blind"),
            "polls": replace(usual, special="poll"),
            "tool loops": replace(usual, tools=True),
            "tool loops and blind rounds": replace(usual, tools=True, special="blind"),
            "silences of 20 minutes": replace(usual, silence=20 * MINUTE),
            "silences of two hours": replace(usual, silence=2 * HOUR),
            "rounds of over an hour": replace(usual, gap=1000),
        }.items():
            yield row(f"{name}, {work}", meeting)
