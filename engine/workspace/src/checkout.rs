//! A private checkout: a copy of the project as it now is, for a turn that must not touch it.
//!
//! It is kept for the same seat's next turn, and then only what differs on either side is copied.
//! That also cleans up after a crash. Secret files are left out, and build folders are its own.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rayon::prelude::*;
use substrate_durable::{Lock, children, make_private_folder, remove_tree};
use substrate_text::OrLog;
use substrate_text::git::{self, GitFolders};

use crate::error::{Doing, Error, Result};
use crate::files_hash::FilesHash;
use crate::index::bulk::{Bulk, is_bytecode, take_excess};
use crate::index::scan::{Scan, Scanner};
use crate::index::sources::Sources;
use crate::paths::{Origin, Workspace};
use crate::protection::{Secrets, is_secret};
use crate::stamp::{Hash, Stamp};

/// Of ignored files that are too much to copy, so many are in view. Each takes a mount.
const MAX_SHARED_FILES: usize = 500;

/// How a checkout gets what it shares with the project.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sharing {
    /// A sandbox mounts it, so the checkout only has the mount points.
    Mounts,
    Links,
}

/// It is this turn's until it is dropped.
pub struct Checkout {
    pub folder: PathBuf,
    pub origin: Origin,
    pub sharing: Sharing,
    /// Holds `folder`, and what is known of it.
    pub(crate) place: PathBuf,
    /// The project's dependency folders that it does not share yet.
    held_back: Vec<PathBuf>,
    _lock: Lock,
}

/// For each file, the stamps of the project's and of its copy when that was made.
type Copied = BTreeMap<OsString, [Stamp; 2]>;

/// What a checkout is to hold.
struct Wanted {
    files: BTreeMap<OsString, Stamp>,
    folders: BTreeSet<PathBuf>,
    shared: Vec<PathBuf>,
}

impl Checkout {
    /// `all` holds the project's checkouts. No two owners ever get the same checkout.
    pub fn prepare(project: &Path, all: &Path, owner: &str, sharing: Sharing) -> Result<Self> {
        Self::fill(project, all, owner, sharing, false)
    }

    /// For a set-up command, which must find nothing that an earlier turn has left: there are no
    /// build folders, and no dependency folders until `share_dependencies`.
    pub fn prepare_bare(project: &Path, all: &Path, owner: &str, sharing: Sharing) -> Result<Self> {
        Self::fill(project, all, owner, sharing, true)
    }

    fn fill(
        project: &Path,
        all: &Path,
        owner: &str,
        sharing: Sharing,
        is_bare: bool,
    ) -> Result<Self> {
        let (place, lock) = claim(all, owner)?;
        let (folder, list) = (place.join("files"), place.join("copied"));
        make_private_folder(&folder)?;
        let project = Workspace::open(project, Secrets::Hidden, all)?;
        let copy = Workspace::open(&folder, Secrets::Visible, all)?;
        let sources = Sources::new(&project);
        let wanted = wanted(&project, &sources, sharing);

        let copied = load(&list).unwrap_or_default();
        let mut copied = clear(&copy, &sources, &project, &wanted, copied, is_bare)?;
        let missing: Vec<_> =
            wanted.files.iter().filter(|(path, _)| !copied.contains_key(*path)).collect();
        let made: Vec<_> = missing
            .par_iter()
            .map(|(path, stamp)| copy_file(&project, &copy, path.as_ref(), **stamp))
            .collect::<Result<_>>()?;
        if !missing.is_empty() {
            // A change within the tick of the copy would not show in its stamp.
            while made
                .iter()
                .flatten()
                .any(|[_, copy]| !copy.is_settled() && copy.changed().elapsed().is_ok())
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            copied.extend(
                missing.iter().zip(made).filter_map(|(it, stamps)| Some((it.0.clone(), stamps?))),
            );
            let saved: Vec<_> =
                copied.iter().map(|(path, stamps)| (path.as_bytes(), stamps)).collect();
            std::fs::write(&list, postcard::to_allocvec(&saved).expect("it is plain data"))
                .doing("write", &list)?;
        }
        let dependencies = |path: &PathBuf| sources.bulk_of(path) == Some(Bulk::Dependencies);
        let (held_back, shared): (Vec<_>, Vec<_>) =
            wanted.shared.into_iter().partition(|path| is_bare && dependencies(path));
        if let Some(folders) = GitFolders::of(&project.root).filter(|_| sharing == Sharing::Links) {
            clone_repository(&project.root, &folders, &copy.root);
        }
        let origin = Origin { project: project.root, shared: Vec::new() };
        let mut checkout =
            Self { folder: copy.root, origin, sharing, place, held_back, _lock: lock };
        checkout.share(shared).map(|()| checkout)
    }

