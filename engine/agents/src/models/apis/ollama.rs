//! Ollama's own chat route. Its OpenAI route can't set the context, and drops old messages
//! without a word.

use serde_json::{Value, json};
use substrate_kernel::{Block, Usage};

use crate::models::dialect::{Dialect, Framing};
use crate::models::draft::{Draft, Stop};
use crate::models::json::{count, items};
use crate::models::request::{input_object, joined_text, without_nulls};
use crate::models::{Effort, Endpoint, Request};

pub(crate) const DIALECT: Dialect = Dialect {
    url: |endpoint| endpoint.route("api", &["chat"]),
    key_header: ("authorization", "Bearer "),
    headers: &[],
    is_native: |_, _| false,
    body,
    framing: Framing::JsonLines,
    read,
};

fn body(endpoint: &Endpoint, request: &Request) -> Value {
    let system = request.system_text().map(|text| json!({"role": "system", "content": text}));
    let mut messages = Vec::from_iter(system);
    for (role, blocks) in request.turns() {
        let (mut calls, mut images, mut thinking) = (Vec::new(), Vec::new(), String::new());
        for block in &blocks {
            match block {
                Block::ToolResult(result) => messages.push(json!({
                    "role": "tool",
                    "tool_name": request.tool_name(&result.id),
                    "content": result.output,
                })),
                Block::ToolUse(call) => calls.push(
                    json!({"function": {"name": call.name, "arguments": input_object(call)}}),
                ),
                Block::Image { data, .. } => images.push(data),
                Block::Reasoning { text, .. } => thinking.push_str(text),
                _ => {}
            }
        }
        let text = joined_text(&blocks);
        if !(text.is_empty() && calls.is_empty() && images.is_empty()) {
            messages.push(without_nulls(json!({
                "role": role,
                "content": text,
                "thinking": (!thinking.is_empty()).then_some(thinking),
                "tool_calls": (!calls.is_empty()).then_some(calls),
                "images": (!images.is_empty()).then_some(images),
            })));
        }
    }
    without_nulls(json!({
        "model": endpoint.name.model,
        "messages": messages,
        "tools": request.functions(),
        "format": request.schema,
        "think": endpoint.effort.map(|effort| match effort {
            Effort::None => json!(false),
            level => json!(level.name()),
        }),
        "options": without_nulls(json!({
            "num_ctx": request.context,
            "num_predict": request.max_tokens,
            "temperature": request.temperature,
        })),
        // Left on, these two make room by forgetting, before and during the answer.
        "truncate": false,
        "shift": false,
        "stream": true,
    }))
}

fn read(draft: &mut Draft, event: &Value) {
    let message = &event["message"];
    draft.add_reasoning(&message["thinking"]);
    draft.add_text(&message["content"]);
    for call in items(&message["tool_calls"]) {
        draft.add_call(&call["id"], &call["function"]["name"], &call["function"]["arguments"]);
    }
    if event["done"] == true {
        draft.ended = true;
        draft.stop = (event["done_reason"] == "length").then_some(Stop::Length);
        draft.usage = event["eval_count"].as_u64().map(|output| Usage {
            input: count(&event["prompt_eval_count"]),
            output,
            ..Usage::ZERO
        });
    }
}
