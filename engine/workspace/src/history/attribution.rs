//! Decides whose each change is. It is the turn's only if an edit call names the file, or if it
//! came while one of the turn's commands ran and Git did not make it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::moved_in::MovedIn;
use super::pending::Pending;
use super::snapshot::Snapshot;
use super::turn::{self, Edit, Edits, Turn, Version};
use crate::error::Error;
use crate::ignore_rules::IgnoreRules;
use crate::index::Change;
use crate::paths::Access;
use crate::stamp::{FILE_CLOCK_LAG, Stamp};

/// The longest that a step's report can lag behind its change.
const MAX_LAG: Duration = Duration::from_secs(2);
/// Saving a file can take several writes, which come within this.
const ONE_SAVE: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub struct Step {
    pub kind: StepKind,
    /// How long it may have been under way, where another program runs it and tells of it.
    pub lag: Duration,
}

#[derive(Clone)]
pub enum StepKind {
    /// With the paths as the call gives them.
    Edit(Vec<String>),
    Command,
    /// A program that need not tell of its steps. What changes outside them may or may not be its.
    Unreported,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct StepId(u64);

enum Open {
    /// Each file with whether it has changed.
    Edit(BTreeMap<PathBuf, bool>),
    Command,
    Unreported,
}

pub struct Attribution {
    pub snapshot: Snapshot,
    turn: Turn,
    steps: BTreeMap<StepId, Open>,
    next_step: u64,
    /// When the last step began to be closed, and when that was done.
    last_closed: Option<(SystemTime, Instant)>,
    pending: Pending,
    last_change: Instant,
    /// The latest changes outside any step, each with its time.
    unclaimed: Vec<(SystemTime, Change)>,
    /// The last look failed, so the next can't tell when its changes came.
    has_missed: bool,
    /// Git had done nothing by the end of the last look, so none of that is its work.
    was_git_idle: bool,
    moved_in: MovedIn,
    pub failure: Option<Error>,
}

impl Attribution {
    pub fn new(snapshot: Snapshot, turn: Turn) -> Self {
        let (steps, unclaimed, moved_in) = Default::default();
        let pending = Pending { edits: Edits::new(), since: SystemTime::now() };
        let (last_closed, last_change, failure) = (None, Instant::now(), None);
        Self {
            snapshot,
            turn,
            steps,
            next_step: 0,
            last_closed,
            pending,
            last_change,
            unclaimed,
            has_missed: false,
            was_git_idle: false,
            moved_in,
            failure,
        }
    }

    pub fn open(&mut self, Step { kind, lag }: Step) -> StepId {
        // Closing the last step took time, in which the program may have begun this one.
        let behind = self.last_closed.filter(|(_, done)| done.elapsed() < lag);
        let since = behind.map_or_else(SystemTime::now, |(began, _)| began) - lag;
        let open = match kind {
            StepKind::Edit(given) => {
                Open::Edit(self.follow(&given).into_iter().map(|it| (it, false)).collect())
            }
            StepKind::Command => {
                self.look(&[]);
                Open::Command
            }
            StepKind::Unreported => Open::Unreported,
        };
        let is_its = |(time, change): &mut (SystemTime, Change)| {
            let is_named =
                || matches!(&open, Open::Edit(files) if files.contains_key(&change.path));
            !lag.is_zero() && *time >= since && (matches!(open, Open::Command) || is_named())
        };
        let early: Vec<_> = self.unclaimed.extract_if(.., is_its).collect();
        if matches!(open, Open::Command) && !self.is_running() {
            self.snapshot.note_git();
            self.pending.since = since - FILE_CLOCK_LAG;
        }
        self.next_step += 1;
        self.steps.insert(StepId(self.next_step), open);
        early.into_iter().for_each(|(_, change)| self.assign(change));
        StepId(self.next_step)
    }

    /// The real paths of those in the workspace, each known as it is now.
    fn follow(&mut self, given: &[String]) -> Vec<PathBuf> {
        let resolve = |path: &String| self.snapshot.workspace.resolve(path, Access::Write).ok();
        let paths: Vec<_> = given.iter().filter_map(resolve).collect();
        let pinned: Vec<_> = paths.iter().filter(|path| self.snapshot.pin(path)).cloned().collect();
        // One that is seen for the first time has not just been made.
        let changes = self.refresh(&paths).into_iter().filter(|it| !pinned.contains(&it.path));
        changes.for_each(|change| self.assign(change));
        paths
    }

    /// `was_early` is for an edit that another program says it has made, though no change was seen.
    pub fn close(&mut self, id: StepId, was_early: bool) {
        let began = SystemTime::now();
        let named = match self.steps.get(&id) {
            Some(Open::Edit(files)) => files.keys().cloned().collect(),
            _ => Vec::new(),
        };
        self.look(&named);
        match self.steps.remove(&id) {
            Some(Open::Edit(files)) if was_early => {
                files
                    .iter()
                    .filter(|(_, has_changed)| !**has_changed)
                    .for_each(|it| self.claim_last_save(it.0));
            }
            Some(Open::Command) => {
                self.pending.await_git(&self.snapshot);
                self.settle();
            }
            Some(Open::Unreported) => self.forget_unclaimed(Duration::ZERO, true),
            _ => {}
        }
        self.last_closed = Some((began, Instant::now()));
    }