    /// Those that the set-up command has not made.
    pub fn share_dependencies(&mut self) -> Result<()> {
        let mut missing = std::mem::take(&mut self.held_back);
        missing.retain(|path| self.folder.join(path).symlink_metadata().is_err());
        self.share(missing)
    }

    /// For a turn that could not have mounts, and a check on its work that can.
    pub fn share_by(&mut self, sharing: Sharing) -> Result<()> {
        if std::mem::replace(&mut self.sharing, sharing) == sharing {
            return Ok(());
        }
        let mut shared = std::mem::take(&mut self.origin.shared);
        shared.retain(|path| *path != Path::new(".git"));
        let has_git = sharing == Sharing::Mounts && self.origin.project.join(".git").exists();
        shared.extend(has_git.then(|| ".git".into()));
        let copy = self.workspace()?.dir;
        for path in &shared {
            let _ = copy.remove_file(path).or_else(|_| copy.remove_dir_all(path));
        }
        self.share(shared)
    }

    fn share(&mut self, paths: Vec<PathBuf>) -> Result<()> {
        let copy = self.workspace()?.dir;
        for path in paths {
            let original = self.origin.project.join(&path);
            match self.sharing {
                Sharing::Links => copy.symlink_contents(original, &path),
                Sharing::Mounts if original.is_dir() => copy.create_dir_all(&path),
                Sharing::Mounts => copy.write(&path, ""),
            }
            .doing("write", self.folder.join(&path))?;
            self.origin.shared.push(path);
        }
        Ok(())
    }

    /// The folder that holds this checkout and the project's others.
    pub fn all(&self) -> &Path {
        self.place.parent().expect("a checkout has its place in a folder")
    }

    pub fn files_hash(&self) -> Result<Hash> {
        Ok(FilesHash::new(self.workspace()?, self.place.join("hashes")).now())
    }

    /// It has the project's ignore rules, though it may have no repository.
    pub(crate) fn workspace(&self) -> Result<Workspace> {
        let workspace = Workspace::open(&self.folder, Secrets::Hidden, self.all())?;
        Ok(Workspace { origin: Some(self.origin.clone()), ..workspace })
    }

    /// Removes the checkouts that no turn is using: one owner's, or everyone's.
    pub fn remove_idle(all: &Path, owner: Option<&str>) -> Result<()> {
        let prefix = owner.map(prefix).unwrap_or_default();
        let is_meant = |place: &PathBuf| {
            place.file_name().is_some_and(|name| name.as_bytes().starts_with(prefix.as_bytes()))
        };
        for place in children(all).filter(is_meant).filter(|place| place.is_dir()) {
            // The lock's file stays, since another process may have it open.
            let lock = place.join("lock");
            if let Some(_held) = Lock::take(&lock)? {
                children(&place).filter(|it| *it != lock).try_for_each(|it| remove_tree(&it))?;
            }
        }
        Ok(())
    }
}

fn prefix(owner: &str) -> String {
    format!("{}-", &Hash::of(owner.as_bytes()).short()[..12])
}

/// A seat of one name may be at work in several rooms at once.
fn claim(all: &Path, owner: &str) -> Result<(PathBuf, Lock)> {
    let (prefix, mut number) = (prefix(owner), 0);
    loop {
        number += 1;
        let place = all.join(format!("{prefix}{number}"));
        make_private_folder(&place)?;
        if let Some(lock) = Lock::take(&place.join("lock"))? {
            return Ok((place, lock));
        }
    }
}

/// It is not synced, and one that is lost or torn only makes the next checkout a whole copy.
fn load(list: &Path) -> Option<Copied> {
    let bytes = std::fs::read(list).ok()?;
    let saved: Vec<(&[u8], [Stamp; 2])> = postcard::from_bytes(&bytes).ok()?;
    Some(saved.into_iter().map(|(path, stamps)| (OsStr::from_bytes(path).into(), stamps)).collect())
}

fn wanted(project: &Workspace, sources: &Sources, sharing: Sharing) -> Wanted {
    let enters = |folder: &Path| sources.enters(project, folder);
    let Scan { files, folders, .. } =
        Scanner { workspace: project, watch: None, enters: &enters }.scan("".as_ref());
    let (mut ignored, mut files): (Vec<_>, Vec<_>) =
        files.into_par_iter().partition(|(path, _)| sources.ignores(project, path.as_ref()));
    let excess = take_excess(&mut ignored).into_iter().rev().take(MAX_SHARED_FILES);
    let excess = excess.filter(|(_, stamp)| stamp.kind().is_file());

    let bulky = sources.passed_over().into_iter().filter(|(_, bulk)| *bulk != Bulk::Build);
    let own = [".substrate"].into_iter().chain((sharing == Sharing::Mounts).then_some(".git"));
    let own = own.map(PathBuf::from).filter(|path| project.dir.exists(path));
    let shared: Vec<_> =
        bulky.map(|it| it.0).chain(excess.map(|it| it.0.into())).chain(own).collect();

    let mut folders: BTreeSet<_> = folders.into_iter().collect();
    let is_copied = |path: &PathBuf| {
        !shared.iter().any(|it| path.starts_with(it)) && !path.iter().any(is_secret)
    };
    for path in sources.tracked_in_bulk().into_iter().filter(is_copied) {
        folders.extend(path.ancestors().skip(1).map(PathBuf::from));
        files.extend(
            Stamp::of(project, &path)
                .filter(|it| !it.kind().is_dir())
                .map(|stamp| (path.into(), stamp)),
        );
    }
    Wanted { files: files.into_iter().chain(ignored).collect(), folders, shared }
}

