//! Between the room and a run that is under way: the moderator's notes go in, and the agent's
//! requests come out, one at a time.

use substrate_turns::{
    Act, Details, Entry, Kind as EntryKind, Need, OnSecret, Phase, Query, Ruling, Status,
    transcript,
};

use super::files;
use super::threads::waiter::Interruption;
use super::turn::Turn;
use crate::briefing::note_in_turn;
use crate::producers::moderator::{Moderator, Request, Response};
use crate::{Kind, Preset};

pub(super) struct Exchange {
    moderator: Moderator,
    /// The agent has been given every note up to this entry.
    heard: u64,
    may_ask: bool,
    /// It takes no input as it works, but a new briefing would hold the note.
    is_interrupted_for_notes: bool,
    /// The request that is in the room, with its entry.
    open: Option<(u64, Request)>,
}

impl Exchange {
    pub fn begin(turn: &Turn, heard: u64) -> Self {
        let kind = &turn.agent.kind;
        let is_model = matches!(kind, Kind::Model(_));
        // The moderator of someone else's room has no say over the files here.
        let can_ask = turn.room.shared.has_project()
            && (is_model || matches!(kind, Kind::Preset(_) | Kind::Acp(_)));
        let may_ask = can_ask && turn.status.blind_since.is_none();
        // With another list of tools in a blind turn, a model would miss its prompt cache.
        let offers_tools = (may_ask || can_ask && is_model) && turn.room.seat.are_requests_taken();
        let (moderator, waker) =
            (turn.cache.workplace.moderator.clone(), turn.room.waiter.wakeups.waker());
        moderator.connect(offers_tools, move || waker.wake());

        let takes_notes = is_model || matches!(kind, Kind::Preset(Preset::Claude));
        let sees_transcript =
            turn.council().is_none() && !turn.attempt().is_some_and(|it| it.is_judging);
        let is_interrupted_for_notes = !takes_notes && sees_transcript;
        Self { moderator, heard, may_ask, is_interrupted_for_notes, open: None }
    }

    /// The turn's clock stands still meanwhile.
    pub fn is_waiting(&self) -> bool {
        self.open.is_some()
    }

    pub fn must_interrupt(&self) -> bool {
        self.is_interrupted_for_notes && self.moderator.is_note_stranded()
    }

    pub fn keep_up(&mut self, turn: &mut Turn, status: &Status) -> Result<(), Interruption> {
        if let Some(last) = status.last_note.filter(|last| *last > self.heard) {
            let new = entries(turn, self.heard + 1, last)?;
            let notes = new.iter().filter(|entry| entry.kind() == EntryKind::Note);
            notes.for_each(|note| self.moderator.send_note(note_in_turn(note)));
            self.heard = last;
        }
        // Nothing new starts in a paused room.
        if status.status != Phase::Active {
            return Ok(());
        }
        let is_closed = |(seq, _): &mut (u64, Request)| {
            status.head > *seq && status.request.is_none_or(|open| open.seq != *seq)
        };
        if let Some((seq, request)) = self.open.take_if(is_closed) {
            let later = entries(turn, seq + 1, status.head)?;
            let response = later.into_iter().find_map(|entry| response_to(seq, entry));
            if matches!(response, Some(Response::Allowed)) {
                files::begin_writing(turn)?;
            }
            // The agent may have given up on it.
            let _ = request.respond.send(response.unwrap_or(Response::NobodyThere));
        }
        while self.open.is_none()
            && let Some(request) = self.moderator.next_request()
        {
            if !self.may_ask || !turn.room.seat.are_requests_taken() {
                let _ = request.respond.send(Response::NobodyThere);
                continue;
            }
            let (needs, seat) = (request.needs, &turn.room.seat);
            let mut act = Act::Request { needs, text: request.text.clone() }.in_turn(status.turn);
            if needs != Need::Reply {
                // With a part blanked, the moderator would allow what they have not read.
                act.on_secret = OnSecret::Refuse;
            }
            match seat.act(act) {
                Ok(entry) => {
                    turn.room.tell(format!("{} (#{})", needs.in_words(), entry.seq));
                    self.open = Some((entry.seq, request));
                }
                Err(_) if seat.status().is_ok_and(|now| now.status == Phase::Paused) => {
                    self.moderator.put_back(request);
                    break;
                }
                Err(problem) => {
                    let why = format!("It can't be put to the moderator: {}", problem.message);
                    let _ = request.respond.send(Response::Refused(why));
                }
            }
        }
        Ok(())
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.moderator.disconnect();
    }
}

fn entries(turn: &Turn, first: u64, last: u64) -> Result<Vec<Entry>, Interruption> {
    turn.room.waiter.retry(|| transcript(&*turn.room.seat, Query::range(first, last)).collect())
}

fn response_to(seq: u64, entry: Entry) -> Option<Response> {
    let Details::Response { request, ruling, reason } = entry.details else { return None };
    (request == seq).then(|| match ruling {
        Ruling::Allow => Response::Allowed,
        Ruling::Reply => Response::Reply(entry.body),
        Ruling::Refuse => Response::Refused(reason.unwrap_or("The moderator declined.".into())),
    })
}
