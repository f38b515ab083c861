//! The requests and responses of the host's operations, and how their JSON is read.

use std::io::{Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use chrono::{DateTime, TimeDelta, Utc};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use substrate_tools::{Policy, Session, now, parse};
use tempfile::{SpooledData, SpooledTempFile};

use crate::artifact::{Artifact, MAX_ARTIFACT_BYTES};
use crate::error::{Doing, Error, FileError, Result};

/// Room for the largest artifact in base64.
pub(crate) const MAX_REQUEST_BYTES: u64 = MAX_ARTIFACT_BYTES / 2 * 3;

const MAX_TTL_MS: u64 = 3650 * 24 * 60 * 60 * 1000;
const MAX_ID_BYTES: usize = 128;

/// Refuses a request of this size, if it is over the limit.
pub fn check_size(bytes: u64) -> Result<()> {
    let limit = MAX_REQUEST_BYTES;
    let refusal = || Error::File(FileError::TooLarge { what: "The request".into(), limit });
    (bytes <= limit).then_some(()).ok_or_else(refusal)
}

pub(crate) fn in_memory<T: Serialize>(response: &T) -> SpooledData {
    let json = serde_json::to_vec(response).expect("responses have string keys");
    SpooledData::InMemory(Cursor::new(json))
}

pub(crate) fn read_spool<T: DeserializeOwned>(request: SpooledTempFile) -> Result<T> {
    let mut json = Vec::new();
    match request.into_inner() {
        SpooledData::InMemory(held) => json = held.into_inner(),
        SpooledData::OnDisk(mut file) => {
            file.rewind()
                .and_then(|()| file.read_to_end(&mut json))
                .doing("read", "the request")?;
        }
    }
    read_json("request", &json)
}

pub(crate) fn read_json<'a, T: Deserialize<'a>>(what: &str, json: &'a [u8]) -> Result<T> {
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    // Only a failure pays for finding its place.
    serde_json::from_slice(json).or_else(|error| {
        parse::<T>("bad_request", what, &mut serde_json::Deserializer::from_slice(json))?;
        Err(Error::invalid(
            "bad_request",
            format!("Invalid {what}: {error}."),
            "Send one JSON object.",
        ))
    })
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub enum WorkspaceSpec {
    /// An empty folder that goes with the environment.
    New {},
    /// A folder on the host's machine, by its absolute path.
    Existing { root: PathBuf },
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Create {
    /// Made up when absent.
    pub environment_id: Option<String>,
    /// Any unique text. A repeat of the request that made the environment succeeds.
    pub request_id: Option<String>,
    pub workspace: Option<WorkspaceSpec>,
    pub policy: Option<Policy>,
    /// Destroy the environment this long after it is made.
    pub ttl_ms: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Description {
    pub id: String,
    pub workspace: WorkspaceSpec,
    pub policy: Policy,
    /// In RFC 3339.
    pub created_at: String,
    #[schemars(with = "Option<String>")]
    pub expires_at: Option<DateTime<Utc>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    /// Names the state folder, and so stays the same when the host restarts.
    pub host_id: String,
    pub environment_ids: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Sessions {
    pub sessions: Vec<Session>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct InEnvironment {
    pub environment_id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct InSession {
    pub environment_id: String,
    pub session_id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Call {
    pub environment_id: String,
    pub session_id: String,
    /// Needed for Write, Edit and Bash. Sent again in the same session, it gets the first result.
    #[serde(default)]
    pub id: String,
    /// The tool.
    pub name: String,
    /// Its arguments.
    #[serde(default)]
    pub input: Value,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Effects {
    pub environment_id: String,
    /// Only this session's.
    pub session_id: Option<String>,
    pub cursor: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Materialize {
    /// Through NATS, this chooses the machine.
    pub environment_id: Option<String>,
    pub artifact: Artifact,
    /// An absolute path.
    pub directory: PathBuf,
}

impl Create {
    pub(crate) fn describe(self) -> Result<Description> {
        if self.ttl_ms.is_some_and(|ttl| !(1..=MAX_TTL_MS).contains(&ttl)) {
            let cure = format!("Give a number from 1 to {MAX_TTL_MS}, or leave it out.");
            return Err(Error::invalid("bad_request", "`ttlMs` is out of range.", cure));
        }
        if let Some(WorkspaceSpec::Existing { root }) = &self.workspace {
            check_absolute(root)?;
        }
        Ok(Description {
            id: self.environment_id.unwrap_or_else(new_id),
            workspace: self.workspace.unwrap_or(WorkspaceSpec::New {}),
            policy: self.policy.unwrap_or_default(),
            created_at: now(),
            expires_at: self.ttl_ms.map(|ttl| Utc::now() + TimeDelta::milliseconds(ttl as i64)),
            request_id: self.request_id,
        })
    }
}

impl Description {
    pub(crate) fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|end| end <= Utc::now())
    }

    pub(crate) fn is_repeated_by(&self, other: &Self) -> bool {
        self.request_id.is_some() && self.request_id == other.request_id
    }
}

pub(crate) fn new_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// An id becomes a file name, and a key in NATS.
pub(crate) fn check_id(of: &str, id: &str) -> Result<()> {
    let is_plain = |part: &str| {
        !part.is_empty() && part.bytes().all(|c| c.is_ascii_alphanumeric() || b"_-".contains(&c))
    };
    if id.len() <= MAX_ID_BYTES && id.split('.').all(is_plain) {
        return Ok(());
    }
    let cause =
        format!("`{}` can't be the {of}'s id.", &id[..id.floor_char_boundary(MAX_ID_BYTES)]);
    let cure =
        format!("Use up to {MAX_ID_BYTES} letters, digits, `_` and `-`, with dots only between.");
    Err(Error::invalid("bad_request", cause, cure))
}

/// The host's working folder means nothing to its clients.
pub(crate) fn check_absolute(path: &Path) -> Result<()> {
    let cause = || format!("`{}` is a relative path.", path.display());
    let refusal = || Error::invalid("bad_request", cause(), "Give the absolute path.");
    path.is_absolute().then_some(()).ok_or_else(refusal)
}
