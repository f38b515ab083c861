"""The two ways to send a request: over HTTP, or through a broker's folder.

A host answers a repeated request as it answered the first, so both may simply send again.
"""

import http.client
import ipaddress
import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit

from ._values import Json, SubstrateError

RESTART_PATIENCE_S = 10
# Naming a size spares `open` the system calls with which it would choose one.
BUFFER_BYTES = 8192


class Transport(Protocol):
    def send(self, operation: str, body: Json, wait_ms: int) -> Json: ...

    def close(self) -> None: ...


def no_answer(wait_ms: int) -> SubstrateError:
    return SubstrateError(
        "no_answer",
        f"No answer came within {wait_ms} ms.",
        "Check that the host and any worker are running. "
        "A call sent again with the same id never runs twice.",
    )


class Http:
    def __init__(self, base_url: str, token: str | None, patience_ms: int | None) -> None:
        if not _is_http(base_url):
            hint = "Give the URL that `substrate host` printed."
            raise SubstrateError("bad_host", f"`{base_url}` is no HTTP URL.", hint)
        self._url = urlsplit(base_url)
        self._given_token = token
        self._token = self._find_token([])
        # Until a host has answered once, a refused connection more likely means a wrong URL.
        self._patience_s = (patience_ms or 0) / 1000
        self._patience_is_given = patience_ms is not None
        self._idle: list[tuple[int, http.client.HTTPConnection]] = []

    def send(self, operation: str, body: Json, wait_ms: int) -> Json:
        payload = json.dumps(body).encode()
        give_up_at = None
        refused: list[str] = []
        while True:
            was_reused, token = bool(self._idle), self._token
            try:
                status, reply = self._post(operation, payload, wait_ms)
                if status == 401:
                    refused.append(token)
                    self._token = self._find_token(refused)
                    if self._token not in refused:
                        continue
                return self._result(status, reply)
            except TimeoutError:
                raise no_answer(wait_ms) from None
            except (OSError, http.client.HTTPException) as error:
                give_up_at = give_up_at or time.monotonic() + self._patience_s
                self._token = self._find_token(refused)
                if was_reused:
                    continue
                if time.monotonic() >= give_up_at:
                    message = f"Could not reach the host at {self._url.geturl()}: {error}."
                    hint = "Check that `substrate host` is running there."
                    raise SubstrateError("host_unreachable", message, hint) from error
                time.sleep(0.05)

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()

    def attach(self) -> Callable[[], None]:
        """Holds a request open, and gives the function that closes it."""
        connection = self._new_connection()
        connection.timeout = RESTART_PATIENCE_S
        headers = {"Authorization": f"Bearer {self._token}"}
        # A host that can't be reached says so at the next call.
        with suppress(OSError, http.client.HTTPException):
            connection.request("GET", f"{self._url.path.rstrip('/')}/attach", headers=headers)
            connection.getresponse()
        return connection.close

    def _post(self, operation: str, payload: bytes, wait_ms: int) -> tuple[int, bytes]:
        connection = self._connection()
        headers = {"Authorization": f"Bearer {self._token}", "Substrate-Wait-Ms": str(wait_ms)}
        try:
            # The extra second lets a relay's own, clearer time-out arrive first.
            connection.timeout = wait_ms / 1000 + 1
            if connection.sock:
                connection.sock.settimeout(connection.timeout)
            path = f"{self._url.path.rstrip('/')}/v1/{operation}"
            connection.request("POST", path, payload, headers)
            response = connection.getresponse()
            reply = response.read()
        except BaseException:
            connection.close()
            raise
        self._idle.append((os.getpid(), connection))
        return response.status, reply

    def _connection(self) -> http.client.HTTPConnection:
        with suppress(IndexError):
            while True:
                owner, connection = self._idle.pop()
                # A forked process must not read its parent's replies.
                if owner == os.getpid():
                    return connection
        return self._new_connection()

    def _new_connection(self) -> http.client.HTTPConnection:
        secure = self._url.scheme == "https"
        kind = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        return kind(self._url.netloc)

    def _result(self, status: int, reply: bytes) -> Json:
        try:
            result: Json = json.loads(reply)
            refusal = None if status == 200 else SubstrateError(**result["error"])
        except (ValueError, KeyError, TypeError):
            message = f"{self._url.geturl()} answered {status}, and is no tool host."
            raise SubstrateError("bad_host", message, "Check `baseUrl`.") from None
        if not self._patience_is_given:
            self._patience_s = RESTART_PATIENCE_S
        if refusal:
            raise refusal
        return result

    def _find_token(self, refused: list[str]) -> str:
        """A local host's file is new after each restart, and stale after a kill."""
        if self._given_token is not None:
            return self._given_token
        if _is_local(self._url.hostname or ""):
            state = Path(os.environ.get("XDG_STATE_HOME", ""))
            state = state if state.is_absolute() else Path.home() / ".local/state"
            with suppress(OSError):
                token = (state / "substrate/host-tokens" / str(self._url.port or 80)).read_text()
                if token not in refused:
                    return token
        return os.environ.get("SUBSTRATE_HOST_TOKEN", "").strip()


def _is_http(address: str) -> bool:
    with suppress(ValueError):
        url = urlsplit(address)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    return False


def _is_local(name: str) -> bool:
    with suppress(ValueError):
        address = ipaddress.ip_address(name)
        return address.is_loopback or address.is_unspecified
    return name == "localhost"


class Directory:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        for path in (folder, f"{folder}/calls", f"{folder}/results"):
            os.makedirs(path, mode=0o700, exist_ok=True)

    def send(self, operation: str, body: Json, wait_ms: int) -> Json:
        name = os.urandom(16).hex()
        call, result = f"{self._folder}/calls/{name}", f"{self._folder}/results/{name}.json"
        order = json.dumps({"operation": operation, "body": body, "waitMs": wait_ms})
        with open(f"{call}.tmp", "wb", buffering=BUFFER_BYTES) as file:
            file.write(order.encode())
        os.rename(f"{call}.tmp", f"{call}.json")
        try:
            _wait_for(result, wait_ms)
        except BaseException:
            # Withdraws the request, unless a worker has already handed it on.
            with suppress(FileNotFoundError):
                os.unlink(f"{call}.json")
            raise
        with open(result, "rb", buffering=0) as file:
            answer: dict[str, Json] = json.loads(file.read())
        os.unlink(result)
        if "error" in answer:
            raise SubstrateError(**answer["error"])
        return answer["result"]

    def close(self) -> None:
        pass


def _wait_for(path: str, wait_ms: int) -> None:
    """Looks often at first, so that waiting adds about a tenth to any call."""
    started = time.monotonic()
    while not os.access(path, os.F_OK):
        waited = time.monotonic() - started
        if waited * 1000 > wait_ms:
            raise no_answer(wait_ms)
        # The shortest sleep is about as long as most calls take.
        if waited < 0.001:
            os.sched_yield()
        else:
            time.sleep(min(waited / 10, 0.02))
