//! Where sessions are kept, and the mark that a revert leaves for them.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use substrate_durable::Scratch;
use substrate_text::OrLog;

const LAST_REVERT: &str = "last-revert";
const CLAUDE: &str = "claude";
const CODEX: &str = "codex";

pub(super) fn root() -> Option<PathBuf> {
    Some(substrate_text::folders::state()?.join("sessions"))
}

pub(super) fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..12])
}

pub(super) fn make_private(folder: &Path) -> Option<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).ok()
}

/// A folder for what all of one program's sessions share.
fn shared_folder(name: &str) -> Option<PathBuf> {
    root().map(|root| root.join(name)).filter(|folder| make_private(folder).is_some())
}

/// A folder for one turn's MCP settings, which can hold keys. It is among the sessions, where seats
/// can't read it.
pub(crate) fn claude_settings() -> io::Result<Scratch> {
    let parent =
        shared_folder(CLAUDE).ok_or(io::Error::other("the state folder can't be written"))?;
    sweep_claude_settings().or_log("remove the MCP settings of killed turns");
    Ok(Scratch::within(&parent)?)
}

/// Removes those of turns that were killed.
pub(crate) fn sweep_claude_settings() -> substrate_durable::Result<()> {
    root().map_or(Ok(()), |root| Scratch::sweep(&root.join(CLAUDE)))
}

/// The folder for Codex's databases, which hold a copy of every session. It has a new name after each
/// `remove_codex_databases`, so that a Codex that was running then never writes to the new files.
pub(crate) fn codex_databases() -> Option<PathBuf> {
    let all = shared_folder(CODEX)?;
    let link = all.join("current");
    // Of several that start at once, the first one names it.
    let _ = symlink(substrate_bus::new_run_id(), &link);
    Some(all.join(link.read_link().ok()?)).filter(|folder| make_private(folder).is_some())
}

/// No one session can be taken out of them. Codex makes them again from the sessions' own files.
pub(crate) fn remove_codex_databases() -> substrate_durable::Result<()> {
    root().map_or(Ok(()), |root| substrate_durable::remove_tree(&root.join(CODEX)))
}

fn revert_mark(project: &Path) -> Option<PathBuf> {
    Some(root()?.join(format!("{LAST_REVERT}-{}", digest(&project.to_string_lossy()))))
}

/// Ends the project's sessions, for a revert that no entry tells of.
pub(crate) fn note_revert(project: &Path) {
    // Without the folder there is no session to end.
    if let Some(mark) = revert_mark(project) {
        fs::write(mark, substrate_bus::new_run_id()).or_log("end the sessions after a revert");
    }
}

pub(super) fn last_revert(project: &Path) -> String {
    revert_mark(project).and_then(|mark| fs::read_to_string(mark).ok()).unwrap_or_default()
}
