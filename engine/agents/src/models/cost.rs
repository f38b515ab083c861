//! The cost that some servers of OpenAI's APIs give beside their token counts.

use serde_json::Value;
use substrate_kernel::Usd;

/// xAI's unit.
const TICKS_PER_DOLLAR: f64 = 1e10;

pub(super) fn reported(counts: &Value) -> Option<Usd> {
    let ticks = counts["cost_in_usd_ticks"].as_f64().map(|ticks| ticks / TICKS_PER_DOLLAR);
    let cost = counts["cost"].as_f64().or(ticks)?;
    // With the user's own key for the provider, OpenRouter's `cost` is only its fee.
    let upstream = counts["cost_details"]["upstream_inference_cost"].as_f64();
    Usd::from_dollars(cost + upstream.filter(|_| counts["is_byok"] == true).unwrap_or(0.0))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_servers_cost_is_read_in_dollars() {
        let details = json!({"upstream_inference_cost": 2});
        for (counts, dollars) in [
            (json!({"cost": 0.5, "cost_details": details}), Some(0.5)),
            (json!({"cost": 0.5, "cost_details": details, "is_byok": true}), Some(2.5)),
            (json!({"cost_in_usd_ticks": 37_756_000}), Some(0.003_775_6)),
            (json!({"cost": -1}), None),
            (json!({"cost": null}), None),
        ] {
            assert_eq!(reported(&counts).map(Usd::dollars), dollars, "{counts}");
        }
    }
}
