"""What ends an environment, and what does not."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from substrate import Environment, SubstrateError

OWNER = """
import gc, json, sys
from substrate import Environment
env = Environment.create(environmentId="kept", worker={"kind": "managed"})
env.create_session().write("note", "still here")
address = json.dumps(env.host)
del env
gc.collect()
print(address, flush=True)
sys.stdin.read()
"""


def note_through(host):
    try:
        with Environment.attach(host=host, environmentId="kept") as attached:
            return attached.create_session().read("note")
    except SubstrateError as error:
        return error.code


pipe = subprocess.PIPE
os.mkdir("tmp")
os.environ["TMPDIR"] = os.path.abspath("tmp")
with subprocess.Popen([sys.executable, "-c", OWNER], stdin=pipe, stdout=pipe) as owner:
    managed = json.loads(owner.stdout.readline())
    assert os.listdir("tmp")
    assert note_through(managed) == "still here"
    assert Environment.list() == Environment.list(host=managed) == ["kept"]
    guest = Environment.attach(host=managed, environmentId="kept")
    owner.kill()
while os.listdir("tmp"):
    time.sleep(0.05)
time.sleep(0.3)
assert guest.create_session().read("note") == "still here"
guest.close()
while note_through(managed) != "host_unreachable":
    time.sleep(0.05)

with Environment.create() as first:
    second = Environment.create(host=first.host)
second.create_session().write("note", "its host's owner has closed")
second.close()


def start_host(address):
    command = [os.environ["SUBSTRATE_RUNTIME_BIN"], "host", "--managed", "--listen", address]
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
    return process, process.stdout.readline().strip()


process, url = start_host("127.0.0.1:0")
host = {"kind": "http", "baseUrl": url}
while note_through(host) == "environment_elsewhere":
    time.sleep(0.05)
env = Environment.attach(host=host, environmentId="kept")
session = env.create_session()
process.kill()
process.wait()
process, url = start_host(url.removeprefix("http://"))
assert session.read("note") == "still here"
assert note_through({**host, "token": "wrong"}) == "unauthorized"
assert note_through({**host, "baseUrl": "http://localhost:port"}) == "bad_host"
token = Path.home() / ".local/state/substrate/host-tokens" / url.rpartition(":")[2]
os.environ["SUBSTRATE_HOST_TOKEN"] = token.read_text()
token.write_text("stale")
assert note_through(host) == "still here"
env.destroy()
assert note_through(host) == "environment_not_found"

try:
    Environment.create(broker="unserved", worker={"kind": "external"}, submitTimeoutMs=50)
except SubstrateError as error:
    assert error.code == "no_answer" and os.listdir("unserved/calls") == []
    print("passed")
