//! OpenAI's chat completions, which most other servers speak too.

use serde_json::{Value, json};
use substrate_kernel::{Block, Role, Usage};

use super::draft::{Draft, Stop, count, items};
use super::request::{joined_text, without_nulls};
use super::transport::Framing;
use super::{Dialect, Endpoint, Request};

pub(super) const DIALECT: Dialect = Dialect {
    url: |endpoint| endpoint.route("v1", &["chat", "completions"]),
    key_header: ("authorization", "Bearer "),
    headers: &[],
    body,
    framing: Framing::ServerSentEvents,
    read,
};

fn body(endpoint: &Endpoint, request: &Request) -> Value {
    let system = request.system_text().map(|text| json!({"role": "system", "content": text}));
    let turns = request.turns();
    let turns = turns.iter().flat_map(|(role, blocks)| messages(*role, blocks));
    // OpenAI's reasoning models refuse the older name, and some other servers ignore the newer.
    let host = endpoint.base_url().host_str().unwrap_or_default();
    let is_openai = endpoint.is_hosted() || host.ends_with(".azure.com");
    let limit = if is_openai { "max_completion_tokens" } else { "max_tokens" };
    without_nulls(json!({
        "model": endpoint.name.model,
        "messages": system.into_iter().chain(turns).collect::<Vec<_>>(),
        "tools": request.functions(),
        limit: request.max_tokens,
        "temperature": request.temperature,
        "response_format": request.schema.as_ref().map(|schema| {
            json!({"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}})
        }),
        "stream": true,
        "stream_options": {"include_usage": true},
    }))
}

fn messages(role: Role, blocks: &[&Block]) -> Vec<Value> {
    let (mut messages, mut calls, mut images) = (Vec::new(), Vec::new(), Vec::new());
    for block in blocks {
        match block {
            Block::ToolResult(result) => messages
                .push(json!({"role": "tool", "tool_call_id": result.id, "content": result.output})),
            Block::ToolUse(call) => calls.push(json!({
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.input.to_string()},
            })),
            Block::Image { media_type, data } => images.push(json!({
                "type": "image_url",
                "image_url": {"url": format!("data:{media_type};base64,{data}")},
            })),
            _ => {}
        }
    }
    let text = joined_text(blocks);
    if !calls.is_empty() {
        messages.push(json!({"role": role, "content": text, "tool_calls": calls}));
    } else if !images.is_empty() {
        images.push(json!({"type": "text", "text": text}));
        messages.push(json!({"role": role, "content": images}));
    } else if !text.is_empty() {
        messages.push(json!({"role": role, "content": text}));
    }
    messages
}

fn read(draft: &mut Draft, event: &Value) {
    let choice = &event["choices"][0];
    let delta = &choice["delta"];
    draft.add_reasoning(
        delta.get("reasoning_content").filter(|it| it.is_string()).unwrap_or(&delta["reasoning"]),
    );
    draft.add_text(&delta["content"]);
    draft.add_text(&delta["refusal"]);
    for call in items(&delta["tool_calls"]) {
        let (index, function) = (count(&call["index"]), &call["function"]);
        // Some servers give every call index 0, and tell them apart only by id.
        let continues = draft.open_calls.iter().rfind(|open| open.0 == index).is_some_and(|open| {
            let id = call["id"].as_str().unwrap_or_default();
            id.is_empty()
                || matches!(&draft.blocks[open.1], Block::ToolUse(known) if known.id == id)
        });
        if !continues {
            draft.add_call(&call["id"], &function["name"], &Value::Null);
            draft.open_call(index);
        }
        draft.add_call_input(index, &function["arguments"]);
    }
    match choice["finish_reason"].as_str() {
        None | Some("") => {}
        Some("length") => draft.stop = Some(Stop::Length),
        Some("model_length") => draft.stop = Some(Stop::ContextFull),
        Some(word @ ("content_filter" | "error" | "abort" | "insufficient_system_resource")) => {
            draft.stop = Some(Stop::Other(word.into()));
        }
        Some(_) => draft.stop = Some(Stop::Finished),
    }
    let usage = &event["usage"];
    if usage.is_object() {
        draft.usage = Some(Usage {
            input: count(&usage["prompt_tokens"]),
            cached: count(&usage["prompt_tokens_details"]["cached_tokens"]),
            output: count(&usage["completion_tokens"]),
            reasoning: count(&usage["completion_tokens_details"]["reasoning_tokens"]),
            ..Usage::ZERO
        });
    }
}
