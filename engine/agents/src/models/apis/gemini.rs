//! Google's Gemini API.
//!
//! Gemini signs its thoughts on the part that follows them. Here such a signature is a reasoning
//! block without text, placed before that part.

use reqwest::Url;
use serde_json::{Value, json};
use substrate_kernel::{Block, Role, Usage};

use crate::models::dialect::{Dialect, Framing};
use crate::models::draft::{Draft, Stop};
use crate::models::json::{count, items};
use crate::models::request::{input_object, without_nulls};
use crate::models::{Effort, Endpoint, Request};

pub(crate) const DIALECT: Dialect = Dialect {
    url,
    key_header: ("x-goog-api-key", ""),
    headers: &[],
    is_native,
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

/// Its parts have no `type`. One in the model's own message is taken to have come from the server.
fn is_native(role: Role, part: &Value) -> bool {
    let is_file = ["inlineData", "fileData"].iter().any(|name| part[name].is_object());
    part.is_object() && part["type"].is_null() && (is_file || role == Role::Assistant)
}

fn body(endpoint: &Endpoint, request: &Request) -> Value {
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
            "thinkingConfig": endpoint.effort.map(|effort| match effort {
                Effort::None => json!({"thinkingBudget": 0}),
                level => json!({"thinkingLevel": level.name().to_uppercase()}),
            }),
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
            Block::ImageUrl { url, media_type } => {
                let media_type = media_type.as_deref().or_else(|| image_type(url));
                json!({"fileData": without_nulls(json!({"fileUri": url, "mimeType": media_type}))})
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
                signed = signature.as_ref().filter(|it| !it.is_empty()).or(signed);
                continue;
            }
            Block::Unknown(whole) => whole.clone(),
            Block::Echo { .. } | Block::RedactedReasoning { .. } => continue,
        };
        if let Some(signature) = signed.take() {
            part["thoughtSignature"] = json!(signature);
        }
        parts.push(part);
    }
    parts
}

fn image_type(url: &str) -> Option<&'static str> {
    let path = url.split(['?', '#']).next()?.to_lowercase();
    Some(match path.rsplit_once('.')?.1 {
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "webp" => "image/webp",
        "gif" => "image/gif",
        _ => return None,
    })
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
            (_, Some(call)) => _ = draft.add_call(&call["id"], &call["name"], &call["args"]),
            _ if part
                .as_object()
                .is_some_and(|it| it.keys().all(|key| key.starts_with("thought"))) => {}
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
            "CONTINUATION" => {
                let token = candidate.get("continuationToken").filter(|it| it.is_string());
                let field = |token: &Value| [("continuationToken".to_owned(), token.clone())];
                draft.continuation = token.map(|token| field(token).into_iter().collect());
                Stop::Unfinished
            }
            _ => Stop::Other(word.into()),
        });
    }
}
