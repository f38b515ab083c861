//! What a request says to its provider's prompt cache.

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{CacheLifetime, Endpoint, Request};

/// A `cache_control` for a whole request, which has it cached up to its end.
pub(super) fn control(endpoint: &Endpoint, request: &Request) -> Option<Value> {
    request.cache.control().filter(|_| endpoint.caches_when_asked())
}

/// OpenAI's `prompt_cache_key`. Requests that share their instructions share their beginning.
pub(super) fn key(endpoint: &Endpoint, request: &Request) -> Option<String> {
    let instructions = endpoint.quirks().takes_cache_key.then(|| request.system_text())??;
    Some(hex::encode(&Sha256::digest(instructions)[..16]))
}

/// Marks the blocks of Anthropic's `messages` at which the cache is written. It is sought only 20
/// blocks back from a mark, so the place where the last request ended has one too.
pub(super) fn mark(messages: &mut [Value], lifetime: CacheLifetime) {
    if lifetime == CacheLifetime::Off {
        return;
    }
    let users: Vec<_> = (0..messages.len()).filter(|at| messages[*at]["role"] == "user").collect();
    // The results of tool calls come after the prompt, and are not sent again in a later turn.
    let is_prompt = |at: &usize| messages[*at]["content"][0]["type"] != "tool_result";
    let prompt = users.iter().copied().rfind(is_prompt).unwrap_or(0);
    let (earlier, later) = users.split_at(users.partition_point(|at| *at < prompt));
    let results = later.iter().skip(1).rev().take(2);

    // Each is a message, how far from its end the block is, and for how long.
    let mut marks = vec![(prompt, 0, lifetime)];
    if later.len() > 1 {
        marks.extend(results.map(|at| (*at, 0, CacheLifetime::FiveMinutes)));
    } else {
        // A room drops the closing cue of a turn that got no answer.
        marks.push((prompt, 1, lifetime));
        marks.extend(earlier.last().map(|at| (*at, 0, lifetime)));
    }
    for (message, back, lifetime) in marks {
        let blocks = messages.get_mut(message).and_then(|it| it["content"].as_array_mut());
        let block = blocks.and_then(|blocks| blocks.iter_mut().rev().nth(back)?.as_object_mut());
        if let Some((block, control)) = block.zip(lifetime.control()) {
            block.insert("cache_control".into(), control);
        }
    }
}
