//! The `acp` kind: any agent that speaks the Agent Client Protocol on stdio.
//!
//! Each prompt gets a new process. Requests for permission are answered once each, by the seat's
//! rights or by the moderator, and a sandbox holds the agent to those rights when it does not ask.

mod permission;
mod prompt;
mod session;
mod steps;
mod updates;
mod usage;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    CancelNotification, ClientCapabilities, FileSystemCapabilities, InitializeRequest, McpServer,
    McpServerStdio, PromptRequest, RequestPermissionRequest, RequestPermissionResponse,
    SessionNotification, SessionUpdate, WriteTextFileRequest, WriteTextFileResponse,
};
use agent_client_protocol::{
    Agent, Client, ErrorCode, Lines, UntypedMessage, on_receive_notification, on_receive_request,
};
use futures::{SinkExt, Stream, StreamExt, TryStreamExt, future};
use serde::Deserialize;
use serde_json::{Value, json};
use substrate_bus::{Failure, Job, Process};
use substrate_kernel::Usage;
use tokio::io::AsyncRead;
use tokio::sync::mpsc;
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};
use tokio_util::io::{ReaderStream, StreamReader};

use self::permission::Permissions;
use self::prompt::Prompt;
use self::steps::Steps;
use self::updates::{Heard, News, record};
use super::child::{command, with_env, workspace};
use super::coding_agent::{Protocol, Settings, TIME_TO_CLEAN_UP};
use super::confinement::{Confinement, explain_nesting};
use super::meter::CallMeter;
use super::moderator::mcp;
use super::preset::complaint;
use super::recall::Recall;
use crate::models::NO_ACCESS;
use crate::pricing::Pricing;
use crate::session::Session;
use crate::{Rights, rights};

const MAX_OUTPUT_BYTES: usize = 128 << 20;
const LAST_WORDS: Duration = Duration::from_millis(400);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Acp {
    acp: Vec<String>,
    #[serde(default)]
    unconfined: bool,
}

impl Protocol for Acp {
    fn touches(&self, settings: &Settings) -> Vec<String> {
        let command = shell_words::join(&self.acp) + &with_env(&settings.env);
        let may =
            if self.unconfined { "do all that you may" } else { rights::allowed(settings.tools) };
        vec![format!("the ACP agent {command}, which may {may}")]
    }

    async fn run(&self, settings: &Settings, job: &Job) -> Result<(), Failure> {
        let mut recall = Recall::of(job)?;
        // In a sandbox, its own folder is mounted where it looks.
        if self.unconfined || !substrate_sandbox::CAN_MOUNT {
            recall.note(Session::lend);
        }
        let pricing = Pricing { given: settings.price, ..Pricing::default() };
        let mut call_meter = settings.meter.open(job, recall.whole.len(), pricing);
        let talked = loop {
            match self.converse(settings, job, &mut recall, &mut call_meter).await {
                Err(failure) if recall.start_afresh(job, &failure).await? => {}
                talked => break talked,
            }
        };
        let counted = talked.as_ref().ok().map(|(response, heard)| {
            let so_far = Usage { cost_usd: heard.session_cost, ..Usage::ZERO };
            let part = recall.session.as_mut().map_or(so_far, |it| it.spent_of(so_far));
            Usage { cost_usd: part.cost_usd, ..usage::read(&response["usage"]) }
        });
        call_meter.finish(&self.acp[0], counted).await?;
        let (response, Heard { text, .. }) = talked.map_err(explain_nesting)?;
        if response["stopReason"] != "cancelled" {
            recall.note(Session::answered);
        }
        match response["stopReason"].as_str() {
            Some("end_turn") => job.answer(&text).await,
            Some("max_tokens") if !text.trim().is_empty() => {
                job.emit("answer", json!({"text": text, "truncated": true})).await
            }
            _ => {
                let reason = &response["stopReason"];
                let message = format!("The agent stopped with the reason {reason}.");
                Err(Failure::new("agent_failed", message))
            }
        }
    }
}

