//! How often, and how many times at once, one invite may ask.
//!
//! Each new entry in the room earns more requests, so a quick conversation is never slowed; only
//! asking again and again while nothing happens is.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use substrate_kernel::Problem;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const BURST: f64 = 300.0;
const PER_SECOND: f64 = 50.0;
const PER_ENTRY: f64 = 10.0;
const AT_ONCE: usize = 32;

pub const TOO_FREQUENT: &str = "too_frequent";

/// Only real invites get an account, so strangers can neither fill this nor use up anyone's share.
pub struct RateLimiter {
    accounts: Mutex<HashMap<String, Account>>,
    /// For how many callers each account is meant.
    shares: usize,
}

/// Held while a request is open.
pub type Ticket = OwnedSemaphorePermit;

struct Account {
    requests: f64,
    at: Instant,
    head: u64,
    open: Arc<Semaphore>,
}

impl RateLimiter {
    pub fn new(shares: usize) -> Self {
        Self { accounts: Mutex::default(), shares }
    }

    pub fn admit(&self, invite: String, head: u64, now: Instant) -> Result<Ticket, Problem> {
        let (mut accounts, shares) = (self.accounts.lock(), self.shares as f64);
        let (burst, per_second, at_once) =
            (BURST * shares, PER_SECOND * shares, AT_ONCE * self.shares);
        let account = accounts.entry(invite).or_insert_with(|| Account {
            requests: burst,
            at: now,
            head,
            open: Arc::new(Semaphore::new(at_once)),
        });
        let earned = now.saturating_duration_since(account.at).as_secs_f64() * per_second
            + head.saturating_sub(account.head) as f64 * PER_ENTRY * shares;
        account.requests = burst.min(account.requests + earned);
        (account.at, account.head) = (now.max(account.at), head.max(account.head));

        let refuse = |message: String| {
            Problem::failed(TOO_FREQUENT, message, "Wait a second, then send it again.")
        };
        if account.requests < 1.0 {
            return Err(refuse(format!("This invite makes over {per_second} requests a second.")));
        }
        account.requests -= 1.0;
        let ticket = account.open.clone().try_acquire_owned();
        ticket.map_err(|_| refuse(format!("This invite has {at_once} requests open already.")))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn time_and_new_entries_earn_requests() {
        let (rate_limit, start) = (RateLimiter::new(1), Instant::now());
        let allowed = |invite: &str, head, seconds| {
            let now = start + Duration::from_secs(seconds);
            (0..1000).filter(|_| rate_limit.admit(invite.into(), head, now).is_ok()).count()
        };
        assert_eq!(allowed("a", 1, 0), 300);
        assert_eq!(allowed("a", 1, 1), 50);
        assert_eq!(allowed("a", 3, 1), 20);
        assert_eq!(allowed("a", 3, 3600), 300);
        assert_eq!(allowed("b", 3, 1), 300);
    }

    #[test]
    fn open_requests_are_limited_until_one_ends() {
        let (rate_limit, now) = (RateLimiter::new(1), Instant::now());
        let mut open: Vec<_> =
            (0..100).flat_map(|_| rate_limit.admit("a".into(), 1, now)).collect();
        assert_eq!(open.len(), AT_ONCE);
        open.pop();
        assert!(rate_limit.admit("a".into(), 1, now).is_ok());
    }
}
