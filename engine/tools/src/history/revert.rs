//! Takes a turn's changes back, or puts them back again. Either is refused as a whole when one of
//! the files is not as the turn, or the revert, left it.
//!
//! Two kinds of file are left as they are instead: those too large to have been kept, and ignored
//! ones that have moved on, as logs and build output do all the time.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use serde::Serialize;

use super::snapshot::look;
use super::store::{Store, Version};
use super::{FileChange, History, Turn, Versions, diff};
use crate::durable::{Draft, Folders, draft_name};
use crate::error::{Doing, Error, Result};
use crate::stamp::Stamp;
use crate::walk::list;
use crate::workspace::{Workspace, shown};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Revert,
    /// Undoes a revert.
    Undo,
}

/// What a revert or undo would do.
#[derive(Clone, Debug, Serialize)]
pub struct Preview {
    pub files: Vec<FileChange>,
    pub diff: String,
    /// The files that stand in its way. It is refused unless this is empty.
    pub touched: Vec<String>,
    /// The files that it would leave as they are.
    pub left: Vec<String>,
}

/// For each path, what must be there now and what is to be there.
pub type Plan = BTreeMap<String, Versions>;

impl History {
    pub fn preview(&self, name: &str, direction: Direction) -> Result<Preview> {
        let (store, turn) = self.turn(name)?;
        let mut plan = plan(&turn, direction)?;
        let (left, touched) = narrow(&self.workspace()?, &mut plan, turn.is_midway);
        let (files, diff) = diff::describe(&store, &plan)?;
        let note = |path: &String| {
            let path = substrate_text::harmless_line(path);
            format!(
                "Left as it is, being too large to keep, or ignored and changed since: {path}\n"
            )
        };
        let diff = left.iter().map(note).collect::<String>() + &diff;
        Ok(Preview { files, diff, touched, left })
    }

    /// One that a crash cut short is completed by asking for it again.
    pub fn apply(&self, name: &str, direction: Direction) -> Result<Vec<FileChange>> {
        let _lock = self.lock()?.ok_or(Error::TurnUnderWay)?;
        let (workspace, (store, mut turn)) = (self.workspace()?, self.turn(name)?);
        let mut plan = plan(&turn, direction)?;
        let (left, touched) = narrow(&workspace, &mut plan, turn.is_midway);
        // This also reads and checks every stored version, before anything changes.
        let files = diff::list(&store, &plan)?;
        if !touched.is_empty() {
            return Err(Error::Touched(touched));
        }
        if plan.is_empty() {
            return Err(Error::NotKept(left));
        }
        turn.is_midway = true;
        store.save_turn(name, &turn)?;
        carry_out(&workspace, &store, &plan)?;
        (turn.is_midway, turn.is_reverted) = (false, direction == Direction::Revert);
        store.save_turn(name, &turn)?;
        Ok(files)
    }
}

fn plan(turn: &Turn, direction: Direction) -> Result<Plan> {
    let files = turn.files.clone();
    match (direction, turn.is_reverted, turn.is_midway) {
        _ if files.is_empty() => Err(Error::WrongDirection("That turn changed no files.")),
        (Direction::Revert, true, false) => {
            Err(Error::WrongDirection("That turn is already reverted."))
        }
        (Direction::Undo, false, false) => Err(Error::WrongDirection("That turn is not reverted.")),
        (Direction::Undo, ..) => Ok(files),
        _ => Ok(files.into_iter().map(|(path, (old, new))| (path, (new, old))).collect()),
    }
}

/// Takes the files that are to be left out of the plan. Returns them, and those in its way.
pub fn narrow(
    workspace: &Workspace,
    plan: &mut Plan,
    is_midway: bool,
) -> (Vec<String>, Vec<String>) {
    let mut left = Vec::new();
    loop {
        let may_be_left = |path: &String| {
            let (from, to) = &plan[path];
            from.iter().chain(to).any(|version| version.is_ignored || version.place.is_none())
        };
        let (spared, touched): (Vec<_>, _) =
            touched(workspace, plan, is_midway).into_iter().partition(may_be_left);
        if spared.is_empty() {
            return (left, touched);
        }
        // One that stays may now be in the way of another.
        spared.iter().for_each(|path| drop(plan.remove(path)));
        left.extend(spared);
    }
}

