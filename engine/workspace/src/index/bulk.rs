//! Which folders and files are too bulky for a snapshot or a checkout to copy. Most of what Git
//! ignores can be made again, but some is data that exists nowhere else, so what is small is kept.

use std::path::Path;

use crate::ignore_rules::IgnoreRules;
use crate::paths::Workspace;
use crate::stamp::Stamp;
use crate::walk::{Kind, list};

/// The most that is copied of one ignored folder, and of all ignored files together.
pub const MAX_IGNORED_BYTES: u64 = 256 << 20;
/// Where they come to more, only so much of the smallest is copied.
const SMALLEST_IGNORED_BYTES: u64 = 16 << 20;
const MAX_IGNORED_ENTRIES: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bulk {
    /// What an installer fills.
    Dependencies,
    /// What a build or a test run fills.
    Build,
    /// Ignored, and over a limit.
    Large,
}

/// Folders that tools fill, with the names that a person's own folder never has.
const ALWAYS: &[(Bulk, &[&str])] = &[
    (Bulk::Dependencies, &[".venv", "node_modules"]),
    (
        Bulk::Build,
        &[
            ".gradle",
            ".mypy_cache",
            ".next",
            ".nox",
            ".pytest_cache",
            ".ruff_cache",
            ".tox",
            "__pycache__",
        ],
    ),
];
const WHEN_IGNORED: &[(Bulk, &[&str])] = &[
    (Bulk::Dependencies, &["Pods", "site-packages", "vendor", "venv"]),
    (Bulk::Build, &[".build", ".cache", "build", "dist", "target"]),
];
/// Files by which a tool marks its folder, whatever the name.
const MARKS: [(Bulk, &str); 2] =
    [(Bulk::Dependencies, "pyvenv.cfg"), (Bulk::Build, "CACHEDIR.TAG")];

impl Bulk {
    pub fn of(workspace: &Workspace, rules: &IgnoreRules, folder: &Path) -> Option<Self> {
        let is_ignored = rules.ignores_folder(workspace, folder);
        let above = folder.parent()?;
        let is_outermost = is_ignored && !rules.ignores_folder(workspace, above);
        Self::filled_by_a_tool(workspace, folder, is_ignored)
            .or_else(|| (is_outermost && is_large(workspace, folder)).then_some(Self::Large))
    }

    pub fn filled_by_a_tool(
        workspace: &Workspace,
        folder: &Path,
        is_ignored: bool,
    ) -> Option<Self> {
        let name = folder.file_name()?;
        let mut names = ALWAYS.iter().chain(if is_ignored { WHEN_IGNORED } else { &[] });
        let named = names.find(|(_, names)| names.iter().any(|it| name == *it)).map(|it| it.0);
        let is_marked = |mark: &&(Self, &str)| Stamp::of(workspace, &folder.join(mark.1)).is_some();
        named.or_else(|| MARKS.iter().find(is_marked).map(|mark| mark.0))
    }
}

/// Python takes it for current after a change within the same second that keeps a file's size.
pub fn is_bytecode(folder: &Path) -> bool {
    folder.ends_with("__pycache__")
}

pub fn is_cache(folder: &Path) -> bool {
    let mut names = ALWAYS.iter().filter(|it| it.0 == Bulk::Build).flat_map(|it| it.1);
    // pytest fills its folder under this name, and then renames it.
    let is_draft = |name: &str| name.starts_with("pytest-cache-files-");
    names.any(|name| folder.ends_with(name))
        || folder.file_name().is_some_and(|name| is_draft(&name.to_string_lossy()))
}

fn is_large(workspace: &Workspace, top: &Path) -> bool {
    let (mut ahead, mut entries, mut bytes) = (vec![top.to_owned()], 0, 0);
    while let Some(folder) = ahead.pop() {
        for entry in list(workspace, &folder).unwrap_or_default() {
            entries += 1;
            if entry.kind != Kind::Folder {
                bytes += Stamp::of(workspace, &entry.path).map_or(0, |stamp| stamp.bytes);
            } else if Bulk::filled_by_a_tool(workspace, &entry.path, true).is_none() {
                ahead.push(entry.path);
            }
            if entries > MAX_IGNORED_ENTRIES || bytes > MAX_IGNORED_BYTES {
                return true;
            }
        }
    }
    false
}

/// Takes those out of `ignored` that are not to be copied.
pub fn take_excess<P>(ignored: &mut Vec<(P, Stamp)>) -> Vec<(P, Stamp)> {
    if ignored.iter().map(|(_, stamp)| stamp.bytes).sum::<u64>() <= MAX_IGNORED_BYTES {
        return Vec::new();
    }
    ignored.sort_by_key(|(_, stamp)| stamp.bytes);
    let mut bytes = 0;
    let fitting = ignored.iter().take_while(|(_, stamp)| {
        bytes += stamp.bytes;
        bytes <= SMALLEST_IGNORED_BYTES
    });
    ignored.split_off(fitting.count())
}
