//! The folders in which coding agents keep their sessions.
//!
//! None of them can be told to use another without losing its login. So a seat's files lie there
//! only while it runs, and the seats that run beside it are kept out.

use std::path::{Path, PathBuf};
use std::{fs, io};

use substrate_sandbox::{CAN_MOUNT, Profile};
use substrate_text::OrLog;

use crate::Preset;

/// Where one program keeps all of the user's sessions.
pub(crate) struct Store {
    pub program: Preset,
    pub path: PathBuf,
}

impl Store {
    /// Those of the programs that this user has run. They are made if need be, since a sandbox can
    /// only hide what is there.
    pub fn all() -> Vec<Self> {
        let is_there = |store: &Self| fs::create_dir(&store.path).is_ok() || store.path.is_dir();
        Preset::ALL.into_iter().filter_map(Self::of).filter(is_there).collect()
    }

    fn of(program: Preset) -> Option<Self> {
        let name = match program {
            Preset::Claude => "projects",
            Preset::Codex => "sessions",
            Preset::Gemini => "tmp",
        };
        Some(Self { program, path: program.home()?.join(name) })
    }

    /// Its counterpart in the folder of one session.
    fn kept_in(&self, session: &Path) -> PathBuf {
        session.join(self.program.program())
    }

    /// The files and folders of the session `id`.
    fn find(&self, id: &str) -> Vec<PathBuf> {
        let (depth, short) = match self.program {
            Preset::Claude => (2, None),
            Preset::Codex => (4, None),
            Preset::Gemini => (3, Some(format!("-{}.json", &id[..8]))),
        };
        let (mut found, mut folders) = (Vec::new(), vec![self.path.clone()]);
        for _ in 0..depth {
            for child in std::mem::take(&mut folders).iter().flat_map(|folder| children(folder)) {
                let name = child.file_name().to_string_lossy().into_owned();
                if name.contains(id) || short.as_ref().is_some_and(|short| name.contains(short)) {
                    found.push(child.path());
                } else if child.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.push(child.path());
                }
            }
        }
        found
    }
}

/// Shows a program other folders in place of the stores, where the system can mount: those of its
/// own `session`, or else empty ones.
pub(crate) fn isolate_sessions(mut profile: Profile, session: Option<&Path>) -> Profile {
    for store in Store::all().into_iter().filter(|_| CAN_MOUNT) {
        let own = session.map(|session| store.kept_in(session));
        profile.replace_folder(&store.path, own.filter(|own| fs::create_dir_all(own).is_ok()));
    }
    profile
}

/// The variable that moves Codex's copy of its sessions into such a folder too.
pub(crate) fn codex_database() -> Option<(&'static str, PathBuf)> {
    let store = Store::of(Preset::Codex).filter(|_| CAN_MOUNT)?;
    store.path.parent()?.is_dir().then(|| ("CODEX_SQLITE_HOME", store.path.join(".database")))
}

fn stores() -> impl Iterator<Item = Store> {
    Preset::ALL.into_iter().filter_map(Store::of)
}

/// Moves a session's files from its folder to the stores.
pub(super) fn lend(session: &Path) {
    for store in stores().filter(|store| store.kept_in(session).is_dir()) {
        move_all(&store.kept_in(session), &store.path).or_log("hand a session to its agent");
    }
}

/// Moves the files of the session `id` from the stores to its folder.
pub(super) fn take_back(id: &str, session: &Path) {
    // Anything less could be a part of the names of the user's own files.
    if id.len() != 36 || !id.chars().all(|c| c.is_ascii_hexdigit() || c == '-') {
        return;
    }
    for store in stores() {
        for path in store.find(id) {
            let inside = path.strip_prefix(&store.path).expect("it was found in the store");
            move_all(&path, &store.kept_in(session).join(inside))
                .or_log("take a session back from its agent");
        }
    }
}

pub(super) fn clear(session: &Path) {
    // A folder stays, since it may be mounted over its store.
    for child in stores().flat_map(|store| children(&store.kept_in(session))) {
        fs::remove_dir_all(child.path())
            .or_else(|_| fs::remove_file(child.path()))
            .or_log("empty a session");
    }
}

fn children(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    folder.read_dir().into_iter().flatten().flatten()
}

/// A folder is merged into one that is there.
fn move_all(from: &Path, to: &Path) -> io::Result<()> {
    if from.symlink_metadata()?.is_dir() {
        children(from)
            .try_for_each(|child| move_all(&child.path(), &to.join(child.file_name())))?;
        return fs::remove_dir(from);
    }
    fs::create_dir_all(substrate_durable::folder_of(to))?;
    // The two may be on different disks.
    fs::rename(from, to).or_else(|_| fs::copy(from, to).and_then(|_| fs::remove_file(from)))
}
