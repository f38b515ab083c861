//! An attempt's tries, and how they are ranked.

use std::fmt;

use serde::{Deserialize, Serialize};
use substrate_rooms::Name;

use crate::{Work, is_default};

/// How far an attempt has come. Its task is the body of the entry `blind_since`.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attempting {
    pub checked_by: Option<String>,
    pub judge: Option<Name>,
    /// Each seat's last.
    pub tries: Vec<Try>,
    /// Every seat is done, and the judge is due.
    pub is_judging: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Try {
    pub seat: Name,
    pub seq: u64,
    /// It made a patch, which has not failed the check.
    pub is_candidate: bool,
    pub has_patch: bool,
    pub changes_tests: bool,
    pub lines: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeatEntry {
    pub seat: Name,
    pub seq: u64,
}

/// The result of an attempt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ranking {
    /// Each seat's last entry, the best first.
    pub attempts: Vec<SeatEntry>,
    /// The first of them, unless that has no patch or failed the check.
    pub best: Option<u64>,
}

impl Try {
    pub(crate) fn of(seat: &Name, seq: u64, work: &Work) -> Self {
        let patch = work.patch.as_ref().filter(|_| !work.changed.is_empty());
        Self {
            seat: seat.clone(),
            seq,
            is_candidate: patch.is_some() && work.check.is_none_or(|verdict| verdict.passed),
            has_patch: patch.is_some(),
            changes_tests: patch.is_some_and(|patch| patch.changes_tests),
            lines: patch.map_or(0, |patch| patch.added.saturating_add(patch.removed)),
        }
    }
}

impl Attempting {
    pub fn try_of(&self, seat: &Name) -> Option<&Try> {
        self.tries.iter().find(|tried| tried.seat == *seat)
    }

    pub fn candidates(&self) -> impl Iterator<Item = &Try> {
        self.tries.iter().filter(|tried| tried.is_candidate)
    }

    /// A judge's choice counts before size, but not before the check or leaving the tests alone.
    /// Equals stay in the order of the `seats`.
    pub(crate) fn ranking(mut self, preferred: Option<u64>, seats: &[Name]) -> Ranking {
        self.tries.sort_by_key(|it| {
            let place = seats.iter().position(|seat| *seat == it.seat);
            let is_preferred = preferred == Some(it.seq);
            (!it.is_candidate, !it.has_patch, it.changes_tests, !is_preferred, it.lines, place)
        });
        let best = self.tries.first().filter(|it| it.is_candidate).map(|it| it.seq);
        let attempts = self.tries.into_iter().map(|Try { seat, seq, .. }| SeatEntry { seat, seq });
        Ranking { attempts: attempts.collect(), best }
    }
}

impl fmt::Display for Ranking {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let each: Vec<_> =
            self.attempts.iter().map(|it| format!("#{} {}", it.seq, it.seat)).collect();
        if !each.is_empty() {
            write!(formatter, "Ranking: {}. ", each.join(", "))?;
        }
        match self.best {
            Some(best) => write!(formatter, "The best patch is #{best}."),
            None => write!(formatter, "No patch is fit to adopt."),
        }
    }
}
