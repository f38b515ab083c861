//! Runs an environment's commands in its sandbox, and finds out what each one changed.

use std::path::{Path, PathBuf};

use cap_std::fs::{MetadataExt, Permissions, PermissionsExt};
use substrate_durable::{Folders, sync_file_system};
use substrate_sandbox::{Caps, Profile, Ran, Shell};
use substrate_workspace::index::{Change, Guard, Guards, Index};
use substrate_workspace::protection::reserved;
use substrate_workspace::{Workspace, dotted, shown};

use crate::baseline::Baseline;
use crate::cancel::Limit;
use crate::error::{Doing, Error, Result};
use crate::outcome::{Effect, EffectKind, Outcome};
use crate::policy::Policy;
use crate::tools::bash::Bash;

const MAX_SYNCED_ONE_BY_ONE: usize = 200;
const MAX_EFFECTS: usize = 10_000;

/// What an environment keeps from one command to the next.
pub struct Commands {
    scratch: PathBuf,
    index: Index,
    /// `None` where no later process will ask.
    baseline: Option<Baseline>,
    /// With the guards that were mounted when it started.
    sandbox: Option<(Shell, Guards)>,
}

impl Commands {
    pub fn new(scratch: PathBuf, baseline: Option<Baseline>) -> Self {
        Self { scratch, index: Index::default(), baseline, sandbox: None }
    }

    pub fn has_sandbox(&self) -> bool {
        self.sandbox.is_some()
    }

    /// Gives up the sandbox's processes and the watches until the next command.
    pub fn rest(&mut self) {
        self.sandbox = None;
        self.index.rest();
    }

    /// Call it before the command's start is journalled, and `run` after that.
    pub fn prepare(&mut self, workspace: &Workspace, effect: &Effect) -> Result<()> {
        // What changed since the last command was someone else's doing.
        self.refresh(workspace);
        self.baseline.as_mut().map_or(Ok(()), |it| it.save(self.index.files(), effect))
    }

    fn refresh(&mut self, workspace: &Workspace) -> Vec<Change> {
        let changes = self.index.refresh(workspace);
        self.baseline.iter_mut().for_each(|baseline| baseline.note(&changes));
        changes
    }

    /// Adds the effects of a command that was journalled, but whose end was not.
    pub fn recover_effects(
        &self,
        workspace: &Workspace,
        cut: Effect,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let Some(before) = self.baseline.as_ref().and_then(|it| it.before(&cut)) else {
            outcome.say("[Which files it changed is not known.]");
            outcome.effects.push(cut);
            return Ok(());
        };
        let changes = Index::with_baseline(before).refresh(workspace);
        sync(workspace, &changes)?;
        record(cut, changes, outcome);
        Ok(())
    }

    /// `effect` says who is calling; the outcome has a copy for each changed file.
    pub fn run(
        &mut self,
        bash: Bash,
        workspace: &Workspace,
        policy: &Policy,
        limit: Limit,
        effect: Effect,
    ) -> Result<Outcome> {
        let guards = self.index.guards();
        let alive = self.sandbox.take().filter(|(sandbox, old)| old == guards && sandbox.is_idle());
        let (mut sandbox, guards) = match alive {
            Some(alive) => alive,
            None => {
                let profile =
                    Profile::for_tools(workspace, guards, policy.network.enabled, &self.scratch)?;
                let caps = Caps::new(policy.process.max_memory_bytes, policy.process.max_processes);
                (Shell::start(&profile, caps, &self.scratch)?, guards.clone())
            }
        };

        let limit = bash.limit(limit);
        limit.check()?;
        let ran = sandbox.run(&bash.script(policy), || limit.check(), policy.max_output_bytes);
        let sandbox = (ran.status.is_ok() && Shell::LASTS).then_some(sandbox);

        let mut outcome = outcome_of(ran);
        let changes = self.changes(workspace, &guards, &mut outcome);
        if let Err(error) = sync(workspace, &changes) {
            outcome.fail(error);
        }
        record(effect, changes, &mut outcome);
        self.sandbox = sandbox.map(|sandbox| (sandbox, guards));
        Ok(outcome)
    }

