//! Scripted stand-ins for models and people. A script lists, for each producer, what its instances
//! say. They stream at a model's pace, and their token counts are estimates from the text's length.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use substrate_bus::{
    BoxFuture, Effect, Failure, Job, Mistake, Producer, ProducerSpec, Registry, Span, kind,
};
use substrate_kernel::{Block, ChatMessage, Role, ToolCall, Usage, Usd};
use tokio::time::sleep;

const WORDS_PER_PIECE: usize = 3;

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Reply {
    /// Given to the instance whose prompt holds this. The other replies go out in order.
    r#for: Option<String>,
    /// The time to the first word.
    wait: Span,
    /// Words a second.
    pace: f64,
    text: String,
    tool_calls: Vec<ToolCall>,
}

impl Default for Reply {
    fn default() -> Self {
        let wait = Span(Duration::from_millis(300));
        Self { r#for: None, wait, pace: 30.0, text: String::new(), tool_calls: Vec::new() }
    }
}

pub(super) fn stand_in(script: &'static str, registry: Registry) -> Registry {
    let build = move |spec: &ProducerSpec| -> Result<Arc<dyn Producer>, Mistake> {
        let unscripted = |cause: String| Mistake::new(cause, "Give a real model with `--model`.");
        let parsed = substrate_text::yaml::parse::<HashMap<String, Vec<Reply>>>(script);
        let replies = parsed.map_err(|error| unscripted(error.message))?.remove(&spec.name);
        let replies = replies.ok_or_else(|| unscripted("the script has no part for it".into()))?;
        Ok(Arc::new(StandIn { replies, is_person: spec.kind == "human" }))
    };
    registry.kind("model", build).kind("human", build)
}

struct StandIn {
    replies: Vec<Reply>,
    is_person: bool,
}

impl Producer for StandIn {
    /// A run does not pause around a side effect, so it stays for the scripted person's answer.
    fn effect(&self) -> Effect {
        if self.is_person { Effect::SideEffect } else { Effect::Model }
    }

    fn emits(&self) -> Option<Vec<String>> {
        Some(vec![kind::ANSWER.into()])
    }

    fn run(self: Arc<Self>, job: Job) -> BoxFuture<'static, Result<(), Failure>> {
        Box::pin(async move {
            let settings: Value = job.settings()?;
            let reply = self.reply(&job, &settings).ok_or("the script has no reply for it")?;
            if !self.is_person {
                return stream(&job, reply, &settings).await;
            }
            job.emit(kind::QUESTION, json!({"text": settings["human"]})).await?;
            sleep(reply.wait.0).await;
            job.answer(&reply.text).await
        })
    }
}

impl StandIn {
    fn reply(&self, job: &Job, settings: &Value) -> Option<&Reply> {
        let prompt = settings["prompt"].as_str().unwrap_or_default();
        let meant =
            |reply: &&Reply| reply.r#for.as_ref().is_some_and(|words| prompt.contains(words));
        // An instance with a key has no number.
        let number = job.actor().key()?.parse().unwrap_or(job.start() as usize);
        let mut in_order = self.replies.iter().filter(|reply| reply.r#for.is_none()).cycle();
        let any = || self.replies.iter().cycle().nth(number);
        self.replies.iter().find(meant).or_else(|| in_order.nth(number.max(1) - 1)).or_else(any)
    }
}

async fn stream(job: &Job, reply: &Reply, settings: &Value) -> Result<(), Failure> {
    sleep(reply.wait.0).await;
    let words: Vec<&str> = reply.text.split_inclusive([' ', '\n']).collect();
    for piece in words.chunks(WORDS_PER_PIECE).map(<[&str]>::concat) {
        job.delta(&piece).await?;
        // Longer words take longer, which keeps the pace from looking like a metronome's.
        sleep(Duration::from_secs_f64(piece.len() as f64 / 6.0 / reply.pace)).await;
    }
    let mut message = ChatMessage::new(Role::Assistant, &reply.text);
    message.content.extend(reply.tool_calls.iter().cloned().map(Block::ToolUse));
    let tokens = |value: &Value| value.to_string().len().div_ceil(4) as u64;
    let usage = Usage::new(tokens(settings), 0, tokens(&json!(message.content)), 0);
    job.usage("scripted", Usage { cost_usd: Some(Usd::ZERO), ..usage }).await?;
    job.emit(
        kind::ANSWER,
        json!({"text": reply.text, "tool_calls": reply.tool_calls, "message": message}),
    )
    .await
}
