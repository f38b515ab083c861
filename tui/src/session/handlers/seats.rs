//! The handlers of the commands that fill seats: with names and guests, and approvals.

use chrono::Local;
use substrate_kernel::Problem;
use substrate_text::did_you_mean;
use substrate_themes::Role;
use substrate_turns::{Act, Kind, Name, Status, parse_name};

use crate::host::{Approval, Host};
use crate::session::Session;
use crate::session::handler::Call;
use crate::session::parse;
use crate::session::response::{
    Confirmation, Content, Grounds, Page, Question, Responded, Response,
};

/// What can follow `/seat`.
pub(in crate::session) fn changes(status: &Status) -> Vec<String> {
    let removals = status.seats.iter().map(|seat| format!("remove {seat}"));
    std::iter::once("add".to_owned()).chain(removals).collect()
}

pub(in crate::session) fn change(call: &mut Call) -> Responded {
    match call.argument {
        "add" => call.ask(Question::Write { title: "New seat", example: "Its name" }),
        _ => {
            let act = parse::seat(&call.words())?;
            let wrote = Response::Wrote(call.session.act(act.clone())?);
            let (Act::SeatAdd { name }, Ok(space)) = (act, call.session.space()) else {
                return Ok(wrote);
            };
            let notes = call.host.seat_own(space, &call.session.status.room, &[name])?;
            Ok(Response::All(vec![wrote, Response::say_all(notes)?]))
        }
    }
}

/// For the agent that is named, or else for all that are seated.
pub(in crate::session) fn trust(call: &mut Call) -> Responded {
    let names = match call.argument {
        "" => call.session.status.seats.clone(),
        name => vec![parse_name(name)?],
    };
    let approvals = call.host.approvals(call.session.space()?, &names)?;
    if approvals.is_empty() {
        let hint = "`substrate agent list` shows them all.";
        return Err(Problem::usage("no_agent", "No agent is waiting for your approval.", hint));
    }
    Ok(Response::Confirm(approvals.into_iter().map(confirm_approval).collect()))
}

fn confirm_approval(Approval { name, disclosure, approve }: Approval) -> Confirmation {
    let origin = "This definition is in agents.yaml, and you have not approved it as it stands.";
    let mut paragraphs = vec![(Role::Muted, origin.to_owned())];
    paragraphs.extend(disclosure.into_iter().map(|sentence| (Role::Text, sentence)));
    let grounds = Grounds::Page(Content::Paragraphs(paragraphs));
    Confirmation::new(format!("Let {name} run?"), grounds, "approve", move |_, _| {
        approve()?;
        Response::say(format!("{name} may run."))
    })
}

pub(in crate::session) fn invite(call: &mut Call) -> Responded {
    let (session, seat) = (&call.session, parse_name(call.argument)?);
    session.require_moderator()?;
    session.space()?;
    if session.status.participant(&seat).is_some() {
        return invitation(session, call.host, &seat);
    }
    session.check(Kind::Seat)?;
    let guess = did_you_mean(seat.as_str(), session.status.seats.iter().map(Name::as_str));
    let text = format!("{seat} has no seat here yet. {guess}A new seat comes last in each round.");
    let question = format!("Add a seat for {seat}?");
    let grounds = Grounds::Consequence { in_a_line: format!("{text} {question}"), text };
    Confirmation::new(question, grounds, "add and invite", move |session, host| {
        session.act(Act::SeatAdd { name: seat.clone() })?;
        invitation(session, host, &seat)
    })
    .ask()
}

fn invitation(session: &Session, host: &dyn Host, seat: &Name) -> Responded {
    let room = &session.status.room;
    let invitation = host
        .invite(session.space()?, room, seat)
        .map_err(|problem| session.in_our_words(problem))?;
    let expires = invitation.expires.0.with_timezone(&Local).format("%Y-%m-%d %H:%M");
    let mut notes = vec![
            "Open it in a browser, hand it to an agent that can fetch URLs, or run `substrate tui URL`. For MCP, add /mcp.".to_owned(),
            format!("Whoever has it can read the room and speak as {seat} until {expires}. `substrate invite {room} {seat} --revoke` ends that."),
        ];
    if invitation.is_served_here {
        notes.push("It works on this machine, for as long as you stay. For other machines, see `substrate serve --help`.".into());
    }
    let content = Content::Link { url: invitation.url, notes };
    Ok(Response::Show(Page { title: format!("Invite for {seat}"), content }))
}