    /// A mount can guard only what exists, so a `.git` or `.substrate` that the command made gets
    /// another name here, under which nothing obeys it.
    fn changes(
        &mut self,
        workspace: &Workspace,
        old: &Guards,
        outcome: &mut Outcome,
    ) -> Vec<Change> {
        let mut changes = Vec::new();
        loop {
            changes.extend(self.refresh(workspace));
            let is_new = |(path, guard): &(&PathBuf, &Guard)| {
                path.file_name().and_then(reserved).is_some()
                    && !old.values().any(|it| it == *guard)
            };
            let made = self.index.guards().iter().filter(is_new);
            let refusals: Vec<_> = made.map(|(path, _)| set_aside(workspace, path)).collect();
            // What was set aside may hold another.
            let looks_again = !refusals.is_empty() && refusals.iter().all(Result::is_ok);
            refusals.into_iter().for_each(|it| outcome.fail(it.unwrap_or_else(|error| error)));
            if !looks_again {
                return changes;
            }
        }
    }
}

fn outcome_of(ran: Ran<Error>) -> Outcome {
    let mut outcome = Outcome::text(ran.stdout.clone());
    if !ran.stderr.is_empty() {
        outcome.say(&ran.stderr);
    }
    (outcome.stdout, outcome.stderr) = (Some(ran.stdout), Some(ran.stderr));
    outcome.truncated = ran.was_cut;
    outcome.exit_code = ran.status.as_ref().ok().copied();
    match ran.status {
        Ok(0) => {}
        Ok(status) => outcome.fail(Error::Exited(status)),
        Err(stopped) => outcome.fail(stopped),
    }
    outcome
}

/// Returns the refusal to report.
fn set_aside(workspace: &Workspace, path: &Path) -> Result<Error> {
    let (dir, folder) = (&workspace.dir, dotted(path.parent().unwrap_or(path)));
    let renamed = (1..)
        .map(|number| PathBuf::from(format!("{}-refused-{number}", path.display())))
        .find(|name| dir.symlink_metadata(name).is_err())
        .unwrap_or_default();
    // The command may have taken the write permission from the folder.
    let with_permission = |_| {
        let mode = dir.metadata(folder)?.mode() | 0o700;
        dir.set_permissions(folder, Permissions::from_mode(mode))?;
        dir.rename(path, dir, &renamed)
    };
    dir.rename(path, dir, &renamed).or_else(with_permission).doing("set aside", path)?;
    Ok(Error::MadeProtected { made: shown(path), renamed: shown(&renamed) })
}

/// Effects must not tell of files that a power cut could still take back.
fn sync(workspace: &Workspace, changes: &[Change]) -> Result<()> {
    if changes.len() > MAX_SYNCED_ONE_BY_ONE {
        return Ok(sync_file_system(&workspace.root)?);
    }
    let mut folders = Folders::default();
    for change in changes {
        change.path.ancestors().for_each(|inner| folders.note(inner));
        if let Ok((file, _)) = workspace.open_file(&change.path) {
            file.sync_all().doing("sync", &change.path)?;
        }
    }
    Ok(folders.sync(&workspace.dir)?)
}

/// `ran` is the command's own effect. Each changed file gets one like it.
fn record(mut ran: Effect, changes: Vec<Change>, outcome: &mut Outcome) {
    if changes.len() > MAX_EFFECTS {
        outcome.say(&format!("[{} files changed; the effects list {MAX_EFFECTS}.]", changes.len()));
    }
    outcome.effects.push(ran.clone());
    ran.command = None;
    outcome.effects.extend(changes.into_iter().take(MAX_EFFECTS).map(|change| Effect {
        kind: match (change.before, change.after) {
            (None, _) => EffectKind::Created,
            (_, None) => EffectKind::Deleted,
            _ => EffectKind::Modified,
        },
        path: Some(shown(&change.path)),
        before: change.before.and_then(|it| Some(it.hash?.to_string())),
        after: change.after.and_then(|it| Some(it.hash?.to_string())),
        ..ran.clone()
    }));
}
