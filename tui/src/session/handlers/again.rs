//! The handlers of `/retry` and `/amend`, which put a new entry in the place of an old one.

use substrate_kernel::Problem;
use substrate_turns::{Act, Entry, Query, parse_name, transcript};

use crate::session::Session;
use crate::session::handler::Call;
use crate::session::parse::{entry_number, first_word};
use crate::session::response::{Responded, Response};

/// Without a number, the entry is looked for among so many of the latest.
const LOOKED_AT: usize = 100;

impl Session {
    pub fn can_retry(&self, entry: &Entry) -> bool {
        entry.seat_to_retry(&self.status).is_some()
    }

    pub fn can_amend(&self, entry: &Entry) -> bool {
        entry.can_be_amended_by(&self.me)
    }
}

/// The selected entry, or else the latest that `fits`. `missing` says that there is none.
fn implied(call: &Call, fits: impl Fn(&Entry) -> bool, missing: &str) -> Result<u64, Problem> {
    if let Some(seq) = call.view.selected {
        return Ok(seq);
    }
    let query = Query { only_current: true, ..Query::last(LOOKED_AT) };
    let mut latest = None;
    for entry in transcript(&*call.session.place.seat, query) {
        latest = Some(entry?).filter(&fits).map(|entry| entry.seq).or(latest);
    }
    let hint = format!("For an older entry, give its number: `{}`.", call.command.usage());
    latest.ok_or_else(|| Problem::usage("no_such_entry", missing, hint))
}

pub(in crate::session) fn retry(call: &mut Call) -> Responded {
    let words = call.argument.split([' ', '=']).filter(|it| !["", "with", "--with"].contains(it));
    let (numbers, agents): (Vec<_>, Vec<_>) = words.partition(|word| entry_number(word).is_ok());
    let (session, status) = (&*call.session, &call.session.status);
    let seq = match (&numbers[..], status.retrying) {
        ([], Some(seq)) if call.view.selected.is_none() => seq,
        ([], _) => implied(call, |it| session.can_retry(it), "No seat has answered lately.")?,
        ([number], _) => entry_number(number)?,
        _ => return Err(call.command.misused()),
    };
    let old = session.entry(status.latest_version(seq))?;
    let with = match (&agents[..], &session.place.space) {
        ([], _) => None,
        ([agent], Some(space)) => {
            Some(call.host.stand_in(space, status, agent.trim_start_matches('@'))?)
        }
        ([agent], None) => Some(parse_name(agent.trim_start_matches('@'))?),
        _ => return Err(call.command.misused()),
    };
    let mut responses = vec![Response::Wrote(call.session.act(Act::Retry { seq, with })?)];
    if old.work.has_files() {
        let seq = old.seq;
        responses.push(Response::Say(format!(
            "What #{seq} changed stays. /revert {seq} takes it back."
        )));
    }
    Ok(Response::All(responses))
}

/// Without a text, it gives the old one to edit.
pub(in crate::session) fn amend(call: &mut Call) -> Responded {
    let (session, (first, rest)) = (&*call.session, first_word(call.argument));
    let is_own = |seq| session.entry(seq).is_ok_and(|entry| session.can_amend(&entry));
    let (seq, text) = match entry_number(first) {
        Ok(seq) if rest.is_empty() || first.starts_with('#') && is_own(seq) => (seq, rest),
        Ok(seq) if is_own(seq) => {
            let message =
                format!("`{first}` could be an entry's number, or the start of the text.");
            let hint = format!("Name the entry first, as in `/amend #{seq} TEXT`.");
            return Err(Problem::usage("usage", message, hint));
        }
        // A reply starts with the number of someone else's entry.
        Ok(seq) if first.starts_with('#') && !replies_to(call, seq) => (seq, rest),
        _ => (latest_own(call)?, call.argument),
    };
    if text.is_empty() {
        let old = session.entry(session.status.latest_version(seq))?;
        if session.can_amend(&old) {
            return Ok(Response::Draft(format!("/amend #{} {}", old.seq, old.body)));
        }
        let refusal = substrate_turns::Refusal::CannotAmend(old.seq);
        return Err(session.status.refusal(&refusal));
    }
    call.session.act(Act::Amend { seq, text: text.into() }).map(Response::Wrote)
}

fn latest_own(call: &Call) -> Result<u64, Problem> {
    implied(call, |entry| call.session.can_amend(entry), "You have written no message lately.")
}

fn replies_to(call: &Call, seq: u64) -> bool {
    let own = latest_own(call).and_then(|own| call.session.entry(own));
    own.is_ok_and(|own| own.replies_to() == Some(seq))
}
