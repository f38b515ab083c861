//! How a turn ends, and how rounds begin and end.

use super::{Mark, Progress, State, checks, polls};
use crate::{CouncilStep, Details, Entry, Kind, Stage};

/// How many of its own messages a seat's next one is held against.
const RECENT_MESSAGES: usize = 4;
/// One round of repeats can be agreement. Two in a row are a loop.
const STALE_ROUNDS: u32 = 2;

impl State {
    pub(super) fn end_turn(&mut self, entry: &mut Entry) {
        self.meeting.forget_reason();
        self.note_position(entry);
        if entry.kind().is_answer() {
            self.note_answer(entry);
            self.note_candidate(entry);
            self.note_verdict(entry);
        }

        let meeting = &mut self.meeting;
        if meeting.extra {
            if let Some(rounds) = rounds_asked(entry).filter(|_| !meeting.due.is_empty()) {
                meeting.rounds_left = rounds - 1;
                meeting.until = entry.details.until().cloned();
            }
        } else if meeting.due.is_empty() {
            self.leave_moderator(entry);
        } else {
            let seat = meeting.due.remove(0);
            meeting.note_try(seat, entry);
            if meeting.due.is_empty() {
                self.end_round(entry);
            }
        }

        let due = &mut self.meeting.due;
        let next = entry.details.handover().and_then(|handover| handover.next.as_ref());
        if let Some(place) = due.iter().position(|seat| Some(seat) == next) {
            due[..=place].rotate_right(1);
        }
        let meeting = &mut self.meeting;
        let successor = meeting.asked.first().or(meeting.due.first());
        if next == Some(&meeting.moderator) && successor.is_some_and(|it| Some(it) != next) {
            meeting.asked.insert(0, meeting.moderator.clone());
        }
        meeting.hand_on(entry);
    }

    fn note_answer(&mut self, entry: &mut Entry) {
        let meeting = &mut self.meeting;
        let blind_since = meeting.blind_since.filter(|_| entry.author != meeting.moderator);
        entry.derived.blind = blind_since.is_some();
        // A pass leaves the old answer standing.
        entry.derived.replaces = meeting.retrying.filter(|_| entry.kind() == Kind::Message);
        meeting.note_replacement(entry);
        if meeting.retrying.is_none() {
            meeting.left_out.take_if(|(seat, _)| *seat == entry.author);
            let left_out = entry.work.left_out.map(|seq| (entry.author.clone(), seq));
            meeting.left_out = left_out.or(meeting.left_out.take());
        }
        if meeting.summarizing && entry.kind() == Kind::Message {
            entry.derived.summary = true;
            (meeting.summary, meeting.left_out) = (Some(entry.seq), None);
        }
        if entry.kind() != Kind::Pass {
            self.progress.spoken = true;
            self.progress.fresh |= !entry.derived.repeat;
        }
        if let Details::Vote { option } = &entry.details {
            self.progress.votes.push((entry.author.clone(), option.clone()));
        }

        let place =
            self.marks.iter().position(|mark| mark.name == entry.author).unwrap_or_else(|| {
                self.marks.push(Mark { name: entry.author.clone(), seen: 0, recent: Vec::new() });
                self.marks.len() - 1
            });
        let mark = &mut self.marks[place];
        // A blind seat has yet to see the answers that came before its own.
        mark.seen = blind_since.unwrap_or(entry.seq);
        if entry.kind() == Kind::Message && meeting.rounds_left > 0 {
            mark.recent.insert(0, entry.seq);
            mark.recent.truncate(RECENT_MESSAGES);
        }
    }

