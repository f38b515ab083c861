//! The `tool` kind: one tool call. A call that fails or is refused still gives a `tool_result`,
//! since a model has to be told.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures::FutureExt;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use substrate_bus::{BoxFuture, Effect, Failure, Job, Mistake, Producer, ProducerSpec};
use substrate_kernel::{Problem, ToolCall};
use substrate_tools::{Cancel, Outcome, Rights, Toolbox};
use substrate_workspace::StepKind;

use super::Workplace;
use super::moderator::{ASKED, RESPONDED, tools};
use super::tracker::Hold;

/// Time for a cancelled command's processes to be gone before the run reports its end.
const GRACE: std::time::Duration = std::time::Duration::from_millis(500);

/// What a run's tool producers share, so that their commands meet in one sandbox.
pub(super) struct Shared {
    /// The most that any of them may do; `None` for no tools at all.
    ceiling: Option<Rights>,
    workplace: Workplace,
    toolboxes: Mutex<BTreeMap<(PathBuf, Rights), Arc<Toolbox>>>,
}

impl Shared {
    pub fn new(ceiling: Option<Rights>, workplace: Workplace) -> Arc<Self> {
        Arc::new(Self { ceiling, workplace, toolboxes: Mutex::default() })
    }

    fn toolbox(&self, root: PathBuf, rights: Rights) -> Result<Arc<Toolbox>, Problem> {
        let mut open = self.toolboxes.lock();
        let checkout = self.workplace.checkout();
        let checkout = checkout.filter(|it| {
            root == it.folder || root.canonicalize().is_ok_and(|root| root == it.origin.project)
        });
        let key = (checkout.as_ref().map_or(root, |it| it.folder.clone()), rights);
        if !open.contains_key(&key) {
            let toolbox = match checkout {
                Some(checkout) => Toolbox::in_checkout(&checkout, rights)?,
                None => Toolbox::open(&key.0, rights)?,
            };
            open.insert(key.clone(), Arc::new(toolbox));
        }
        Ok(Arc::clone(&open[&key]))
    }
}

/// The type parameter is `Value` until the templates are rendered.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings<Place = Workspace> {
    tool: Rights,
    workspace: Option<Place>,
    /// It is a seat's, whose calls may wait for the moderator.
    #[serde(default)]
    moderated: bool,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Workspace {
    Project,
    /// A folder beside the run's record.
    Own,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Input {
    id: Option<String>,
    name: String,
    #[serde(default)]
    input: Value,
}

struct Tool {
    shared: Arc<Shared>,
    rights: Rights,
    is_moderated: bool,
}

pub(super) fn build(
    spec: &ProducerSpec,
    shared: &Arc<Shared>,
) -> Result<Arc<dyn Producer>, Mistake> {
    let Settings { tool: rights, moderated, .. } = spec.parse::<Settings<Value>>()?;
    Ok(Arc::new(Tool { shared: Arc::clone(shared), rights, is_moderated: moderated }))
}

impl Producer for Tool {
    fn effect(&self) -> Effect {
        Effect::SideEffect
    }

    fn touches(&self) -> Vec<String> {
        vec![format!("sandboxed tools with {} rights", crate::rights::name(Some(self.rights)))]
    }

    fn emits(&self) -> Option<Vec<String>> {
        let in_turn = [ASKED, RESPONDED].into_iter().filter(|_| self.is_moderated);
        Some(["tool_result"].into_iter().chain(in_turn).map(String::from).collect())
    }

    fn grace(&self) -> std::time::Duration {
        GRACE
    }

    fn run(self: Arc<Self>, job: Job) -> BoxFuture<'static, Result<(), Failure>> {
        async move { self.call(&job).await }.boxed()
    }
}

