//! What clients can ask of a host. HTTP, both brokers and the OpenAPI document use this one table.

use schemars::{Schema, SchemaGenerator};
use substrate_tools::{EffectPage, Outcome, Session};
use tempfile::{SpooledData, SpooledTempFile};

use crate::artifact::Artifact;
use crate::error::{Error, Result};
use crate::host::Host;
use crate::request::*;

pub struct Operation {
    pub name: &'static str,
    pub description: &'static str,
    pub request: fn(&mut SchemaGenerator) -> Schema,
    pub response: fn(&mut SchemaGenerator) -> Schema,
    is_streamed: bool,
    run: fn(&Host, SpooledTempFile) -> Result<SpooledData>,
}

/// A `whole` operation's method takes and returns values. A `streamed` one's takes and returns
/// their JSON, which is too large to hold.
macro_rules! operations {
    (@whole $method:ident, $response:ty) => {
        |host, request| Ok(in_memory::<$response>(&host.$method(read_spool(request)?)?))
    };
    (@streamed $method:ident, $response:ty) => { Host::$method };
    ($($name:literal: $manner:ident $method:ident($request:ty) -> $response:ty, $description:literal;)*) => {
        pub const OPERATIONS: &[Operation] = &[$(Operation {
            name: $name,
            description: $description,
            request: SchemaGenerator::subschema_for::<$request>,
            response: SchemaGenerator::subschema_for::<$response>,
            is_streamed: matches!(stringify!($manner).as_bytes(), b"streamed"),
            run: operations!(@$manner $method, $response),
        }),*];
    };
}

operations! {
    "createEnvironment": whole create(Create) -> Description, "Makes an environment.";
    "getEnvironment": whole describe(InEnvironment) -> Description, "Describes an environment.";
    "listEnvironments": whole list(Nothing) -> Listing, "Names the environments in this host's state folder.";
    "destroyEnvironment": whole destroy(InEnvironment) -> Nothing, "Ends an environment, if it exists. An existing root is left as it is.";
    "createSession": whole open_session(InSession) -> Session, "Opens a session with the given id.";
    "getSession": whole session(InSession) -> Session, "Describes an open session.";
    "listSessions": whole sessions(InEnvironment) -> Sessions, "Lists the open sessions, oldest first.";
    "closeSession": whole close_session(InSession) -> Nothing, "Closes a session. Its effects stay.";
    "call": whole call(Call) -> Outcome, "Runs a tool. A tool's failure is a result with `isError`, not an error of the request.";
    "listEffects": whole effects(Effects) -> EffectPage, "Lists effects in the order in which they happened.";
    "exportWorkspace": streamed export(InEnvironment) -> Artifact, "Packs the workspace into an artifact.";
    "materializeArtifact": streamed materialize(Materialize) -> Nothing, "Unpacks an artifact into a new or empty folder on the host's machine.";
}

impl Operation {
    pub fn named(name: &str) -> Result<&'static Self> {
        OPERATIONS.iter().find(|operation| operation.name == name).ok_or_else(|| {
            let near = substrate_text::did_you_mean(name, OPERATIONS.iter().map(|it| it.name));
            let cure = format!("{near}The host's /openapi.json lists the operations.");
            Error::invalid("unknown_operation", format!("There is no operation `{name}`."), cure)
        })
    }

    /// Where the request's JSON is to be written.
    pub fn spool(&self, host: &Host) -> SpooledTempFile {
        if self.is_streamed { host.spool() } else { SpooledTempFile::new(usize::MAX) }
    }

    /// Takes and returns JSON. Blocks until the work is done.
    pub fn run(&self, host: &Host, request: SpooledTempFile) -> Result<SpooledData> {
        tracing::debug!(operation = self.name, "host request");
        (self.run)(host, request)
    }
}
