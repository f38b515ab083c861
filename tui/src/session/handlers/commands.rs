//! The handlers of the commands about the room as a whole.

use std::fs::{File, Permissions};
use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use substrate_kernel::Problem;
use substrate_turns::export::{self, Format};
use substrate_turns::{Act, Query, parse_name, transcript};

use crate::session::Session;
use crate::session::handler::Call;
use crate::session::parse::{self, entry_number, first_word};
use crate::session::response::{
    Confirmation, Content, Grounds, Page, Question, Responded, Response,
};

pub(in crate::session) fn toggle_hand(call: &mut Call) -> Responded {
    let session = &mut *call.session;
    let raise = !session.presence_of(&session.me).is_some_and(|presence| presence.hand);
    session.place.seat.raise_hand(raise).map_err(|problem| session.in_our_words(problem))?;
    session.look();
    Response::say(if raise { "Your hand is up." } else { "Your hand is down." })
}

pub(in crate::session) fn poll(call: &mut Call) -> Responded {
    if call.argument.is_empty() { call.ask(Question::Poll) } else { call.act(parse::poll) }
}

pub(in crate::session) fn decisions(call: &mut Call) -> Responded {
    let Session { place, status, .. } = &*call.session;
    let decisions: Vec<_> =
        transcript(&*place.seat, Query::decisions(status)).collect::<Result<_, _>>()?;
    if decisions.is_empty() {
        let hint = "The moderator records a decision with /decide.";
        return Err(Problem::usage("no_decisions", "Nothing has been decided yet.", hint));
    }
    Ok(Response::Show(Page { title: "Decisions".into(), content: Content::Decisions(decisions) }))
}

pub(in crate::session) fn end(call: &mut Call) -> Responded {
    let (act, room) = (call.words().bare(Act::End)?, &call.session.status.room);
    let grounds = Grounds::Consequence {
        text: "Nobody can write in it again. It stays readable, and can be forked.".into(),
        in_a_line: format!("End {room} for good?"),
    };
    Confirmation::new(format!("End {room}?"), grounds, "end the room", |session, _| {
        session.act(act).map(Response::Wrote)
    })
    .ask()
}

pub(in crate::session) fn open(call: &mut Call) -> Responded {
    call.session.space()?;
    if call.argument.is_empty() {
        return call.ask(Question::Room);
    }
    call.session.elsewhere(call.argument, call.session.me.clone()).map(Response::GoTo)
}

pub(in crate::session) fn take_part_as(call: &mut Call) -> Responded {
    let session = &call.session;
    session.elsewhere(session.status.room.as_str(), parse_name(call.argument)?).map(Response::GoTo)
}

pub(in crate::session) fn fork(call: &mut Call) -> Responded {
    let (session, (name, at)) = (&call.session, first_word(call.argument));
    let name = parse_name(name)?;
    let at = if at.is_empty() { call.view.selected } else { Some(entry_number(at)?) };
    at.map(|seq| session.entry(seq)).transpose()?;
    let (space, room, me) =
        (session.space()?.clone(), session.status.room.clone(), session.me.clone());
    let copy = move || space.fork(room.as_str(), &name, at, Some(me)).map(|_| name);
    Response::background("Copying the room…", copy, |fork, session, host| {
        host.copy_lineup(session.space()?, &session.status.room, &fork)?;
        let place = session.elsewhere(fork.as_str(), session.me.clone())?;
        let sentence = format!("You are now in {fork}. The room that it came from is unchanged.");
        Ok(Response::All(vec![Response::Say(sentence), Response::GoTo(place)]))
    })
}

pub(in crate::session) fn export(call: &mut Call) -> Responded {
    let save = exporter(call.session, call.argument, &call.host.folder())?;
    Response::background("", save, |sentence, _, _| Response::say(sentence))
}

/// An export that can run on another thread, and says where it went. It never replaces a file.
fn exporter(
    session: &Session,
    file: &str,
    folder: &Path,
) -> Result<impl FnOnce() -> Result<String, Problem> + Send + use<>, Problem> {
    let named = if file.contains('.') {
        file.to_owned()
    } else {
        format!("{}.{}", session.status.room, if file.is_empty() { "html" } else { file })
    };
    let format = match named.rsplit('.').next().unwrap_or_default().to_lowercase().as_str() {
        "html" | "htm" => Format::Html,
        "md" => Format::Md,
        "jsonl" => Format::Jsonl,
        _ => {
            return Err(Problem::usage(
                "bad_format",
                format!("`{file}` names no format."),
                "End the file's name with .html, .md or .jsonl.",
            ));
        }
    };
    let home = named.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    let (seat, path) = (session.place.seat.clone(), home.unwrap_or_else(|| folder.join(&named)));
    Ok(move || {
        let failed = |error| {
            Problem::failed(
                "export",
                format!("{named} could not be written: {error}."),
                "Give another name, as in `/export notes.html`.",
            )
        };
        // Through a temporary file, so that half an export never passes for a whole one.
        let folder = path.parent().unwrap_or(&path);
        let file = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)
            .map_err(failed)?;
        let mut out = BufWriter::new(file.as_file());
        for part in export::parts(&*seat, format, &|_| Ok(None))? {
            out.write_all(part?.as_bytes()).map_err(failed)?;
        }
        out.into_inner().map_err(Into::into).and_then(File::sync_all).map_err(failed)?;
        file.persist_noclobber(&path).map_err(|error| failed(error.error))?;
        Ok(format!("Saved as {named}."))
    })
}
