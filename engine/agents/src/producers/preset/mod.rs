//! The `preset` kind: a coding agent's own command line, with the user's own login.
//!
//! It runs without the project's hooks and MCP servers, and is denied `.substrate`, secret files,
//! the user's credentials and other seats' sessions.

mod billing;
mod claude;
mod codex;
pub(super) mod complaint;
mod gemini;
mod notes;
mod program;
mod servers;
mod steps;

use std::io;

use serde::Deserialize;
use serde_json::{Map, Value};
use substrate_bus::{Failure, Job, Mistake, Process};
use substrate_kernel::{Problem, Usage};

use self::notes::OpenInput;
use self::program::{Launch, News, Task, text};
use self::servers::Servers;
use super::child::{check_length, command, with_env, workspace};
use super::coding_agent::{Protocol, Settings, TIME_TO_CLEAN_UP};
use super::meter::CallMeter;
use super::moderator::{Moderator, mcp};
use super::recall::Recall;
use super::tracker::Calls;
use crate::models::Error;
use crate::session::Session;
use crate::{Preset, Rights, rights};

/// A program at work.
struct Running<'a> {
    process: Process,
    /// For one that takes notes as it works.
    input: Option<OpenInput>,
    moderator: &'a Moderator,
}

impl Running<'_> {
    /// The next line of its output. Meanwhile it is sent the notes that come.
    async fn line(&mut self, job: &Job, recall: &mut Recall) -> Result<Option<String>, Failure> {
        let Some(input) = &mut self.input else { return self.process.line().await };
        loop {
            let notes = tokio::select! {
                line = self.process.line() => return line,
                notes = self.moderator.next_notes() => notes,
            };
            for note in notes {
                input.send(job, &note).await?;
                // For a second try, should its session turn out to be lost.
                recall.whole += &format!("\n{note}");
            }
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CommandLine {
    preset: Preset,
    /// The agent's own name for a model. It is not called `model`, which is a kind.
    preset_model: Option<String>,
    effort: Option<String>,
    #[serde(default)]
    mcp: Vec<String>,
}

impl Protocol for CommandLine {
    fn check(&self) -> Result<(), Mistake> {
        let mistake = |it: Error| Mistake::new(format!("{it}."), it.hint()).at("effort");
        self.effort_argument().map(drop).map_err(mistake)
    }

    fn touches(&self, settings: &Settings) -> Vec<String> {
        let (env, allowed) = (with_env(&settings.env), rights::allowed(settings.tools));
        let agent = format!("{} with your login{env}, which may {allowed}", self.preset);
        let servers = self.mcp.iter().map(|name| format!("your MCP server {name}"));
        std::iter::once(agent).chain(servers).collect()
    }

    async fn run(&self, settings: &Settings, job: &Job) -> Result<(), Failure> {
        let mut recall = Recall::of(job)?;
        recall.note(Session::lend);
        let pricing = self.preset.pricing(self.preset_model.as_deref(), settings.price);
        let (mut call_meter, mut counted) =
            (settings.meter.open(job, recall.whole.len(), pricing), None);
        let answer = loop {
            match self.converse(settings, job, &mut recall, &mut call_meter, &mut counted).await {
                Err(failure) if recall.start_afresh(job, &failure).await? => {}
                answer => break answer,
            }
        };
        call_meter
            .finish(self.preset_model.as_deref().unwrap_or(self.preset.program()), counted)
            .await?;
        job.answer(&answer?).await
    }
}

impl CommandLine {
    fn effort_argument(&self) -> Result<Option<String>, Error> {
        self.effort.as_deref().map(|typed| self.preset.effort_argument(typed)).transpose()
    }

    async fn servers(&self, settings: &Settings, job: &Job) -> Result<Servers, Failure> {
        let known = match self.preset {
            Preset::Codex => Some(self.servers_of_codex(settings, job).await?),
            _ if self.mcp.is_empty() => None,
            Preset::Claude => Some(servers::of_claude(job.folder())),
            Preset::Gemini => servers::of_gemini(),
        };
        known.iter().try_for_each(|known| servers::check(self.preset, &self.mcp, known))?;
        Ok(known.unwrap_or_default())
    }

    async fn servers_of_codex(&self, settings: &Settings, job: &Job) -> Result<Servers, Failure> {
        let mut command = command(job, &[self.preset.program().into()], &settings.env)?;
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
        settings: &Settings,
        job: &Job,
        recall: &mut Recall,
        call_meter: &mut CallMeter,
        counted: &mut Option<Usage>,
    ) -> Result<String, Failure> {
        let workspace = workspace(job).canonicalize()?;
        let servers = &self.servers(settings, job).await?;
        // Codex runs commands at every level, and so `write` is all that it can be granted.
        let is_most = self.preset == Preset::Codex && settings.tools == Rights::Write;
        let granted = if is_most { Rights::Exec } else { settings.tools };
        let moderator = mcp::Server::start(job, &settings.workplace, granted);
        let task = Task {
            moderator: moderator.as_ref(),
            prompt: recall.prompt(),
            media: &recall.media(),
            kept_servers: &self.mcp,
            cache: recall.cache,
            is_saved: recall.session.is_some(),
            resumes: recall.resumes(),
            rights: settings.tools,
            workspace: &workspace,
            servers,
        };
        let Launch { arguments, env, stdin, folder, scratch: _kept } = self.preset.launch(&task)?;
        let mut command = command(job, &[self.preset.program().into()], &settings.env)?;
        command
            .args(arguments)
            .args(self.preset_model.iter().map(|name| format!("--model={name}")));
        command.args(self.effort_argument().map_err(Problem::from)?);
        command.envs(env).current_dir(folder.unwrap_or(workspace));
        let command = settings.workplace.in_checkout(command).await?;
        let agent = settings.workplace.hold(None).await?;
        let mut calls = Calls::new(&settings.workplace, agent, self.preset.lag());
        let checkout = settings.workplace.checkout();
        let top = checkout.as_ref().map_or(job.folder(), |it| &it.folder);
        let _tidy = (self.preset == Preset::Claude).then(|| claude::Leftovers::in_folder(top));
        let mut process = Process::with(command, TIME_TO_CLEAN_UP, self.preset.log_mark())?
            .called(self.preset.program());
        let input = match self.preset {
            Preset::Claude => Some(OpenInput::new(&mut process, stdin)),
            Preset::Codex | Preset::Gemini => {
                process.feed(stdin.into_bytes());
                None
            }
        };
        let mut running = Running { process, input, moderator: &settings.workplace.moderator };
        let heard = tokio::select! {
            heard = self.listen(job, recall, &mut running, &mut calls, call_meter, counted) => heard,
            () = job.cancelled() => Err(Failure::new("cancelled", "it was stopped")),
        };
        let Running { process, input, .. } = running;
        drop(input);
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
        running: &mut Running<'_>,
        calls: &mut Calls,
        call_meter: &mut CallMeter,
        counted: &mut Option<Usage>,
    ) -> Result<Option<String>, Failure> {
        let (mut text, mut answer) = (String::new(), None);
        while answer.is_none()
            && let Some(line) = running.line(job, recall).await?
        {
            self.preset.follow_log(&line, calls).await?;
            // Agents print the odd notice among their events.
            let event = serde_json::from_str(&line).unwrap_or_default();
            if running.input.as_mut().is_some_and(|input| input.is_outdated(&event)) {
                continue;
            }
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
                        job.emit(
                            "tool_result",
                            calls.result(result, self.preset.told(&event, job)),
                        )
                        .await?;
                    }
                    News::Retry(retry) => job.emit("retry", retry).await?,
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

impl Preset {
    fn launch(self, task: &Task) -> io::Result<Launch> {
        match self {
            Self::Claude => claude::launch(task),
            Self::Codex => codex::launch(task),
            Self::Gemini => gemini::launch(task),
        }
    }

    fn read(self, event: &Value) -> Vec<News> {
        match self {
            Self::Claude => claude::read(event),
            Self::Codex => codex::read(event),
            Self::Gemini => gemini::read(event),
        }
    }

    /// What the event with a call's result says besides.
    fn told(self, event: &Value, job: &Job) -> Map<String, Value> {
        let told = match self {
            Self::Claude => {
                let project = workspace(job).canonicalize().unwrap_or_default();
                claude::diff(event, &project).map(|diff| ("diff".into(), diff.into()))
            }
            Self::Codex => {
                event["item"]["exit_code"].as_i64().map(|it| ("exit_code".into(), it.into()))
            }
            Self::Gemini => None,
        };
        told.into_iter().collect()
    }

    fn failure(self, complaint: &str) -> Failure {
        let (message, program) = (format!("{self} failed: {}", complaint.trim()), self.program());
        complaint::sort(&message, program).unwrap_or_else(|| {
            Failure::new("agent_failed", message).hint(format!("Try `{program}` by itself."))
        })
    }
}
