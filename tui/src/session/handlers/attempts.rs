//! `/attempt`, `/adopt` and `/until`.

use substrate_kernel::Problem;
use substrate_turns::{Act, Entry, Query, parse_name};

use crate::session::Session;
use crate::session::handler::Call;
use crate::session::parse::{Words, first_word};
use crate::session::response::{Confirmation, Content, Grounds, Responded, Response};

/// How many entries back `/adopt` looks for a ranking.
const RECENT: usize = 200;

pub(in crate::session) fn until(words: &Words) -> Result<Act, Problem> {
    let (name, text) = first_word(words.argument);
    let (rounds, next, until) = (None, None, Some(parse_name(name)?));
    Ok(match words.text_or_draft(text) {
        Some(text) => Act::Say { text, rounds, next, until },
        None => Act::Pass { rounds, next, until },
    })
}

pub(in crate::session) fn attempt(call: &mut Call) -> Responded {
    let act = parse(call.argument).ok_or_else(|| call.command.misused())??;
    let begin = call.host.attempt(call.session.space()?, call.session.place.seat.clone(), act)?;
    Response::background("Getting the attempt ready…", begin, |entry, session, _| {
        session.catch_up();
        Ok(Response::Wrote(entry))
    })
}

/// The options may stand before or after the task. A value is one word, or else in quotes.
fn parse(typed: &str) -> Option<Result<Act, Problem>> {
    let (mut text, mut rest) = (String::new(), typed.trim());
    let (mut with, mut check, mut judge) = (None, None, None);
    while !rest.is_empty() {
        let (word, after) = first_word(rest);
        let option = match word {
            "--with" => &mut with,
            "--check" => &mut check,
            "--judge" => &mut judge,
            _ => {
                text += &rest[..rest.len() - after.len()];
                rest = after;
                continue;
            }
        };
        let (value, after) = match after.chars().next()? {
            quote @ ('"' | '\'') => after[1..].split_once(quote)?,
            _ => first_word(after),
        };
        (*option, rest) = (Some(value), after.trim_start());
    }
    let with = with.iter().flat_map(|names| names.split(',')).map(String::from).collect();
    let judge = judge.map(parse_name).transpose();
    let (text, check) = (text.trim().into(), check.map(String::from));
    Some(judge.map(|judge| Act::Attempt { text, with, check, judge }))
}

pub(in crate::session) fn has_patch(entry: &Entry) -> bool {
    entry.work.patch.is_some() && !entry.work.changed.is_empty()
}

fn latest_best(session: &Session) -> Result<Option<u64>, Problem> {
    let recent = Query { last: Some(RECENT), ..Query::range(1, session.status.head) };
    let entries = session.place.seat.read(&recent.with_passes(true))?.entries;
    Ok(entries.into_iter().rev().find_map(|entry| entry.derived.ranking).and_then(|it| it.best))
}

/// Without a number or a selection, it is about the best patch of the latest attempt.
pub(in crate::session) fn adopt(call: &mut Call) -> Responded {
    let is_unsaid = call.argument.is_empty() && call.view.selected.is_none();
    let seq = match is_unsaid.then(|| latest_best(call.session)).transpose()?.flatten() {
        Some(best) => best,
        None => call.entry(call.argument)?.seq,
    };
    let (space, seat) = (call.session.space()?.clone(), call.session.place.seat.clone());
    let diff = call.host.preview_adoption(&space, &*seat, seq)?;
    let doubt = call.session.entry(seq)?.work.doubt_about_patch();
    let warning = doubt.or(Some("This is what will be done to your files. /revert undoes it."));
    let grounds =
        Grounds::Page(Content::Diff { subject: format!("the patch of #{seq}"), warning, diff });
    Confirmation::new(format!("Adopt #{seq}?"), grounds, "adopt", move |_, host| {
        host.adopt_patch(&space, &*seat, seq)?;
        Response::say("The patch is in your files.")
    })
    .ask()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_stand_anywhere_and_the_task_keeps_its_own_quotes() {
        let act = parse("--with a,b Don't drop  'x' --check \"pytest -q\" --judge c");
        let (with, check) = (vec!["a".into(), "b".into()], Some("pytest -q".into()));
        let (text, judge) = ("Don't drop  'x'".into(), "c".parse().ok());
        assert_eq!(act, Some(Ok(Act::Attempt { text, with, check, judge })));
        assert_eq!((parse("Fix --check"), parse("Fix --check 'open")), (None, None));
    }
}
