//! What `attempt` prints: the patches in their ranking, with the evidence for each.

use serde_json::json;
use substrate_agents::why_failed;
use substrate_kernel::{Problem, Usage};
use substrate_themes::Role;
use substrate_turns::{Entry, Name, Ranking, SeatEntry, Status};

use super::Venue;
use crate::context::Context;
use crate::output::{self, Outcome};
use crate::rooms::Printer;

pub const MOST_FILES_NAMED: usize = 8;

pub struct Report<'a> {
    venue: &'a Venue,
    status: Status,
    entries: Vec<Entry>,
    ranking: Ranking,
}

impl<'a> Report<'a> {
    /// The last of `entries` has the ranking.
    pub fn new(venue: &'a Venue, entries: Vec<Entry>) -> Result<Self, Problem> {
        let ranking = entries.last().and_then(|entry| entry.derived.ranking.clone());
        let ranking = ranking.expect("the wait ends with the ranking");
        Ok(Self { venue, status: venue.moderator.status()?, entries, ranking })
    }

    pub fn best_that_passed(&self) -> Option<u64> {
        let (_, best) = self.attempts().find(|(_, it)| Some(it.seq) == self.ranking.best)?;
        best.work.check.filter(|verdict| verdict.passed).map(|_| best.seq)
    }

    pub fn outcome(&self) -> Outcome {
        let message = match self.attempts().any(|(_, it)| !it.work.changed.is_empty()) {
            _ if self.ranking.best.is_some() => return Ok(()),
            true => "No patch passed the check.",
            false => "No seat made a patch.",
        };
        let hint = format!("`substrate read {}` shows what each said.", self.room(""));
        Err(Problem::failed("no_best", message, hint))
    }

    pub fn print(&self, context: &Context, adopted: Option<&Entry>) -> Outcome {
        if context.json {
            return output::json(&self.json(adopted));
        }
        let printer = &mut Printer::new(context);
        for (seat, entry) in self.attempts() {
            self.print_attempt(printer, seat, entry)?;
        }
        if let Some(review) = self.review() {
            printer
                .line(Role::EntryAuthor, &format!("#{} {} judged", review.seq, review.author))?;
            printer.markdown(&review.body, "  ")?;
            printer.text("\n")?;
        }
        if let Some(failure) = self.judges_failure() {
            printer.line(Role::Error, &format!("The judge failed: {failure}"))?;
        }
        if let Some(best) = self.ranking.best {
            let edits_tests = |entry: &Entry| {
                entry.seq == best && entry.work.patch.as_ref().is_some_and(|it| it.changes_tests)
            };
            if self.entries.iter().any(edits_tests) {
                let warning =
                    format!("#{best} changes the tests, so passing them proves less. Read it.");
                printer.line(Role::Warning, &warning)?;
            }
            let command = |seq: u64| self.room(&format!(" {seq}"));
            match adopted {
                Some(entry) => {
                    printer
                        .line(Role::EntryDecision, &format!("Adopted #{best}, the best patch."))?;
                    printer.line(
                        Role::EntryDetail,
                        &how_to_undo(self.venue, &self.status, entry.seq),
                    )?;
                }
                None => {
                    printer.line(
                        Role::EntryDecision,
                        &format!("The best patch is #{best}. Your files are unchanged."),
                    )?;
                    printer.line(
                        Role::EntryDetail,
                        &format!("See it:    substrate changes {}", command(best)),
                    )?;
                    printer.line(
                        Role::EntryDetail,
                        &format!("Apply it:  substrate adopt {}", command(best)),
                    )?;
                }
            }
        }
        printer.flush()
    }

    fn print_attempt(&self, printer: &mut Printer, seat: &Name, entry: &Entry) -> Outcome {
        let (spent, took) =
            (self.usage(seat), self.entries_of(seat).filter_map(|it| it.work.duration_ms));
        let mut facts = entry.work.tags();
        facts.extend((self.tries(seat) > 1).then(|| "second try".into()));
        facts.push(format!("{:.1} s", took.sum::<u64>() as f64 / 1000.0));
        facts.extend((spent.total() > 0).then(|| spent.tokens_and_cost()));
        let role = if self.ranking.best == Some(entry.seq) {
            Role::EntryDecision
        } else {
            Role::EntryAuthor
        };
        printer.line(role, &format!("#{} {seat}  {}", entry.seq, facts.join(" · ")))?;
        if let Some(failure) = self.failure(entry) {
            printer.line(Role::Error, &format!("  {failure}"))?;
        }
        let (named, rest) =
            entry.work.changed.split_at(entry.work.changed.len().min(MOST_FILES_NAMED));
        if !named.is_empty() {
            let rest =
                if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            printer.line(Role::EntryAct, &format!("  {}{rest}", named.join(", ")))?;
        }
        // The best one's words, and where there is none, why each failed.
        if self.ranking.best.is_none_or(|best| best == entry.seq) {
            printer.markdown(&entry.body, "  ")?;
        }
        printer.text("\n")
    }