fn touched(workspace: &Workspace, plan: &Plan, is_midway: bool) -> Vec<String> {
    let is_removed = |path: &Path| plan.get(&shown(path)).is_some_and(|(_, to)| to.is_none());
    let is_in_order = |path: &Path, (from, to): &Versions| {
        // A file or link where a folder has to be is in the way, unless the plan removes it.
        let is_no_folder =
            |it: &&Path| Stamp::of(workspace, it).is_some_and(|it| !it.kind().is_dir());
        let obstacle = path.ancestors().skip(1).filter(is_no_folder).last();
        let now = match Stamp::of(workspace, path).filter(|_| obstacle.is_none()) {
            Some(it) if it.kind().is_dir() && holds_only(workspace, path, &is_removed) => None,
            stamp => stamp.map(|stamp| look(workspace, path, stamp).0),
        };
        let is_now = |version: &Option<Version>| Version::same(now.as_ref(), version.as_ref());
        is_sound(workspace, plan, path)
            && obstacle.is_none_or(is_removed)
            && [from, to].into_iter().flatten().all(|version| version.place.is_some())
            && (is_now(from) || (is_midway && is_now(to)))
    };
    let paths = plan.iter().filter(|(path, versions)| !is_in_order(path.as_ref(), versions));
    paths.map(|(path, _)| path.clone()).collect()
}

/// Whether a snapshot could have held this path. A record may have come with a cloned project.
fn is_sound(workspace: &Workspace, plan: &Plan, path: &Path) -> bool {
    let is_written = |path: &Path| plan.get(&shown(path)).is_some_and(|(_, to)| to.is_some());
    path.iter().collect::<PathBuf>().as_os_str() == path.as_os_str()
        && path.components().all(|part| matches!(part, Component::Normal(_)))
        && path.ancestors().all(|it| workspace.protected.of(it).is_none())
        && !(is_written(path) && path.ancestors().skip(1).any(is_written))
}

/// Whether a folder will be gone once the plan's removals are done.
fn holds_only(workspace: &Workspace, folder: &Path, is_removed: &dyn Fn(&Path) -> bool) -> bool {
    let goes = |path: &Path| is_removed(path) || holds_only(workspace, path, is_removed);
    list(workspace, folder).is_ok_and(|all| !all.is_empty() && all.iter().all(|it| goes(&it.path)))
}

pub fn carry_out(workspace: &Workspace, store: &Store, plan: &Plan) -> Result<()> {
    let dir = &workspace.dir;
    let mut folders = Folders::default();
    for path in plan.iter().filter(|(_, (_, to))| to.is_none()).map(|(path, _)| Path::new(path)) {
        if Stamp::of(workspace, path).is_some_and(|stamp| !stamp.kind().is_dir()) {
            dir.remove_file(path).doing("remove", path)?;
        }
        let emptied = path.ancestors().skip(1).take_while(|folder| dir.remove_dir(folder).is_ok());
        folders.note(emptied.last().unwrap_or(path));
    }
    for (path, version) in
        plan.iter().filter_map(|(path, (_, to))| Some((Path::new(path), to.as_ref()?)))
    {
        let (contents, draft) = (store.read(version)?.unwrap_or_default(), draft_name(path));
        folders.prepare_for(dir, path)?;
        if version.is_link() {
            let linked = dir.symlink_contents(OsStr::from_bytes(&contents), &draft);
            linked.and_then(|()| dir.rename(&draft, dir, path)).doing("replace", path)?;
        } else {
            let draft = Draft::write(dir, &draft, path, &contents, Some(version.mode))?;
            draft.sync()?;
            draft.commit()?;
        }
    }
    folders.sync(dir)
}
