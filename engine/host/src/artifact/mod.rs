//! A workspace as one value: a tar archive with its checksum, which any host can unpack.
//!
//! A host never holds an artifact in memory. Its JSON waits in a spool, which is a file without a
//! name once it is large, and the archive is packed into that or unpacked from it as a stream.

mod data;
mod pack;
mod unpack;

use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) use self::pack::export;
pub(crate) use self::unpack::materialize;

pub const MAX_ARTIFACT_BYTES: u64 = 256 << 20;

const BUFFER_BYTES: usize = 64 << 10;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Artifact {
    /// `sha256:` and the hash of the archive.
    checksum: String,
    /// The archive's size.
    bytes: u64,
    /// A tar archive, in base64.
    data: String,
}
