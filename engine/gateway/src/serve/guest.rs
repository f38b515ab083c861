//! Someone who came with a good invite. It is checked anew for each request.

use std::collections::HashMap;
use std::time::Instant;

use parking_lot::Mutex;
use substrate_kernel::{Class, Problem};
use substrate_turns::{
    Activity, Entry, LocalSeat, Query, Refusal, Seat, Status, away_problem, transcript,
};

use super::feed::{Feed, Feeds};
use super::rate_limit::{RateLimiter, Ticket};
use crate::invite::{Invite, Token, no_invite};
use crate::room_api::RoomApi;
use crate::waiting::blocking;

/// Reading more entries than this may hold up other connections.
const FEW_ENTRIES: u64 = 32;
/// One link may have a whole audience, so reading the page has this many times the usual limits.
const PAGE_SHARES: usize = 64;

pub struct Guest {
    pub room_api: RoomApi,
    pub seat: LocalSeat,
    pub token: Token,
    feeds: Feeds,
    _ticket: Ticket,
}

impl Guest {
    pub fn is_moderator(&self, status: &Status) -> bool {
        self.room_api.name.as_ref() == Some(&status.moderator)
    }

    /// For what lies behind an entry, which is the project's content.
    pub fn entry_for_moderator(&self, seq: u64) -> Result<Entry, Problem> {
        let status = self.seat.status()?;
        if !self.is_moderator(&status) {
            return Err(status.refusal(&Refusal::NotModerator));
        }
        self.seat.entry(seq)?.ok_or_else(|| status.refusal(&Refusal::NoSuchEntry(seq)))
    }

    pub fn feed(&self) -> Result<Feed, Problem> {
        self.feeds.subscribe(&self.room_api, self.seat.room_name())
    }

    /// Shows that someone has this seat's page open. What an agent or a screen in the same seat
    /// says of its turn is left as it is.
    pub fn show_presence(&self, status: &Status) -> Result<(), Problem> {
        let Some(you) = self.seat.name() else { return Ok(()) };
        // Also without control, a person can answer an agent's question.
        if self.is_moderator(status) {
            self.seat.take_requests_awhile();
        }
        let own = self.seat.presence()?.into_iter().find(|each| each.name == *you);
        match own.map(|own| own.activity).unwrap_or_default() {
            writing @ Activity::Writing { run: None } if status.your_turn => {
                self.seat.announce(writing);
            }
            Activity::Away | Activity::Waiting | Activity::Writing { run: None } => {
                self.seat.announce(Activity::Waiting);
            }
            _ => {}
        }
        Ok(())
    }

    pub fn raise_hand(&self, raised: bool) -> Result<(), Problem> {
        self.room_api.participant()?;
        self.seat.raise_hand(raised)
    }
}

/// What a server remembers between requests, to let guests in.
pub struct Admission {
    rate_limit: RateLimiter,
    page_limit: RateLimiter,
    seated_until: SeatedUntil,
    feeds: Feeds,
}

impl Default for Admission {
    fn default() -> Self {
        let (rate_limit, page_limit) = (RateLimiter::new(1), RateLimiter::new(PAGE_SHARES));
        Self { rate_limit, page_limit, seated_until: Default::default(), feeds: Feeds::default() }
    }
}

/// For each invite, the entry up to which its seat is known never to have been removed.
#[derive(Default)]
struct SeatedUntil(Mutex<HashMap<String, u64>>);

impl SeatedUntil {
    fn is_unbroken(
        &self,
        seat: &LocalSeat,
        invite: &Invite,
        token: &Token,
        head: u64,
    ) -> Result<bool, Problem> {
        let from = self.0.lock().get(&token.hash()).copied().unwrap_or(invite.since);
        if from >= head || invite.seat.is_none() {
            return Ok(true);
        }
        let removal = || {
            let mut entries = transcript(seat, Query::range(from + 1, head));
            let is_removal = |entry: &Entry| entry.details.removed_seat() == invite.seat.as_ref();
            entries.find(|entry| entry.as_ref().map_or(true, is_removal))
        };
        let removal =
            if head - from > FEW_ENTRIES { blocking(removal) } else { removal() }.transpose()?;
        if removal.is_none() {
            self.0.lock().insert(token.hash(), head);
        }
        Ok(removal.is_none())
    }
}

impl Admission {
    pub fn admit(
        &self,
        room_api: RoomApi,
        invite: &Invite,
        token: Token,
        reads_page: bool,
    ) -> Result<Guest, Problem> {
        let space = &room_api.space;
        // The error for a missing room would name the others. A guest who hears that the invite
        // has ended gives up, which is too soon while git may bring the room back.
        let missing = |_| if space.is_in_git() { away_problem(&invite.room) } else { no_invite() };
        let seat = space.seat(&invite.room, invite.seat.clone()).map_err(missing)?;
        let status = seat.status()?;
        if seat.entry(1)?.is_none_or(|opening| opening.hash != invite.opening) {
            return Err(no_invite());
        }
        if let Some(name) = invite.seat.as_ref().filter(|name| status.participant(name).is_none()) {
            let message = format!("{name} no longer has a seat in {}.", invite.room);
            return Err(Problem::new(
                Class::Refused,
                "not_seated",
                message,
                "Ask the moderator for one.",
            ));
        }
        let limit = if reads_page { &self.page_limit } else { &self.rate_limit };
        let _ticket = limit.admit(token.hash(), status.head, Instant::now())?;
        if !self.seated_until.is_unbroken(&seat, invite, &token, status.head)? {
            Invite::forget(space, &token);
            return Err(no_invite());
        }
        Ok(Guest { room_api, seat, token, feeds: self.feeds.clone(), _ticket })
    }
}
