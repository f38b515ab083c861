//! Which of the files that Git ignores a snapshot holds all the same. They may be data that exists
//! nowhere else, but most are what a build or an installer can make again.

use std::path::{Path, PathBuf};

use crate::walk::{Kind, list};
use crate::workspace::Workspace;

/// An ignored folder with more entries than this is passed over, or every turn would wait for it.
const MAX_ENTRIES: usize = 10_000;

/// Folders that tools fill by themselves.
const GENERATED: &[&str] = &[
    ".gradle",
    ".next",
    ".tox",
    ".venv",
    "__pycache__",
    "node_modules",
    "site-packages",
    "target",
    "venv",
];

/// These keep themselves out of Git by rules of their own, and are rewritten at every run.
pub const CACHES: &[&str] = &[".mypy_cache", ".pytest_cache", ".ruff_cache"];

/// The files and links under an ignored folder. `None` when there are too many, or some of them
/// are out of sight.
pub fn files_under(workspace: &Workspace, top: &Path) -> Option<Vec<PathBuf>> {
    let (mut files, mut ahead, mut seen) = (Vec::new(), vec![top.to_owned()], 0);
    while let Some(folder) = ahead.pop() {
        if GENERATED.iter().chain(CACHES).any(|name| folder.ends_with(name)) {
            continue;
        }
        let entries = list(workspace, &folder).ok()?;
        seen += entries.len();
        if seen > MAX_ENTRIES {
            return None;
        }
        for entry in entries.into_iter().filter(|it| workspace.protected.of(&it.path).is_none()) {
            match entry.kind {
                Kind::Folder => ahead.push(entry.path),
                Kind::File | Kind::Link => files.push(entry.path),
                Kind::Other => {}
            }
        }
    }
    Some(files)
}
