//! The `acp` kind: any agent that speaks the Agent Client Protocol on stdio.
//!
//! Each prompt gets a new process and session. Requests for permission are answered by the seat's
//! rights, once each; what the agent does without asking is beyond our reach.

use std::collections::BTreeMap;
use std::path::{Component, Path};
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    CancelNotification, ContentBlock, InitializeRequest, NewSessionRequest, PermissionOptionKind,
    PromptRequest, PromptResponse, RequestPermissionOutcome, RequestPermissionRequest,
    RequestPermissionResponse, SelectedPermissionOutcome, SessionNotification, SessionUpdate,
    StopReason, TextContent, ToolCallStatus, ToolKind,
};
use agent_client_protocol::{
    Agent, ByteStreams, Client, ErrorCode, on_receive_notification, on_receive_request,
};
use futures::FutureExt;
use serde::Deserialize;
use serde_json::json;
use substrate_bus::{BoxFuture, Effect, Failure, Job, Mistake, Process, Producer, ProducerSpec};
use substrate_kernel::{ToolCall, ToolResult};
use tokio::io::AsyncReadExt;
use tokio::sync::mpsc;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};
use tokio_util::sync::CancellationToken;

use super::{Prompt, check_length, command, with_env, workspace};
use crate::models::NO_ACCESS;
use crate::{Rights, rights};

/// The protocol's library reads whole lines, so only this bounds its memory.
const MAX_OUTPUT_BYTES: u64 = 128 << 20;
const GRACE: Duration = Duration::from_millis(400);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Acp {
    acp: Vec<String>,
    #[serde(default = "rights::least")]
    tools: Rights,
    #[serde(default)]
    env: BTreeMap<String, String>,
}

pub(super) fn build(spec: &ProducerSpec) -> Result<Arc<dyn Producer>, Mistake> {
    Ok(Arc::new(spec.parse::<Acp>()?))
}

impl Producer for Acp {
    fn effect(&self) -> Effect {
        Effect::SideEffect
    }

    fn touches(&self) -> Vec<String> {
        let command = shell_words::join(&self.acp) + &with_env(&self.env);
        vec![format!("the ACP agent {command}, which may {}", rights::allowed(self.tools))]
    }

    fn emits(&self) -> Option<Vec<String>> {
        Some(["answer", "tool_call", "tool_result"].map(String::from).into())
    }

    fn grace(&self) -> Duration {
        GRACE
    }

    fn run(self: Arc<Self>, job: Job) -> BoxFuture<'static, Result<(), Failure>> {
        async move {
            let process = Process::spawn(command(&job, &self.acp, &self.env)?)?;
            let (updates, received) = mpsc::channel(64);
            let talk = self.talk(&job, process, updates);
            let (response, text) = tokio::try_join!(talk, record(&job, received))?;
            match response.stop_reason {
                StopReason::EndTurn => job.answer(&text).await,
                StopReason::MaxTokens if !text.trim().is_empty() => {
                    job.emit("answer", json!({"text": text, "truncated": true})).await
                }
                reason => {
                    let message = format!("The agent stopped with the reason {}.", json!(reason));
                    Err(Failure::new("agent_failed", message))
                }
            }
        }
        .boxed()
    }
}

