//! Takes a turn's changes back, or makes them again. Either is refused as a whole on a conflict.
//!
//! The intent is saved before the first file changes, and cleared only when the caller has put the
//! result on record. So one that a crash cut short is completed, once, by asking for it again.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::fs::{AtFlags, Gid, Uid};
use substrate_durable::{Access, Draft, Folders, Lock, make_private_folder, replace};

use super::History;
use super::diff::{self, FileChange};
use super::plan::{Plan, plan};
use super::store::Store;
use super::turn::{Applying, Direction, Edit, Turn};
use crate::error::{Doing, Error, Result};
use crate::paths::Workspace;
use crate::stamp::{Hash, Stamp};

/// In a history's folder, with the files as they were before each revert.
pub const REPLACED: &str = "replaced";

/// Time for a turn that was just stopped to end.
pub const PATIENCE: Duration = Duration::from_secs(3);
/// Always the same, so that a second try clears what the first left.
const DRAFT: &str = ".substrate-apply.tmp";

/// What `apply` would do.
#[derive(Clone, Debug)]
pub struct Preview {
    pub files: Vec<FileChange>,
    pub diff: String,
    /// The files that stand in its way. It is refused unless this is empty.
    pub touched: Vec<String>,
    /// The files that it would leave as they are.
    pub left: Vec<String>,
}

pub struct Applied<T> {
    pub files: Vec<FileChange>,
    pub left: Vec<String>,
    /// A folder with each file as it was, if any was replaced or removed.
    pub kept: Option<PathBuf>,
    pub recorded: T,
}

impl History {
    /// Not while its changes are back in the files, as after a checkout.
    pub fn is_reverted(&self, name: &str) -> Result<bool> {
        let (store, turn) = self.turn(name)?;
        is_reverted(&self.workspace()?, &store, &turn)
    }

    pub fn preview(&self, name: &str, direction: Direction) -> Result<Preview> {
        let (store, turn) = self.turn(name)?;
        let Plan { edits, touched, left, .. } =
            checked_plan(&self.workspace()?, &store, &turn, direction)?;
        let diff = diff::describe(&store, &edits)?;
        Ok(Preview { files: diff.files, diff: diff.text, touched, left })
    }

    /// `record` puts the result on record, once the files are synced. It is given `mark`, or that of
    /// an earlier try, so that it can look whether it has done so already.
    pub fn apply<T, E: From<Error>>(
        &self,
        name: &str,
        direction: Direction,
        mark: u64,
        record: impl FnOnce(u64) -> std::result::Result<T, E>,
    ) -> std::result::Result<Applied<T>, E> {
        self.apply_under(&self.lock("a revert", PATIENCE)?, name, direction, mark, record)
    }

    pub(super) fn apply_under<T, E: From<Error>>(
        &self,
        _lock: &Lock,
        name: &str,
        direction: Direction,
        mark: u64,
        record: impl FnOnce(u64) -> std::result::Result<T, E>,
    ) -> std::result::Result<Applied<T>, E> {
        let (workspace, (store, mut turn)) = (self.workspace()?, self.turn(name)?);
        let plan = checked_plan(&workspace, &store, &turn, direction)?;
        if !plan.touched.is_empty() {
            return Err(Error::Touched(plan.touched).into());
        }
        // This also reads and checks every stored version, before anything changes.
        let files = diff::describe(&store, &plan.edits)?.files;
        let kept = self.keep_copies(name, &store, &plan)?;
        let path = Turn::path(&store.folder, name);
        let applying = turn.applying.get_or_insert(Applying {
            direction,
            since: mark,
            targets: BTreeMap::new(),
        });
        applying.targets.extend(each(&plan).map(|(path, edit)| (path.into(), edit.after.clone())));
        let since = applying.since;
        turn.save(&path)?;
        carry_out(
            &workspace,
            &store,
            &plan,
            turn.began.filter(|_| direction == Direction::Revert),
        )?;
        let recorded = record(since)?;
        (turn.applying, turn.is_reverted) = (None, direction == Direction::Revert);
        turn.stored_until = store.end();
        turn.save(&path)?;
        Ok(Applied { files, left: plan.left, kept, recorded })
    }

    /// Whoever saves a file while a command runs looks like the command, so nothing goes for good.
    fn keep_copies(&self, name: &str, store: &Store, plan: &Plan) -> Result<Option<PathBuf>> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let own = format!("{}-{}", now.as_micros(), tag_of_copies(name));
        let (folder, mut kept) = (self.folder.join(REPLACED).join(own), None);
        for (path, edit) in each(plan) {
            let Some(contents) =
                edit.before.as_ref().map(|it| store.read(it)).transpose()?.flatten()
            else {
                continue;
            };
            let copy = folder.join(path);
            make_private_folder(copy.parent().unwrap_or(&folder))?;
            replace(&copy, &contents, Access::Private)?;
            kept = Some(folder.clone());
        }
        Ok(kept)
    }
}

