//! Works out what a turn's edits, played forwards or backwards, make of the files as they are now.
//!
//! What others have changed elsewhere in a file stays. Three kinds of file are left as they are and
//! stop nothing: those too large to have been kept, those moved in from outside the snapshot, and
//! ignored ones that have moved on, as logs and build output do all the time.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use super::diff::lines_of;
use super::merge;
use super::store::Store;
use super::turn::{Direction, Edit, Edits, Turn, Version, is_ignored};
use crate::error::Result;
use crate::index::Known;
use crate::paths::{Workspace, shown};
use crate::stamp::Stamp;
use crate::walk::list;

#[derive(Default)]
pub struct Plan {
    /// One for each file, from what is there to what is to be there.
    pub edits: Edits,
    /// What was at each of those paths.
    pub stamps: BTreeMap<String, Stamp>,
    /// The files that stand in its way.
    pub touched: Vec<String>,
    pub left: Vec<String>,
}

struct Planner<'a> {
    workspace: &'a Workspace,
    store: &'a Store,
    turn: &'a Turn,
    /// In the order and the direction in which to play them.
    edits: Edits,
}

/// The edits can't be played on a file.
struct Conflict;

pub fn plan(
    workspace: &Workspace,
    store: &Store,
    turn: &Turn,
    direction: Direction,
) -> Result<Plan> {
    let mut edits = turn.edits.clone();
    edits.retain(|path, _| !turn.moved_in.contains(path));
    if direction == Direction::Revert {
        edits.values_mut().for_each(|edits| edits.reverse());
        edits.values_mut().flatten().for_each(|it| std::mem::swap(&mut it.before, &mut it.after));
    }
    let (mut planner, mut left) =
        (Planner { workspace, store, turn, edits }, Vec::from_iter(turn.moved_in.clone()));
    loop {
        let plan = planner.plan()?;
        let may_be_left = |path: &&String| {
            let edits = &planner.edits[*path];
            is_ignored(edits) || !edits.iter().flat_map(Edit::versions).all(Version::is_kept)
        };
        let spared: Vec<_> = plan.touched.iter().filter(may_be_left).cloned().collect();
        if spared.is_empty() {
            return Ok(Plan { left, ..plan });
        }
        // One that stays may now be in the way of another.
        spared.iter().for_each(|path| drop(planner.edits.remove(path)));
        left.extend(spared);
    }
}

