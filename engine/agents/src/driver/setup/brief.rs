//! Briefs an agent for one try, in the form that each input of its topology takes.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use substrate_bus::{Header, Record, Run, Topology, kind};
use substrate_kernel::{Secrets, ToolCall, Usage};
use substrate_turns::{Entry, Query, Time, transcript};

use super::inputs::{
    CACHE, CONVERSATION, MEDIA, MISSED, MISSED_MEDIA, SESSION, briefing_input, with_conversation,
};
use crate::briefing::{
    AFTER_NOTE, Caching, Judging, MediaList, Outline, Persona, Window, attempt_cue,
    outdated_verdicts, small_diffs,
};
use crate::driver::room::RoomClient;
use crate::driver::threads::waiter::Interruption;
use crate::driver::turn::Turn;
use crate::driver::withheld::record_anywhere;
use crate::media::{UNSEEN, Unseen};
use crate::session::{Key, Memory};
use crate::{Agent, Kind};

/// The seat's briefing as one text.
pub(in crate::driver) fn outline(turn: &mut Turn) -> Result<Outline, Interruption> {
    let (agent, status, capacity) = (turn.agent, &turn.status, turn.capacity());
    let is_model = matches!(agent.kind, Kind::Model(_));
    let (role, tools) =
        (agent.definition.role.as_deref(), agent.rights().max(turn.placement.rights));
    if turn.cache.window.is_new()
        && let Some((answer, header)) = last_run(turn)
    {
        let resumed = conversation_of(&header).map(|it| Window::after(it, capacity));
        turn.cache.window = resumed.unwrap_or_default();
        let lifetime = header.input.get(CACHE).and_then(|it| Deserialize::deserialize(it).ok());
        turn.cache.window.caching = Caching::after(answer.at, lifetime.unwrap_or_default());
    }
    let persona = Persona { name: &turn.room.name, role, tools, is_model };
    let (ask, window) = (turn.ask(), &mut turn.cache.window);
    let takes_media = takes_media(agent);
    let (mut outline, unseen) = turn.room.waiter.retry(|| {
        let seat = &*turn.room.seat;
        let mut outline = window.brief(seat, status, &persona, &ask, capacity)?;
        let unseen = window.add_media(seat, &mut outline, takes_media, status.missed_after)?;
        Ok((outline, unseen))
    })?;
    turn.unseen = unseen;
    // A topic may hold a key that its author confirmed, and a run's record takes none.
    for text in [&mut outline.instructions, &mut outline.cue] {
        blank_own_keys(text, turn.room);
    }
    about_files(turn, outline, capacity)
}

/// A topology takes images and PDFs only by way of a model's conversation.
pub(in crate::driver) fn takes_media(agent: &Agent) -> bool {
    agent.topology.as_ref().is_none_or(|own| {
        with_conversation(own.spec(), briefing_input(own).unwrap_or_default()) != *own.spec()
    })
}

pub(in crate::driver) fn blank_own_keys(text: &mut String, room: &RoomClient) {
    if Secrets::may_be_in(&[text.as_str()]) {
        *text = Secrets::gather(&room.shared.space.key_variables(), &[]).blank(text).into_owned();
    }
}

/// The attachments that were new to the seat in this turn, and that it went without.
pub(in crate::driver) fn unseen(turn: &Turn) -> Vec<String> {
    let mut names = turn.unseen.clone();
    // A council's turn stands alone, so all is new to it.
    let seen = if turn.council().is_some() { 0 } else { turn.status.missed_after };
    if turn.council().is_some() || !turn.cache.window.media.is_empty() {
        let events = turn.store.record(&turn.progress.run()).events();
        let events = events.into_iter().flatten().map_while(Result::ok);
        let reported = events.filter(|event| event.kind() == UNSEEN);
        let reported = reported.filter_map(|it| Unseen::deserialize(it.data().value().ok()?).ok());
        for Unseen { entry, name, .. } in reported {
            if entry > seen && !names.contains(&name) {
                names.push(name);
            }
        }
    }
    names
}

