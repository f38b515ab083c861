//! What the holder asks of the moderator in the middle of a turn. The turn's clock stands still
//! until the response.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use substrate_rooms::Name;

use super::permit::require;
use crate::{Details, Entry, Meeting, Need, Phase, Refusal, Ruling, Time};

/// After this long, `system` refuses a request.
pub(crate) const TIME_TO_RESPOND: Duration = Duration::from_secs(600);

/// The holder's request, until it has a response or the turn is over.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenRequest {
    pub seq: u64,
    pub needs: Need,
    /// Moved on by each pause.
    pub since: Time,
}

impl Meeting {
    /// When the open request will be refused, if the clock is running.
    pub fn request_expires(&self) -> Option<Time> {
        let open = self.request.filter(|_| self.status == Phase::Active)?;
        Some(open.since.plus(TIME_TO_RESPOND))
    }

    /// Empties the body of a request that shows a command or an edit, unless `reader` made it or
    /// rules on it. Any other reader may have no right to read the project.
    pub fn hide_call(&self, entry: &mut Entry, reader: Option<&Name>) {
        let may_read = reader.is_some_and(|it| *it == entry.author || *it == self.moderator);
        if entry.shows_call() && !may_read {
            entry.body.clear();
        }
    }

    pub(super) fn check_response(&self, request: u64, ruling: Ruling) -> Result<(), Refusal> {
        let open = self.request.filter(|open| open.seq == request);
        let needs = open.ok_or(Refusal::NoRequest(Some(request)))?.needs;
        require(ruling != Ruling::Allow || needs != Need::Reply, || {
            Refusal::NothingToAllow(request)
        })
    }

    /// It takes the place of one that is still open, as after its driver was restarted.
    pub(super) fn open_request(&mut self, entry: &Entry, needs: Need) {
        self.close_request(entry.at);
        self.request = Some(OpenRequest { seq: entry.seq, needs, since: entry.at });
    }

    pub(super) fn close_request(&mut self, at: Time) {
        if let Some(open) = self.request.take() {
            let waited = self.paused_at.unwrap_or(at).since(open.since);
            self.turn_started = self.turn_started.plus(waited);
        }
    }
}

impl Entry {
    /// Whether it asks for permission, so that its body is a command or an edit.
    pub fn shows_call(&self) -> bool {
        matches!(self.details, Details::Request { needs } if needs != Need::Reply)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::storage::writer::overdue;
    use crate::{Act, Setup, State};

    const MINUTE: Duration = Duration::from_secs(60);

    /// A room with a deadline of five minutes, in which `a` got the floor at minute 0 and asked at
    /// minute 1, long ago. Each of `later` is done by the moderator at its minute.
    fn asked(later: &[(u32, Act)]) -> State {
        let name = |name: &str| name.parse::<Name>().unwrap();
        let setup = Setup::new(name("r"), name("chair"), "Topic", vec![name("a")]);
        let mut state = State::open(&setup.opening().unwrap()).unwrap();
        state.meeting.deadline_ms = Some(300_000);
        let ask = Act::Request { needs: Need::Command, text: "ls".into() };
        let first = [("chair", 0, Act::say("Go.")), ("a", 1, ask)];
        let later = later.iter().map(|(minute, act)| ("chair", *minute, act.clone()));
        for (author, minute, act) in first.into_iter().chain(later) {
            let (draft, _) = crate::Request::from(act).draft(&name(author)).unwrap();
            let (seq, turn) = (state.meeting.head + 1, state.meeting.turn);
            state.step(&mut Entry { seq, turn, at: at(minute), ..draft }).unwrap();
        }
        state
    }

    fn at(minute: u32) -> Time {
        Time::default().plus(MINUTE * minute)
    }

    #[test]
    fn the_deadline_waits_for_the_response() {
        assert_eq!(asked(&[]).meeting.deadline(), None);
        assert_eq!(asked(&[(8, Act::Allow { seq: 3 })]).meeting.deadline(), Some(at(12)));
        let in_a_pause = [(2, Act::Pause), (30, Act::Allow { seq: 3 }), (40, Act::Resume)];
        assert_eq!(asked(&in_a_pause).meeting.deadline(), Some(at(44)));
        let after_a_pause = [(2, Act::Pause), (30, Act::Resume), (31, Act::Allow { seq: 3 })];
        assert_eq!(asked(&after_a_pause).meeting.deadline(), Some(at(35)));
    }

    #[test]
    fn a_request_is_refused_after_ten_minutes_of_the_clock() {
        assert_eq!(asked(&[(2, Act::Pause)]).meeting.next_alarm(), None);
        assert_eq!(asked(&[(2, Act::Pause), (30, Act::Resume)]).meeting.next_alarm(), Some(at(39)));

        let mut state = asked(&[]);
        assert_eq!(state.meeting.next_alarm(), Some(at(11)));
        let mut refusal = Entry { seq: 4, at: at(11), ..overdue(&state).unwrap() };
        state.step(&mut refusal).unwrap();
        assert_eq!(refusal.headline().unwrap(), "system refused #3: No answer within 10m");
        assert_eq!((state.meeting.floor.as_str(), state.meeting.deadline()), ("a", Some(at(15))));
    }
}
