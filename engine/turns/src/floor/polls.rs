//! What a poll offers, and how its votes are counted.

use std::cmp::Reverse;
use std::collections::HashSet;

use substrate_rooms::Name;

use super::{MAX_SEATS, Progress, State};
use crate::{Count, Entry, Kind, Stage, Tally};

impl State {
    /// A poll takes the moderator's turn, and the place of a round that it interrupts.
    pub(super) fn open_poll(&mut self, entry: &Entry, options: Vec<String>) {
        let meeting = &mut self.meeting;
        meeting.round += u64::from(!meeting.due.is_empty());
        (meeting.rounds_left, meeting.until) = (1, None);
        meeting.forget_reason();
        self.progress = Progress::default();
        let prompt = entry.body.clone();
        self.begin_round(
            entry.seq,
            Some(Stage { prompt, blind: true, options, ..Stage::default() }),
        );
        self.meeting.hand_on(entry);
    }

    /// Keeps track of who has answered, for as long as a poll among the seats is to come.
    pub(super) fn note_candidate(&mut self, entry: &Entry) {
        let meeting = &self.meeting;
        let is_answer = entry.kind() == Kind::Message
            && entry.author != meeting.moderator
            && !entry.derived.summary;
        if is_answer
            && meeting.plan.iter().any(|stage| stage.vote_for_seat)
            && !self.candidates.contains(&entry.author)
            && self.candidates.len() < MAX_SEATS
        {
            self.candidates.push(entry.author.clone());
        }
    }

    /// Those who answered, in the order of the seats. If nobody has, all seats.
    pub(super) fn seats_as_options(&self) -> Vec<String> {
        let seats = &self.meeting.seats;
        let mut names = if self.candidates.is_empty() { seats } else { &self.candidates }.clone();
        names.sort_by_key(|name| seats.iter().position(|seat| seat == name).unwrap_or(usize::MAX));
        names.iter().map(Name::to_string).collect()
    }
}

/// A seat that is removed and added again gets a second turn. Since format 2, its later vote
/// replaces the earlier; `closing` is the entry that ends the poll.
pub(super) fn tally(
    poll: &Stage,
    mut votes: Vec<(Name, String)>,
    seats: &[Name],
    closing: &Entry,
) -> Tally {
    if closing.format >= 2 {
        let mut counted = HashSet::new();
        votes.reverse();
        votes.retain(|(voter, _)| counted.insert(voter.clone()));
        votes.reverse();
    }
    let count = |option: &String| {
        let chosen = votes.iter().filter(|(_, choice)| choice == option);
        let voters: Vec<_> = chosen.map(|(voter, _)| voter.clone()).collect();
        Count { option: option.clone(), votes: voters.len(), voters }
    };
    let mut counts: Vec<_> = poll.options.iter().map(count).collect();
    counts.sort_by_key(|count| Reverse(count.votes));
    let voted = |seat| votes.iter().any(|(voter, _)| voter == seat);
    let abstained = seats.iter().filter(|seat| !voted(*seat)).cloned().collect();
    Tally { question: poll.prompt.clone(), counts, abstained }
}
