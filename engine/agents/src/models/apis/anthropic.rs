//! Anthropic's messages API.

use serde_json::{Value, json};
use substrate_kernel::{Block, Role, Usage};

use crate::models::dialect::{Dialect, Framing};
use crate::models::draft::{Draft, Stop};
use crate::models::json::count;
use crate::models::request::{input_object, without_nulls};
use crate::models::{Effort, Endpoint, Request, cache};

pub(crate) const DIALECT: Dialect = Dialect {
    url: |endpoint| endpoint.route("v1", &["messages"]),
    key_header: ("x-api-key", ""),
    headers: &[("anthropic-version", "2023-06-01")],
    is_native,
    body,
    framing: Framing::ServerSentEvents,
    read,
};

/// A block in one of the model's own messages is taken to have come from the server.
fn is_native(role: Role, block: &Value) -> bool {
    let users = ["document", "search_result", "container_upload"];
    block["type"].as_str().is_some_and(|name| role == Role::Assistant || users.contains(&name))
}

fn body(endpoint: &Endpoint, request: &Request) -> Value {
    let mut messages = Vec::new();
    for (role, blocks) in request.turns() {
        let content: Vec<_> = blocks.into_iter().filter_map(block).collect();
        messages.push(json!({"role": role, "content": content}));
    }
    cache::mark(&mut messages, request.cache);
    let output = without_nulls(json!({
        "effort": endpoint.effort.filter(|effort| *effort != Effort::None).map(Effort::name),
        "format": request.schema.as_ref().map(|it| json!({"type": "json_schema", "schema": it})),
    }));
    // Some models think only when told that they may.
    let thinking =
        endpoint.effort.map(|it| if it == Effort::None { "disabled" } else { "adaptive" });
    without_nulls(json!({
        "model": endpoint.name.model,
        "system": request.system_text(),
        "messages": messages,
        "tools": request.tools_as(|tool| json!(tool)),
        "max_tokens": request.max_tokens,
        "temperature": request.temperature,
        "thinking": thinking.map(|thinking| json!({"type": thinking})),
        "output_config": (output != json!({})).then_some(output),
        "stream": true,
    }))
}

fn block(block: &Block) -> Option<Value> {
    Some(match block {
        Block::Text { text } => json!({"type": "text", "text": text}),
        Block::Data { data } => json!({"type": "text", "text": data.to_string()}),
        Block::Image { media_type, data } => json!({
            "type": "image",
            "source": {"type": "base64", "media_type": media_type, "data": data},
        }),
        Block::ImageUrl { url, .. } => {
            json!({"type": "image", "source": {"type": "url", "url": url}})
        }
        Block::ToolUse(call) => json!({
            "type": "tool_use", "id": call.id, "name": call.name, "input": input_object(call),
        }),
        Block::ToolResult(result) => json!({
            "type": "tool_result",
            "tool_use_id": result.id,
            "content": result.output,
            "is_error": result.is_error,
        }),
        // Unsigned reasoning came from another provider, and would be refused.
        Block::Reasoning { text, signature } => {
            json!({"type": "thinking", "thinking": text, "signature": signature.as_ref()?})
        }
        Block::RedactedReasoning { data } => json!({"type": "redacted_thinking", "data": data}),
        Block::Echo { .. } => return None,
        Block::Unknown(whole) => whole.clone(),
    })
}

fn read(draft: &mut Draft, event: &Value) {
    let (index, delta) = (count(&event["index"]), &event["delta"]);
    match event["type"].as_str().unwrap_or_default() {
        "message_start" => read_usage(draft, &event["message"]["usage"]),
        "content_block_start" => start_block(draft, index, &event["content_block"]),
        "content_block_delta" => {
            draft.add_text(&delta["text"]);
            draft.add_reasoning(&delta["thinking"]);
            draft.add_call_input(index, &delta["partial_json"]);
            if let (Some(piece), Some(Block::Reasoning { signature, .. })) =
                (delta["signature"].as_str(), draft.blocks.last_mut())
            {
                signature.get_or_insert_default().push_str(piece);
            }
        }
        "content_block_stop" => {
            // Some servers sign nothing, and want their thinking back all the same.
            if let Some(Block::Reasoning { signature, .. }) = draft.blocks.last_mut() {
                signature.get_or_insert_default();
            }
        }
        "message_delta" => {
            read_usage(draft, &event["usage"]);
            draft.stop = delta["stop_reason"].as_str().map(|word| match word {
                "end_turn" | "tool_use" | "stop_sequence" => Stop::Finished,
                "max_tokens" => Stop::Length,
                "model_context_window_exceeded" => Stop::ContextFull,
                _ => Stop::Other(word.into()),
            });
        }
        "message_stop" => draft.ended = true,
        _ => {}
    }
}

fn start_block(draft: &mut Draft, index: u64, block: &Value) {
    match block["type"].as_str().unwrap_or_default() {
        "text" => draft.add_text(&block["text"]),
        "thinking" => {
            draft.blocks.push(Block::Reasoning { text: String::new(), signature: None });
            draft.add_reasoning(&block["thinking"]);
            if let Some(Block::Reasoning { signature, .. }) = draft.blocks.last_mut() {
                *signature =
                    block["signature"].as_str().filter(|it| !it.is_empty()).map(Into::into);
            }
        }
        "redacted_thinking" => {
            let data = block["data"].as_str().unwrap_or_default().into();
            draft.blocks.push(Block::RedactedReasoning { data });
        }
        "tool_use" => {
            draft.add_call(&block["id"], &block["name"], &block["input"]);
            draft.open_call(index);
        }
        _ => {
            draft.blocks.push(Block::Unknown(block.clone()));
            draft.open_call(index);
        }
    }
}

/// Later counts replace earlier ones, and may leave the input out.
fn read_usage(draft: &mut Draft, counts: &Value) {
    if !counts.is_object() {
        return;
    }
    let (new, usage) = (anthropic_usage(counts), draft.usage.get_or_insert(Usage::ZERO));
    *usage = if new.input > usage.input { new } else { Usage { output: new.output, ..*usage } };
}

/// Anthropic counts cached input beside `input_tokens`, not within it.
pub(crate) fn anthropic_usage(counts: &Value) -> Usage {
    let cached = count(&counts["cache_read_input_tokens"]);
    let cache_write = count(&counts["cache_creation_input_tokens"]);
    let cache_write_1h = count(&counts["cache_creation"]["ephemeral_1h_input_tokens"]);
    let input = count(&counts["input_tokens"]).saturating_add(cache_write).saturating_add(cached);
    let usage = Usage::new(input, cached, count(&counts["output_tokens"]), 0);
    Usage { cache_write, cache_write_1h, ..usage }
}
