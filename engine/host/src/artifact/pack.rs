//! Writes a workspace as an artifact. Equal trees give equal archives.

use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use base64::prelude::BASE64_STANDARD;
use base64::write::EncoderWriter;
use cap_std::fs::MetadataExt;
use tar::{EntryType, Header};

use super::{BUFFER_BYTES, MAX_ARTIFACT_BYTES};
use crate::error::{Doing, Error, FileError, Result};
use substrate_workspace::Workspace;
use substrate_workspace::protection::{Protected, Protection, Secrets};
use substrate_workspace::stamp::Hashing;
use substrate_workspace::walk::{Kind, list};

type Archive<W> = tar::Builder<Hashing<W>>;

/// Writes the JSON of an `Artifact`.
pub fn export(workspace: &Workspace, json: impl Write) -> Result<()> {
    let mut json = BufWriter::with_capacity(BUFFER_BYTES, json);
    json.write_all(br#"{"data":""#).doing("export", &workspace.root)?;
    let mut archive = Archive::new(Hashing::new(EncoderWriter::new(json, &BASE64_STANDARD)));
    append_all(&mut archive, workspace)?;
    let finish = || {
        let mut written = archive.into_inner()?;
        let mut json = written.stream.finish()?;
        write!(json, r#"","checksum":"{}","bytes":{}}}"#, written.hash(), written.bytes)?;
        json.flush()
    };
    Ok(finish().doing("export", &workspace.root)?)
}

/// Takes all that tools may read, with ignored and secret files, since it is the owner who asks.
fn append_all(archive: &mut Archive<impl Write>, workspace: &Workspace) -> Result<()> {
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
            append(archive, workspace, &entry.path)?;
            ahead.extend((entry.kind == Kind::Folder).then_some(entry.path));
        }
    }
    Ok(())
}

fn append(archive: &mut Archive<impl Write>, workspace: &Workspace, path: &Path) -> Result<()> {
    let metadata = workspace.dir.symlink_metadata(path).doing("read", path)?;
    if archive.get_ref().bytes + metadata.len() > MAX_ARTIFACT_BYTES {
        return Err(Error::File(FileError::TooLarge {
            what: "The workspace".into(),
            limit: MAX_ARTIFACT_BYTES,
        }));
    }
    let mut header = Header::new_gnu();
    header.set_mode(metadata.mode() & 0o777);
    header.set_size(0);
    let appended = if metadata.is_symlink() {
        header.set_entry_type(EntryType::Symlink);
        let target = workspace.dir.read_link_contents(path).doing("read", path)?;
        archive.append_link(&mut header, path, target)
    } else if metadata.is_dir() {
        header.set_entry_type(EntryType::Directory);
        archive.append_data(&mut header, path, io::empty())
    } else {
        let (file, opened) = workspace.open_file(path)?;
        header.set_entry_type(EntryType::Regular);
        header.set_size(opened.len());
        let mut contents = file.take(opened.len());
        archive.append_data(&mut header, path, &mut contents).and_then(|()| {
            // The header's size is out, and the rest of the archive would be read wrongly.
            let shrank = || io::Error::other("another program shortened it meanwhile");
            (contents.limit() == 0).then_some(()).ok_or_else(shrank)
        })
    };
    Ok(appended.doing("export", path)?)
}
