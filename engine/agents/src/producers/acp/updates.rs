//! Records what an ACP agent says and does during one prompt.

use std::collections::HashSet;

use agent_client_protocol::v1::schema::{
    ContentBlock, SessionUpdate, ToolCallStatus, ToolCallUpdate,
};
use futures::FutureExt;
use serde_json::{Map, json};
use substrate_bus::{Failure, Job};
use substrate_kernel::{ToolCall, ToolResult, Usd};
use tokio::sync::mpsc;

use super::steps::Steps;
use crate::producers::child::check_length;
use crate::producers::meter::CallMeter;
use crate::producers::recall::Recall;
use crate::session::Session;

/// What the connection tells the one who records it.
pub(super) enum News {
    /// The prompt is sent next. With the session's id, if that can be resumed.
    Opened(Option<String>),
    Update(Box<SessionUpdate>),
    /// The call with this id waits for the moderator.
    Waiting(String),
    Allowed(String),
}

pub(super) struct Heard {
    /// What followed the last tool call.
    pub text: String,
    pub session_cost: Option<Usd>,
}

/// Turns the session's updates into events.
pub(super) async fn record(
    job: &Job,
    call_meter: &mut CallMeter,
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
            News::Waiting(id) => {
                steps.calls.end(&id, false);
                continue;
            }
            News::Allowed(id) => {
                steps.begin_again(&id).await?;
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
                call_meter.hear(piece.text.len());
                text.push_str(&piece.text);
                check_length(text.len())?;
                job.delta(&piece.text).await
            }
            SessionUpdate::AgentThoughtChunk(chunk) => {
                let ContentBlock::Text(piece) = chunk.content else { continue };
                call_meter.hear(piece.text.len());
                continue;
            }
            SessionUpdate::ToolCall(call) => {
                announced.insert(call.tool_call_id.clone());
                if !std::mem::take(&mut text).is_empty() {
                    let _ = job.retract().await;
                }
                let (id, input) =
                    (call.tool_call_id.to_string(), call.raw_input.unwrap_or_default());
                call_meter.hear(input.to_string().len());
                let mut data = json!(ToolCall { id, name: call.title, input });
                data["kind"] = json!(call.kind);
                if let [only] = &call.locations[..] {
                    data["path"] = only.path.to_string_lossy().into();
                }
                job.emit("tool_call", data).await
            }
            SessionUpdate::ToolCallUpdate(update) => {
                let is_error = match update.fields.status {
                    Some(ToolCallStatus::Completed) => false,
                    Some(ToolCallStatus::Failed) => true,
                    _ => continue,
                };
                let output = json!(update.fields.content.unwrap_or_default()).to_string();
                let id = update.tool_call_id.to_string();
                call_meter.send_result(output.len());
                let result = ToolResult { id, output, is_error };
                job.emit("tool_result", steps.calls.result(result, Map::new())).await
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

pub(super) fn is_pending(call: &ToolCallUpdate) -> bool {
    !matches!(call.fields.status, Some(ToolCallStatus::Completed | ToolCallStatus::Failed))
}