/// Leaves in the checkout the wanted folders, its build folders, and the copies that are still
/// good. Returns those.
fn clear(
    copy: &Workspace,
    sources: &Sources,
    project: &Workspace,
    wanted: &Wanted,
    mut copied: Copied,
    is_bare: bool,
) -> Result<Copied> {
    let is_build = |folder: &Path| {
        let is_ignored = sources.rules.ignores_folder(project, folder);
        let is_kept = !is_bare && !is_bytecode(folder);
        is_kept && Bulk::filled_by_a_tool(copy, folder, is_ignored) == Some(Bulk::Build)
    };
    let strays = parking_lot::Mutex::new(Vec::new());
    let enters = |folder: &Path| {
        let is_wanted = wanted.folders.contains(folder);
        if !is_wanted && !is_build(folder) {
            strays.lock().push(folder.to_owned());
        }
        is_wanted
    };
    let found = Scanner { workspace: copy, watch: None, enters: &enters }.scan("".as_ref());
    let (mut good, mut strays) = (Vec::new(), strays.into_inner());
    for (path, stamp) in found.files {
        let original = wanted.files.get(&path);
        let is_built = || {
            !is_bare
                && original.is_none()
                && Path::new(&path).ancestors().any(|it| sources.bulk_of(it) == Some(Bulk::Build))
        };
        match copied.remove(&path).filter(|was| Some(&was[0]) == original && was[1] == stamp) {
            Some(stamps) => good.push((path, stamps)),
            None if is_built() => {}
            None => strays.push(path.into()),
        }
    }
    strays.extend(
        found
            .protected
            .into_iter()
            .map(|it| it.0)
            .chain(found.unreadable.iter().map(|it| it.0.clone())),
    );
    // A command may have taken the write permission from a folder.
    let reopen = |folder: &Path| {
        std::fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))
    };
    let locked = |folder: &&PathBuf| Stamp::of(copy, folder).is_some_and(|it| it.mode & 0o200 == 0);
    found
        .folders
        .iter()
        .filter(locked)
        .try_for_each(|it| reopen(&copy.root.join(it)).doing("open", it))?;
    strays.par_iter().try_for_each(|path| remove_tree(&copy.root.join(path)))?;
    let present: BTreeSet<_> = found.folders.into_iter().collect();
    wanted
        .folders
        .difference(&present)
        .try_for_each(|it| copy.dir.create_dir_all(it).doing("make the folder", it))?;
    Ok(good.into_iter().collect())
}

/// Gives both stamps, if they will show any later change.
fn copy_file(
    project: &Workspace,
    copy: &Workspace,
    path: &Path,
    stamp: Stamp,
) -> Result<Option<[Stamp; 2]>> {
    let is_settled = stamp.is_settled();
    let made = if stamp.kind().is_symlink() {
        project.dir.read_link_contents(path).and_then(|to| copy.dir.symlink_contents(to, path))
    } else {
        project.dir.copy(path, &copy.dir, path).map(drop)
    };
    match made.doing("copy", path) {
        Ok(()) => Ok(Stamp::of(copy, path).filter(|_| is_settled).map(|made| [stamp, made])),
        // It has gone since, or is not the user's to read.
        Err(Error::NotFound(_)) => Ok(None),
        Err(Error::Io { source, .. }) if source.kind() == std::io::ErrorKind::PermissionDenied => {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

/// A link to the project's repository would let a `git stash` in the checkout change it. This one
/// borrows its objects. Where Git fails, the checkout is simply no repository.
fn clone_repository(project: &Path, folders: &GitFolders, copy: &Path) {
    let mut clone = git::command(copy);
    clone
        .args(["clone", "--quiet", "--mirror", "--shared", "--template="])
        .arg(project)
        .arg(".git");
    if clone.output().is_ok_and(|ran| ran.status.success()) {
        for words in
            [["config", "core.bare", "false"], ["config", "--remove-section", "remote.origin"]]
        {
            git::command(copy)
                .arg("--git-dir=.git")
                .args(words)
                .output()
                .or_log("set up a checkout's repository");
        }
        std::fs::copy(folders.own.join("index"), copy.join(".git/index"))
            .or_log("copy git's index to a checkout");
    }
}
