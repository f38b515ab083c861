//! Pauses, and the budgets that cause them. No clock runs while a room is paused.

use std::time::Duration;

use substrate_kernel::Usd;

use crate::{Budget, Entry, Kind, Meeting, Phase, Time};

impl Meeting {
    pub(super) fn pause(&mut self, at: Time, reason: Option<String>) {
        self.status = Phase::Paused;
        self.paused_at.get_or_insert(at);
        self.reason = reason;
    }

    /// A pause that follows from `entry`, and is not an entry itself.
    pub(super) fn pause_after(&mut self, entry: &mut Entry, reason: &str) {
        self.pause(entry.at, Some(reason.into()));
        entry.derived.outcome = Some(format!("{reason} The room paused."));
    }

    pub(super) fn resume(&mut self, at: Time) {
        let paused_at = self.paused_at.take().unwrap_or(at);
        if let Some(open) = &mut self.request {
            open.since = open.since.plus(at.since(paused_at));
        }
        self.turn_started = self.turn_started.plus(at.since(paused_at.max(self.turn_started)));
        if let Some(Budget { until: Some(until), .. }) = &mut self.budget {
            *until = until.plus(at.since(paused_at));
        }
        self.status = Phase::Active;
        self.reason = None;
    }

    /// When a clock that is started `at` some time will have run so long. One that is started in a
    /// pause counts from the pause's start, since resuming moves it on by the whole pause.
    pub(super) fn after_running(&self, time_ms: u64, at: Time) -> Time {
        self.paused_at.unwrap_or(at).plus(Duration::from_millis(time_ms))
    }

    /// A fork has the time that was left at the entry where it was made.
    pub(super) fn restart_clock(&mut self, entry: &Entry) {
        let mut restarts = self.origin.iter().flat_map(|origin| &origin.restarts);
        if let Some(restart) = restarts.find(|restart| restart.seq == entry.seq)
            && let Some(Budget { until: Some(until), .. }) = &mut self.budget
        {
            *until = until.plus(restart.at.since(entry.at));
        }
    }

    /// A budget that runs out is lifted, so that `resume` goes on.
    pub(super) fn spend(&mut self, entry: &mut Entry) {
        let Some(budget) = self.budget.as_mut().filter(|_| self.status != Phase::Ended) else {
            return;
        };
        let turns = u64::from(entry.kind().is_answer() || entry.kind() == Kind::Skip);
        let usage = entry.work.usage.unwrap_or_default();
        budget.turns = budget.turns.map(|left| left.saturating_sub(turns));
        budget.tokens = budget.tokens.map(|left| left.saturating_sub(usage.total()));
        budget.usd = budget.usd.map(|left| left.saturating_sub(usage.known_cost()));

        let spent = if budget.turns == Some(0) {
            "turns"
        } else if budget.tokens == Some(0) {
            "tokens"
        } else if budget.usd == Some(Usd::ZERO) {
            "dollars"
        } else if budget.until.is_some_and(|until| until <= self.paused_at.unwrap_or(entry.at)) {
            "time"
        } else {
            // Some seats report their cost only at the end, which a stopped turn never reaches.
            let has_no_price = usage.is_unpriced() && usage.known_cost() == Usd::ZERO;
            let was_taken = turns > 0 && entry.derived.stopped.is_empty();
            if budget.usd.is_some() && has_no_price && was_taken {
                self.pause_after(
                    entry,
                    "That turn has no known price, so the budget of dollars can't count it.",
                );
            }
            return;
        };
        self.budget = None;
        let reason = format!("The budget of {spent} is spent.");
        match entry.kind() {
            Kind::Pause => self.reason = entry.details.reason().map(String::from).or(Some(reason)),
            _ => self.pause_after(entry, &reason),
        }
    }
}
