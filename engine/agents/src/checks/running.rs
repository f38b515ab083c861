//! Runs a check, by itself or as the one producer of a run.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use serde::{Deserialize, Serialize};
use serde_json::json;
use substrate_bus::{BoxFuture, Effect, Failure, Job, Outcome, Producer, Registry, Topology};
use substrate_durable::Scratch;
use substrate_kernel::{Problem, ToolCall};
use substrate_sandbox::{CAN_MOUNT, Caps, Profile, Ran, Shell};
use substrate_turns::{Verdict, Work};
use substrate_workspace::{Checkout, Sharing};
use tokio_util::sync::CancellationToken;

use super::checkouts::{Checkouts, blocking, run_unconfined};
use super::output::{self, Finished, MAX_OUTPUT_BYTES};
use crate::Error;

/// No seat can have this name, so checks never share a seat's build folders.
const OWNER: &str = "a check";
const TIME_TO_COPY: Duration = Duration::from_secs(10 * 60);

#[derive(Clone)]
pub(crate) struct Runner {
    /// For a shell.
    pub line: String,
    /// The files outside the project that the line starts.
    pub programs: Vec<PathBuf>,
    pub is_confined: bool,
    pub time_limit: Duration,
    pub checkouts: Checkouts,
}

/// The result of a check's run.
#[derive(Serialize, Deserialize)]
pub(crate) struct Checked {
    /// The verdict in words, and the part of the output that matters.
    pub text: String,
    pub check: Verdict,
    pub files_hash: String,
    /// Why its program did not start, if it seems so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_started: Option<String>,
    #[serde(skip)]
    pub output: String,
}

impl Checked {
    /// For a check's run that has answered.
    pub fn of(outcome: &Outcome) -> Self {
        Self::deserialize(&outcome.result).expect("a check's run ends with its verdict")
    }

    pub fn note_on(&self, work: &mut Work) {
        (work.check, work.files_hash) = (Some(self.check), Some(self.files_hash.clone()));
    }
}

/// Why a sandboxed check was stopped.
enum Stopped {
    Late,
    Because(String),
}

impl From<substrate_sandbox::Error> for Stopped {
    fn from(error: substrate_sandbox::Error) -> Self {
        Self::Because(error.to_string())
    }
}

impl Runner {
    /// The limit for a whole run. The command's own limit comes first, since that gives a verdict.
    pub fn time_for_run(&self) -> Duration {
        self.time_limit + self.checkouts.time_to_set_up() + TIME_TO_COPY
    }

    /// On `given`, or else on the project as it is. Dropping the future stops it.
    pub async fn run(&self, given: Option<Arc<Checkout>>) -> Result<Checked, Problem> {
        let (checkout, hash) = match given {
            Some(checkout) => {
                blocking(move || Ok((checkout.clone(), checkout.files_hash()?))).await?
            }
            None => {
                let (checkout, hash) = self.checkouts.prepare(OWNER, self.sharing()).await?;
                (checkout.into(), hash)
            }
        };
        let Finished { exit, output } = if self.is_confined {
            let (runner, dropped) = (self.clone(), CancellationToken::new());
            let _stops_it = dropped.clone().drop_guard();
            blocking(move || runner.run_confined(&checkout, &dropped)).await?
        } else {
            run_unconfined(&checkout, &self.line, self.time_limit).await?
        };
        let (text, check) =
            (output::report(&self.line, exit, &output), Verdict { passed: exit == 0, exit });
        let not_started = output::why_not_started(exit, &output);
        Ok(Checked { text, check, files_hash: hash.to_string(), not_started, output })
    }

    /// How its checkout must share the project's folders.
    pub fn sharing(&self) -> Sharing {
        let has_sandbox = || {
            Profile::with_project_read_only(self.checkouts.project())
                .and_then(|it| it.words())
                .is_ok()
        };
        if CAN_MOUNT && (self.is_confined || has_sandbox()) {
            Sharing::Mounts
        } else {
            Sharing::Links
        }
    }

    fn run_confined(
        &self,
        checkout: &Checkout,
        dropped: &CancellationToken,
    ) -> Result<Finished, Problem> {
        let scratch = Scratch::new().map_err(substrate_workspace::Error::from)?;
        let profile = Profile::for_check(checkout, &self.programs, scratch.path())?;
        let mut shell = Shell::start(&profile, Caps::new(None, None), scratch.path())
            .map_err(with_other_cure)?;
        let deadline = Instant::now() + self.time_limit;
        let goes_on = || match dropped.is_cancelled() || Instant::now() > deadline {
            true => Err(Stopped::Late),
            false => Ok(()),
        };
        let Ran { status, stdout, stderr, .. } =
            shell.run(&format!("exec 2>&1\n{}", self.line), goes_on, MAX_OUTPUT_BYTES);
        let output = stdout + &stderr;
        Ok(match status {
            Ok(exit) => Finished { exit, output },
            Err(Stopped::Late) => Finished::timed_out(output, self.time_limit),
            Err(Stopped::Because(reason)) => Finished::killed(output, &reason),
        })
    }

    /// Its result is a [`Checked`].
    pub fn topology(&self, given: Option<Arc<Checkout>>) -> Result<Topology, Problem> {
        let producer = Arc::new(CheckProducer { runner: self.clone(), given });
        let keys = crate::keys::of_run(&Default::default(), self.checkouts.project());
        let registry = Registry::new()
            .literal_kind("check", move |_| Ok(producer.clone() as _))
            .key_variables(keys);
        let file = json!({
            "name": "check",
            "input": {"briefing": ""},
            "producers": {"check": {"check": self.line}},
            "start": [{"producer": "check"}],
            "stop": {"after": "answer"},
        });
        let text = substrate_text::yaml::to_string(&file).expect("a JSON value is YAML");
        Ok(Topology::parse(&text, &registry).map_err(Error::from)?)
    }
}

fn with_other_cure(error: substrate_sandbox::Error) -> Problem {
    let mut problem = Problem::from(error);
    problem.hint +=
        " Or run it as you, with `substrate agent add NAME --check --unconfined -- COMMAND`."
            .to_owned();
    problem
}

struct CheckProducer {
    runner: Runner,
    given: Option<Arc<Checkout>>,
}

impl Producer for CheckProducer {
    fn effect(&self) -> Effect {
        Effect::SideEffect
    }

    fn emits(&self) -> Option<Vec<String>> {
        Some(["answer", "tool_call", "tool_result"].map(String::from).into())
    }

    /// As a tool call, so that the run shows the command with all of its output.
    fn run(self: Arc<Self>, job: Job) -> BoxFuture<'static, Result<(), Failure>> {
        async move {
            let (id, input) = ("check", json!({"command": self.runner.line}));
            job.emit("tool_call", ToolCall { id: id.into(), name: "Bash".into(), input }).await?;
            let checked = self.runner.run(self.given.clone()).await?;
            let Verdict { passed, exit } = checked.check;
            let result =
                json!({"id": id, "output": checked.output, "is_error": !passed, "exit_code": exit});
            job.emit("tool_result", result).await?;
            job.emit("answer", checked).await
        }
        .boxed()
    }
}
