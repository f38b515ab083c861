//! Describes changed files, as a list and as a unified diff.

use std::path::Path;
use std::time::{Duration, Instant};

use serde::Serialize;
use similar::{ChangeTag, TextDiff};

use super::store::Store;
use super::turn::{Edit, Edits, Version, is_ignored};
use crate::error::Result;
use crate::paths::not_text;
use crate::protection::is_secret;

/// After this, the diffs that are left are still right, but no longer the shortest.
const PATIENCE: Duration = Duration::from_secs(2);

/// Comparing lines takes many times a file's size, so a larger one is taken as a binary file.
const MAX_COMPARED_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, Default)]
pub struct Diff {
    pub files: Vec<FileChange>,
    /// In the unified format.
    pub text: String,
    /// The turn may have changed more.
    pub is_incomplete: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FileChange {
    /// From the top of the workspace.
    pub path: String,
    pub change: ChangeKind,
    /// Lines; both are 0 for a file that is not text.
    pub added: usize,
    pub removed: usize,
    /// It was only seen to change while a command ran.
    pub observed: bool,
    /// Git ignores it, so no entry names it.
    pub ignored: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Created,
    Modified,
    Deleted,
}

impl Diff {
    /// Its text, with only the files that an entry names.
    pub fn without_ignored_files(&self) -> String {
        let ignored = self.files.iter().filter(|file| file.ignored);
        let headings: Vec<_> = ignored.map(|file| heading(&file.path)).collect();
        let mut is_shown = true;
        let lines = self.text.split_inclusive('\n').filter(|line| {
            if line.starts_with("diff --git ") {
                is_shown = !headings.iter().any(|heading| heading == line);
            }
            is_shown
        });
        lines.collect()
    }
}

fn heading(path: &str) -> String {
    let name = substrate_text::escape_line(path);
    format!("diff --git a/{name} b/{name}\n")
}

pub fn describe(store: &Store, edits: &Edits) -> Result<Diff> {
    let (mut diff, deadline) = (Diff::default(), Instant::now() + PATIENCE);
    for (path, edits) in edits {
        let change =
            match edits.first().zip(edits.last()).map(|(first, last)| (&first.before, &last.after))
            {
                Some((None, _)) => ChangeKind::Created,
                Some((_, None)) => ChangeKind::Deleted,
                _ => ChangeKind::Modified,
            };
        let (observed, ignored) = (edits.iter().all(|edit| edit.is_observed), is_ignored(edits));
        let mut file =
            FileChange { path: path.clone(), change, added: 0, removed: 0, observed, ignored };
        for edit in edits {
            diff.text += &compare(store, edit, &mut file, deadline)?;
        }
        diff.files.push(file);
    }
    Ok(diff)
}

fn compare(store: &Store, edit: &Edit, file: &mut FileChange, deadline: Instant) -> Result<String> {
    let (old, new) = (&edit.before, &edit.after);
    // A line break in a name must not be able to forge a line of the diff.
    let name = substrate_text::escape_line(&file.path).to_string();
    let [a, b] = [("a", old), ("b", new)].map(|(side, version)| {
        version.as_ref().map_or("/dev/null".into(), |_| format!("{side}/{name}"))
    });
    let text = |version: &Option<Version>| match version {
        Some(version) => lines_of(store, version)
            .map(|it| it.map(|it| String::from_utf8_lossy(&it).into_owned())),
        None => Ok(Some(String::new())),
    };
    // Bytes that are not UTF-8 all look alike as text.
    let shows =
        |(before, after): &(String, String)| before != after || !before.contains('\u{fffd}');
    let lines = match text(old)?.zip(text(new)?).filter(shows) {
        _ if Path::new(&file.path).iter().any(is_secret) => {
            format!("Secret files {a} and {b} differ\n")
        }
        None => format!("Binary files {a} and {b} differ\n"),
        Some((before, after)) => {
            // As bytes, like the merges: each further type compiles every algorithm again.
            let (before, after) = (before.as_bytes(), after.as_bytes());
            let diff = TextDiff::configure().deadline(deadline).diff_lines(before, after);
            for line in diff.iter_all_changes() {
                file.added += usize::from(line.tag() == ChangeTag::Insert);
                file.removed += usize::from(line.tag() == ChangeTag::Delete);
            }
            diff.unified_diff().header(&a, &b).to_string()
        }
    };
    Ok(format!("{}{}{lines}", heading(&file.path), modes(old, new)))
}

/// For two versions of some part of a file. Its hunks have no line numbers, as those are not known.
pub fn diff_of_excerpts(path: &str, before: &str, after: &str) -> String {
    let name = substrate_text::escape_line(path);
    let [before, after] =
        [before, after].map(|text| Vec::from_iter(text.lines().map(str::as_bytes)));
    let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&before, &after);
    let lines =
        diff.iter_all_changes().map(|line| format!("{}{}\n", line.tag(), line.to_string_lossy()));
    format!("diff --git a/{name} b/{name}\n@@\n{}", lines.collect::<String>())
}

fn modes(old: &Option<Version>, new: &Option<Version>) -> String {
    const LINK: u32 = 0o120000;
    // Git gives a link no permissions.
    let mode = |it: &Version| if it.mode & 0o170000 == LINK { LINK } else { it.mode };
    match (old.as_ref().map(mode), new.as_ref().map(mode)) {
        (None, Some(new)) => format!("new file mode {new:o}\n"),
        (Some(old), None) => format!("deleted file mode {old:o}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old:o}\nnew mode {new:o}\n"),
        _ => String::new(),
    }
}

/// The contents, if they can be compared line by line.
pub fn lines_of(store: &Store, version: &Version) -> Result<Option<Vec<u8>>> {
    Ok(store.read(version)?.filter(|it| is_comparable(it)))
}

pub fn is_comparable(bytes: &[u8]) -> bool {
    bytes.len() <= MAX_COMPARED_BYTES && not_text(bytes).is_none()
}
