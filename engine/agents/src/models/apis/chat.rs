//! Requests to OpenAI's Chat Completions, which most other servers speak too.

use serde_json::{Value, json};
use substrate_kernel::{Block, Role};

use crate::models::apis::chat_stream;
use crate::models::dialect::{Dialect, Framing};
use crate::models::json::{items, overlay};
use crate::models::request::{arguments, image_url, joined_text, plain_text, without_nulls};
use crate::models::{Api, Effort, Endpoint, Request, cache};

pub(crate) const DIALECT: Dialect = Dialect {
    url: |endpoint| endpoint.openai_route(&["chat", "completions"]),
    key_header: ("authorization", "Bearer "),
    headers: &[],
    is_native: |role, block| {
        role == Role::User
            && matches!(block["type"].as_str(), Some("input_audio" | "file" | "document_url"))
    },
    body,
    framing: Framing::ServerSentEvents,
    read: chat_stream::read,
};

fn body(endpoint: &Endpoint, request: &Request) -> Value {
    let quirks = endpoint.quirks();
    let (mut system, mut format) = (request.system_text(), None);
    match &request.schema {
        Some(schema) if quirks.takes_schemas => {
            let schema = json!({"name": "answer", "schema": schema});
            format = Some(json!({"type": "json_schema", "json_schema": schema}));
        }
        Some(schema) => {
            let before = system.map(|text| text + "\n\n").unwrap_or_default();
            system = Some(format!("{before}Answer in JSON that follows this schema: {schema}"));
            format = Some(json!({"type": "json_object"}));
        }
        None => {}
    }
    let mut all = Vec::from_iter(system.map(|text| json!({"role": "system", "content": text})));
    all.extend(request.turns().iter().flat_map(|(role, blocks)| messages(*role, blocks)));
    if quirks.demands_reasoning && !request.tools.is_empty() {
        // The reasoning behind a seat's earlier entries is not in the room.
        for own in all.iter_mut().filter(|message| message["role"] == "assistant") {
            if own["reasoning_content"].is_null() {
                own["reasoning_content"] = "".into();
            }
        }
    }
    let is_switched_off = quirks.has_thinking_switch && endpoint.effort == Some(Effort::None);
    let mut body = json!({
        "model": endpoint.name.model,
        "messages": [],
        "tools": request.functions(),
        quirks.limit_field: request.max_tokens,
        "temperature": request.temperature,
        "reasoning_effort": endpoint.effort.filter(|_| !is_switched_off).map(Effort::name),
        "thinking": is_switched_off.then(|| json!({"type": "disabled"})),
        "response_format": format,
        "cache_control": cache::control(endpoint, request),
        "prompt_cache_key": cache::key(endpoint, request),
        "stream": true,
        "stream_options": quirks.needs_stream_options.then(|| json!({"include_usage": true})),
    });
    // `json!` would copy the whole conversation.
    body["messages"] = Value::Array(all);
    without_nulls(body)
}

/// One turn. Each result of a tool is a message of its own, and must directly follow the calls.
fn messages(role: Role, blocks: &[&Block]) -> Vec<Value> {
    let (mut messages, mut calls, mut parts) = (Vec::new(), Vec::new(), Vec::new());
    let mut echo = &Value::Null;
    for block in blocks {
        match block {
            Block::Text { .. } | Block::Data { .. } => {
                parts.push(json!({"type": "text", "text": plain_text(block)}));
            }
            Block::Image { .. } | Block::ImageUrl { .. } => {
                parts.push(json!({"type": "image_url", "image_url": {"url": image_url(block)}}));
            }
            Block::Unknown(native) => parts.push(native.clone()),
            Block::ToolResult(result) => messages
                .push(json!({"role": "tool", "tool_call_id": result.id, "content": result.output})),
            Block::ToolUse(call) => calls.push(json!({
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": arguments(call)},
            })),
            Block::Echo { api, data } if api == Api::Chat.name() => echo = data,
            // What this API wants back of the model's reasoning is in its echo.
            Block::Echo { .. } | Block::Reasoning { .. } | Block::RedactedReasoning { .. } => {}
        }
    }
    if parts.is_empty() && calls.is_empty() {
        return messages;
    }
    // Some servers take a list of parts only from a model that can see.
    let is_text = parts.iter().all(|part| part["type"] == "text");
    let content = if is_text { joined_text(blocks).into() } else { Value::Array(parts) };
    let mut message = json!({"role": role, "content": content});
    overlay(&mut message, &echo["message"]);
    if !calls.is_empty() {
        for call in &mut calls {
            if let Some(more) = items(&echo["calls"]).iter().find(|more| more["id"] == call["id"]) {
                overlay(call, more);
            }
        }
        message["tool_calls"] = calls.into();
    }
    messages.push(message);
    messages
}
