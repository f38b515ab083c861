//! Time limits that outlast a suspension of this process, as by Ctrl+Z.
//!
//! Its children run on meanwhile, and may finish in time with nobody to hear them. So a limit is
//! slept off in steps, and a step counts for no more than was planned, however late it ends.

use std::time::Duration;

const SHORTEST_STEP: Duration = Duration::from_millis(20);

/// Half of what is `left`, so that the other half remains in which to read an answer.
pub fn time_limit_step(left: Duration) -> Duration {
    (left / 2).max(SHORTEST_STEP).min(left)
}

pub(super) async fn run_out(mut left: Duration) {
    while !left.is_zero() {
        let step = time_limit_step(left);
        tokio::time::sleep(step).await;
        left -= step;
    }
}
