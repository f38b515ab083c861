//! What a driver gives its producers for the turn under way. Outside a room it is empty.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use substrate_bus::Failure;
use substrate_sandbox::Profile;
use substrate_workspace::{Checkout, Step, StepKind};
use tokio::process::Command;

use super::confinement::{Confinement, confined};
use super::tracker::{Hold, Tracker};
use crate::session::{codex_database, isolate_sessions};

/// Clones share one state, as a topology is built once for many turns.
#[derive(Clone, Default)]
pub(crate) struct Workplace(Arc<Mutex<Current>>);

#[derive(Default)]
struct Current {
    tracker: Option<Arc<Tracker>>,
    mounted: Option<Arc<Checkout>>,
}

impl Workplace {
    pub fn set(&self, tracker: Option<Arc<Tracker>>, mounted: Option<Arc<Checkout>>) {
        *self.0.lock() = Current { tracker, mounted };
    }

    /// Call it before a step of ours, or a program, starts. `None` in a turn that is not tracked.
    pub(super) async fn hold(&self, kind: Option<StepKind>) -> Result<Option<Hold>, Failure> {
        let Some(tracker) = self.0.lock().tracker.clone() else { return Ok(None) };
        tracker.hold(kind.map(|kind| Step { kind, lag: Duration::ZERO })).await.map(Some)
    }

    /// `command` in its sandbox, or else with the turn's checkout in the project's place.
    /// `session` is the folder of the only session that it may see from a sandbox.
    pub(super) async fn around(
        &self,
        mut command: Command,
        confinement: Option<Confinement>,
        session: Option<PathBuf>,
    ) -> Result<Command, Failure> {
        let mounted = self.0.lock().mounted.clone();
        match (confinement, mounted) {
            (Some(Confinement::Frozen), _) => {
                confined(command, |it| Confinement::Frozen.profile(it)).await
            }
            (Some(confinement), _) => {
                command.envs(codex_database());
                let profile = move |project: &Path| {
                    Ok(isolate_sessions(confinement.profile(project)?, session.as_deref()))
                };
                confined(command, profile).await
            }
            (None, Some(checkout)) => {
                confined(command, move |project| Profile::with_checkout(project, &checkout)).await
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