    fn json(&self, adopted: Option<&Entry>) -> serde_json::Value {
        let attempt = |(seat, entry): (&Name, &Entry)| {
            let (work, patch) = (&entry.work, entry.work.patch.clone().unwrap_or_default());
            json!({
                "seq": entry.seq,
                "seat": seat,
                "changed": work.changed,
                // Without a check, a patch has neither passed nor failed.
                "passed": work.check.map(|it| it.passed).or(work.patch.is_none().then_some(false)),
                "changes_tests": patch.changes_tests,
                "added": patch.added,
                "removed": patch.removed,
                "tries": self.tries(seat),
                "usage": self.usage(seat),
                "failure": self.failure(entry),
            })
        };
        let usage: Usage = self.entries.iter().filter_map(|entry| entry.work.usage).sum();
        json!({
            "room": self.status.room,
            "attempts": self.attempts().map(attempt).collect::<Vec<_>>(),
            "best": self.ranking.best,
            "review": self.review().map(|entry| entry.seq),
            "adopted": adopted.map(|entry| entry.seq),
            "usage": usage,
            "cost_usd": (!usage.is_unpriced()).then(|| usage.known_cost()),
        })
    }

    fn attempts(&self) -> impl Iterator<Item = (&Name, &Entry)> {
        self.ranking.attempts.iter().filter_map(|SeatEntry { seat, seq }| {
            Some((seat, self.entries.iter().find(|entry| entry.seq == *seq)?))
        })
    }

    /// Without its turn as the judge.
    fn entries_of(&self, seat: &Name) -> impl Iterator<Item = &Entry> {
        let review = self.review().map(|entry| entry.seq);
        self.entries
            .iter()
            .filter(move |it| it.ends_turn_of() == Some(seat) && Some(it.seq) != review)
    }

    fn tries(&self, seat: &Name) -> usize {
        self.entries_of(seat).filter(|entry| entry.work.patch.is_some()).count().max(1)
    }

    fn usage(&self, seat: &Name) -> Usage {
        self.entries_of(seat).filter_map(|entry| entry.work.usage).sum()
    }

    /// The last entry, if it is no seat's try.
    fn after_tries(&self) -> Option<&Entry> {
        let is_try = |entry: &Entry| self.ranking.attempts.iter().any(|it| it.seq == entry.seq);
        self.entries.last().filter(|entry| !is_try(entry))
    }

    fn review(&self) -> Option<&Entry> {
        self.after_tries().filter(|entry| entry.kind() == substrate_turns::Kind::Message)
    }

    /// A seat whose first try failed the check may fail in its second, and come last too.
    fn judges_failure(&self) -> Option<String> {
        let last = self.after_tries()?;
        let seat = last.ends_turn_of()?;
        let earlier: Vec<_> = self.entries_of(seat).filter(|it| it.seq != last.seq).collect();
        let is_second_try =
            matches!(earlier[..], [first] if first.work.check.is_some_and(|it| !it.passed));
        self.failure(last).filter(|_| !is_second_try)
    }

    fn failure(&self, entry: &Entry) -> Option<String> {
        let reason = entry.details.reason()?;
        Some(
            self.venue
                .space
                .as_ref()
                .map_or_else(|| reason.into(), |space| why_failed(space, entry)),
        )
    }

    fn room(&self, arguments: &str) -> String {
        room_and_name(self.venue, &self.status, arguments)
    }
}

/// A revert needs the room's own files, so it takes no invite URL.
pub fn how_to_undo(venue: &Venue, status: &Status, seq: u64) -> String {
    let place = if venue.space.is_some() { "" } else { " on the room's machine" };
    format!("Undo it{place}: substrate revert {} {seq} --as {}", status.room, status.moderator)
}

/// How a command names this room and its moderator. An invite URL is a secret, and is not repeated.
pub fn room_and_name(venue: &Venue, status: &Status, arguments: &str) -> String {
    match venue.space {
        Some(_) => format!("{}{arguments} --as {}", status.room, status.moderator),
        None => format!("URL{arguments}"),
    }
}
