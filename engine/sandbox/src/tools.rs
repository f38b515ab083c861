//! The profile for a model's commands: the workspace, the system and its toolchains, and no more.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use substrate_durable::{make_private_folder, remove_tree};
use substrate_text::git::GitFolders;
use substrate_workspace::index::Guards;
use substrate_workspace::protection::Protection;
use substrate_workspace::{Access, Doing, WORKSPACE, Workspace, dotted, shown};

use crate::error::Result;
use crate::profile::{Base, Profile, Rule};
use crate::programs::shared_rules;
use crate::system::{self, CAN_MOUNT, SYSTEM};
use crate::toolchains;

/// What a linked worktree needs of its repository. A bare one may also hold other worktrees, with
/// their secret files.
const REPOSITORY: [&str; 9] =
    ["HEAD", "config", "info", "logs", "objects", "packed-refs", "refs", "reftable", "shallow"];

impl Profile {
    /// `scratch` is a folder of ours, outside the workspace. Its `tmp` is the commands' temporary
    /// folder.
    pub fn for_tools(
        workspace: &Workspace,
        guards: &Guards,
        network: bool,
        scratch: &Path,
    ) -> Result<Self> {
        let root = &workspace.project().to_owned();
        let private: Vec<_> =
            [scratch.to_owned()].into_iter().chain(substrate_text::folders::state()).collect();
        let toolchains = toolchains::find(SYSTEM, root, &private, &[]);
        let mut git = repository_parts(root);
        git.retain(|_| workspace.is_readable(".git".as_ref()));

        let source = temporary_folder(scratch, toolchains.paths.iter().chain(&git).chain([root]))?;
        let (temporary, folder) = if CAN_MOUNT {
            ("/tmp".into(), WORKSPACE.into())
        } else {
            (source.clone(), workspace.root.clone())
        };
        let mut rules = vec![Rule::Write { source, path: PathBuf::clone(&temporary) }];
        rules.extend(system::system_rules());
        rules.extend(toolchains.paths.iter().map(Rule::read));
        if CAN_MOUNT {
            rules.extend(cover(root, scratch, &toolchains.paths, &private));
        }
        rules.extend(git.iter().map(Rule::read));
        rules.extend(workspace_rules(workspace, guards, &folder)?);
        if let Some(origin) = &workspace.origin {
            rules.extend(shared_rules(origin, if CAN_MOUNT { &folder } else { root })?);
        }
        if let Some(own) = git.last().filter(|_| CAN_MOUNT) {
            // The real file may name that folder by a relative path.
            let source = scratch.join("gitdir");
            let named = [b"gitdir: ", own.as_os_str().as_bytes(), b"\n"].concat();
            std::fs::write(&source, named).doing("write", &source)?;
            rules.extend(
                root.join(".git")
                    .symlink_metadata()
                    .is_ok_and(|it| it.is_file())
                    .then(|| Rule::Read { source, path: folder.join(".git") }),
            );
        }
        let mut variables = toolchains.variables;
        variables.extend([("HOME", temporary.join(".home").into()), ("TMPDIR", temporary.into())]);
        Ok(Self { base: Base::Nothing { network, variables }, rules, folder })
    }
}

/// Of a linked worktree, with its own folder last. None for any other.
pub(crate) fn repository_parts(root: &Path) -> Vec<PathBuf> {
    let git = GitFolders::of(root).filter(|git| !git.own.starts_with(root));
    let parts =
        |git: GitFolders| REPOSITORY.map(|part| git.common.join(part)).into_iter().chain([git.own]);
    git.into_iter().flat_map(parts).collect()
}

/// Clears the names under which mount points will be made, as a command may have left links there.
pub(crate) fn temporary_folder<'a>(
    scratch: &Path,
    mounted: impl Iterator<Item = &'a PathBuf>,
) -> Result<PathBuf> {
    let folder = scratch.join("tmp");
    make_private_folder(&folder)?;
    for name in mounted.filter_map(|path| path.strip_prefix("/tmp").ok()?.iter().next()) {
        remove_tree(&folder.join(name))?;
    }
    if folder.join(".home").symlink_metadata().is_err() {
        make_private_folder(&folder.join(".home"))?;
    }
    Ok(folder.canonicalize().doing("open", &folder)?)
}

/// Where the workspace, the home folder or a `private` one lies in what is now visible, it is covered.
fn cover(root: &Path, scratch: &Path, toolchains: &[PathBuf], private: &[PathBuf]) -> Vec<Rule> {
    let is_shown = |path: &Path| {
        let mut shown = SYSTEM.iter().map(Path::new).chain(toolchains.iter().map(PathBuf::as_path));
        shown.any(|folder| path.starts_with(folder))
    };
    let folders = private.iter().cloned().chain([root.into()]).chain(std::env::home_dir());
    let folders = folders.filter(|it| {
        is_shown(it) && it.is_dir() && !SYSTEM.iter().any(|system| it == Path::new(system))
    });
    let mut rules: Vec<_> = folders.map(Rule::Empty).collect();
    // Virtual environments and build caches name the workspace by its real path.
    let is_ours = scratch.parent() == root.parent();
    let is_taken = [WORKSPACE, "/dev", "/proc", "/etc"].iter().any(|it| root.starts_with(it));
    if !is_ours && !is_taken && !is_shown(root) && root != Path::new("/tmp") {
        rules.push(Rule::Link { target: WORKSPACE.into(), path: root.into() });
    }
    rules
}

fn workspace_rules(workspace: &Workspace, guards: &Guards, seen_at: &Path) -> Result<Vec<Rule>> {
    let places = |path: &Path| (workspace.root.join(path), seen_at.join(path));
    // A mount can't be written without being read, so only what is in both lists is writable.
    let mut roots: Vec<_> =
        workspace.read_roots.iter().chain(&workspace.write_roots).map(PathBuf::as_path).collect();
    // These are hidden by their path, and a folder that is a mount can't be renamed.
    roots.extend(workspace.protected.private.iter().flat_map(|it| it.ancestors().skip(1)));
    roots.sort();
    roots.dedup();
    let mut rules = Vec::new();
    for root in roots {
        let is_itself = |access| workspace.locate(&shown(root), access).is_ok_and(|it| it == root);
        let (source, path) = places(root);
        if is_itself(Access::Edit) {
            if !workspace.dir.exists(dotted(root)) {
                workspace.dir.create_dir_all(root).doing("make the folder", root)?;
            }
            rules.push(Rule::Write { source, path });
        } else if is_itself(Access::Read) {
            rules.push(Rule::Read { source, path });
        }
    }
    // A mount on a link would land on its target, which has a guard of its own if it needs one.
    let guards = guards
        .iter()
        .filter(|(path, guard)| !guard.kind.is_symlink() && workspace.is_readable(path));
    rules.extend(guards.map(|(path, guard)| {
        let (source, path) = places(path);
        match guard.protection {
            Protection::ReadOnly => Rule::Read { source, path },
            Protection::Hidden => Rule::Hide { path, is_folder: guard.kind.is_dir() },
        }
    }));
    Ok(rules)
}
