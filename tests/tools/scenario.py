"""Every call of the Python SDK. The argument is JSON: how `Environment.create` reaches a host."""

import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from substrate import Environment, SubstrateError, tool_schemas

ROUTE = json.loads(sys.argv[1])
SECOND_PROCESS = """
import json, sys
from substrate import Environment
host, environment, session = json.loads(sys.argv[1])
with Environment.attach(host=host, environmentId=environment) as attached:
    text = attached.attach_session(session).read("src/a.txt")
    attached.create_session().write("copy.txt", text)
"""


def code_of(work, *arguments, **options):
    try:
        work(*arguments, **options)
    except SubstrateError as error:
        return error.code
    return None


with Environment.create(
    workspace={"kind": "new"}, policy={"process": {"allowExec": True}}, **ROUTE
) as env:
    session = env.create_session()
    session.write("src/a.txt", "héllo\r\nworld")
    session.edit({"path": "src/a.txt", "oldString": "world", "newString": "日本"})
    assert session.read("/workspace/src/a.txt") == "héllo\r\n日本"
    assert session.bash("echo 'echo ran' > run; chmod +x run; ./run") == "ran\n"
    assert session.list() == ["run", "src/"]
    assert session.glob("**/*.txt") == ["src/a.txt"]

    assert code_of(session.read, "../outside") == "outside_roots"
    assert code_of(session.bash, "exit 3") == "command_failed"
    found = session.submit_tool("Grep", pattern="日本")
    assert (found.output, found.is_error) == ("src/a.txt:2:日本", False)
    call = {"id": "once", "name": "Bash", "input": {"command": "echo $RANDOM$RANDOM"}}
    assert session.execute(call) == session.execute(call)

    address = json.dumps([env.host, env.id, session.session.id])
    subprocess.run([sys.executable, "-c", SECOND_PROCESS, address], check=True)
    assert session.read("copy.txt") == "héllo\r\n日本"
    assert len(env.sessions()) == 2
    changes = [(effect.tool, effect.kind, effect.path) for effect in env.effects() if effect.path]
    assert changes == [
        ("Write", "created", "src/a.txt"),
        ("Edit", "modified", "src/a.txt"),
        ("Bash", "created", "run"),
        ("Write", "created", "copy.txt"),
    ]
    assert session.effects() == env.effects()[:-1]

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda n: session.write(f"many/{n}", str(n)), range(32)))
    assert len(session.list("many")) == 32
    session.write("large", "x" * 2_000_000)
    assert code_of(session.read, "large") == "truncated"

    artifact = env.export_workspace()
    with tempfile.TemporaryDirectory() as target:
        tampered = {**artifact, "checksum": "sha256:0"}
        assert code_of(env.materialize_workspace_artifact, tampered, target) == "bad_artifact"
        env.materialize_workspace_artifact(artifact, target)
        assert subprocess.check_output(["sh", "-c", "./run"], cwd=target) == b"ran\n"
        assert Path(target, "large").stat().st_size == 2_000_000

    session.close()
    assert code_of(session.list) == "session_not_found"

assert code_of(Environment.create, policy={"netwrok": {}}, **ROUTE) == "bad_request"
with Environment.create(ttlMs=300, **ROUTE) as brief:
    while code_of(brief.sessions) is None:
        time.sleep(0.05)
    assert code_of(brief.create_session) == "environment_not_found"

assert tool_schemas("openai")[0]["function"]["parameters"] == tool_schemas()[0]["input_schema"]
print("passed")
