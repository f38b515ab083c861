//! The `preset` kind: a coding agent's own command line, with the user's own login.
//!
//! It runs without the project's hooks and MCP servers, and is denied `.substrate`, secret files,
//! the user's credentials and other seats' sessions.

mod billing;
mod claude;
mod codex;
pub(super) mod complaint;
mod gemini;
mod program;
mod servers;
mod steps;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
pub use program::Preset;
use serde::Deserialize;
use serde_json::Value;
pub(crate) use servers::NO_SERVER;
use substrate_bus::{BoxFuture, Effect, Failure, Job, Mistake, Process, Producer, ProducerSpec};
use substrate_kernel::{Problem, Usage};

use self::program::{Launch, News, Task, text};
use self::servers::Servers;
use super::meter::{CallMeter, Meter};
use super::recall::{AFRESH, Recall};
use super::tracker::Calls;
use super::{TIME_TO_CLEAN_UP, Workplace, check_length, command, with_env, workspace};
use crate::models::Error;
use crate::session::Session;
use crate::{Price, Rights, rights};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    preset: Preset,
    /// The agent's own name for a model. It is not called `model`, which is a kind.
    preset_model: Option<String>,
    effort: Option<String>,
    price: Option<Price>,
    #[serde(default)]
    mcp: Vec<String>,
    #[serde(default = "rights::least")]
    tools: Rights,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(skip)]
    meter: Meter,
    #[serde(skip)]
    workplace: Workplace,
}

pub(super) fn build(
    spec: &ProducerSpec,
    meter: &Meter,
    workplace: &Workplace,
    most: Rights,
) -> Result<Arc<dyn Producer>, Mistake> {
    let asked: Settings = spec.parse()?;
    asked.effort_argument().map_err(|it| Mistake::new(format!("{it}."), it.hint()).at("effort"))?;
    Ok(Arc::new(Settings {
        meter: meter.clone(),
        workplace: workplace.clone(),
        tools: asked.tools.min(most),
        ..asked
    }))
}

impl Producer for Settings {
    fn effect(&self) -> Effect {
        Effect::SideEffect
    }

    fn touches(&self) -> Vec<String> {
        let (env, allowed) = (with_env(&self.env), rights::allowed(self.tools));
        let agent = format!("{} with your login{env}, which may {allowed}", self.preset);
        let servers = self.mcp.iter().map(|name| format!("your MCP server {name}"));
        std::iter::once(agent).chain(servers).collect()
    }

    fn emits(&self) -> Option<Vec<String>> {
        Some(["answer", "tool_call", "tool_result", AFRESH].map(String::from).into())
    }

    fn grace(&self) -> Duration {
        TIME_TO_CLEAN_UP
    }

    fn run(self: Arc<Self>, job: Job) -> BoxFuture<'static, Result<(), Failure>> {
        async move {
            let mut recall = Recall::of(&job)?;
            recall.note(Session::lend);
            let pricing = self.preset.pricing(self.preset_model.as_deref(), self.price);
            let (mut call_meter, mut counted) =
                (self.meter.open(&job, recall.whole.len(), pricing), None);
            let answer = loop {
                match self.converse(&job, &mut recall, &mut call_meter, &mut counted).await {
                    Err(failure) if recall.start_afresh(&job, &failure).await? => {}
                    answer => break answer,
                }
            };
            call_meter
                .finish(self.preset_model.as_deref().unwrap_or(self.preset.program()), counted)
                .await?;
            job.answer(&answer?).await
        }
        .boxed()
    }
}

impl Settings {
    fn effort_argument(&self) -> Result<Option<String>, Error> {
        self.effort.as_deref().map(|typed| self.preset.effort_argument(typed)).transpose()
    }

    async fn servers(&self, job: &Job) -> Result<Servers, Failure> {
        let known = match self.preset {
            Preset::Codex => Some(self.servers_of_codex(job).await?),
            _ if self.mcp.is_empty() => None,
            Preset::Claude => Some(servers::of_claude(job.folder())),
            Preset::Gemini => servers::of_gemini(),
        };
        known.iter().try_for_each(|known| servers::check(self.preset, &self.mcp, known))?;
        Ok(known.unwrap_or_default())
    }

    async fn servers_of_codex(&self, job: &Job) -> Result<Servers, Failure> {
        let mut command = command(job, &[self.preset.program().into()], &self.env)?;
        // Away from the project, whose own servers it might list.
        command.args(codex::list_servers()).current_dir("/");
        let (mut process, mut listed) = (Process::spawn(command)?, String::new());
        while let Some(line) = process.line().await? {
            listed += &line;
            check_length(listed.len())?;
        }
        process.exit().await.map_err(|failure| self.preset.failure(&failure.message))?;
        let listed: Vec<Value> = serde_json::from_str(&listed)
            .map_err(|_| self.preset.failure("It listed no MCP servers as JSON."))?;
        Ok(listed.into_iter().map(|server| (text(&server["name"]), server)).collect())
    }

