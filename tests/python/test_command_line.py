"""A topology's file under `substrate run`, its record, and its seat in a room."""

import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from conftest import BINARY, Project, eventually
from substrate.api import Record, Seat, SubstrateError

NO_PYTHON = {"SUBSTRATE_PYTHON": "/no/such/python"}
MANUAL = (Path(__file__).parents[2] / "docs/python.md").read_text()
EXAMPLES = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)


def test_the_manuals_example_runs_both_ways_with_and_without_the_sdk(project: Project) -> None:
    Path("plan.py").write_text(EXAMPLES[0])
    assert subprocess.check_output([sys.executable, "plan.py"], text=True) == "RECORD\n"
    assert project.json("run", "--resume", project.only_run())["result"] == "RECORD"
    project.replays(project.only_run())
    assert project.run("run", "plan.py").stdout == "RECORD\n"
    assert project.run("run", "plan", PYTHONPATH="").stdout == "RECORD\n"
    assert project.json("topology", "check", "plan.py")["uses"] == ["python: plan.py"]
    project.json("topology", "new", "starter.py")
    assert project.json("run", "starter.py")["result"] == "RECORD"
    assert not Path("__pycache__").exists()


def test_the_manuals_other_producers_are_sound(project: Project) -> None:
    example = next(it for it in EXAMPLES if "t.agent(" in it)
    assert project.json("topology", "check", project.write(example))["producers"] == 6


def test_an_added_agent_answers_by_its_name(project: Project) -> None:
    project.json("agent", "add", "fixed", "--", "sh", "-c", "cat >/dev/null; echo sound")
    plan = project.write("""
        t.agent("fixed", prompt="Review this")
        t.agent("again", "fixed", prompt="And this")
        t.start("fixed")
        t.trigger(after="answer", from_="fixed", start="again")
        t.stop(after="answer", from_="again", result=lambda event: event.data["text"])
    """)
    assert project.json("run", plan)["result"].strip() == "sound"


def test_a_record_reads_without_python_and_a_replay_asks_before_it_runs_any(
    project: Project,
) -> None:
    plan = project.write("""
        open("loaded", "a").write("x")
        t.producer(lambda n: Event("n", n), name="number", effect="pure")
        t.view("squares", collect="n", value=lambda event: event.data ** 2)
        t.start("number", each=[2, 3])
        t.stop(when=lambda views: len(views.squares) == 2)
    """)
    run = project.json("run", plan)["run"]
    state = project.json("replay", run, "--level", "1", **NO_PYTHON)
    assert sorted(state["views"]["squares"]) == [4, 9]
    assert project.json("inspect", run, "--why", str(state["events"]), **NO_PYTHON)["chain"]
    for level in ("2", "3a", "3b"):
        refusal = project.error("replay", run, "--level", level)
        assert refusal["code"] == "not_confirmed" and "python: plan.py" in refusal["message"]
    assert Path("loaded").read_text() == "x"
    project.replays(run)
    assert project.json("replay", run, "--level", "3a", "--yes")["status"] == "completed"
    Path(plan).write_text(Path(plan).read_text().replace("** 2", "** 3"))
    assert project.error("replay", run, "--level", "2", "--yes")["code"] == "replay_mismatch"
    Path(plan).unlink()
    assert project.error("replay", run, "--level", "2", "--yes")["code"] == "python_file"


def test_printing_corrupts_nothing(project: Project) -> None:
    plan = project.write("""
        print("declaring")
        @t.producer
        def noisy():
            print('{"end":[0,null]}')
            os.write(1, b"raw \\xff\\n")
            os.system("echo child; cat")
            return "result"
        t.start(noisy)
    """)
    ran = project.run("run", plan)
    assert ran.stdout == "result\n"
    assert all(word in ran.stderr for word in ("declaring", '{"end"', "raw", "child"))
    outcome = project.json("run", plan)
    assert outcome["result"] == "result"
    # No decision is in Python, so this needs neither it nor consent.
    assert project.json("replay", outcome["run"], "--level", "3b", **NO_PYTHON)["identical"]


HANGS = """
    def hang_once():
        open("pid", "w").write(str(os.getpid()))
        while not os.path.exists("resumed"):
            time.sleep(0.01)
    @t.producer(effect="pure")
    def count():
        yield Event("n", 1)
        hang_once()
        yield Event("n", 2)
    @t.producer
    def pay():
        open("ledger", "a").write("paid")
        yield Event("paying")
        hang_once()
    t.producer(lambda: None, name="review")
    t.view("all", collect="n", value=lambda event: event.data * 10)
    t.start([count, pay])
    t.trigger(after="interrupted", start="review")
    t.stop(result=lambda views: views.all)
"""


