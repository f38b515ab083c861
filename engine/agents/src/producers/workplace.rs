//! What a driver gives its producers for the turn under way. Outside a room it is empty.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use substrate_bus::Failure;
use substrate_sandbox::Profile;
use substrate_workspace::{Checkout, Sharing, Step, StepKind};
use tokio::process::Command;

use super::confinement::{Confinement, confined};
use super::moderator::Moderator;
use super::tracker::{Hold, Tracker};
use crate::session::{codex_database, isolate_sessions};

/// Clones share one state, as a topology is built once for many turns.
#[derive(Clone, Default)]
pub(crate) struct Workplace {
    current: Arc<Mutex<Current>>,
    pub moderator: Moderator,
}

#[derive(Default)]
struct Current {
    tracker: Option<Arc<Tracker>>,
    checkout: Option<Arc<Checkout>>,
}

impl Workplace {
    pub fn set(&self, tracker: Option<Arc<Tracker>>, checkout: Option<Arc<Checkout>>) {
        *self.current.lock() = Current { tracker, checkout };
    }

    pub(super) fn checkout(&self) -> Option<Arc<Checkout>> {
        self.current.lock().checkout.clone()
    }

    fn mounted(&self) -> Option<Arc<Checkout>> {
        self.checkout().filter(|checkout| checkout.sharing == Sharing::Mounts)
    }

    /// For a coding agent that confines itself: `command`, with the turn's checkout, if any, in the
    /// project's place.
    pub(super) async fn in_checkout(&self, command: Command) -> Result<Command, Failure> {
        let Some(checkout) = self.mounted() else { return Ok(command) };
        confined(command, move |folder| {
            Ok(Profile::only_checkout(&checkout)?.starting_in(folder.into()))
        })
        .await
    }

    /// Call it before a step of ours, or a program, starts. `None` in a turn that is not tracked.
    pub(super) async fn hold(&self, kind: Option<StepKind>) -> Result<Option<Hold>, Failure> {
        let Some(tracker) = self.current.lock().tracker.clone() else { return Ok(None) };
        tracker.hold(kind.map(|kind| Step { kind, lag: Duration::ZERO })).await.map(Some)
    }

    /// As [`Tracker::new_diff`].
    pub(super) fn new_diff(&self) -> Option<String> {
        let tracker = self.current.lock().tracker.clone()?;
        tracker.new_diff()
    }

    /// `command` in its sandbox, or else with the turn's checkout in the project's place.
    /// `session` is the folder of the only session that it may see from a sandbox.
    pub(super) async fn around(
        &self,
        mut command: Command,
        confinement: Option<Confinement>,
        session: Option<PathBuf>,
    ) -> Result<Command, Failure> {
        match (confinement, self.mounted()) {
            (Some(Confinement::Frozen), _) => {
                confined(command, |it| Confinement::Frozen.profile(it)).await
            }
            (Some(confinement), mounted) => {
                command.envs(codex_database());
                let profile = move |project: &Path| {
                    let profile = match mounted.filter(|_| confinement == Confinement::WritingAgent)
                    {
                        Some(checkout) => Profile::for_agent_in(&checkout),
                        None => confinement.profile(project),
                    };
                    Ok(isolate_sessions(profile?, session.as_deref()))
                };
                confined(command, profile).await
            }
            (None, Some(checkout)) => {
                confined(command, move |_| Profile::with_checkout(&checkout)).await
            }
            (None, None) => Ok(command),
        }
    }

    /// For a command, all of whose time is one step.
    pub(super) async fn start(
        &self,
        command: Command,
        confinement: Option<Confinement>,
    ) -> Result<(Command, Option<Hold>), Failure> {
        let command = self.around(command, confinement, None).await?;
        Ok((command, self.hold(Some(StepKind::Command)).await?))
    }
}
