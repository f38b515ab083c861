//! Stores the files of several Write and Edit calls, sharing syncs between them.
//!
//! The journal and the drafts are synced, the drafts are renamed into place, and their folders are
//! synced. The record of the end needs no sync of its own: `settle` can tell from the files whether
//! the rename happened.

use std::path::{Path, PathBuf};

use cap_std::fs::MetadataExt;
use parking_lot::Mutex;
use rustix::io::Errno;
use substrate_durable::{Draft, Folders, draft_name};
use substrate_workspace::stamp::{Hash, Stamp};
use substrate_workspace::{Workspace, shown};

use crate::commands::Commands;
use crate::error::{Doing, Error, FileError, Result};
use crate::journal::{CallKey, Journal, Record, Rename, Start};
use crate::outcome::{Effect, EffectKind, Outcome};
use crate::tools::change::Replacement;

const SYNC_THREADS: usize = 8;

pub struct Planned {
    pub start: Start,
    pub replacement: Replacement,
    draft: PathBuf,
}

impl Planned {
    pub fn new(call: CallKey, effect: Effect, replacement: Replacement) -> Self {
        let effect = Effect {
            kind: if replacement.old.is_some() {
                EffectKind::Modified
            } else {
                EffectKind::Created
            },
            path: Some(shown(&replacement.path)),
            before: replacement.before.as_ref().map(Hash::to_string),
            after: Some(Hash::of(&replacement.contents).to_string()),
            ..effect
        };
        let draft = draft_name(&replacement.path);
        let rename = Rename { draft: shown(&draft), summary: replacement.summary.clone() };
        Self { start: Start { call, effect, rename: Some(rename) }, replacement, draft }
    }

    fn write_draft<'a>(
        &'a self,
        workspace: &'a Workspace,
        folders: &mut Folders,
    ) -> Result<Draft<'a>> {
        let Replacement { path, contents, old, .. } = &self.replacement;
        folders.prepare_for(&workspace.dir, path)?;
        let mode = old.as_ref().map(MetadataExt::mode);
        let draft = Draft::write(&workspace.dir, &self.draft, path, contents, mode)?;
        if let Some(old) = old {
            draft.give_to(old.uid(), old.gid());
        }
        Ok(draft)
    }

    /// An editor takes no lock, so an edit also looks whether its file is still the one it read.
    fn commit(&self, workspace: &Workspace, draft: Draft) -> Result<()> {
        let Replacement { path, base, .. } = &self.replacement;
        if base.as_ref().is_some_and(|(stamp, _)| Stamp::of(workspace, path) != Some(*stamp)) {
            return Err(Error::Conflict(shown(path)));
        }
        Ok(draft.commit()?)
    }
}

/// One outcome for each. The paths must differ.
pub fn store(workspace: &Workspace, journal: &Mutex<Journal>, batch: &[Planned]) -> Vec<Outcome> {
    try_store(workspace, journal, batch).unwrap_or_else(|error| vec![error.into(); batch.len()])
}

fn try_store(
    workspace: &Workspace,
    journal: &Mutex<Journal>,
    batch: &[Planned],
) -> Result<Vec<Outcome>> {
    // The drafts' names go in first, so that a crash leaves none that `settle` doesn't know.
    journal.lock().append(batch.iter().map(|it| Record::Started(it.start.clone())).collect())?;
    let mut folders = Folders::default();
    let drafts: Vec<_> = batch.iter().map(|it| it.write_draft(workspace, &mut folders)).collect();
    journal.lock().sync()?;
    let commit = |(planned, draft): (&Planned, Result<Draft>)| planned.commit(workspace, draft?);
    let renamed: Vec<_> = batch.iter().zip(sync_all(drafts)).map(commit).collect();
    let all_renamed = renamed.iter().all(Result::is_ok);
    let folders_synced = folders
        .sync(&workspace.dir)
        .map_err(|error| substrate_kernel::Problem::from(Error::from(error)));

    let outcome = |(planned, renamed): (&Planned, Result<()>)| {
        let mut outcome = renamed.map_or_else(Outcome::from, |()| success(&planned.start));
        if let Err(problem) = &folders_synced
            && !outcome.is_error
        {
            outcome.fail(problem.clone());
        }
        Outcome { id: planned.start.call.id.clone(), ..outcome }
    };
    let outcomes: Vec<_> = batch.iter().zip(renamed).map(outcome).collect();
    let finished = batch.iter().zip(&outcomes).map(|(planned, outcome)| Record::Finished {
        call: planned.start.call.clone(),
        outcome: outcome.clone(),
    });
    let mut journal = journal.lock();
    let recorded = journal.append(finished.collect());
    if !all_renamed || folders_synced.is_err() {
        recorded.and_then(|()| journal.sync())?;
    }
    Ok(outcomes)
}