impl Tool {
    async fn call(&self, job: &Job) -> Result<(), Failure> {
        let refusal = || {
            Failure::new("no_tools", "This run may use no tools.").hint("Give the agent `--tools`.")
        };
        let rights = self.shared.ceiling.ok_or_else(refusal)?.min(self.rights);
        let (Input { id, name, input }, root) = (job.input()?, workspace(job)?);
        // Models repeat their ids, and a repeated id would get the first call's result.
        let call = ToolCall { id: format!("{}/{}", job.run_id(), job.start()), name, input };

        let (workplace, is_in_project) = (&self.shared.workplace, root == job.folder());
        let needs = tools::need(&call.name, rights).filter(|_| is_in_project && self.is_moderated);
        let mut by_moderator = match needs {
            Some(needs) => tools::request(job, workplace, &call, needs).await?,
            None => None,
        };
        // Otherwise the policy refuses it, as a tool that it does not allow or know.
        if needs.is_some() && workplace.moderator.offers_tools() {
            by_moderator.get_or_insert_with(tools::nobody_there);
        }
        let (outcome, may_change_files) = match by_moderator {
            Some(outcome) => (outcome, true),
            None => {
                let step = match step(&call, rights).filter(|_| is_in_project) {
                    Some(kind) => workplace.hold(Some(kind)).await?,
                    None => None,
                };
                let (shared, has_step) = (Arc::clone(&self.shared), step.is_some());
                (run(job, call, step, move || shared.toolbox(root, rights)).await?, has_step)
            }
        };
        let mut data = event(id.unwrap_or_else(|| job.actor().to_string()), outcome);
        if let Some(diff) = may_change_files.then(|| self.shared.workplace.new_diff()).flatten() {
            data["diff"] = diff.into();
        }
        job.emit("tool_result", data).await
    }
}

/// It is stopped with the job, or when the future is dropped. `step` lasts as long as the call.
pub(super) async fn run(
    job: &Job,
    call: ToolCall,
    step: Option<Hold>,
    toolbox: impl FnOnce() -> Result<Arc<Toolbox>, Problem> + Send + 'static,
) -> Result<Outcome, Failure> {
    let cancel = Cancel::default();
    let stops_the_call = cancel.on_drop();
    let mut running = tokio::task::spawn_blocking(move || {
        let _step = step;
        toolbox().map(|toolbox| toolbox.call(&call, &cancel))
    });
    let ran = tokio::select! {
        ran = &mut running => ran,
        () = job.cancelled() => {
            drop(stops_the_call);
            running.await
        }
    };
    Ok(ran.map_err(|error| error.to_string())??)
}

/// `None` for a call that can change nothing.
pub(super) fn step(call: &ToolCall, rights: Rights) -> Option<StepKind> {
    let tool = substrate_tools::Tool::named(&call.name).filter(|it| rights.tools().contains(it))?;
    match (tool, call.input["path"].as_str()) {
        (substrate_tools::Tool::Bash, _) => Some(StepKind::Command),
        (_, path) => Some(StepKind::Edit(vec![path.filter(|_| tool.changes())?.into()])),
    }
}

fn workspace(job: &Job) -> Result<PathBuf, Failure> {
    let is_own = job.settings::<Settings>()?.workspace == Some(Workspace::Own);
    if !is_own || job.scratch().is_some() {
        return Ok(super::child::workspace(job).into());
    }
    let folder = job.record().folder().join("workspace");
    std::fs::create_dir_all(&folder)?;
    // A record may have come with a cloned project.
    if folder.is_symlink() {
        return Err(format!("`{}` is a link, not the run's own folder.", folder.display()).into());
    }
    Ok(folder)
}

/// Times and the journal's ids are left out, so that a live replay can give the same event.
fn event(id: String, outcome: Outcome) -> Value {
    let mut event = json!({"id": id, "output": outcome.output, "is_error": outcome.is_error});
    if let Some(status) = outcome.exit_code {
        event["exit_code"] = status.into();
    }
    let files = outcome.effects.into_iter().filter(|effect| effect.path.is_some());
    let changed: Vec<_> = files
        .map(|it| json!({"path": it.path, "kind": it.kind, "before": it.before, "after": it.after}))
        .collect();
    if !changed.is_empty() {
        event["changed"] = changed.into();
    }
    event
}
