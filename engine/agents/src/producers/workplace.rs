//! What a driver gives its producers for the turn under way. Outside a room it is empty.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use substrate_bus::Failure;
use substrate_sandbox::Profile;
use substrate_workspace::{Checkout, Step, StepKind};
use tokio::process::Command;

use super::enclosure::{Enclosure, enclosed};
use super::tracker::{Hold, Tracker};
use crate::session::{codex_database, keep_apart};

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

    /// `command` in its enclosure, or else with the turn's checkout in the project's place.
    /// `session` is the folder of the only session that it may see from an enclosure.
    pub(super) async fn around(
        &self,
        mut command: Command,
        enclosure: Option<Enclosure>,
        session: Option<PathBuf>,
    ) -> Result<Command, Failure> {
        let mounted = self.0.lock().mounted.clone();
        match (enclosure, mounted) {
            (Some(Enclosure::Frozen), _) => {
                enclosed(command, |it| Enclosure::Frozen.profile(it)).await
            }
            (Some(enclosure), _) => {
                command.envs(codex_database());
                let profile = move |project: &Path| {
                    Ok(keep_apart(enclosure.profile(project)?, session.as_deref()))
                };
                enclosed(command, profile).await
            }
            (None, Some(checkout)) => {
                enclosed(command, move |project| Profile::with_checkout(project, &checkout)).await
            }
            (None, None) => Ok(command),
        }
    }

    /// For a command, all of whose time is one step.
    pub(super) async fn start(
        &self,
        command: Command,
        enclosure: Option<Enclosure>,
    ) -> Result<(Command, Option<Hold>), Failure> {
        let command = self.around(command, enclosure, None).await?;
        Ok((command, self.hold(Some(StepKind::Command)).await?))
    }
}