@pytest.mark.parametrize("killed", ["binary", "worker", "program"])
def test_a_run_goes_on_after_kill_9(project: Project, killed: str) -> None:
    plan = project.write(HANGS)
    process = project.start(*([sys.executable] if killed == "program" else [BINARY, "run"]), plan)
    run = project.only_run()
    eventually(lambda: len(list(Record(run).events("n", "paying"))) == 2)
    worker = int(eventually(lambda: Path("pid").exists() and Path("pid").read_text()))
    os.kill(worker if killed == "worker" else process.pid, 9)
    assert process.wait() != 0
    stat = Path(f"/proc/{worker}/stat")
    eventually(lambda: subprocess.run(["grep", "-qsv", ") Z ", stat], check=False).returncode)
    eventually(lambda: Record(run).outcome().status != "running")
    Path("resumed").touch()
    assert project.json("run", "--resume", run)["result"] == [10, 20]
    assert Path("ledger").read_text() == "paid"
    project.replays(run)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("t.start('nobody')", "plan.py, line 4: start[0].producer: there is no producer `nobody`"),
        ("t.producer(lambda: 1, name='a', effect='clean')", "there is no effect `clean`"),
        ("t.stop(when=lambda views: views.gone)", "line 4: stop.when: there is no view `gone`"),
        ("t.stop(when=lambda event: event.dta)", "there is no `event.dta`"),
        ("t.start(print)", "`print` is not declared with t.producer (plan.py, line 4)"),
        ("t.producer(lambda: 1)", "this producer needs a name"),
        ("t.command('a', lambda input: [input])", "`command` can't be a function"),
        ("import no_such_module", "No module named 'no_such_module' (plan.py, line 4)"),
        ("def (", "SyntaxError"),
        ("os._exit(3)", "exited with status 3"),
    ],
)
def test_a_mistake_is_found_before_the_run(project: Project, body: str, said: str) -> None:
    error = project.error("topology", "check", project.write(body))
    assert error["code"] == "bad_topology" and said in error["message"], error


def test_a_file_without_a_topology_or_a_main_guard_is_refused(project: Project) -> None:
    Path("empty.py").touch()
    assert "no function `topology(t)`" in project.error("run", "empty.py")["message"]
    Path("eager.py").write_text("from substrate.api import run\nrun(print)")
    assert "__main__" in project.error("run", "eager.py")["message"]
    assert "SUBSTRATE_PYTHON" in project.error("run", "eager.py", **NO_PYTHON)["hint"]


def test_a_person_sends_a_message_to_a_live_run(project: Project) -> None:
    plan = project.write("""
        @t.producer
        def desk(job):
            message = job.receive()
            return f"{message.sender}: {message.payload.message.text}"
        t.start(desk)
    """)
    process = project.start(BINARY, "run", plan)
    record = Record(project.only_run())
    with pytest.raises(SubstrateError, match="Did you mean `desk`"):
        record.send("dessk", "hello")
    record.send("desk", "--hello", name="ada")
    assert process.communicate()[0] == "user/ada: --hello\n"


def test_a_topology_holds_a_seat_only_once_approved_and_python_takes_another(
    project: Project,
) -> None:
    plan = project.write("""
        open(os.environ["HOME"] + "/loaded", "a").write("x")
        @t.producer
        def reply(briefing: str):
            return "It says " + ("apples" if "apples" in briefing else "nothing")
        t.start(reply)
    """)
    loaded = Path.home() / "loaded"
    project.json("new", "r", "--topic", "Fruit", "--seats", "bot,me", "--as", "chair")
    project.json("agent", "add", "bot", "--topology", plan)
    Path(plan).write_text(Path(plan).read_text() + "# changed\n")
    assert (
        "plan.py"
        in project.run("agent", "trust", "bot").stderr + project.run("agent", "list").stdout
    )
    assert project.run("agent", "check", "bot").returncode != 0 and not loaded.exists()
    project.json("agent", "trust", "bot", "--yes")

    def take_turns() -> None:
        for turn in Seat("r", "me").turns():
            turn.say(f"-- {turn.entries[-1]['author']} spoke")

    me, chair = threading.Thread(target=take_turns, daemon=True), Seat("r", "chair")
    me.start()
    project.start(BINARY, "attend", "r")
    chair.wait().say("I like apples.")
    missed = chair.wait(timeout=120).entries
    assert [entry["body"] for entry in missed] == ["It says apples", "-- bot spoke"]
    project.json("end", "r", "--as", "chair")
    me.join()


def test_a_seat_attaches_a_file_and_posts_a_key_only_on_purpose(project: Project) -> None:
    project.json("new", "r", "--topic", "Fruit", "--seats", "me", "--as", "chair")
    Seat("r", "chair").wait().say("Go on.")
    server = project.start(BINARY, "serve", "--listen", "127.0.0.1:0")
    assert server.stdout and server.stdout.readline()
    turn = Seat(project.json("invite", "r", "me", "--as", "chair")["url"]).wait()
    key = "ghp_" + "aB3dE9xQ7" * 4
    with pytest.raises(SubstrateError) as raised:
        turn.say(key)
    assert raised.value.code == "holds_secret"
    Path("notes.md").write_text("apples")
    turn.say(key, attach="notes.md", allow_secret=True)
    entry = Seat("r", "chair").read(last=1)[0]
    assert (entry["body"], entry["attachments"][0]["name"]) == (key, "notes.md")