/// Adds what the seat may know of the project's files, and what an attempt asks of it.
fn about_files(
    turn: &Turn,
    mut outline: Outline,
    capacity: usize,
) -> Result<Outline, Interruption> {
    let (status, seat, space) = (&turn.status, &*turn.room.seat, &turn.room.shared.space);
    if let Some(attempt) = turn.attempt() {
        if attempt.is_judging {
            let judging = turn.room.waiter.retry(|| Judging::of(space, status))?;
            return judging.outline(space, outline, capacity).map_err(Interruption::Failed);
        }
        let first = attempt.try_of(&turn.room.name).map(|tried| tried.seq);
        let failed = turn.room.waiter.retry(|| first.map_or(Ok(None), |seq| seat.entry(seq)))?;
        outline.cue = attempt_cue(attempt, status.blind_since.unwrap_or_default(), failed.as_ref());
    }
    if turn.was_steered {
        outline.cue.insert_str(0, AFTER_NOTE);
    }
    outline.cue.insert_str(0, &turn.room.waiter.retry(|| outdated_verdicts(seat, status))?);
    let may_read = turn.placement.rights.is_some() || matches!(turn.agent.kind, Kind::Command(_));
    if may_read && turn.room.shared.is_local {
        let entries: Vec<_> = turn.cache.window.entries().collect();
        outline.cue.insert_str(0, &small_diffs(space, &entries, status.missed_after, capacity));
    }
    Ok(outline)
}

/// The run of this try, with the briefing as its input.
pub(in crate::driver) fn briefed(turn: &mut Turn, topology: Topology, mut text: Outline) -> Run {
    let session = session(turn, &mut text);
    let window = &mut turn.cache.window;
    // A session that goes on remembers what the briefing has no room for.
    turn.left_out =
        window.left_out(&turn.status).filter(|_| !matches!(session, Some((_, Some(_)))));
    let own = turn.agent.topology.as_ref().unwrap_or(&topology);
    let input = briefing_input(own).unwrap_or_default().to_owned();
    let is_model = matches!(turn.agent.kind, Kind::Model(_));
    let media =
        MediaList { room: text.room.clone(), seat: text.seat.clone(), media: text.media.clone() };
    let mut outlines = match turn.agent.kind {
        Kind::Model(_) => vec![(input, window.as_conversation(&text))],
        // `with_conversation` found a model to give it to.
        Kind::Topology(..) if own.spec() != topology.spec() => {
            vec![(CONVERSATION.into(), window.as_conversation(&text)), (input, text)]
        }
        _ => vec![(input, text)],
    };

    let run = Run::new(&turn.store, topology).id(&turn.progress.run());
    let mut inputs = Map::new();
    let is_sequel = window.is_sequel() || matches!(session, Some((_, Some(_))));
    if let Some((key, missed)) = session {
        inputs.insert(SESSION.into(), json!(key));
        if let Some(missed) = missed.as_ref().filter(|_| !media.media.is_empty()) {
            let entries = media.media.iter().map(|(entry, _)| *entry);
            inputs.insert(MISSED_MEDIA.into(), entries.filter(|it| missed.names(*it)).collect());
        }
        outlines.extend(missed.map(|missed| (MISSED.into(), missed)));
    }
    // A model's second try at a vote has a schema and no tools, so no cache serves it.
    if turn.agent.chooses_cache() && !(turn.progress.asks_again && is_model) {
        if let Some(last) = window.caching.run.replace(turn.progress.run())
            && let Some(usage) = first_usage(&record_anywhere(&turn.room.shared.space, &last))
        {
            window.caching.observe(usage);
        }
        inputs.insert(CACHE.into(), json!(window.caching.choose(Time::now(), is_sequel)));
    }
    let filled = outlines.into_iter().map(|(name, it)| (name, json!(it), window.fill(&it)));
    let takes_files = !is_model && turn.agent.topology.is_none() && !media.media.is_empty();
    let files = takes_files.then(|| (MEDIA.into(), json!(media), json!(window.media)));
    with_inputs(run, turn.room, inputs, filled.chain(files))
}

