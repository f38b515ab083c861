//! The `acp` kind: any agent that speaks the Agent Client Protocol on stdio.
//!
//! Each prompt gets a new process. Requests for permission are answered by the seat's
//! rights, once each, and an enclosure holds the agent to those rights when it does not ask.

mod permission;
mod session;
mod steps;
mod usage;

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    CancelNotification, ContentBlock, InitializeRequest, PromptRequest, RequestPermissionOutcome,
    RequestPermissionRequest, RequestPermissionResponse, SessionNotification, SessionUpdate,
    TextContent, ToolCallStatus, ToolCallUpdate,
};
use agent_client_protocol::{
    Agent, Client, ErrorCode, Lines, UntypedMessage, on_receive_notification, on_receive_request,
};
use futures::{FutureExt, SinkExt, Stream, StreamExt, TryStreamExt, future};
use serde::Deserialize;
use serde_json::{Value, json};
use substrate_bus::{BoxFuture, Effect, Failure, Job, Mistake, Process, Producer, ProducerSpec};
use substrate_kernel::{ToolCall, ToolResult, Usage, Usd};
use tokio::io::AsyncRead;
use tokio::sync::mpsc;
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};
use tokio_util::io::{ReaderStream, StreamReader};
use tokio_util::sync::CancellationToken;

use self::steps::Steps;
use super::enclosure::explain_nesting;
use super::meter::{Meter, Tab};
use super::preset::complaint;
use super::recall::{AFRESH, Recall};
use super::{Enclosure, Workplace, check_length, command, with_env, workspace};
use crate::models::NO_ACCESS;
use crate::pricing::{Price, Pricing};
use crate::session::Session;
use crate::{Rights, rights};

const MAX_OUTPUT_BYTES: usize = 128 << 20;
const LAST_WORDS: Duration = Duration::from_millis(400);

