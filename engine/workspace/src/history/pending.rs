//! The changes that came while a command ran, until it is known which of them Git made.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use substrate_text::git::GitFolders;

use super::snapshot::Snapshot;
use super::turn::{self, Edits, Turn};
use crate::git::Repository;
use crate::stamp::Stamp;

/// Git writes files first and its own state last. A change is judged once nothing has happened for
/// so long: while a command runs, when it has ended, and when Git is already seen to have moved.
const QUIET: Duration = Duration::from_secs(1);
const QUIET_AT_END: Duration = Duration::from_millis(200);
const QUIET_AFTER_GIT: Duration = Duration::from_millis(30);
const PATIENCE: Duration = Duration::from_secs(3);

/// All of them came after `Snapshot::git` was noted.
pub struct Pending {
    pub edits: Edits,
    /// When the command began.
    pub since: SystemTime,
}

impl Pending {
    /// Whether a change to this file must wait here, when the workspace's own Git has been idle.
    pub fn holds_back(&self, snapshot: &Snapshot, path: &Path) -> bool {
        self.edits.contains_key(&*path.to_string_lossy())
            || self.busy_inner_repository(snapshot, path).is_some()
    }

    /// The top of the submodule or clone that holds the file, if Git has written there meanwhile.
    fn busy_inner_repository<'a>(&self, snapshot: &Snapshot, path: &'a Path) -> Option<&'a Path> {
        let is_top = |it: &&Path| {
            it.parent().is_some() && snapshot.index.guards().contains_key(&it.join(".git"))
        };
        let top = path.ancestors().skip(1).find(is_top)?;
        let stamp = Stamp::of_path(&GitFolders::of(&snapshot.workspace.root.join(top))?.own)?;
        (stamp.changed() >= self.since).then_some(top)
    }

    /// Nobody noted where those stood, so Git may have written whatever is as their HEAD has it.
    fn by_inner_repositories(&self, snapshot: &Snapshot) -> BTreeSet<String> {
        let (mut by_top, mut by_git) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
        for path in self.edits.keys() {
            match self.busy_inner_repository(snapshot, path.as_ref()) {
                Some(top) if is_file(snapshot, path) => {
                    by_top.entry(top).or_default().push(&path[top.as_os_str().len() + 1..])
                }
                Some(_) => drop(by_git.insert(path.clone())),
                None => {}
            }
        }
        for (top, files) in by_top {
            let repository = Repository::around(&snapshot.workspace.root.join(top));
            let matching =
                repository.into_iter().flat_map(|it| it.matching(&["HEAD".into()], &files));
            by_git.extend(matching.map(|path| format!("{}/{path}", top.display())));
        }
        by_git
    }

    /// `quiet` is the time since any file changed.
    pub fn can_be_judged(&self, snapshot: &Snapshot, quiet: Duration) -> bool {
        let quiet = quiet.min(git_quiet(snapshot));
        quiet >= QUIET || quiet >= QUIET_AFTER_GIT && self.by_git(snapshot).is_some()
    }

    pub fn await_git(&self, snapshot: &Snapshot) {
        let started = Instant::now();
        while !self.edits.is_empty()
            && git_quiet(snapshot) < QUIET_AT_END
            && started.elapsed() < PATIENCE
        {
            std::thread::sleep(QUIET_AFTER_GIT);
        }
    }

    /// Those that seem to be the turn's own.
    pub fn add_to(&self, turn: &mut Turn, snapshot: &Snapshot) {
        let (mut by_git, is_unsure) = self.by_git(snapshot).unwrap_or_default();
        let inner = self.by_inner_repositories(snapshot);
        turn.has_gaps |= is_unsure || !inner.is_empty();
        by_git.extend(inner);
        for (path, edits) in self.edits.iter().filter(|(path, _)| !by_git.contains(*path)) {
            edits.iter().for_each(|edit| turn::add(&mut turn.edits, path.clone(), edit.clone()));
        }
    }

    /// The files that Git may have written, and whether the turn may have too.
    fn by_git(&self, snapshot: &Snapshot) -> Option<(BTreeSet<String>, bool)> {
        let (repository, (stamps, from)) = (snapshot.sources().repository.as_ref()?, &snapshot.git);
        if self.edits.is_empty() || repository.stamps() == *stamps {
            return None;
        }
        let moves = repository.moves(from, &repository.position())?;
        let (files, others): (Vec<_>, Vec<_>) =
            self.edits.keys().map(String::as_str).partition(|path| is_file(snapshot, path));
        Some(moves.explain(repository, &files, &others))
    }
}

fn is_file(snapshot: &Snapshot, path: &str) -> bool {
    Stamp::of(&snapshot.workspace, path.as_ref()).is_some_and(|it| it.kind().is_file())
}

/// For how long Git has written nothing, of what it has written since it was noted.
fn git_quiet(snapshot: &Snapshot) -> Duration {
    let Some(repository) = &snapshot.sources().repository else { return Duration::MAX };
    let stamps = repository.stamps();
    match stamps.iter().map(Stamp::changed).max().filter(|_| stamps != snapshot.git.0) {
        Some(_) if repository.is_writing() => Duration::ZERO,
        Some(time) => time.elapsed().unwrap_or(Duration::MAX),
        None => Duration::MAX,
    }
}
