//! Reads a Chat Completions stream, in the many forms that servers give it.

use serde_json::Value;
use substrate_kernel::Usage;

use crate::models::apis::chat_pieces::Piece;
use crate::models::draft::{Draft, Stop};
use crate::models::json::{count, items, overlay};
use crate::models::{Error, cost};

/// A field of the message with one of these in its name is wanted back with a tool call.
const ECHOED: [&str; 6] =
    ["reasoning", "thinking", "thought", "signature", "extra_content", "provider_specific"];

pub(crate) fn read(draft: &mut Draft, event: &Value) {
    let choice = &event["choices"][0];
    let delta = &choice["delta"];
    let reasoning = [&delta["reasoning_content"], &delta["reasoning"], &delta["reasoning_text"]];
    if let Some(piece) = reasoning.into_iter().find(|it| it.is_string() && *it != "") {
        draft.add_reasoning(piece);
    }
    read_content(draft, &delta["content"]);
    draft.add_text(&delta["refusal"]);
    for (name, piece) in delta.as_object().into_iter().flatten() {
        if !piece.is_null() && ECHOED.iter().any(|word| name.contains(word)) {
            append(draft.pending.fields.entry(name).or_insert(Value::Null), piece);
        }
    }
    for piece in items(&delta["tool_calls"]) {
        draft.pending.add(Piece::of(piece));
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
    let groq = &event["x_groq"];
    if let Some(reason) = groq["error"].as_str() {
        draft.fault = Some(Error::Cut(reason.into()));
    }
    if let Some(counts) = [&event["usage"], &groq["usage"]].into_iter().find(|it| it.is_object()) {
        draft.usage = Some(usage(counts));
    }
}

fn usage(counts: &Value) -> Usage {
    let input = count(&counts["prompt_tokens"]);
    // xAI, and Gemini on this route, count reasoning in the total but not in the completion.
    let output = count(&counts["total_tokens"]).saturating_sub(input);
    let counted = Usage::new(
        input,
        count(&counts["prompt_tokens_details"]["cached_tokens"])
            .max(count(&counts["prompt_cache_hit_tokens"])),
        count(&counts["completion_tokens"]).max(output),
        count(&counts["completion_tokens_details"]["reasoning_tokens"]),
    );
    let cache_write = count(&counts["prompt_tokens_details"]["cache_write_tokens"]);
    Usage { cache_write, cost_usd: cost::reported(counts), ..counted }
}

/// Text, a typed part, or a list of either.
fn read_content(draft: &mut Draft, content: &Value) {
    match (content, content["type"].as_str()) {
        (Value::Null, _) | (_, Some("reference")) => {}
        (Value::String(_), _) => draft.add_text(content),
        (Value::Array(parts), _) => parts.iter().for_each(|part| read_content(draft, part)),
        (_, Some("text" | "output_text") | None) if content["text"].is_string() => {
            draft.add_text(&content["text"]);
        }
        (_, Some("refusal")) => draft.add_text(&content["refusal"]),
        (_, Some(kind @ ("thinking" | "reasoning"))) => {
            let inner = content.get(kind).unwrap_or(&content["text"]);
            draft.add_reasoning(inner);
            items(inner).iter().for_each(|part| draft.add_reasoning(&part["text"]));
            if inner.is_array() {
                overlay(draft.pending.thinking.get_or_insert_default(), content);
            }
        }
        (_, kind) => {
            let kind = substrate_text::cut(kind.unwrap_or("unknown"), 40);
            let reason = format!("a part of it, of type `{kind}`, holds no text");
            draft.fault = Some(Error::Unusable(reason));
        }
    }
}

/// Adds the next piece of a field that is streamed.
fn append(whole: &mut Value, piece: &Value) {
    match (whole, piece) {
        (Value::String(whole), Value::String(piece)) => whole.push_str(piece),
        (Value::Array(whole), Value::Array(pieces)) => {
            pieces.iter().for_each(|piece| append_detail(whole, piece));
        }
        (whole, piece) => overlay(whole, piece),
    }
}

/// OpenRouter streams one of its `reasoning_details` in pieces, and signs the whole of it.
fn append_detail(details: &mut Vec<Value>, piece: &Value) {
    let field = match piece["type"].as_str() {
        Some("reasoning.text") => "text",
        Some("reasoning.summary") => "summary",
        _ => return details.push(piece.clone()),
    };
    let is_open = |last: &&mut Value| {
        let is_signed = last["signature"].as_str().is_some_and(|it| !it.is_empty());
        !is_signed && last["type"] == piece["type"] && last["index"] == piece["index"]
    };
    let Some(last) = details.last_mut().filter(is_open) else { return details.push(piece.clone()) };
    let mut text = last[field].take();
    append(&mut text, &piece[field]);
    overlay(last, piece);
    last[field] = text;
}
