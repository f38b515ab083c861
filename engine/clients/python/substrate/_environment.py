"""A workspace with a policy, which any number of sessions and processes can share."""

import builtins
import os
import uuid
from contextlib import closing
from typing import Self, cast

from ._connection import Connection
from ._session import Session, list_effects
from ._values import (
    Artifact,
    Effect,
    Host,
    Json,
    Policy,
    SessionInfo,
    StrPath,
    SubstrateError,
    Worker,
    Workspace,
)


class Environment:
    """Ends only by its creator's `close()`, by `destroy()`, or by its TTL."""

    def __init__(self, connection: Connection, operation: str, **request: object) -> None:
        """Use `create` or `attach`."""
        try:
            description = connection.send(operation, **request)
            connection.attach()
        except BaseException:
            connection.close()
            raise
        connection.longest_call_ms = description["policy"]["maxDurationMs"]
        self.id: str = description["id"]
        self.policy: Policy = description["policy"]
        #: What `attach` takes, in this process or another.
        self.host: Host = connection.host
        self._connection = connection
        self._is_ours = operation == "createEnvironment"
        self._is_closed = False

    @classmethod
    def create(
        cls,
        *,
        workspace: Workspace | None = None,
        policy: Policy | None = None,
        worker: Worker | None = None,
        host: Host | None = None,
        broker: StrPath | None = None,
        environmentId: str | None = None,
        ttlMs: int | None = None,
        submitTimeoutMs: int | None = None,
        binary_path: StrPath | None = None,
    ) -> "Environment":
        """Without `host` or `broker`, starts a host that stops when its last client has left."""
        if workspace and "root" in workspace:
            workspace = {**workspace, "root": os.path.abspath(workspace["root"])}
        return cls(
            Connection(host, broker, worker, binary_path, submitTimeoutMs),
            "createEnvironment",
            environmentId=uuid.uuid4().hex if environmentId is None else environmentId,
            requestId=uuid.uuid4().hex,
            workspace=workspace,
            policy=policy,
            ttlMs=ttlMs,
        )

    @classmethod
    def attach(
        cls,
        *,
        host: Host,
        environmentId: str,
        submitTimeoutMs: int | None = None,
        binary_path: StrPath | None = None,
    ) -> "Environment":
        """Joins an environment that exists. Closing this handle leaves it alive."""
        connection = Connection(host, None, None, binary_path, submitTimeoutMs)
        return cls(connection, "getEnvironment", environmentId=environmentId)

    @staticmethod
    def list(
        *,
        host: Host | None = None,
        submitTimeoutMs: int | None = None,
        binary_path: StrPath | None = None,
    ) -> builtins.list[str]:
        """The ids of a host's environments. Without `host`, those on this machine."""
        with closing(Connection(host, None, None, binary_path, submitTimeoutMs)) as connection:
            return [*connection.send("listEnvironments")["environmentIds"]]

    def create_session(self) -> Session:
        return self._session(self._send("createSession", sessionId=uuid.uuid4().hex))

    def attach_session(self, id: str) -> Session:
        return self._session(self._send("getSession", sessionId=id))

    def sessions(self) -> builtins.list[SessionInfo]:
        return [SessionInfo.of(session) for session in self._send("listSessions")["sessions"]]

    def effects(self) -> builtins.list[Effect]:
        return list_effects(self._send)

    def export_workspace(self) -> Artifact:
        return cast(Artifact, self._send("exportWorkspace"))

    def materialize_workspace_artifact(self, artifact: Artifact, dir: StrPath) -> None:
        """Unpacks into a new or empty folder on the host's machine."""
        self._send("materializeArtifact", artifact=artifact, directory=os.path.abspath(dir))

    def close(self) -> None:
        if self._is_ours:
            self.destroy()
        self._is_closed = True
        self._connection.close()

    def destroy(self) -> None:
        """Ends the environment for everyone. An existing root is left as it is."""
        try:
            self._send("destroyEnvironment")
        finally:
            self._is_closed = True
            self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _session(self, json: Json) -> Session:
        return Session(SessionInfo.of(json), self._send)

    def _send(self, operation: str, **request: object) -> Json:
        if self._is_closed:
            if operation in ("destroyEnvironment", "closeSession") and self._is_ours:
                return {}
            message = f"This handle of the environment `{self.id}` is closed."
            raise SubstrateError("closed", message, "Create an environment, or attach again.")
        return self._connection.send(operation, environmentId=self.id, **request)
