"""The tools, the SDKs and a writing turn in a large real source tree, and on large payloads.

The tree is the sources of this project's own dependencies, as Cargo unpacked them.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from groups.driven import read_until
from groups.tools import CLIENTS, typescript_read
from growth import (
    Figures,
    Timer,
    against_a_tenth,
    attended,
    best,
    commands,
    environment,
    made,
    once,
    run,
    slowest,
)
from harness import ROUNDS, Row, check, milliseconds, peak_mib, scratch
from room_workload import ROOM
from tool_clients import TOKEN, Http, started

SOURCES = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"), "registry/src")
# Left out, so that the large tree fits into an artifact.
LARGEST_FILE = 64 << 10
NEEDLE = "a_word_that_no_crate_has"


def source_tree(project: Path, files: int) -> None:
    """A Git repository of so many files, with one of them at the top that holds `NEEDLE`."""
    found = (Path(top, name) for top, _, names in sorted(os.walk(SOURCES)) for name in names)
    chosen = [path for path in found if path.stat().st_size <= LARGEST_FILE][:files]
    check(len(chosen) == files, f"{SOURCES} holds only {len(chosen)} files")
    for path in chosen:
        copy = project.joinpath(*path.relative_to(SOURCES).parts[1:])
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    (project / "zz.txt").write_text(f"{NEEDLE} 0\n")
    for line in ("git init -q", "git add -A", "sync -f ."):
        subprocess.run(line.split(), cwd=project, env=environment(project), check=True)


def tools(project: Path) -> Figures:
    with scratch() as folder, started(folder, "host", "--listen=127.0.0.1:0") as process:
        host = Http(process)
        place = [host.environment(project)]

        def call(tool: str, holding: str, timer: Timer = best, **given: object) -> float:
            return timer(lambda: json.dumps(host.calls(place, tool, [given]).replies), holding)

        edit = {"path": "zz.txt", "oldString": NEEDLE, "newString": NEEDLE}
        figures = {
            "the first `Glob`": call("Glob", "zz.txt", once, pattern="**/zz.*"),
            "`Glob`": call("Glob", "zz.txt", pattern="**/zz.*"),
            "`Grep`": call("Grep", "zz.txt", pattern=NEEDLE),
            "ripgrep, the same": best(lambda: ripgrep(project), "zz.txt"),
            "`Grep` for a common word": call("Grep", "impl", pattern=r"(?i)\bimpl\b"),
            "`List`": call("List", "zz.txt"),
            "`Read`": call("Read", NEEDLE, path="zz.txt"),
            "`Edit`": call("Edit", "Edited", **edit),
            "the first `Bash`": call("Bash", "ran", once, command="true"),
            "`Bash` that changes a file": call("Bash", "modified", command="echo 1 >> zz.txt"),
            "the host's memory": peak_mib(process.pid),
        }
        ask, artifact, copy = host.ask, {}, folder / "copy"
        figures["exporting"] = min(
            milliseconds(lambda: artifact.update(ask("exportWorkspace", environmentId=place[0])))
            for _ in range(ROUNDS)
        )
        figures["unpacking"] = milliseconds(
            lambda: ask("materializeArtifact", artifact=artifact, directory=str(copy))
        )
        check((copy / "zz.txt").exists(), "the artifact lacks a file")
        return figures | {"with an artifact, the host's memory": peak_mib(process.pid)}


def ripgrep(project: Path) -> str:
    command = ["rg", "--hidden", "--glob=!.git", NEEDLE, "."]
    return subprocess.check_output(command, cwd=project, text=True)


def writing_turns(project: Path) -> Figures:
    """An agent changes one file in each turn, and in its last a tenth of all."""
    script = """if grep -q Sweep; then
        git ls-files -z '*.rs' | awk -v RS='\\0' 'NR % 10 == 0' | while read -r f; do echo >> "$f"; done
    else echo 2 >> zz.txt; fi; echo $RANDOM"""
    run(project, f"new {ROOM} --topic T --seats a --as chair")
    run(project, "agent add a --tools write -- bash -c", script)
    with attended(project, ROOM) as driver:
        read_until(driver, "attending", 1)

        def turn(text: str) -> str:
            run(project, f"say {ROOM} {text} --as chair")
            read_until(driver, "spoke", 1)
            return run(project, f"read {ROOM} --last 1 --json")

        figures = {
            "the first writing turn": once(lambda: turn("Go"), "zz.txt"),
            "a writing turn": best(lambda: turn("Go"), "zz.txt"),
            "a turn that changes many files": once(lambda: turn("Sweep"), ".rs"),
            "the driver's memory": peak_mib(driver.pid),
        }
    entry = f"{ROOM} {json.loads(run(project, f'status {ROOM} --json'))['head']}"
    figures |= commands(project, {f"changes {entry}": "+++"})
    return figures | commands(project, {f"revert {entry} --as chair --yes": "Reverted"}, once)


def in_a_tree(files: int) -> Figures:
    project = made(source_tree, files)
    return writing_turns(project) | tools(project)


def python_calls(route: dict, kib: int, target: Path) -> Figures:
    sys.path.append(str(CLIENTS / "python"))
    from substrate import Environment

    text = "Two “clients” still send XML.\n" * (kib * 1024 // 34)
    with Environment.create(**route) as env:
        session, kept = env.create_session(), []
        edit = {"path": "f", "oldString": "XML", "newString": "XML", "replaceAll": True}
        calls = {
            "write": lambda: session.write("f", text),
            "read": lambda: check(session.read("f") == text, "a read gave the wrong text"),
            "edit": lambda: session.edit(edit),
            "bash": lambda: check(session.bash("cat f") == text, "a command gave the wrong text"),
            "export": lambda: kept.append(env.export_workspace()),
            "unpack": lambda: env.materialize_workspace_artifact(kept[0], str(target)),
        }
        return {name: milliseconds(call) for name, call in calls.items()}


def typescript_calls(route: dict, kib: int, target: Path) -> Figures:
    script = Path(__file__).parents[1] / "sdk_payloads.mjs"
    return json.loads(
        subprocess.check_output(["node", script, json.dumps(route), str(kib), target])
    )


@contextmanager
def relayed(folder: Path, host: str) -> Iterator[str]:
    """The URL of a relay that reaches this host through a NATS server."""
    command = ["nats-server", "-js", "-a", "127.0.0.1", "-p", "-1", "-sd", str(folder / "nats")]
    with ExitStack() as stack:
        server = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        stack.callback(server.terminate)
        address = next(line for line in server.stderr if "client connections on" in line)
        broker = f"nats://{address.split()[-1]}"
        worker = stack.enter_context(started(folder, "worker", "--broker", broker, "--host", host))
        worker.stdout.readline()
        relay = started(folder, "host", "--listen=127.0.0.1:0", "--relay", broker)
        yield Http(stack.enter_context(relay)).url


def payloads(kib: int) -> Figures:
    figures = {}
    with scratch() as folder, started(folder, "host", "--listen=127.0.0.1:0") as process:
        url, broker = Http(process).url, str(folder / "broker")
        routes = {
            "HTTP": {"host": {"kind": "http", "baseUrl": url, "token": TOKEN}},
            "a folder": {"broker": broker, "worker": {"kind": "external"}},
        }
        policy = {"process": {"allowExec": True}, "maxOutputBytes": 64 << 20}
        # This also builds the package.
        typescript_read(routes["HTTP"])
        with (
            started(folder, "worker", "--broker", broker, "--host", url),
            relayed(folder, url) as relay,
        ):
            routes["NATS"] = {"host": {"kind": "http", "baseUrl": relay, "token": TOKEN}}
            for sdk, calls in (("Python", python_calls), ("TypeScript", typescript_calls)):
                for way, route in routes.items():
                    target = folder / f"{sdk} {way}"
                    timed = calls(route | {"policy": policy}, kib, target)
                    check((target / "f").stat().st_size > kib * 1000, "the artifact lacks a file")
                    figures |= slowest(f"{sdk} calls over {way}", timed)
    return figures


def long_history(calls: int) -> Figures:
    """An environment with a session for every ten writes, on its own host and on the next."""
    with scratch() as folder:
        with started(folder, "host", "--listen=127.0.0.1:0") as process:
            host = Http(process)
            place = host.environment(folder / "root")
            host.calls([place], "Write", [{"path": "f", "content": str(n)} for n in range(calls)])
            session = lambda n: ("createSession", {"environmentId": place, "sessionId": f"s{n}"})
            host.time([session(n) for n in range(calls // 10)])
        with started(folder, "host", "--listen=127.0.0.1:0") as process:
            host = Http(process)
            ask = lambda operation: json.dumps(host.ask(operation, environmentId=place))
            write = lambda: str(host.calls([place], "Write", [{"path": "g", "content": ""}]))
            host.last_id = calls
            return {
                "opening it": once(lambda: ask("getEnvironment"), place),
                "`Write`": best(write, "Wrote"),
                "`listSessions`": best(lambda: ask("listSessions"), "s0"),
                "`listEffects`": best(lambda: ask("listEffects"), "modified"),
            }


def rows() -> Iterator[Row]:
    yield from against_a_tenth("A source tree of {:,} files", 10_000, in_a_tree)
    yield from against_a_tenth("A file of {:,} KiB", 20_000, payloads)
    yield from against_a_tenth("An environment of {:,} calls", 10_000, long_history)
