"""Turns the `host`, `broker` and `worker` options into a way to reach a host."""

import os
from contextlib import ExitStack

from ._runtime import Managed, find_binary
from ._transports import Directory, Http, Transport
from ._values import Host, Json, StrPath, SubstrateError, Worker

# On top of the longest that the policy lets a command run.
GRACE_MS = 30_000


class Connection:
    """Also owns the processes that it had to start."""

    def __init__(
        self,
        host: Host | None,
        broker: StrPath | None,
        worker: Worker | None,
        binary_path: StrPath | None,
        submit_timeout_ms: int | None,
    ) -> None:
        _check_kind("host", host, ("http", "broker", "managed"))
        _check_kind("worker", worker, ("managed", "external"))
        self._binary_path, self._timeout_ms = binary_path, submit_timeout_ms
        self.longest_call_ms = 0
        self._has_own_host = False
        self._cleanup = ExitStack()
        try:
            self.host, self._transport = self._connect(host, broker, worker)
        except BaseException:
            self.close()
            raise
        self._cleanup.callback(self._transport.close)

    def send(self, operation: str, **body: object) -> Json:
        given = {key: value for key, value in body.items() if value is not None}
        wait_ms = self._timeout_ms or self.longest_call_ms + GRACE_MS
        return self._transport.send(operation, given, int(wait_ms))

    def close(self) -> None:
        self._cleanup.close()

    def _connect(
        self, host: Host | None, broker: StrPath | None, worker: Worker | None
    ) -> tuple[Host, Transport]:
        if host and host["kind"] == "broker":
            return self._connect(None, host["broker"], {"kind": "external"})
        starts_worker = worker is not None and worker["kind"] == "managed"
        if broker is None and starts_worker:
            host = self._reachable(host)
            return host, Directory(self._start_worker(host, worker, {})["temporary"])
        if broker is None:
            host = self._reachable(host)
            return host, self._http(host)

        is_url = "://" in os.fspath(broker)
        broker = os.fspath(broker) if is_url else os.path.abspath(broker)
        if worker is None and host is None:
            starts_worker = not is_url and not os.path.exists(f"{broker}/served")
        if starts_worker or (host and host["kind"] == "managed"):
            host = self._reachable(host)
            self._start_worker(host, worker, {"SUBSTRATE_BROKER": broker})
        if is_url:
            relay = self._start_host({"SUBSTRATE_RELAY": broker})
            return relay, self._http(relay)
        return host or {"kind": "broker", "broker": broker}, Directory(broker)

    def _reachable(self, host: Host | None) -> Host:
        return host if host and host["kind"] == "http" else self._start_host({})

    def _http(self, host: Host) -> Http:
        return Http(host.get("baseUrl", ""), host.get("token"), self._timeout_ms)

    def attach(self) -> None:
        """Keeps alive a managed host that another connection started, until `close`."""
        if self.host["kind"] == "http" and not self._has_own_host:
            own = self._transport if isinstance(self._transport, Http) else self._http(self.host)
            self._cleanup.callback(own.attach())

    def _start_host(self, variables: dict[str, str]) -> Host:
        host = Managed(find_binary(self._binary_path), ["host", "--listen=127.0.0.1:0"], variables)
        self._cleanup.callback(host.release)
        self._has_own_host = True
        return {"kind": "http", "baseUrl": host.greeting["url"]}

    def _start_worker(self, host: Host, worker: Worker | None, variables: dict[str, str]) -> Json:
        words = [
            "worker",
            f"--host={host['baseUrl']}",
            f"--id={(worker or {}).get('id', 'worker')}",
        ]
        token = {"SUBSTRATE_HOST_TOKEN": host["token"]} if "token" in host else {}
        process = Managed(find_binary(self._binary_path), words, variables | token)
        self._cleanup.callback(process.stop)
        return process.greeting


def _check_kind(name: str, option: Host | Worker | None, kinds: tuple[str, ...]) -> None:
    if option is not None and (not isinstance(option, dict) or option.get("kind") not in kinds):
        hint = f"Give a dict whose `kind` is one of {', '.join(kinds)}."
        raise SubstrateError("bad_request", f"`{name}` is of no known kind.", hint)