/// Each of `written` is an input's name, what a record holds in its place, and its value.
pub(in crate::driver) fn with_inputs(
    mut run: Run,
    room: &RoomClient,
    mut inputs: Map<String, Value>,
    written: impl Iterator<Item = (String, Value, Value)>,
) -> Run {
    for (name, reference, value) in written {
        // Only where the room is can a replay look its entries up.
        if room.shared.is_local {
            run = run.input_by_reference(&name, reference, value);
        } else {
            let mut text = value.to_string();
            blank_own_keys(&mut text, room);
            inputs.insert(name, serde_json::from_str(&text).unwrap_or(value));
        }
    }
    run.input(Value::Object(inputs))
}

/// Notes this try in the seat's session, and says what that has missed if it is to go on.
fn session(turn: &Turn, full: &mut Outline) -> Option<(Key, Option<Outline>)> {
    let window = &turn.cache.window;
    // A judge must not remember which patch is its own, nor a seat the answer that it tries again.
    let is_judging = turn.attempt().is_some_and(|attempt| attempt.is_judging);
    let is_fresh = is_judging || turn.status.retrying.is_some();
    let key = (turn.agent.keeps_session() && !is_fresh).then(|| session_key(turn.room))??;
    let grant = turn.agent.grant().in_attempt(turn.attempt().and(turn.status.blind_since));
    let mut memory = Memory::new(grant, turn.progress.run(), &turn.status, window, full);
    let asks_again = turn.progress.asks_again;
    let missed =
        key.load().and_then(|last| memory.resume(last, &*turn.room.seat, window, asks_again));
    let stopped = memory.stopped().iter().map(|run| record_anywhere(&turn.room.shared.space, run));
    full.remind_of(&stopped.flat_map(|record| tool_calls(&record)).collect::<Vec<_>>());
    let missed = missed.map(|missed| full.sequel(&missed));
    if missed.is_none() {
        key.end();
    }
    key.save(&memory)?;
    Some((key, missed))
}

/// For when the room has ended, or the seat is gone.
pub(in crate::driver) fn end_session(room: &RoomClient) {
    session_key(room).inspect(Key::end);
}

fn session_key(room: &RoomClient) -> Option<Key> {
    let opening = room.seat.entry(1).ok()??;
    Some(Key::new(room.shared.space.project(), &opening.hash, &room.name))
}

/// The seat's last answer and the start of the run behind it, if that is on this machine.
fn last_run(turn: &Turn) -> Option<(Entry, std::sync::Arc<Header>)> {
    let status = &turn.status;
    // After a blind round, what it missed begins with that round.
    let last = status.missed_after.saturating_add(2 * status.seats.len() as u64);
    let entries =
        transcript(&*turn.room.seat, Query::range(status.missed_after, last).with_passes(true));
    let is_own = |entry: &Entry| entry.author == turn.room.name && entry.kind().is_answer();
    let answer = entries.map_while(Result::ok).filter(is_own).last()?;
    let header =
        record_anywhere(&turn.room.shared.space, answer.work.run.as_ref()?).header().ok()?;
    Some((answer, header))
}

/// Later calls say nothing of the time between turns, and a coding agent counts all as one.
fn first_usage(record: &Record) -> Option<Usage> {
    let events = record.events().ok()?.map_while(Result::ok);
    let mut before_tools = events.take_while(|event| event.kind() != "tool_call");
    let first = before_tools.find(|event| event.kind() == kind::USAGE)?;
    Usage::deserialize(first.data().value().ok()?).ok().filter(|usage| usage.estimated == 0)
}

fn tool_calls(record: &Record) -> Vec<ToolCall> {
    let events = record.events().into_iter().flatten().map_while(Result::ok);
    let calls = events.filter(|event| event.kind() == "tool_call");
    calls.filter_map(|event| ToolCall::deserialize(event.data().value().ok()?).ok()).collect()
}

fn conversation_of(header: &Header) -> Option<Outline> {
    let outlines = header.references.values().flat_map(|it| Outline::deserialize(&it.reference));
    outlines.into_iter().find(|outline| outline.earlier_cues.is_some())
}