impl Planner<'_> {
    fn plan(&self) -> Result<Plan> {
        let mut plan = Plan::default();
        for (path, edits) in &self.edits {
            let Ok(stamp) = self.find(path.as_ref()) else {
                plan.touched.push(path.clone());
                continue;
            };
            let before = stamp.map(|stamp| self.read(path.as_ref(), stamp, edits));
            let target = self.turn.applying.as_ref().and_then(|it| it.targets.get(path));
            if target.is_some_and(|target| Version::same(target.as_ref(), before.as_ref())) {
                continue;
            }
            match self.play(before.clone(), edits)? {
                Err(Conflict) => plan.touched.push(path.clone()),
                Ok(after) if Version::same(before.as_ref(), after.as_ref()) => {}
                Ok(after) => {
                    let is_observed = edits.iter().all(|edit| edit.is_observed);
                    plan.edits.insert(path.clone(), vec![Edit { before, after, is_observed }]);
                    plan.stamps.extend(stamp.map(|stamp| (path.clone(), stamp)));
                }
            }
        }
        Ok(plan)
    }

    /// Whether the edits end with a file there, if they name the path at all.
    fn is_written(&self, path: &Path) -> Option<bool> {
        Some(self.edits.get(&shown(path))?.last()?.after.is_some())
    }

    /// The file or link at the path, if any.
    fn find(&self, path: &Path) -> std::result::Result<Option<Stamp>, Conflict> {
        if !self.is_sound(path) {
            return Err(Conflict);
        }
        let is_removed = |path: &Path| self.is_written(path) == Some(false);
        let stamp = |path: &Path| Stamp::of(self.workspace, path);
        // A file or link where a folder has to be is in the way, unless it is removed.
        let obstacle = path
            .ancestors()
            .skip(1)
            .filter(|it| stamp(it).is_some_and(|it| !it.kind().is_dir()))
            .last();
        let is_clear = match (obstacle, stamp(path)) {
            (Some(obstacle), _) => is_removed(obstacle),
            (None, Some(folder)) if folder.kind().is_dir() => self.holds_only(path, &is_removed),
            (None, stamp) => return Ok(stamp),
        };
        if is_clear || is_removed(path) { Ok(None) } else { Err(Conflict) }
    }

    /// Whether a snapshot could have held this path. A record may have come with a cloned project.
    fn is_sound(&self, path: &Path) -> bool {
        let is_written = |path: &Path| self.is_written(path) == Some(true);
        path.iter().collect::<PathBuf>().as_os_str() == path.as_os_str()
            && path.components().all(|part| matches!(part, Component::Normal(_)))
            && path.ancestors().all(|it| self.workspace.protected.of(it).is_none())
            && !(is_written(path) && path.ancestors().skip(1).any(is_written))
    }

    /// Whether a folder will be gone once the removals are done.
    fn holds_only(&self, folder: &Path, is_removed: &dyn Fn(&Path) -> bool) -> bool {
        let goes = |path: &Path| is_removed(path) || self.holds_only(path, is_removed);
        let entries = list(self.workspace, folder).unwrap_or_default();
        !entries.is_empty() && entries.iter().all(|entry| goes(&entry.path))
    }

    /// Its contents stay in memory only if the store lacks them.
    fn read(&self, path: &Path, stamp: Stamp, edits: &[Edit]) -> Version {
        let unread = Version {
            is_ignored: is_ignored(edits),
            ..Known { stamp, hash: None, offset: None }.into()
        };
        let Ok(contents) = stamp.contents(self.workspace, path) else { return unread };
        let now = unread.with_contents(contents);
        let stored =
            edits.iter().flat_map(Edit::versions).find(|it| it.hash == now.hash && it.is_kept());
        stored.map_or(now.clone(), |stored| Version { place: stored.place, contents: None, ..now })
    }

    fn play(
        &self,
        mut now: Option<Version>,
        edits: &[Edit],
    ) -> Result<std::result::Result<Option<Version>, Conflict>> {
        for Edit { before: from, after: to, .. } in edits {
            if Version::same(now.as_ref(), to.as_ref()) {
                continue;
            }
            now = match (from, now, to) {
                _ if !from.iter().chain(to).all(Version::is_kept) => return Ok(Err(Conflict)),
                (Some(from), Some(now), Some(to)) => match self.merge(from, now, to)? {
                    None => return Ok(Err(Conflict)),
                    merged => merged,
                },
                // Git gives a file the usual mode whenever it writes one.
                (Some(from), Some(now), None) if from.hash == now.hash => None,
                (None, Some(now), Some(to)) if now.hash == to.hash => Some(now),
                (None, None, to) => to.clone(),
                _ => return Ok(Err(Conflict)),
            };
        }
        Ok(Ok(now))
    }

    /// `now`, with what differs between `from` and `to`.
    fn merge(&self, from: &Version, now: Version, to: &Version) -> Result<Option<Version>> {
        let mode = if from.mode == to.mode { now.mode } else { to.mode };
        let owner = if from.owner == to.owner { now.owner } else { to.owner };
        if now.is_link() != from.is_link() {
            return Ok(None);
        }
        if now.hash == from.hash || now.hash == to.hash {
            return Ok(Some(Version { mode, owner, ..to.clone() }));
        }
        let lines = |version: &Version| {
            Ok::<_, crate::Error>(lines_of(self.store, version)?.filter(|_| !version.is_link()))
        };
        let (Some(base), Some(ours), Some(theirs)) = (lines(from)?, lines(&now)?, lines(to)?)
        else {
            return Ok(None);
        };
        let merged = merge::lines(&base, &ours, &theirs);
        let version = Version { mode, owner, ..now };
        Ok((!merged.is_conflicted).then(|| version.with_contents(merged.result)))
    }
}
