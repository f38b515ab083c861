//! What Git would ignore in a workspace, whether or not it is a repository.
//!
//! A folder's rules are read when it is first asked about, and hold from then on.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use parking_lot::RwLock;
use substrate_text::git::GitFolders;

use crate::git::Repository;
use crate::paths::{Workspace, dotted};
use crate::stamp::Stamp;

pub struct IgnoreRules {
    /// The user's own, the repository's, and those of the folders above, weakest first.
    outer: Vec<Gitignore>,
    /// The workspace, as the outer rules name it.
    within: PathBuf,
    ignores_case: bool,
    folders: RwLock<HashMap<PathBuf, Arc<Folder>>>,
}

#[derive(Default)]
struct Folder {
    is_ignored: bool,
    /// Its own and those above it in the workspace, weakest first.
    rules: Vec<Arc<Gitignore>>,
}

impl IgnoreRules {
    pub fn new(workspace: &Workspace, repository: Option<&Repository>) -> Self {
        let (mut outer, mut within) = (Vec::new(), PathBuf::new());
        let ignores_case = repository.is_some_and(|it| it.ignores_case);
        if let Some(repository) = repository {
            within = workspace.project().strip_prefix(&repository.top).unwrap_or(&within).into();
            let of_all = repository.exclude_files().into_iter().map(|file| (Path::new(""), file));
            let mut above: Vec<_> = within.ancestors().skip(1).collect();
            above.reverse();
            let above =
                above.into_iter().map(|it| (it, repository.top.join(it).join(".gitignore")));
            let read = |(folder, file)| compile(folder, &std::fs::read(file).ok()?, ignores_case);
            outer.extend(of_all.chain(above).filter_map(read));
        }
        Self { outer, within, ignores_case, folders: RwLock::default() }
    }

    pub fn ignores_file(&self, workspace: &Workspace, path: &Path) -> bool {
        self.matches(workspace, path, false)
    }

    pub fn ignores_folder(&self, workspace: &Workspace, path: &Path) -> bool {
        self.folder(workspace, path).is_ignored
    }

    fn matches(&self, workspace: &Workspace, path: &Path, is_folder: bool) -> bool {
        let Some(above) = path.parent() else { return false };
        let above = self.folder(workspace, above);
        let from_top = self.within.join(path);
        let inner = above.rules.iter().rev().map(|rules| rules.matched(path, is_folder));
        let outer = self.outer.iter().rev().map(|rules| rules.matched(&from_top, is_folder));
        above.is_ignored
            || inner.chain(outer).find(|it| !it.is_none()).is_some_and(|it| it.is_ignore())
    }

    fn folder(&self, workspace: &Workspace, path: &Path) -> Arc<Folder> {
        if let Some(known) = self.folders.read().get(path) {
            return known.clone();
        }
        let above = path.parent().map(|it| self.folder(workspace, it)).unwrap_or_default();
        let is_ignored = self.matches(workspace, path, true);
        // A submodule has rules of its own outside its files.
        let inner = Stamp::of(workspace, &path.join(".git"))
            .and_then(|_| GitFolders::of(&workspace.root.join(path)));
        let inner = inner.filter(|_| path.parent().is_some());
        let excluded = inner.and_then(|git| std::fs::read(git.common.join("info/exclude")).ok());
        let texts = excluded.into_iter().chain(workspace.read_file(&path.join(".gitignore")).ok());
        let own: Vec<_> = texts
            .filter_map(|text| compile(path, &text, self.ignores_case))
            .map(Arc::new)
            .collect();
        let folder = if own.is_empty() && is_ignored == above.is_ignored {
            above
        } else {
            Arc::new(Folder { is_ignored, rules: above.rules.iter().cloned().chain(own).collect() })
        };
        self.folders.write().insert(path.into(), folder.clone());
        folder
    }
}

pub fn compile(folder: &Path, text: &[u8], ignores_case: bool) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(dotted(folder));
    builder.case_insensitive(ignores_case).ok()?;
    for line in String::from_utf8_lossy(text).trim_start_matches('\u{feff}').lines() {
        // Braces are plain characters to Git. It also passes over a line that is no pattern.
        let unescaped = line.replace("\\{", "{").replace("\\}", "}");
        let _ = builder.add_line(None, &unescaped.replace('{', "\\{").replace('}', "\\}"));
    }
    builder.build().ok()
}