impl Acp {
    async fn talk(
        &self,
        job: &Job,
        mut process: Process,
        updates: mpsc::Sender<SessionUpdate>,
    ) -> Result<PromptResponse, Failure> {
        let Prompt { prompt } = job.input()?;
        let folder = workspace(job).canonicalize()?;
        let stdin = process.stdin.take().expect("a new process has its pipes");
        let stdout = process.stdout.take().expect("a new process has its pipes");
        let pipes = ByteStreams::new(stdin.compat_write(), stdout.take(MAX_OUTPUT_BYTES).compat());
        let (rights, cancelled) = (self.tools, CancellationToken::new());
        let (root, too_late) = (folder.clone(), cancelled.clone());

        let client = Client
            .v1()
            .on_receive_notification(
                async move |notification: SessionNotification, _| {
                    // The receiver is gone only when the job has already failed.
                    let _ = updates.send(notification.update).await;
                    Ok(())
                },
                on_receive_notification!(),
            )
            .on_receive_request(
                async move |request: RequestPermissionRequest, responder, _| {
                    let outcome = if too_late.is_cancelled() {
                        RequestPermissionOutcome::Cancelled
                    } else {
                        decide(&request, rights, &root)
                    };
                    responder.respond(RequestPermissionResponse::new(outcome))
                },
                on_receive_request!(),
            );
        let mut has_greeted = false;
        let session = client.connect_with(pipes, async |agent: ConnectionTo<Agent>| {
            agent.send_request(InitializeRequest::new(ProtocolVersion::V1)).block_task().await?;
            has_greeted = true;
            let session = agent.send_request(NewSessionRequest::new(folder)).block_task().await?;
            let prompt = vec![ContentBlock::Text(TextContent::new(prompt))];
            let prompt = PromptRequest::new(session.session_id.clone(), prompt);
            let mut response = std::pin::pin!(agent.send_request(prompt).block_task());
            tokio::select! {
                response = &mut response => return response,
                _ = job.cancelled() => cancelled.cancel(),
            }
            agent.send_notification(CancelNotification::new(session.session_id))?;
            response.await
        });
        let error = match session.await {
            Ok(response) => return Ok(response),
            Err(error) => error,
        };
        let message = format!("The agent failed: {error}");
        if error.code == ErrorCode::AUTH_REQUIRED || i32::from(error.code) == 401 {
            return Err(Failure::new(NO_ACCESS, message).hint("Run it by itself, and sign in."));
        }
        // If it died, its last words say more than the broken pipe does.
        let message = match tokio::time::timeout(GRACE, process.exit()).await {
            Ok(Err(died)) => return Err(died),
            Ok(Ok(())) if !has_greeted => {
                "The program exited without answering `initialize`.".into()
            }
            _ => message,
        };
        Err(Failure::new("agent_failed", message).hint("Check that the command speaks ACP."))
    }
}

fn decide(
    request: &RequestPermissionRequest,
    rights: Rights,
    root: &Path,
) -> RequestPermissionOutcome {
    let call = &request.tool_call.fields;
    let needs = match call.kind.unwrap_or_default() {
        ToolKind::Read | ToolKind::Search | ToolKind::Think => Some(Rights::Read),
        ToolKind::Edit | ToolKind::Delete | ToolKind::Move => Some(Rights::Write),
        // Another mode could stop it asking.
        ToolKind::SwitchMode | ToolKind::Fetch => None,
        _ => Some(Rights::Exec),
    };
    let is_open = |path: &Path| {
        root.join(path).strip_prefix(root).is_ok_and(|inside| {
            inside.components().all(|part| match part {
                Component::Normal(name) => !substrate_tools::is_closed(name),
                _ => false,
            })
        })
    };
    let is_allowed = needs.is_some_and(|needs| rights >= needs)
        && call.locations.iter().flatten().all(|location| is_open(&location.path));
    let wanted =
        if is_allowed { PermissionOptionKind::AllowOnce } else { PermissionOptionKind::RejectOnce };
    match request.options.iter().find(|option| option.kind == wanted) {
        Some(option) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
            option.option_id.clone(),
        )),
        None => RequestPermissionOutcome::Cancelled,
    }
}

/// Turns the session's updates into events, and returns the text after its last tool call.
async fn record(job: &Job, mut updates: mpsc::Receiver<SessionUpdate>) -> Result<String, Failure> {
    let mut text = String::new();
    while let Some(update) = updates.recv().await {
        let emitted = match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                let ContentBlock::Text(piece) = chunk.content else { continue };
                text.push_str(&piece.text);
                check_length(text.len())?;
                job.delta(&piece.text).await
            }
            SessionUpdate::ToolCall(call) => {
                if !std::mem::take(&mut text).is_empty() {
                    let _ = job.retract().await;
                }
                let (id, input) =
                    (call.tool_call_id.to_string(), call.raw_input.unwrap_or_default());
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
                job.emit("tool_result", ToolResult { id, output, is_error }).await
            }
            _ => continue,
        };
        // A cancelled job's events are refused, but the agent must still be heard out.
        if job.cancelled().now_or_never().is_none() {
            emitted?;
        }
    }
    Ok(text)
}