/// What the connection tells the one who records it.
enum News {
    /// The prompt is sent next. With the session's id, if that can be resumed.
    Opened(Option<String>),
    Update(Box<SessionUpdate>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Acp {
    acp: Vec<String>,
    #[serde(default = "rights::least")]
    tools: Rights,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    unconfined: bool,
    price: Option<Price>,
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
    let asked: Acp = spec.parse()?;
    Ok(Arc::new(Acp {
        meter: meter.clone(),
        workplace: workplace.clone(),
        tools: asked.tools.min(most),
        ..asked
    }))
}

impl Producer for Acp {
    fn effect(&self) -> Effect {
        Effect::SideEffect
    }

    fn touches(&self) -> Vec<String> {
        let command = shell_words::join(&self.acp) + &with_env(&self.env);
        let may = if self.unconfined { "do all that you may" } else { rights::allowed(self.tools) };
        vec![format!("the ACP agent {command}, which may {may}")]
    }

    fn emits(&self) -> Option<Vec<String>> {
        Some(["answer", "tool_call", "tool_result", AFRESH].map(String::from).into())
    }

    fn grace(&self) -> Duration {
        super::TIME_TO_CLEAN_UP
    }

    fn run(self: Arc<Self>, job: Job) -> BoxFuture<'static, Result<(), Failure>> {
        async move {
            let mut recall = Recall::of(&job)?;
            // In an enclosure, its own folder is mounted where it looks.
            if self.unconfined || !substrate_sandbox::CAN_MOUNT {
                recall.note(Session::lend);
            }
            let pricing = Pricing { given: self.price, ..Pricing::default() };
            let mut tab = self.meter.open(&job, recall.whole.len(), pricing);
            let talked = loop {
                match self.converse(&job, &mut recall, &mut tab).await {
                    Err(failure) if recall.start_afresh(&job, &failure).await? => {}
                    talked => break talked,
                }
            };
            let counted = talked.as_ref().ok().map(|(response, heard)| {
                let so_far = Usage { cost_usd: heard.session_cost, ..Usage::ZERO };
                let part = recall.session.as_mut().map_or(so_far, |it| it.spent_of(so_far));
                Usage { cost_usd: part.cost_usd, ..usage::read(&response["usage"]) }
            });
            tab.finish(&self.acp[0], counted).await?;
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
        .boxed()
    }
}

impl Acp {
    /// The response to one prompt, and the text of its answer.
    async fn converse(
        &self,
        job: &Job,
        recall: &mut Recall,
        tab: &mut Tab,
    ) -> Result<(Value, Heard), Failure> {
        let enclosure = match self.tools {
            _ if self.unconfined => None,
            Rights::Read => Some(Enclosure::ReadingAgent),
            _ => Some(Enclosure::WritingAgent),
        };
        let session = recall.session.as_ref().map(|session| session.folder().to_owned());
        let command = command(job, &self.acp, &self.env)?;
        let command = self.workplace.around(command, enclosure, session).await?;
        let mut steps = Steps::new(&self.workplace).await?;
        let process = Process::with_grace(command, super::TIME_TO_CLEAN_UP)?;
        let (updates, received) = mpsc::channel(64);
        let (prompt, resumes) = (recall.prompt().into(), recall.resumes().map(Into::into));
        let talk = self.talk(job, prompt, resumes, process, updates);
        tokio::try_join!(talk, record(job, tab, &mut steps, recall, received))
    }

    async fn talk(
        &self,
        job: &Job,
        prompt: String,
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
        let (rights, cancelled) = (self.tools, CancellationToken::new());
        let (root, too_late, asked) = (folder.clone(), cancelled.clone(), updates.clone());

        let opened = updates.clone();
        let client = Client
            .v1()
            .on_receive_notification(
                async move |notification: SessionNotification, _| {
                    // The receiver is gone only when the job has already failed.
                    let _ = updates.send(News::Update(notification.update.into())).await;
                    Ok(())
                },
                on_receive_notification!(),
            )
            .on_receive_request(
                async move |request: RequestPermissionRequest, responder, _| {
                    // For some agents, this is the first that is heard of a call.
                    let update = SessionUpdate::ToolCallUpdate(request.tool_call.clone());
                    let _ = asked.send(News::Update(update.into())).await;
                    let outcome = if too_late.is_cancelled() {
                        RequestPermissionOutcome::Cancelled
                    } else {
                        permission::decide(&request, rights, &root)
                    };
                    responder.respond(RequestPermissionResponse::new(outcome))
                },
                on_receive_request!(),
            );
        let (mut has_greeted, mut can_resume) = (false, false);
        let session = client.connect_with(pipes, async |agent: ConnectionTo<Agent>| {
            let greeting = agent.send_request(InitializeRequest::new(ProtocolVersion::V1));
            let able = greeting.block_task().await?.agent_capabilities;
            (has_greeted, can_resume) = (true, session::can_resume(&able));
            let session = session::open(&agent, &able, folder, resumes).await?;
            let _ = opened.send(News::Opened(can_resume.then(|| session.to_string()))).await;
            let prompt = vec![ContentBlock::Text(TextContent::new(prompt))];
            let prompt = PromptRequest::new(session.clone(), prompt);
            // The library's own type for the response drops its token counts.
            let prompt = UntypedMessage::new("session/prompt", prompt)?;
            let mut response = std::pin::pin!(agent.send_request(prompt).block_task());
            tokio::select! {
                response = &mut response => return response,
                _ = job.cancelled() => cancelled.cancel(),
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

struct Heard {
    /// What followed the last tool call.
    text: String,
    session_cost: Option<Usd>,
}

/// Turns the session's updates into events.
async fn record(
    job: &Job,
    tab: &mut Tab,
    steps: &mut Steps,
    recall: &mut Recall,
    mut updates: mpsc::Receiver<News>,
) -> Result<Heard, Failure> {
    let mut session_cost = None;
    let (mut text, mut is_open, mut announced) = (String::new(), false, HashSet::new());
    while let Some(news) = updates.recv().await {
        let update = match news {
            News::Opened(id) => {
                id.map_or(Ok(()), |id| recall.name(&id))?;
                is_open = true;
                continue;
            }
            News::Update(update) if is_open => *update,
            // The history of a session that is being loaded.
            News::Update(_) => continue,
        };
        if matches!(
            update,
            SessionUpdate::AgentMessageChunk(_)
                | SessionUpdate::ToolCall(_)
                | SessionUpdate::ToolCallUpdate(_)
        ) {
            recall.note(Session::began);
        }
        steps.follow(&update).await?;
        // A call that was never announced is first heard of when it asks for permission.
        let update = match update {
            SessionUpdate::ToolCallUpdate(update)
                if !announced.contains(&update.tool_call_id) && is_pending(&update) =>
            {
                let Ok(call) = update.try_into() else { continue };
                SessionUpdate::ToolCall(call)
            }
            update => update,
        };
        let emitted = match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                let ContentBlock::Text(piece) = chunk.content else { continue };
                tab.hear(piece.text.len());
                text.push_str(&piece.text);
                check_length(text.len())?;
                job.delta(&piece.text).await
            }
            SessionUpdate::AgentThoughtChunk(chunk) => {
                let ContentBlock::Text(piece) = chunk.content else { continue };
                tab.hear(piece.text.len());
                continue;
            }
            SessionUpdate::ToolCall(call) => {
                announced.insert(call.tool_call_id.clone());
                if !std::mem::take(&mut text).is_empty() {
                    let _ = job.retract().await;
                }
                let (id, input) =
                    (call.tool_call_id.to_string(), call.raw_input.unwrap_or_default());
                tab.hear(input.to_string().len());
                job.emit("tool_call", ToolCall { id, name: call.title, input }).await
            }
            SessionUpdate::ToolCallUpdate(update) => {
                let is_error = match update.fields.status {
                    Some(ToolCallStatus::Completed) => false,
                    Some(ToolCallStatus::Failed) => true,
                    _ => continue,
                };
                let output = json!(update.fields.content.unwrap_or_default()).to_string();
                let id = update.tool_call_id.to_string();
                tab.send_result(output.len());
                job.emit("tool_result", ToolResult { id, output, is_error }).await
            }
            SessionUpdate::UsageUpdate(update) => {
                let dollars = update.cost.filter(|cost| cost.currency == "USD");
                session_cost = dollars.and_then(|it| Usd::from_dollars(it.amount)).or(session_cost);
                continue;
            }
            _ => continue,
        };
        // A cancelled job's events are refused, but the agent must still be heard out.
        if job.cancelled().now_or_never().is_none() {
            emitted?;
        }
    }
    Ok(Heard { text, session_cost })
}

fn is_pending(call: &ToolCallUpdate) -> bool {
    !matches!(call.fields.status, Some(ToolCallStatus::Completed | ToolCallStatus::Failed))
}