impl Acp {
    /// The response to one prompt, and the text of its answer.
    async fn converse(
        &self,
        settings: &Settings,
        job: &Job,
        recall: &mut Recall,
        call_meter: &mut CallMeter,
    ) -> Result<(Value, Heard), Failure> {
        let confinement = match settings.tools {
            _ if self.unconfined => None,
            Rights::Read => Some(Confinement::ReadingAgent),
            _ => Some(Confinement::WritingAgent),
        };
        let session = recall.session.as_ref().map(|session| session.folder().to_owned());
        let command = command(job, &self.acp, &settings.env)?;
        let command = settings.workplace.around(command, confinement, session).await?;
        let mut steps = Steps::new(&settings.workplace).await?;
        let process = Process::with(command, TIME_TO_CLEAN_UP, None)?.called(&self.acp[0]);
        let (updates, received) = mpsc::channel(64);
        let media = recall.media().into_iter().cloned().collect();
        let prompt = Prompt { text: recall.prompt().into(), media };
        let resumes = recall.resumes().map(Into::into);
        let talk = self.talk(settings, job, prompt, resumes, process, updates);
        tokio::try_join!(talk, record(job, call_meter, &mut steps, recall, received))
    }

    async fn talk(
        &self,
        settings: &Settings,
        job: &Job,
        prompt: Prompt,
        resumes: Option<String>,
        mut process: Process,
        updates: mpsc::Sender<News>,
    ) -> Result<Value, Failure> {
        let folder = workspace(job).canonicalize()?;
        let stdin = process.stdin.take().expect("a new process has its pipes");
        let stdout = process.stdout.take().expect("a new process has its pipes");
        let is_over = Arc::new(AtomicBool::new(false));
        let requests = FramedWrite::new(stdin, LinesCodec::new());
        let requests = SinkExt::<String>::sink_map_err(requests, io::Error::other);
        let pipes = Lines::new(requests, messages(stdout, is_over.clone()));
        let (rights, workplace) = (settings.tools, &settings.workplace);
        let moderator = mcp::Server::start(job, workplace, rights);
        let servers = moderator.iter().map(|it| {
            McpServer::Stdio(
                McpServerStdio::new(mcp::SERVER, &it.program).args(it.arguments.clone()),
            )
        });
        let servers = servers.collect();
        // Its sandbox can't be widened while it runs, so we make the edits that are allowed.
        let files = FileSystemCapabilities::new()
            .write_text_file(moderator.is_some() && rights == Rights::Read && !self.unconfined);
        let hello = InitializeRequest::new(ProtocolVersion::V1)
            .client_capabilities(ClientCapabilities::new().fs(files));

        let permissions = Arc::new(Permissions::new(rights, folder.clone(), job, workplace));
        let [of_updates, of_writes] = [&permissions; 2].map(Arc::clone);
        let (asked, opened) = (updates.clone(), updates.clone());
        let client = Client
            .v1()
            .on_receive_notification(
                async move |notification: SessionNotification, _| {
                    of_updates.follow(&notification.update);
                    // The receiver is gone only when the job has already failed.
                    let _ = updates.send(News::Update(notification.update.into())).await;
                    Ok(())
                },
                on_receive_notification!(),
            )
            .on_receive_request(
                async move |request: RequestPermissionRequest,
                            responder,
                            agent: ConnectionTo<Agent>| {
                    // For some agents, this is the first that is heard of a call.
                    let update = SessionUpdate::ToolCallUpdate(request.tool_call.clone());
                    let _ = asked.send(News::Update(update.into())).await;
                    let (permissions, asked) = (permissions.clone(), asked.clone());
                    // No other message is read until a handler returns.
                    agent.spawn(async move {
                        let outcome = permissions.decide(request, asked).await;
                        responder.respond(RequestPermissionResponse::new(outcome))
                    })
                },
                on_receive_request!(),
            )
            .on_receive_request(
                async move |request: WriteTextFileRequest, responder, _| match of_writes
                    .write(request)
                    .await
                {
                    Ok(()) => responder.respond(WriteTextFileResponse::new()),
                    Err(failure) => responder.respond_with_internal_error(failure.message),
                },
                on_receive_request!(),
            );
        let (mut has_greeted, mut can_resume) = (false, false);
        let session = client.connect_with(pipes, async |agent: ConnectionTo<Agent>| {
            let greeting = agent.send_request(hello);
            let greeting = greeting.block_task().await?;
            let (able, name) = (greeting.agent_capabilities, greeting.agent_info.map(|it| it.name));
            (has_greeted, can_resume) = (true, session::can_resume(&able));
            let session = session::open(&agent, &able, folder, resumes, servers).await?;
            let _ = opened.send(News::Opened(can_resume.then(|| session.to_string()))).await;
            let prompt = prompt.into_blocks(&able.prompt_capabilities, name.as_deref(), job).await;
            let prompt = PromptRequest::new(session.clone(), prompt);
            // The library's own type for the response drops its token counts.
            let prompt = UntypedMessage::new("session/prompt", prompt)?;
            let mut response = std::pin::pin!(agent.send_request(prompt).block_task());
            tokio::select! {
                response = &mut response => return response.map(|it| usage::with_whole_total(it, name)),
                () = job.cancelled() => {}
            }
            agent.send_notification(CancelNotification::new(session))?;
            response.await
        });
        let error = match session.await {
            Ok(response) if can_resume => {
                // Its input has closed, and it may still be saving the session.
                let _ = tokio::time::timeout(LAST_WORDS, process.exit()).await;
                return Ok(response);
            }
            Ok(response) => return Ok(response),
            Err(error) => error,
        };
        if is_over.load(Ordering::Relaxed) {
            let message = format!("The agent printed more than {} MiB.", MAX_OUTPUT_BYTES >> 20);
            return Err(Failure::new("too_large", message).hint("Give it a smaller task."));
        }
        let message = format!("The agent failed: {error}");
        if error.code == ErrorCode::AUTH_REQUIRED || i32::from(error.code) == 401 {
            return Err(Failure::new(NO_ACCESS, message).hint("Run it by itself, and sign in."));
        }
        if let Some(failure) = complaint::sort(&message, self.acp.first().map_or("", |it| it)) {
            return Err(failure);
        }
        // If it died, its last words say more than the broken pipe does.
        let message = match tokio::time::timeout(LAST_WORDS, process.exit()).await {
            Ok(Err(died)) => return Err(died),
            Ok(Ok(())) if !has_greeted => {
                "The program exited without answering `initialize`.".into()
            }
            _ => message,
        };
        Err(Failure::new("agent_failed", message).hint("Check that the command speaks ACP."))
    }
}

/// The lines that can be messages. The library would queue a complaint about each other one, for an
/// agent that may never read them.
fn messages(
    stdout: impl AsyncRead + Send + 'static,
    is_over: Arc<AtomicBool>,
) -> impl Stream<Item = io::Result<String>> + Send + 'static {
    let mut printed = 0;
    let bounded = ReaderStream::with_capacity(stdout, 64 << 10).map(move |chunk| {
        printed += chunk.as_ref().map_or(0, |chunk| chunk.len());
        is_over.store(printed > MAX_OUTPUT_BYTES, Ordering::Relaxed);
        if printed > MAX_OUTPUT_BYTES { Err(io::ErrorKind::FileTooLarge.into()) } else { chunk }
    });
    let lines = FramedRead::new(StreamReader::new(bounded), LinesCodec::new());
    lines
        .map_err(io::Error::other)
        .try_filter(|line| future::ready(line.trim_start().starts_with('{')))
}