/// Syncs that wait side by side share the disk's flushes.
fn sync_all(mut drafts: Vec<Result<Draft>>) -> Vec<Result<Draft>> {
    let sync = |share: &mut [Result<Draft>]| {
        for draft in share {
            if let Ok(Err(error)) = draft.as_ref().map(Draft::sync) {
                *draft = Err(error.into());
            }
        }
    };
    let size = drafts.len().div_ceil(SYNC_THREADS).max(2);
    let mut shares = drafts.chunks_mut(size);
    std::thread::scope(|threads| {
        let own = shares.next();
        shares.for_each(|share| drop(threads.spawn(move || sync(share))));
        own.into_iter().for_each(sync);
    });
    drafts
}

fn success(start: &Start) -> Outcome {
    let summary = start.rename.as_ref().map(|rename| rename.summary.clone()).unwrap_or_default();
    Outcome { effects: vec![start.effect.clone()], ..Outcome::text(summary) }
}

/// Gives an end to each call that started and has none, after a crash or a failed write to the
/// journal. Nothing is run again.
pub fn settle(workspace: &Workspace, journal: &mut Journal, commands: &Commands) -> Result<()> {
    for start in journal.unfinished() {
        let outcome = if was_renamed(workspace, &start)? {
            success(&start)
        } else {
            let effect = Effect { kind: EffectKind::Interrupted, after: None, ..start.effect };
            let mut outcome = Outcome::from(Error::Interrupted);
            match start.rename {
                Some(_) => outcome.effects.push(effect),
                None => commands.recover_effects(workspace, effect, &mut outcome)?,
            }
            outcome
        };
        let outcome = Outcome { id: start.call.id.clone(), ..outcome };
        journal.commit(Record::Finished { call: start.call, outcome })?;
    }
    journal.sweep(|draft| {
        workspace.dir.remove_file(draft).is_ok() || workspace.dir.symlink_metadata(draft).is_err()
    });
    Ok(())
}

fn was_renamed(workspace: &Workspace, start: &Start) -> Result<bool> {
    let (Some(rename), Some(path)) = (&start.rename, &start.effect.path) else { return Ok(false) };
    let _ = workspace.dir.remove_file(&rename.draft);
    let path = Path::new(path);
    let hash =
        workspace.open_file(path).and_then(|(file, _)| Hash::of_stream(file).doing("read", path));
    match hash {
        Ok(hash) if Some(hash.to_string()) == start.effect.after => {}
        // The call may have been acknowledged, so a failure that can pass must not decide this.
        Err(error) if may_pass(&error) => return Err(error.into()),
        _ => return Ok(false),
    }
    // The crash may have come between the rename and its sync.
    let mut folders = Folders::default();
    path.ancestors().for_each(|inner| folders.note(inner));
    Ok(folders.sync(&workspace.dir).map(|()| true)?)
}

fn may_pass(error: &FileError) -> bool {
    let FileError::Io { source, .. } = error else { return false };
    let passing = [Errno::IO, Errno::INTR, Errno::MFILE, Errno::NFILE, Errno::NOMEM];
    Errno::from_io_error(source).is_some_and(|errno| passing.contains(&errno))
}
