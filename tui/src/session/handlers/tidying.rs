//! The handlers of the commands that redact, rename, archive and delete rooms.

use substrate_kernel::Problem;
use substrate_themes::Role;
use substrate_turns::{Activity, Name, Redaction, Seat, parse_name};

use crate::Host;
use crate::session::Session;
use crate::session::handler::Call;
use crate::session::parse::first_word;
use crate::session::response::{Confirmation, Content, Grounds, Question, Responded, Response};

/// The room that was typed, or else the one that is chosen in the list, or else this one.
fn room_meant(call: &Call, typed: &str) -> Result<Name, Problem> {
    call.session.space()?;
    if typed.is_empty() {
        return Ok(call.view.room.unwrap_or(&call.session.status.room).clone());
    }
    parse_name(typed)
}

pub(in crate::session) fn rename(call: &mut Call) -> Responded {
    let (old, new) = match first_word(call.argument) {
        ("", _) => {
            let question = Question::Write { title: "Rename", example: "The room's new name" };
            return Ok(Response::Ask { question, so_far: room_meant(call, "")?.to_string() });
        }
        (new, "") => (room_meant(call, "")?, parse_name(new)?),
        (old, new) => (room_meant(call, old)?, parse_name(new)?),
    };
    let presence = call.session.space()?.seat(&old, None)?.presence()?;
    let is_driven = |activity: &Activity| matches!(activity, Activity::Writing { run: Some(_) });
    if let Some(seat) = presence.iter().find(|seat| is_driven(&seat.activity)) {
        let message = format!("{} is in the middle of a turn in {old}.", seat.name);
        return Err(Problem::failed("in_use", message, "Rename it when that turn is over."));
    }
    Response::without_drivers(old.clone(), move |session, host| {
        let space = session.space()?;
        let old = space.vacant_room(old.as_str(), Some(&session.me))?;
        host.rename_room(space, &old, &new)?;
        let said = Response::Say(format!("Renamed {old} to {new}."));
        if old != session.status.room {
            return Ok(said);
        }
        session.draft.abandon();
        let place = session.elsewhere(new.as_str(), session.me.clone())?;
        Ok(Response::All(vec![said, Response::GoTo(place)]))
    })
}

pub(in crate::session) fn archive(call: &mut Call) -> Responded {
    let room = room_meant(call, call.argument)?;
    let room = call.session.space()?.set_archived(room.as_str(), true)?;
    Response::say(format!("Archived {room}. /unarchive or a new entry lists it again."))
}

pub(in crate::session) fn unarchive(call: &mut Call) -> Responded {
    let (room, space) = (room_meant(call, call.argument)?, call.session.space()?);
    if call.argument.is_empty() && !space.is_archived(&room) {
        let archived = space.room_names()?.into_iter().filter(|room| space.is_archived(room));
        let choices: Vec<_> = archived.map(|room| room.to_string()).collect();
        if choices.is_empty() {
            return Response::say("No room is archived.");
        }
        return call.ask(Question::Choose { title: "Unarchive", choices });
    }
    Response::say(format!("{} is listed again.", space.set_archived(room.as_str(), false)?))
}

pub(in crate::session) fn delete(call: &mut Call) -> Responded {
    let room = room_meant(call, call.argument)?;
    let room = call.session.space()?.seat(room, None)?.room_name().clone();
    let grounds = Grounds::Consequence {
        text: "Its entries, runs, drafts, sessions and invites go, and can't be brought back."
            .into(),
        in_a_line: format!("Delete {room} for good, with its runs and drafts?"),
    };
    Confirmation::new(format!("Delete {room}?"), grounds, "delete it", |_, _| deleted(room)).ask()
}

fn deleted(room: Name) -> Responded {
    Response::without_drivers(room.clone(), move |session: &mut Session, host: &dyn Host| {
        let space = session.space()?;
        host.delete_room(space, &space.vacant_room(room.as_str(), Some(&session.me))?)?;
        let said = Response::Say(format!("Deleted {room}."));
        if room != session.status.room {
            return Ok(said);
        }
        session.draft.abandon();
        let next = match space.latest_room()? {
            Some(next) => Response::GoTo(session.elsewhere(next.as_str(), session.me.clone())?),
            None => Response::NoRoomLeft,
        };
        Ok(Response::All(vec![said, next]))
    })
}

/// Goes on in a copy with the text blanked, and offers to delete the original.
pub(in crate::session) fn redact(call: &mut Call) -> Responded {
    let (session, redaction) = (&call.session, Redaction::new(&[call.argument.into()])?);
    session.require_moderator()?;
    let (space, room, me) =
        (session.space()?.clone(), session.status.room.clone(), session.me.clone());
    let new = space.free_name(&room, "redacted")?;
    // Agents in the original would go on sending the text.
    Response::without_drivers(room.clone(), move |session, host| {
        let (_, found) = space.fork_redacted(room.as_str(), &new, None, Some(me), &redaction)?;
        host.copy_lineup(&space, &room, &new)?;
        let places = if found.places == 1 { "place" } else { "places" };
        let done = format!(
            "You are now in {new}, a copy with the text blanked in {} {places}. {room} and its runs \
             still hold it, until you delete that room.",
            found.places
        );
        let warnings = found.warnings(&room, space.is_in_git());
        let warnings = warnings.into_iter().map(|warning| (Role::Warning, warning));
        let page = Content::Paragraphs([(Role::Text, done)].into_iter().chain(warnings).collect());
        let question = format!("Delete {room}?");
        let offer =
            Confirmation::new(question, Grounds::Page(page), "delete it", |_, _| deleted(room));
        let place = session.elsewhere(new.as_str(), session.me.clone())?;
        Ok(Response::All(vec![Response::GoTo(place), Response::Confirm(vec![offer])]))
    })
}