    async fn converse(
        &self,
        job: &Job,
        recall: &mut Recall,
        call_meter: &mut CallMeter,
        counted: &mut Option<Usage>,
    ) -> Result<String, Failure> {
        let workspace = workspace(job).canonicalize()?;
        let servers = &self.servers(job).await?;
        let task = Task {
            prompt: recall.prompt(),
            kept_servers: &self.mcp,
            cache: recall.cache,
            is_saved: recall.session.is_some(),
            resumes: recall.resumes(),
            rights: self.tools,
            workspace: &workspace,
            servers,
        };
        let Launch { arguments, env, stdin, folder, scratch: _kept } = self.preset.launch(&task)?;
        let mut command = command(job, &[self.preset.program().into()], &self.env)?;
        command
            .args(arguments)
            .args(self.preset_model.iter().map(|name| format!("--model={name}")));
        command.args(self.effort_argument().map_err(Problem::from)?);
        command.envs(env).current_dir(folder.unwrap_or(workspace));
        let mut calls = Calls::new(self.workplace.hold(None).await?, self.preset.lag());
        let _tidy = (self.preset == Preset::Claude).then(|| claude::EmptyFolders::of(job.folder()));
        let mut process = Process::with(command, TIME_TO_CLEAN_UP, self.preset.log_mark())?;
        process.feed(stdin.into_bytes());
        let heard = tokio::select! {
            heard = self.listen(job, recall, &mut process, &mut calls, call_meter, counted) => heard,
            () = job.cancelled() => Err(Failure::new("cancelled", "it was stopped")),
        };
        match heard {
            Ok(Some(answer)) => {
                // It may still be saving a renewed login or clearing up, so it gets a moment to exit.
                let _ = tokio::time::timeout(TIME_TO_CLEAN_UP, process.exit()).await;
                Ok(answer)
            }
            Ok(None) => {
                let complaint = process.exit().await.err().map(|failure| failure.message);
                Err(self
                    .preset
                    .failure(complaint.as_deref().unwrap_or("It ended without an answer.")))
            }
            Err(failure) => {
                process.stop().await;
                Err(failure)
            }
        }
    }

    /// Until its answer, or the end of its output.
    async fn listen(
        &self,
        job: &Job,
        recall: &mut Recall,
        process: &mut Process,
        calls: &mut Calls,
        call_meter: &mut CallMeter,
        counted: &mut Option<Usage>,
    ) -> Result<Option<String>, Failure> {
        let (mut text, mut answer) = (String::new(), None);
        while answer.is_none()
            && let Some(line) = process.line().await?
        {
            self.preset.follow_log(&line, calls).await?;
            // Agents print the odd notice among their events.
            let event = serde_json::from_str(&line).unwrap_or_default();
            self.preset.follow_tasks(&event, calls).await?;
            call_meter.pricing.learn(&event);
            for news in self.preset.read(&event) {
                if matches!(news, News::StartOver | News::Call(_)) && !text.is_empty() {
                    text.clear();
                    job.retract().await?;
                }
                if matches!(news, News::Text(_) | News::Call(_)) {
                    // Gemini CLI takes a turn that is stopped out of its session again.
                    recall.note(if self.preset == Preset::Gemini {
                        Session::began
                    } else {
                        Session::heard
                    });
                }
                match news {
                    News::Session(id) => recall.name(&id)?,
                    News::Text(piece) => {
                        call_meter.hear(piece.len());
                        text.push_str(&piece);
                        check_length(text.len())?;
                        job.delta(&piece).await?;
                    }
                    News::StartOver => {}
                    News::Call(call) => {
                        calls.begin(&call.id, self.preset.step(&call)).await?;
                        call_meter.hear(call.input.to_string().len());
                        job.emit("tool_call", call).await?;
                    }
                    News::Result(result) => {
                        calls.end(&result.id, !result.is_error);
                        call_meter.send_result(result.output.len());
                        job.emit("tool_result", result).await?;
                    }
                    News::Usage(usage) => {
                        *counted = Some(billing::by_model(usage, &event, &call_meter.pricing))
                    }
                    News::UsageSoFar(total) => {
                        let session = recall.session.as_mut();
                        let part = session.map_or(total, |it| it.spent_of(total));
                        // Less than the turn's own count: the program has lost the earlier turns'.
                        let has_restarted = counted.is_some_and(|own| own.input > part.input);
                        *counted = Some(if has_restarted { total } else { part });
                    }
                    News::Done(whole) => {
                        recall.note(Session::answered);
                        answer = Some(whole.unwrap_or_else(|| text.clone()));
                    }
                    News::Failed(complaint) => return Err(self.preset.failure(&complaint)),
                }
            }
        }
        Ok(answer)
    }
}
