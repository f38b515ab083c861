//! Describes changed files, as a list and as a unified diff.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use similar::{ChangeTag, TextDiff};

use super::store::{Store, Version};
use super::{FileChange, Versions};
use crate::error::Result;
use crate::outcome::EffectKind;
use crate::protection::is_secret;
use crate::tools::read::not_text;

/// After this, the diffs that are left are still right, but no longer the shortest.
const PATIENCE: Duration = Duration::from_secs(2);

/// Comparing lines takes many times a file's size, so a larger one is shown like a binary file.
const MAX_COMPARED_BYTES: usize = 16 << 20;

type Files = BTreeMap<String, Versions>;

/// The list, and the diff.
pub fn describe(store: &Store, files: &Files) -> Result<(Vec<FileChange>, String)> {
    each(store, files).collect()
}

/// Holds no more than one file's diff at a time.
pub fn list(store: &Store, files: &Files) -> Result<Vec<FileChange>> {
    each(store, files).map(|described| Ok(described?.0)).collect()
}

fn each(store: &Store, files: &Files) -> impl Iterator<Item = Result<(FileChange, String)>> {
    let deadline = Instant::now() + PATIENCE;
    files.iter().map(move |(path, versions)| compare(store, path, versions, deadline))
}

fn compare(
    store: &Store,
    path: &str,
    (old, new): &Versions,
    deadline: Instant,
) -> Result<(FileChange, String)> {
    let change = match (old, new) {
        (None, _) => EffectKind::Created,
        (_, None) => EffectKind::Deleted,
        _ => EffectKind::Modified,
    };
    // A line break in a name must not be able to forge a line of the diff.
    let name = substrate_text::harmless_line(path);
    let [a, b] = [("a", old), ("b", new)].map(|(side, version)| {
        version.as_ref().map_or("/dev/null".into(), |_| format!("{side}/{name}"))
    });
    // Bytes that are not UTF-8 all look alike as text.
    let shows =
        |(before, after): &(String, String)| before != after || !before.contains('\u{fffd}');
    let (mut added, mut removed) = (0, 0);
    let lines = match as_text(store, old)?.zip(as_text(store, new)?).filter(shows) {
        _ if Path::new(path).iter().any(is_secret) => format!("Secret files {a} and {b} differ\n"),
        None => format!("Binary files {a} and {b} differ\n"),
        Some((before, after)) => {
            let diff = TextDiff::configure().deadline(deadline).diff_lines(&before, &after);
            for line in diff.iter_all_changes() {
                added += usize::from(line.tag() == ChangeTag::Insert);
                removed += usize::from(line.tag() == ChangeTag::Delete);
            }
            diff.unified_diff().header(&a, &b).to_string()
        }
    };
    let text = format!("diff --git a/{name} b/{name}\n{}{lines}", modes(old, new));
    Ok((FileChange { path: path.into(), change, added, removed }, text))
}

fn modes(old: &Option<Version>, new: &Option<Version>) -> String {
    match (old.as_ref().map(|it| it.mode), new.as_ref().map(|it| it.mode)) {
        (None, Some(new)) => format!("new file mode {new:o}\n"),
        (Some(old), None) => format!("deleted file mode {old:o}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old:o}\nnew mode {new:o}\n"),
        _ => String::new(),
    }
}

fn as_text(store: &Store, version: &Option<Version>) -> Result<Option<String>> {
    let Some(version) = version else { return Ok(Some(String::new())) };
    let bytes = store
        .read(version)?
        .filter(|bytes| bytes.len() <= MAX_COMPARED_BYTES && not_text(bytes).is_none());
    Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into()))
}