    fn claim_last_save(&mut self, path: &Path) {
        // It may have been made by a command, as a patch can be.
        for edits in [&mut self.pending.edits, &mut self.turn.edits] {
            let last = edits.get_mut(&*path.to_string_lossy()).and_then(|edits| edits.last_mut());
            last.into_iter().for_each(|edit| edit.is_observed = false);
        }
        let last = self.unclaimed.iter().rfind(|it| it.1.path == path).map(|it| it.0 - ONE_SAVE);
        let is_its = |it: &mut (SystemTime, Change)| it.1.path == path && Some(it.0) >= last;
        for (_, change) in self.unclaimed.extract_if(.., is_its).collect::<Vec<_>>() {
            add(&mut self.turn.edits, change, false);
        }
    }

    pub fn close_all(&mut self) {
        for id in self.steps.keys().rev().copied().collect::<Vec<_>>() {
            self.close(id, false);
        }
    }

    pub fn has_pending(&self) -> bool {
        !self.pending.edits.is_empty()
    }

    fn is_running(&self) -> bool {
        self.steps.values().any(|step| matches!(step, Open::Command))
    }

    fn is_unreported(&self) -> bool {
        self.steps.values().any(|step| matches!(step, Open::Unreported))
    }

    /// Keeps up between steps and during them.
    pub fn tick(&mut self) {
        self.look(&[]);
        self.forget_unclaimed(MAX_LAG, self.is_unreported());
        if self.has_pending()
            && self.pending.can_be_judged(&self.snapshot, self.last_change.elapsed())
        {
            self.settle();
        }
    }

    fn refresh(&mut self, also: &[PathBuf]) -> Vec<Change> {
        let changes = self.snapshot.refresh(also).map_err(|error| self.failure = Some(error));
        let had_missed = std::mem::replace(&mut self.has_missed, changes.is_err());
        let has_lost_bulk = std::mem::take(&mut self.snapshot.index.has_lost_bulk);
        self.turn.has_gaps |= self.has_missed || has_lost_bulk && self.is_running();
        self.was_git_idle = self.snapshot.is_git_idle();
        changes.ok().filter(|_| !had_missed).unwrap_or_default()
    }

    fn look(&mut self, also: &[PathBuf]) {
        self.refresh(also).into_iter().for_each(|change| self.assign(change));
    }

    fn assign(&mut self, change: Change) {
        self.last_change = Instant::now();
        let named = self.steps.values_mut().find_map(|step| match step {
            Open::Edit(files) => files.get_mut(&change.path),
            _ => None,
        });
        if let Some(has_changed) = named {
            *has_changed = true;
            if self.pending.edits.contains_key(&*change.path.to_string_lossy()) {
                self.settle();
            }
            add(&mut self.turn.edits, change, false);
        } else if self.is_running() {
            self.moved_in.note(&self.snapshot.workspace, &change, self.pending.since);
            let is_clear =
                self.was_git_idle && !self.pending.holds_back(&self.snapshot, &change.path);
            add(
                if is_clear { &mut self.turn.edits } else { &mut self.pending.edits },
                change,
                true,
            );
        } else {
            // A file's removal shows in the time of its folder.
            let folder =
                || change.path.ancestors().find_map(|it| Stamp::of(&self.snapshot.workspace, it));
            let stamp = change.after.map(|after| after.stamp).or_else(folder);
            self.unclaimed.push((stamp.map_or_else(SystemTime::now, |it| it.changed()), change));
        }
    }

    fn forget_unclaimed(&mut self, age: Duration, may_be_its: bool) {
        let Snapshot { workspace, .. } = &self.snapshot;
        let is_old = |it: &mut (SystemTime, Change)| it.0.elapsed().unwrap_or(Duration::MAX) >= age;
        for (_, change) in self.unclaimed.extract_if(.., is_old) {
            self.turn.has_gaps |=
                may_be_its && !self.snapshot.sources().ignores(workspace, &change.path);
        }
    }

    fn settle(&mut self) {
        self.pending.add_to(&mut self.turn, &self.snapshot);
        self.pending.edits.clear();
        if self.is_running() {
            self.snapshot.note_git();
        }
    }

    /// The turn as it stands. A file is ignored by the rules at its start, and by those now.
    pub fn turn(&self) -> Turn {
        let (mut turn, sources) = (self.turn.clone(), self.snapshot.sources());
        self.pending.add_to(&mut turn, &self.snapshot);
        (turn.is_running, turn.stored_until) = (self.is_running(), self.snapshot.store.end());
        self.moved_in.mark(&mut turn);
        turn.edits.retain(|_, edits| !is_mount_point(edits));
        if turn.edits.is_empty() {
            return turn;
        }
        let workspace = &self.snapshot.workspace;
        let rules = [&sources.rules, &IgnoreRules::new(workspace, sources.repository.as_ref())];
        for (path, edits) in &mut turn.edits {
            let path = Path::new(path);
            if rules.iter().any(|rules| rules.ignores_file(workspace, path))
                && !sources.is_tracked(path)
            {
                edits.iter_mut().flat_map(Edit::versions_mut).for_each(|it| it.is_ignored = true);
            }
        }
        turn
    }
}

/// A name that is not UTF-8 can't be listed.
fn add(edits: &mut Edits, change: Change, is_observed: bool) {
    let (before, after) = (change.before.map(Version::from), change.after.map(Version::from));
    if let Ok(path) = change.path.into_os_string().into_string() {
        turn::add(edits, path, Edit { before, after, is_observed });
    }
}

/// To cover a path that does not exist, an agent's own sandbox makes an empty read-only file there,
/// and removes it after the command.
fn is_mount_point(edits: &[Edit]) -> bool {
    let is_placeholder =
        |it: &Version| it.mode & 0o222 == 0 && it.place.is_some_and(|it| it.1 == 0);
    edits.iter().all(|it| {
        it.is_observed && it.before.is_none() && it.after.as_ref().is_some_and(is_placeholder)
    })
}
