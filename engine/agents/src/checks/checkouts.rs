//! The checkouts of checks and attempts, with the project's set-up commands run in them.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use substrate_bus::{Failure, Process};
use substrate_kernel::Problem;
use substrate_sandbox::Profile;
use substrate_turns::Space;
use substrate_workspace::stamp::Hash;
use substrate_workspace::{Checkout, Sharing};

use super::output::{self, Finished, MAX_OUTPUT_BYTES};
use crate::changes::state_folder;
use crate::{Agent, Error, Roster};

#[derive(Clone)]
pub(crate) struct Checkouts {
    project: PathBuf,
    all: PathBuf,
    set_up: Vec<Agent>,
}

impl Checkouts {
    /// Fails if the project has a set-up command that is not approved.
    pub fn of(space: &Space) -> Result<Self, Problem> {
        let roster = Roster::load(space)?;
        let mut names = roster.names();
        names.retain(|name| roster.definition(name).is_some_and(|it| it.setup.is_some()));
        let set_up = names.iter().map(|name| roster.agent(name)?.if_approved());
        let (project, all) = (space.project().into(), state_folder(space, "checkouts")?);
        Ok(Self { project, all, set_up: set_up.collect::<Result<_, _>>()? })
    }

    pub fn project(&self) -> &Path {
        &self.project
    }

    pub fn has_set_up(&self) -> bool {
        !self.set_up.is_empty()
    }

    pub fn time_to_set_up(&self) -> Duration {
        self.set_up.iter().map(|agent| agent.time_limit).sum()
    }

    /// With the hash of the project's files that it was made from.
    pub async fn prepare(
        &self,
        owner: &str,
        sharing: Sharing,
    ) -> Result<(Checkout, Hash), Problem> {
        let (Self { project, all, .. }, owner) = (self.clone(), owner.to_owned());
        let prepare =
            if self.set_up.is_empty() { Checkout::prepare } else { Checkout::prepare_bare };
        let (mut checkout, hash) = blocking(move || {
            let checkout = prepare(&project, &all, &owner, sharing)?;
            Ok(checkout.files_hash().map(|hash| (checkout, hash))?)
        })
        .await?;
        for agent in &self.set_up {
            let line = agent.summary();
            let Finished { exit, output } =
                run_unconfined(&checkout, &line, agent.time_limit).await?;
            if exit != 0 {
                return Err(
                    Error::SetUpFailed { line, exit, output: output::end_of(&output) }.into()
                );
            }
        }
        checkout.share_dependencies()?;
        Ok((checkout, hash))
    }
}

pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|it| std::panic::resume_unwind(it.into_panic()))
}

/// As the user, with the network. Dropping the future stops it.
pub(super) async fn run_unconfined(
    checkout: &Checkout,
    line: &str,
    time_limit: Duration,
) -> Result<Finished, Problem> {
    let log = tempfile::NamedTempFile::new().map_err(Error::file(&std::env::temp_dir()))?;
    let mut words = match checkout.sharing {
        Sharing::Mounts => Profile::with_checkout(checkout)?.words()?,
        Sharing::Links => Vec::new(),
    };
    words
        .extend(["sh", "-c", r#"sh -c "$0" >"$1" 2>&1 </dev/null; echo $?"#, line].map(Into::into));
    let mut command = tokio::process::Command::new(&words[0]);
    command.args(&words[1..]).arg(log.path()).current_dir(&checkout.folder);
    let failed = |it: Failure| Problem::failed("not_started", it.message, it.hint);
    let mut process = Process::spawn(command).map_err(failed)?;
    let status = tokio::time::timeout(time_limit, process.line()).await;
    drop(process);
    let output = last_of(log.as_file()).map_err(Error::file(log.path()))?;
    Ok(match status.map(|line| line.ok().flatten().and_then(|line| line.parse().ok())) {
        Ok(Some(exit)) => Finished { exit, output },
        Ok(None) => Finished::killed(output, "It was killed."),
        Err(_) => Finished::timed_out(output, time_limit),
    })
}

fn last_of(mut file: &std::fs::File) -> std::io::Result<String> {
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MAX_OUTPUT_BYTES)))?;
    let mut bytes = Vec::new();
    file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}