    fn leave_moderator(&mut self, entry: &mut Entry) {
        self.note_question(entry);
        let meeting = &mut self.meeting;
        let planned = meeting.rounds.max(meeting.plan.len() as u32);
        meeting.rounds_left = rounds_asked(entry).unwrap_or(planned);
        meeting.until = entry.details.until().cloned();
        self.progress =
            Progress { moderator_passed: entry.kind() == Kind::Pass, ..Progress::default() };
        self.marks.iter_mut().for_each(|mark| mark.recent.clear());

        let mut stage = self.next_stage();
        if std::mem::take(&mut self.meeting.blind_next) {
            stage.get_or_insert_default().blind = true;
        }
        entry.derived.stage.clone_from(&stage);
        self.begin_round(entry.seq, stage);
    }

    fn next_stage(&mut self) -> Option<Stage> {
        let plan = &mut self.meeting.plan;
        let mut stage = (!plan.is_empty()).then(|| plan.remove(0))?;
        if std::mem::take(&mut stage.vote_for_seat) {
            stage.options = self.seats_as_options();
        }
        let opens_council = stage.council == Some(CouncilStep::Answer);
        Some(if opens_council { self.begin_council(stage) } else { stage })
    }

    pub(super) fn begin_round(&mut self, seq: u64, stage: Option<Stage>) {
        let meeting = &mut self.meeting;
        let opener = meeting.opener(meeting.round);
        meeting.rounds_left -= 1;
        meeting.due.clone_from(&meeting.seats);
        meeting.due.rotate_left(opener);
        if let Some(asked) = stage.as_ref().map(|stage| &stage.seats).filter(|it| !it.is_empty()) {
            meeting.due.retain(|seat| asked.contains(seat));
        }
        meeting.put_check_last();
        meeting.due.retain(|seat| Some(seat) != meeting.stand_in.as_ref());
        meeting.blind_since = stage.as_ref().filter(|stage| stage.blind).map(|_| seq);
        meeting.stage = stage;
    }

    pub(super) fn end_round(&mut self, entry: &mut Entry) {
        if self.meeting.continue_attempt(entry) {
            return;
        }
        let progress = std::mem::take(&mut self.progress);
        if let Some(poll) = self.meeting.poll() {
            entry.derived.tally =
                Some(polls::tally(poll, progress.votes, &self.meeting.seats, entry));
            self.meeting.tally.clone_from(&entry.derived.tally);
        }
        let council_step = self.meeting.council_step();
        self.meeting.round += 1;
        (self.meeting.stage, self.meeting.blind_since) = (None, None);
        if council_step.is_some_and(|ended| self.continue_council(ended, entry)) {
            return;
        }
        let meeting = &mut self.meeting;

        // A seat that mends files can say the same each time, and so can a check that fails.
        let is_fresh = progress.fresh || meeting.until.is_some();
        let stale_rounds = if is_fresh { 0 } else { progress.stale_rounds + 1 };
        if let Some(reason) = checks::reason_to_stop(meeting, progress.check_passed) {
            meeting.return_early(entry, &reason);
        } else if !progress.spoken && progress.moderator_passed && !meeting.extra {
            meeting.rounds_left = 0;
            meeting.pause_after(entry, "Everyone passed, the moderator too.");
        } else if meeting.rounds_left == 0 {
            // The floor returns as planned.
        } else if !progress.spoken {
            meeting
                .return_early(entry, "Every seat passed, so the floor returned to the moderator.");
        } else if stale_rounds >= STALE_ROUNDS {
            meeting.return_early(
                entry,
                "The seats only repeated themselves, so the floor returned to the moderator.",
            );
        } else {
            self.progress.stale_rounds = stale_rounds;
            entry.derived.stage = self.next_stage();
            self.begin_round(entry.seq, entry.derived.stage.clone());
        }
        self.meeting.until.take_if(|_| self.meeting.due.is_empty());
    }
}

fn rounds_asked(entry: &Entry) -> Option<u32> {
    entry.details.rounds().or(entry.details.until().map(|_| checks::ROUNDS_UNTIL))
}

impl crate::Meeting {
    pub(super) fn return_early(&mut self, entry: &mut Entry, reason: &str) {
        self.rounds_left = 0;
        self.reason = Some(reason.into());
        entry.derived.outcome = Some(reason.into());
    }
}
