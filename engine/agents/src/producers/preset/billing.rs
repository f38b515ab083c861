//! The tokens and the cost that Claude Code and Gemini CLI report.

use serde_json::Value;
use substrate_kernel::{Usage, Usd};

use crate::models::{anthropic_usage, count};
use crate::pricing::Pricing;

/// From Claude Code's result, whose `usage` leaves its subagents out.
pub(super) fn claude_usage(result: &Value) -> Usage {
    let models = || result["modelUsage"].as_object().into_iter().flat_map(|it| it.values());
    let of_model = |counts: &Value| {
        let [cached, cache_write] =
            ["cacheReadInputTokens", "cacheCreationInputTokens"].map(|key| count(&counts[key]));
        Usage {
            input: count(&counts["inputTokens"]).saturating_add(cached).saturating_add(cache_write),
            cached,
            cache_write,
            cache_write_1h: count(&counts["cacheCreationEphemeral1hInputTokens"]),
            output: count(&counts["outputTokens"]),
            reasoning: count(&counts["thinkingTokens"]),
            ..Usage::ZERO
        }
    };
    let usage = models().map(of_model).reduce(|sum, usage| sum + usage);
    let usage = usage.unwrap_or_else(|| anthropic_usage(&result["usage"]));
    // For a model that it does not know, it gives what its default model would have cost.
    let is_guess = models().any(|counts| counts["costBasis"] == "unknown");
    let cost = result["total_cost_usd"].as_f64().filter(|_| !is_guess && usage.total() > 0);
    Usage { cost_usd: cost.and_then(Usd::from_dollars), ..usage }
}

/// From the counts of Gemini CLI, or of one of its models. Its thinking shows only in the total.
pub(super) fn gemini_usage(counts: &Value) -> Usage {
    let (input, said) = (count(&counts["input_tokens"]), count(&counts["output_tokens"]));
    let output = count(&counts["total_tokens"]).saturating_sub(input).max(said);
    Usage::new(input, count(&counts["cached"]), output, output - said)
}

/// Gemini CLI may use several models in one turn, and counts each by itself.
pub(super) fn by_model(usage: Usage, event: &Value, pricing: &Pricing) -> Usage {
    let priced = |(model, counts): (&String, &Value)| {
        let model = Some(("gemini", model.clone()));
        Pricing { model, ..pricing.clone() }.apply(gemini_usage(counts))
    };
    let models = event["stats"]["models"].as_object().into_iter().flatten();
    models.map(priced).reduce(|sum, usage| sum + usage).unwrap_or(usage)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn claude_codes_subagents_are_counted() {
        let mut result = json!({
            "total_cost_usd": 0.25,
            "usage": {"input_tokens": 1, "output_tokens": 2},
            "modelUsage": {
                "main": {"inputTokens": 1, "cacheCreationInputTokens": 30, "outputTokens": 2},
                "helper": {"inputTokens": 400, "cacheReadInputTokens": 5000, "outputTokens": 60},
            },
        });
        let counts = Usage { cache_write: 30, ..Usage::new(5431, 5000, 62, 0) };
        assert_eq!(claude_usage(&result), Usage { cost_usd: Usd::from_dollars(0.25), ..counts });
        result["modelUsage"]["helper"]["costBasis"] = "unknown".into();
        assert_eq!(claude_usage(&result), counts);
    }

    #[test]
    fn each_of_gemini_clis_models_has_its_own_price() {
        let counts = json!({"input_tokens": 1_000_000, "total_tokens": 1_000_000});
        let mut event =
            json!({"stats": {"models": {"gemini-4-neon": counts, "gemini-4-carbon": counts}}});
        let cost = |event: &Value, given| {
            by_model(Usage::ZERO, event, &Pricing { given, ..Pricing::default() }).cost()
        };
        assert_eq!(cost(&event, None), "$7.00");
        assert_eq!(cost(&event, "1,1".parse().ok()), "$2.00");
        event["stats"]["models"]["newer"] = counts;
        assert_eq!(cost(&event, None), "at least $7.00");
    }
}