/// It ends the name of each folder of copies that were kept for this turn.
pub(super) fn tag_of_copies(name: &str) -> String {
    Hash::of(name.as_bytes()).short()[..12].into()
}

fn is_reverted(workspace: &Workspace, store: &Store, turn: &Turn) -> Result<bool> {
    Ok(match &turn.applying {
        Some(applying) => applying.direction == Direction::Apply,
        None => {
            turn.is_reverted && plan(workspace, store, turn, Direction::Revert)?.edits.is_empty()
        }
    })
}

fn checked_plan(
    workspace: &Workspace,
    store: &Store,
    turn: &Turn,
    direction: Direction,
) -> Result<Plan> {
    match (direction, is_reverted(workspace, store, turn)?) {
        _ if turn.edits.is_empty() => {
            return Err(Error::NothingToDo("no change is known to be that turn's"));
        }
        (Direction::Revert, true) => {
            return Err(Error::NothingToDo("that turn is already reverted"));
        }
        (Direction::Apply, false) => return Err(Error::NothingToDo("that turn is not reverted")),
        _ => {}
    }
    let plan = plan(workspace, store, turn, direction)?;
    if !plan.edits.is_empty() || !plan.touched.is_empty() || turn.applying.is_some() {
        Ok(plan)
    } else if plan.left.is_empty() {
        Err(Error::NothingToDo(
            "that turn's changes are not in the files, as after a stash or on another branch",
        ))
    } else {
        Err(Error::NotKept(plan.left))
    }
}

fn each(plan: &Plan) -> impl Iterator<Item = (&str, &Edit)> {
    plan.edits.iter().flat_map(|(path, edits)| edits.iter().map(move |edit| (path.as_str(), edit)))
}

/// A folder that is left empty goes too, unless it is from before `began`.
pub fn carry_out(
    workspace: &Workspace,
    store: &Store,
    plan: &Plan,
    began: Option<SystemTime>,
) -> Result<()> {
    let (dir, mut folders) = (&workspace.dir, Folders::default());
    // Someone may have saved the file since it was planned.
    let check = |path: &str| {
        let is_as_planned = Stamp::of(workspace, path.as_ref()).as_ref() == plan.stamps.get(path);
        if is_as_planned { Ok(()) } else { Err(Error::Touched(vec![path.into()])) }
    };
    for (name, _) in each(plan).filter(|(_, edit)| edit.after.is_none()) {
        let path = Path::new(name);
        check(name)?;
        dir.remove_file(path).doing("remove", path)?;
        let is_old = |folder: &Path| {
            let is_in_the_way =
                folder.ancestors().any(|it| plan.edits.contains_key(&*it.to_string_lossy()));
            workspace.created_at(folder).zip(began).is_some_and(|(born, began)| born < began)
                && !is_in_the_way
        };
        let emptied =
            path.ancestors().skip(1).take_while(|it| !is_old(it) && dir.remove_dir(it).is_ok());
        folders.note(emptied.last().unwrap_or(path));
    }
    for (name, version) in each(plan).filter_map(|(path, edit)| Some((path, edit.after.as_ref()?)))
    {
        let path = Path::new(name);
        let (contents, draft) =
            (store.read(version)?.unwrap_or_default(), path.with_file_name(DRAFT));
        let (present, stamp) = path
            .ancestors()
            .find_map(|it| Some((it, Stamp::of(workspace, it)?)))
            .ok_or(Error::NotFound(name.into()))?;
        let owner = version.owner.unwrap_or(stamp.owner);
        folders.prepare_for(dir, path)?;
        path.ancestors()
            .skip(1)
            .take_while(|it| it.starts_with(present) && *it != present)
            .for_each(|made| give(workspace, made, owner));
        let _ = dir.remove_file(&draft);
        if version.is_link() {
            check(name)?;
            dir.symlink_contents(OsStr::from_bytes(&contents), &draft).doing("write", path)?;
            give(workspace, &draft, owner);
            dir.rename(&draft, dir, path).doing("replace", path)?;
        } else {
            let draft = Draft::write(dir, &draft, path, &contents, Some(version.mode))?;
            draft.give_to(owner.0, owner.1);
            draft.sync()?;
            check(name)?;
            draft.commit()?;
        }
    }
    Ok(folders.sync(dir)?)
}

/// Only root can, and for anyone else a new file is already their own.
fn give(workspace: &Workspace, path: &Path, (user, group): (u32, u32)) {
    let (user, group) = (Uid::from_raw_unchecked(user), Gid::from_raw_unchecked(group));
    let _ = rustix::fs::chownat(
        &workspace.dir,
        path,
        Some(user),
        Some(group),
        AtFlags::SYMLINK_NOFOLLOW,
    );
}
