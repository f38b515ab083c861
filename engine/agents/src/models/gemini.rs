//! Google's Gemini API.
//!
//! Gemini signs its thoughts on the part that follows them. Here such a signature is a reasoning
//! block without text, placed before that part.

use reqwest::Url;
use serde_json::{Value, json};
use substrate_kernel::{Block, Role, Usage};

use super::draft::{Draft, Stop, count, items};
use super::request::{input_object, without_nulls};
use super::transport::Framing;
use super::{Dialect, Endpoint, Request};

pub(super) const DIALECT: Dialect = Dialect {
    url,
    key_header: ("x-goog-api-key", ""),
    headers: &[],
    body,
    framing: Framing::ServerSentEvents,
    read,
};

fn url(endpoint: &Endpoint) -> Url {
    let model = endpoint.name.model.trim_start_matches("models/");
    let mut url = endpoint.route("v1beta", &["models", &format!("{model}:streamGenerateContent")]);
    url.query_pairs_mut().append_pair("alt", "sse");
    url
}

fn body(_: &Endpoint, request: &Request) -> Value {
    let contents = request.turns().into_iter().map(|(role, blocks)| {
        let role = if role == Role::Assistant { "model" } else { "user" };
        json!({"role": role, "parts": parts(request, &blocks)})
    });
    let tools = request.tools_as(|tool| {
        json!({
            "name": tool.name,
            "description": tool.description,
            "parametersJsonSchema": tool.input_schema,
        })
    });
    without_nulls(json!({
        "systemInstruction": request.system_text().map(|text| json!({"parts": [{"text": text}]})),
        "contents": contents.collect::<Vec<_>>(),
        "tools": tools.map(|tools| json!([{"functionDeclarations": tools}])),
        "generationConfig": without_nulls(json!({
            "maxOutputTokens": request.max_tokens,
            "temperature": request.temperature,
            "responseMimeType": request.schema.as_ref().map(|_| "application/json"),
            "responseJsonSchema": request.schema,
        })),
    }))
}

fn parts(request: &Request, blocks: &[&Block]) -> Vec<Value> {
    let (mut parts, mut signed) = (Vec::new(), None);
    for block in blocks {
        let mut part = match block {
            Block::Text { text } => json!({"text": text}),
            Block::Data { data } => json!({"text": data.to_string()}),
            Block::Image { media_type, data } => {
                json!({"inlineData": {"mimeType": media_type, "data": data}})
            }
            Block::ToolUse(call) => json!({
                "functionCall": {"id": call.id, "name": call.name, "args": input_object(call)},
            }),
            Block::ToolResult(result) => json!({"functionResponse": {
                "id": result.id,
                "name": request.tool_name(&result.id),
                "response": {(if result.is_error { "error" } else { "output" }): result.output},
            }}),
            Block::Reasoning { signature, .. } => {
                signed = signature.as_ref().or(signed);
                continue;
            }
            Block::Unknown(whole) if whole.is_object() => whole.clone(),
            Block::Unknown(_) | Block::RedactedReasoning { .. } => continue,
        };
        if let Some(signature) = signed.take() {
            part["thoughtSignature"] = json!(signature);
        }
        parts.push(part);
    }
    parts
}

fn read(draft: &mut Draft, event: &Value) {
    let candidate = &event["candidates"][0];
    for part in items(&candidate["content"]["parts"]) {
        if let Some(signature) = part["thoughtSignature"].as_str() {
            let signature = Some(signature.into());
            draft.blocks.push(Block::Reasoning { text: String::new(), signature });
        }
        match (part.get("text"), part.get("functionCall")) {
            (Some(text), _) if part["thought"] == true => draft.add_reasoning(text),
            (Some(text), _) => draft.add_text(text),
            (_, Some(call)) => draft.add_call(&call["id"], &call["name"], &call["args"]),
            _ => draft.blocks.push(Block::Unknown(part.clone())),
        }
    }
    let counts = &event["usageMetadata"];
    if counts["promptTokenCount"].is_number() {
        let reasoning = count(&counts["thoughtsTokenCount"]);
        draft.usage = Some(Usage {
            input: count(&counts["promptTokenCount"])
                .saturating_add(count(&counts["toolUsePromptTokenCount"])),
            cached: count(&counts["cachedContentTokenCount"]),
            output: count(&counts["candidatesTokenCount"]).saturating_add(reasoning),
            reasoning,
            ..Usage::ZERO
        });
    }
    // The reason is the stream's only end marker.
    let blocked = event["promptFeedback"]["blockReason"].as_str();
    if let Some(word) = candidate["finishReason"].as_str().or(blocked) {
        draft.ended = true;
        draft.stop = Some(match word {
            "STOP" => Stop::Finished,
            "MAX_TOKENS" => Stop::Length,
            _ => Stop::Other(word.into()),
        });
    }
}
