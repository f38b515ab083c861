//! A workspace as one value: a tar archive with its checksum, which any host can unpack.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use base64::engine::GeneralPurpose;
use base64::prelude::{BASE64_STANDARD, Engine};
use base64::write::EncoderStringWriter;
use cap_std::fs::{Dir, MetadataExt, Permissions};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tar::{EntryType, Header};

use crate::durable::{remove_tree, sync_file_system};
use crate::error::{Doing, Error, Result};
use crate::protection::{Protected, Protection, Secrets};
use crate::stamp::Hash;
use crate::walk::{Kind, list};
use crate::workspace::{Workspace, shown};

pub const MAX_ARTIFACT_BYTES: u64 = 256 << 20;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Artifact {
    /// `sha256:` and the hash of the archive.
    pub checksum: String,
    /// The archive's size.
    pub bytes: u64,
    /// A tar archive, in base64.
    pub data: String,
}

/// Takes all that tools may read, with ignored and secret files, since it is the owner who asks.
/// Equal trees give equal archives.
pub(crate) fn export(workspace: &Workspace) -> Result<Artifact> {
    let mut archive = tar::Builder::new(Packer::new());
    let protected = Protected { secrets: Secrets::Visible, ..workspace.protected.clone() };
    let mut ahead = vec![PathBuf::new()];
    while let Some(folder) = ahead.pop() {
        let mut entries = list(workspace, &folder)?;
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        for entry in entries {
            let is_hidden = protected.of(&entry.path) == Some(Protection::Hidden);
            if is_hidden || entry.kind == Kind::Other || !workspace.leads_to_readable(&entry.path) {
                continue;
            }
            let metadata =
                workspace.dir.symlink_metadata(&entry.path).doing("read", &entry.path)?;
            if archive.get_ref().bytes + metadata.len() > MAX_ARTIFACT_BYTES {
                let what = "The workspace".into();
                return Err(Error::TooLarge { what, limit: MAX_ARTIFACT_BYTES });
            }
            append(&mut archive, workspace, &entry.path, &metadata).doing("export", &entry.path)?;
            ahead.extend((entry.kind == Kind::Folder).then_some(entry.path));
        }
    }
    Ok(archive.into_inner().doing("export", &workspace.root)?.finish())
}

/// Hashes and encodes an archive as it is written, so that it is never held twice.
struct Packer {
    hasher: Sha256,
    encoder: EncoderStringWriter<'static, GeneralPurpose, String>,
    bytes: u64,
}

impl Packer {
    fn new() -> Self {
        Self {
            hasher: Sha256::new(),
            encoder: EncoderStringWriter::new(&BASE64_STANDARD),
            bytes: 0,
        }
    }

    fn finish(self) -> Artifact {
        let checksum = Hash::from(self.hasher).to_string();
        Artifact { checksum, bytes: self.bytes, data: self.encoder.into_inner() }
    }
}

impl Write for Packer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.hasher.update(bytes);
        self.bytes += bytes.len() as u64;
        self.encoder.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn append(
    archive: &mut tar::Builder<Packer>,
    workspace: &Workspace,
    path: &Path,
    metadata: &cap_std::fs::Metadata,
) -> io::Result<()> {
    let mut header = Header::new_gnu();
    header.set_mode(metadata.mode() & 0o777);
    header.set_size(0);
    if metadata.is_symlink() {
        header.set_entry_type(EntryType::Symlink);
        return archive.append_link(&mut header, path, workspace.dir.read_link_contents(path)?);
    }
    let contents = if metadata.is_dir() { Vec::new() } else { workspace.dir.read(path)? };
    header.set_entry_type(if metadata.is_dir() {
        EntryType::Directory
    } else {
        EntryType::Regular
    });
    header.set_size(contents.len() as u64);
    archive.append_data(&mut header, path, contents.as_slice())
}

struct Member<'a> {
    path: PathBuf,
    mode: u32,
    contents: Contents<'a>,
}

enum Contents<'a> {
    Folder,
    File(&'a [u8]),
    Link(PathBuf),
}

impl Artifact {
    pub fn of(archive: &[u8]) -> Self {
        let mut packer = Packer::new();
        packer.write_all(archive).expect("it writes to memory");
        packer.finish()
    }

    /// Unpacks into a new or empty folder. The whole archive is checked before anything is written.
    pub fn materialize(&self, target: &Path) -> Result<()> {
        let damaged = |cause: &dyn ToString| Error::BadArtifact(cause.to_string());
        let archive = BASE64_STANDARD.decode(&self.data).map_err(|error| damaged(&error))?;
        if Hash::of(&archive).to_string() != self.checksum || archive.len() as u64 != self.bytes {
            return Err(damaged(&"its contents do not match its checksum"));
        }
        let members = members(&archive).map_err(|error| damaged(&error))?;

        let existed = target.symlink_metadata().is_ok();
        if existed && !target.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
            return Err(Error::TargetInUse(shown(target)));
        }
        std::fs::create_dir_all(target).doing("make the folder", target)?;
        unpack(&members, target).inspect_err(|_| {
            for member in members.iter().filter(|member| member.path.iter().count() == 1) {
                let _ = remove_tree(&target.join(&member.path));
            }
            let _ = existed || std::fs::remove_dir(target).is_ok();
        })
    }
}

/// Each member must be new, and lie in a folder that came before it. So none can pass through a link.
fn members(archive: &[u8]) -> io::Result<Vec<Member<'_>>> {
    let mut is_folder = HashMap::from([(PathBuf::new(), true)]);
    let mut members = Vec::new();
    for entry in tar::Archive::new(archive).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        let refuse = |why: &str| io::Error::other(format!("`{}` {why}", path.display()));
        let start = entry.raw_file_position() as usize;
        let contents = match entry.header().entry_type() {
            EntryType::Directory => Contents::Folder,
            EntryType::Symlink => Contents::Link(entry.link_name()?.unwrap_or_default().into()),
            EntryType::Regular => {
                let length = io::copy(&mut entry.by_ref(), &mut io::sink())?;
                let bytes =
                    archive.get(start..start + length as usize).filter(|_| length == entry.size());
                Contents::File(bytes.ok_or_else(|| refuse("is cut short"))?)
            }
            _ => return Err(refuse("is no file, folder or link")),
        };
        let is_plain = path.components().all(|part| matches!(part, Component::Normal(_)));
        if !is_plain || path.parent().and_then(|parent| is_folder.get(parent)) != Some(&true) {
            return Err(refuse("is not inside a folder of the archive"));
        }
        if is_folder.insert(path.clone(), matches!(contents, Contents::Folder)).is_some() {
            return Err(refuse("is there twice"));
        }
        members.push(Member { path, mode: entry.header().mode()? & 0o777, contents });
    }
    Ok(members)
}

fn unpack(members: &[Member], target: &Path) -> Result<()> {
    let dir = Dir::open_ambient_dir(target, cap_std::ambient_authority()).doing("open", target)?;
    for Member { path, contents, .. } in members {
        let written = match contents {
            Contents::Folder => dir.create_dir(path),
            Contents::Link(to) => dir.symlink_contents(to, path),
            Contents::File(bytes) => dir.write(path, bytes),
        };
        written.doing("write", target.join(path))?;
    }
    // Last and innermost first, since a mode may forbid going on.
    for member in members.iter().rev().filter(|it| !matches!(it.contents, Contents::Link(_))) {
        let mode = Permissions::from_std(PermissionsExt::from_mode(member.mode));
        dir.set_permissions(&member.path, mode).doing("write", target.join(&member.path))?;
    }
    sync_file_system(target)
}
