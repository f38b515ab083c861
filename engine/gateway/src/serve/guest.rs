//! Someone who came with a good invite. It is checked anew for each request.

use std::time::Instant;

use substrate_kernel::{Class, Problem};
use substrate_turns::{LocalSeat, Seat};

use super::Site;
use super::pace::Ticket;
use super::response::no_invite;
use crate::desk::Desk;
use crate::invite::{Invite, Token};

pub struct Guest {
    pub desk: Desk,
    pub seat: LocalSeat,
    pub token: Token,
    _ticket: Ticket,
}

impl Guest {
    pub(super) fn admit(
        site: &Site,
        desk: Desk,
        invite: &Invite,
        token: Token,
    ) -> Result<Self, Problem> {
        // The error for a missing room would name the others.
        let seat =
            site.space.seat(&invite.room, Some(invite.seat.clone())).map_err(|_| no_invite())?;
        if seat.entry(1)?.is_none_or(|opening| opening.hash != invite.opening) {
            return Err(no_invite());
        }
        let status = seat.status()?;
        if status.participant(&invite.seat).is_none() {
            let message = format!("{} no longer has a seat in {}.", invite.seat, invite.room);
            return Err(Problem::new(
                Class::Refused,
                "not_seated",
                message,
                "Ask the moderator for one.",
            ));
        }
        let _ticket = site.pace.admit(token.hash(), status.head, Instant::now())?;
        Ok(Self { desk, seat, token, _ticket })
    }
}
