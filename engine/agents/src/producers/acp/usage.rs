//! An ACP agent's token counts, which the protocol has yet to settle.

use serde_json::Value;
use substrate_kernel::Usage;

use crate::models::count;

/// Agents differ in whether the input includes the cache, and the output the thinking. Their total
/// tells which; without one, thinking is apart.
pub(super) fn read(counts: &Value) -> Usage {
    let [total, input, said, reasoning] =
        ["totalTokens", "inputTokens", "outputTokens", "thoughtTokens"]
            .map(|name| count(&counts[name]));
    let [cached, cache_write] =
        ["cachedReadTokens", "cachedWriteTokens"].map(|name| count(&counts[name]));
    let cache = cached.saturating_add(cache_write);
    let with_cache = input.saturating_add(cache);

    let adds_up = |input: u64| input.saturating_add(said) == total;
    let includes_thinking = reasoning <= said && (adds_up(input) || adds_up(with_cache));
    let output = if includes_thinking { said } else { said.saturating_add(reasoning) };
    let least = if cache > input { with_cache } else { input };
    let input = least.max(total.saturating_sub(output));
    Usage { cache_write, ..Usage::new(input, cached, output, reasoning) }
}

/// Gemini CLI leaves the thinking out of its total too, which would make its output seem to hold it.
pub(super) fn with_whole_total(mut response: Value, agent: Option<String>) -> Value {
    let thinking = count(&response["usage"]["thoughtTokens"]);
    if let Some(total) = response.pointer_mut("/usage/totalTokens")
        && agent.as_deref() == Some("gemini-cli")
    {
        *total = count(total).saturating_add(thinking).into();
    }
    response
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_way_of_counting_gives_the_same_usage() {
        // As codex-acp counts, then with the cache in the input, then both with thinking apart.
        for (input, output) in [(20, 50), (100, 50), (20, 20), (100, 20)] {
            let counts = json!({
                "totalTokens": 150, "inputTokens": input, "outputTokens": output,
                "cachedReadTokens": 70, "cachedWriteTokens": 10, "thoughtTokens": 30,
            });
            assert_eq!(read(&counts), Usage { cache_write: 10, ..Usage::new(100, 70, 50, 30) });
        }
    }
}
