//! OpenAI's Responses API.
//!
//! Nothing is stored at the server, so each item that came with a tool call goes back whole. It is
//! kept as an echo, after the text or the call that it stands for.

use serde_json::{Value, json};
use substrate_kernel::{Block, Role, Usage};

use crate::models::dialect::{Dialect, Framing};
use crate::models::draft::{Draft, Stop};
use crate::models::json::{count, items};
use crate::models::request::{arguments, image_url, plain_text, without_nulls};
use crate::models::{Api, Endpoint, Error, Request, cache, cost};

pub(crate) const DIALECT: Dialect = Dialect {
    url: |endpoint| endpoint.openai_route(&["responses"]),
    key_header: ("authorization", "Bearer "),
    headers: &[],
    is_native: |role, block| role == Role::User && block["type"] == "input_file",
    body,
    framing: Framing::ServerSentEvents,
    read,
};

fn body(endpoint: &Endpoint, request: &Request) -> Value {
    let turns = request.turns();
    let input = turns.iter().flat_map(|(role, blocks)| match role {
        Role::Assistant => own_items(blocks),
        _ => user_items(blocks),
    });
    // Left unsaid, `strict` is on, and makes every optional field a required one.
    let tools = request.tools_as(|tool| {
        json!({
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.input_schema,
            "strict": false,
        })
    });
    let format = request.schema.as_ref().map(|schema| {
        json!({"type": "json_schema", "name": "answer", "schema": schema, "strict": false})
    });
    without_nulls(json!({
        "model": endpoint.name.model,
        "instructions": request.system_text(),
        "input": input.collect::<Vec<_>>(),
        "include": tools.as_ref().map(|_| ["reasoning.encrypted_content"]),
        "tools": tools,
        "max_output_tokens": request.max_tokens,
        "temperature": request.temperature,
        "reasoning": endpoint.effort.map(|effort| json!({"effort": effort.name()})),
        "text": format.map(|format| json!({"format": format})),
        "store": false,
        "cache_control": cache::control(endpoint, request),
        "prompt_cache_key": cache::key(endpoint, request),
        "stream": true,
    }))
}

fn user_items(blocks: &[&Block]) -> Vec<Value> {
    let (mut items, mut parts) = (Vec::new(), Vec::new());
    for block in blocks {
        match block {
            Block::ToolResult(result) => items.push(json!({
                "type": "function_call_output", "call_id": result.id, "output": result.output,
            })),
            Block::Image { .. } | Block::ImageUrl { .. } => parts.push(json!({
                "type": "input_image", "image_url": image_url(block), "detail": "auto",
            })),
            Block::Unknown(native) => parts.push(native.clone()),
            _ => parts.push(json!({"type": "input_text", "text": plain_text(block)})),
        }
    }
    if !parts.is_empty() {
        items.push(json!({"type": "message", "role": "user", "content": parts}));
    }
    items
}

fn own_items(blocks: &[&Block]) -> Vec<Value> {
    let mut items: Vec<Value> = Vec::new();
    for block in blocks {
        match block {
            Block::Text { .. } | Block::Data { .. } => items.push(json!({
                "type": "message", "role": "assistant", "content": plain_text(block),
            })),
            Block::ToolUse(call) => items.push(json!({
                "type": "function_call",
                "call_id": call.id,
                "name": call.name,
                "arguments": arguments(call),
            })),
            Block::Echo { api, data } if api == Api::Responses.name() => {
                let made = items.iter_mut().rfind(|made| match data["type"].as_str() {
                    Some("message") => made["content"].is_string(),
                    Some("function_call") => made["call_id"] == data["call_id"],
                    _ => false,
                });
                match made {
                    Some(made) => *made = data.clone(),
                    None => items.push(data.clone()),
                }
            }
            // What this API wants back of the model's reasoning is in its echoes.
            _ => {}
        }
    }
    items
}

fn read(draft: &mut Draft, event: &Value) {
    let (kind, response) = (event["type"].as_str().unwrap_or_default(), &event["response"]);
    match kind {
        "response.output_text.delta" | "response.refusal.delta" => draft.add_text(&event["delta"]),
        "response.reasoning_text.delta" | "response.reasoning_summary_text.delta" => {
            draft.add_reasoning(&event["delta"]);
        }
        "response.output_item.done" => add_item(draft, &event["item"]),
        "response.completed" | "response.incomplete" | "response.failed" => {
            // A server may give its items only here.
            if !draft.blocks.iter().any(|block| matches!(block, Block::Echo { .. })) {
                items(&response["output"]).iter().for_each(|item| add_item(draft, item));
            }
            draft.ended = true;
            draft.usage = response.get("usage").filter(|it| it.is_object()).map(usage);
            // Ollama calls an answer complete even where its limit cut it.
            let limit = response["max_output_tokens"].as_u64();
            let is_at_limit = limit.zip(draft.usage).is_some_and(|(most, it)| it.output >= most);
            draft.stop = Some(match response["incomplete_details"]["reason"].as_str() {
                Some("max_output_tokens") => Stop::Length,
                Some(word) => Stop::Other(word.into()),
                None if kind == "response.incomplete" || is_at_limit => Stop::Length,
                None => Stop::Finished,
            });
            if kind == "response.failed" {
                let error = json!({"error": response["error"]}).to_string();
                draft.fault = Some(Error::from_server(None, &error, None));
            }
        }
        _ => {}
    }
}

fn add_item(draft: &mut Draft, item: &Value) {
    let Some(kind) = item["type"].as_str() else { return };
    let mut echo = item.clone();
    // Items may end in another order than they were streamed in.
    let is_of_kind = |it: &Block| matches!(it, Block::Echo { data, .. } if data["type"] == kind);
    let streamed = draft.blocks.rsplit(is_of_kind).next().unwrap_or_default();
    let has_text = streamed.iter().any(|block| matches!(block, Block::Text { .. }));
    let has_reasoning = streamed.iter().any(|block| matches!(block, Block::Reasoning { .. }));
    match kind {
        "message" if !has_text => {
            for part in items(&item["content"]) {
                draft.add_text(part.get("text").unwrap_or(&part["refusal"]));
            }
        }
        "reasoning" if !has_reasoning => {
            let parts = items(&item["summary"]).iter().chain(items(&item["content"]));
            parts.for_each(|part| draft.add_reasoning(&part["text"]));
        }
        "function_call" => {
            let input = &item["arguments"];
            echo["call_id"] = draft.add_call(&item["call_id"], &item["name"], input).into();
            if !input.is_string() {
                echo["arguments"] = input.to_string().into();
            }
        }
        _ => {}
    }
    draft.blocks.push(Block::Echo { api: Api::Responses.name().into(), data: echo });
}

fn usage(counts: &Value) -> Usage {
    let counted = Usage::new(
        count(&counts["input_tokens"]),
        count(&counts["input_tokens_details"]["cached_tokens"]),
        count(&counts["output_tokens"]),
        count(&counts["output_tokens_details"]["reasoning_tokens"]),
    );
    let cache_write = count(&counts["input_tokens_details"]["cache_write_tokens"]);
    Usage { cache_write, cost_usd: cost::reported(counts), ..counted }
}
