//! Unpacks an artifact into a new or empty folder. The archive is read twice, so that all of it is
//! checked before anything is written.

use std::collections::HashMap;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use base64::prelude::BASE64_STANDARD;
use base64::read::DecoderReader;
use cap_std::fs::{Dir, Permissions};
use substrate_durable::{remove_tree, sync_file_system};
use substrate_text::OrLog;
use substrate_workspace::shown;
use substrate_workspace::stamp::Hashing;
use tar::EntryType;

use super::data::{Unescaped, split_off_data};
use super::{Artifact, BUFFER_BYTES};
use crate::error::{Doing, Error, Result};
use crate::request::{Materialize, check_absolute, read_json};

struct Member {
    path: PathBuf,
    mode: u32,
    contents: Contents,
}

enum Contents {
    Folder,
    File,
    Link(PathBuf),
}

/// Takes the JSON of a `Materialize`.
pub fn materialize(json: impl Read + Seek) -> Result<()> {
    let mut json = BufReader::with_capacity(BUFFER_BYTES, json);
    let apart = json.rewind().and_then(|()| split_off_data(&mut json));
    let (rest, start) = apart.doing("read", "the request")?;
    let Materialize { artifact, directory: target, .. } = read_json("request", &rest)?;
    check_absolute(&target)?;
    let members = check(&artifact, archive(&artifact, &mut json, start)?)?;

    let existed = target.symlink_metadata().is_ok();
    if existed && !target.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(Error::TargetInUse(shown(&target)));
    }
    let archive = archive(&artifact, &mut json, start)?;
    std::fs::create_dir_all(&target).doing("make the folder", &target)?;
    unpack(archive, &members, &target).inspect_err(|_| {
        for member in members.iter().filter(|member| member.path.iter().count() == 1) {
            remove_tree(&target.join(&member.path)).or_log("remove a half-unpacked artifact");
        }
        if !existed {
            let _ = std::fs::remove_dir(&target);
        }
    })
}

/// `artifact.data` is empty, unless its key was spelt in a way that `split_off_data` does not know.
fn archive(
    artifact: &Artifact,
    json: &mut BufReader<impl Read + Seek>,
    start: u64,
) -> Result<impl Read> {
    json.seek(SeekFrom::Start(start)).doing("read", "the request")?;
    let text = artifact.data.as_bytes().chain(Unescaped(json));
    Ok(BufReader::with_capacity(BUFFER_BYTES, DecoderReader::new(text, &BASE64_STANDARD)))
}

fn check(artifact: &Artifact, archive: impl Read) -> Result<Vec<Member>> {
    let damaged = |error: io::Error| Error::BadArtifact(error.to_string());
    let mut archive = Hashing::new(archive);
    let members = members(&mut archive);
    io::copy(&mut archive, &mut io::sink()).map_err(damaged)?;
    if archive.hash().to_string() != artifact.checksum || archive.bytes != artifact.bytes {
        return Err(Error::BadArtifact("its contents do not match its checksum".into()));
    }
    members.map_err(damaged)
}

/// Each member must be new, and lie in a folder that came before it. So none can pass through a link.
fn members(archive: impl Read) -> io::Result<Vec<Member>> {
    let mut is_folder = HashMap::from([(PathBuf::new(), true)]);
    let mut members = Vec::new();
    for entry in tar::Archive::new(archive).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        let refuse = |why: &str| io::Error::other(format!("`{}` {why}", path.display()));
        let contents = match entry.header().entry_type() {
            EntryType::Directory => Contents::Folder,
            EntryType::Symlink => Contents::Link(entry.link_name()?.unwrap_or_default().into()),
            EntryType::Regular => Contents::File,
            _ => return Err(refuse("is no file, folder or link")),
        };
        if io::copy(&mut entry, &mut io::sink())? != entry.size() {
            return Err(refuse("is cut short"));
        }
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

fn unpack(archive: impl Read, members: &[Member], target: &Path) -> Result<()> {
    let dir = Dir::open_ambient_dir(target, cap_std::ambient_authority()).doing("open", target)?;
    let mut archive = tar::Archive::new(archive);
    let entries = archive.entries().doing("read", "the request")?;
    for (Member { path, contents, .. }, entry) in members.iter().zip(entries) {
        let written = entry.and_then(|mut entry| match contents {
            Contents::Folder => dir.create_dir(path),
            Contents::Link(to) => dir.symlink_contents(to, path),
            Contents::File => {
                let mut file = BufWriter::with_capacity(BUFFER_BYTES, dir.create(path)?);
                io::copy(&mut entry, &mut file).and_then(|_| file.flush())
            }
        });
        written.doing("write", target.join(path))?;
    }
    // Last and innermost first, since a mode may forbid going on.
    for member in members.iter().rev().filter(|it| !matches!(it.contents, Contents::Link(_))) {
        let mode = Permissions::from_std(PermissionsExt::from_mode(member.mode));
        dir.set_permissions(&member.path, mode).doing("write", target.join(&member.path))?;
    }
    Ok(sync_file_system(target)?)
}
