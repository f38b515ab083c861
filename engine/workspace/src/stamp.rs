//! Two ways to tell that a file is the same: a cheap stamp from its metadata, and a hash.

use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::fs::{AtFlags, FileType};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::{Doing, Result};
use crate::paths::{Workspace, dotted};

/// The times of files can be so far behind the clock.
pub const FILE_CLOCK_LAG: Duration = Duration::from_millis(10);

/// How much one call hashes for its effects. Build output can run to gigabytes.
pub const MAX_HASHED_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Stamp {
    pub inode: u64,
    pub bytes: u64,
    pub mode: u32,
    /// When the inode last changed, in nanoseconds. Unlike the modification time, no program can
    /// set it.
    changed: i64,
    /// Its user and group.
    #[serde(default)]
    pub owner: (u32, u32),
}

/// A new owner shows in the time too, and stored stamps may lack one.
impl PartialEq for Stamp {
    fn eq(&self, other: &Self) -> bool {
        let essence = |it: &Self| (it.inode, it.bytes, it.mode, it.changed);
        essence(self) == essence(other)
    }
}

impl Stamp {
    /// Of a link itself, not its target. `None` when nothing can be seen at the path.
    pub fn of(workspace: &Workspace, path: &Path) -> Option<Self> {
        Self::at(&workspace.dir, dotted(path))
    }

    /// For a path outside any workspace.
    pub fn of_path(path: &Path) -> Option<Self> {
        Self::at(rustix::fs::CWD, path)
    }

    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    pub(crate) fn at(folder: impl AsFd, path: impl rustix::path::Arg) -> Option<Self> {
        let stat = rustix::fs::statat(folder, path, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        Some(Self {
            inode: stat.st_ino as u64,
            bytes: stat.st_size as u64,
            mode: stat.st_mode as u32,
            owner: (stat.st_uid, stat.st_gid),
            changed: (stat.st_ctime as i64)
                .saturating_mul(1_000_000_000)
                .saturating_add(stat.st_ctime_nsec as i64),
        })
    }

    pub fn kind(&self) -> FileType {
        FileType::from_raw_mode(self.mode as _)
    }

    /// The bytes of the file that has this stamp, or the link's target.
    pub fn contents(&self, workspace: &Workspace, path: &Path) -> Result<Vec<u8>> {
        if !self.kind().is_symlink() {
            return workspace.read_file(path);
        }
        let target = workspace.dir.read_link_contents(path).doing("read", path)?;
        Ok(target.into_os_string().into_vec())
    }

    pub fn changed(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_nanos(self.changed.max(0) as u64)
    }

    /// Whether any later change must give another stamp. File times move in ticks, so a second
    /// change within the tick of the first could leave the stamp as it is.
    pub fn is_settled(&self) -> bool {
        let tick = if self.changed % 1_000_000_000 == 0 { 2_000_000_000 } else { 20_000_000 };
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        (now.as_nanos() as i64).saturating_sub(self.changed) > tick
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Hash([u8; 32]);

impl Hash {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    pub fn of_stream(mut stream: impl Read) -> io::Result<Self> {
        let mut hashing = Hashing::new(io::sink());
        io::copy(&mut stream, &mut hashing).map(|_| hashing.hash())
    }

    /// Enough of it to name a file.
    pub(crate) fn short(&self) -> String {
        hex::encode(&self.0[16..])
    }

    /// `None` when no regular file can be read there.
    pub fn of_file(workspace: &Workspace, path: &Path) -> Option<Self> {
        Self::of_stream(workspace.open_file(path).ok()?.0).ok()
    }
}

impl std::fmt::Display for Hash {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "sha256:{}", hex::encode(self.0))
    }
}

/// Hashes and counts what is read from a stream, or written to it.
pub struct Hashing<S> {
    pub stream: S,
    pub bytes: u64,
    hasher: Sha256,
}

impl<S> Hashing<S> {
    pub fn new(stream: S) -> Self {
        Self { stream, bytes: 0, hasher: Sha256::new() }
    }

    pub fn hash(&self) -> Hash {
        Hash(self.hasher.clone().finalize().into())
    }

    fn note(&mut self, bytes: &[u8]) {
        self.hasher.update(bytes);
        self.bytes += bytes.len() as u64;
    }
}

impl<S: Read> Read for Hashing<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.read(buffer).inspect(|length| self.note(&buffer[..*length]))
    }
}

impl<S: Write> Write for Hashing<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes).inspect(|length| self.note(&bytes[..*length]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
