//! A turn in a council. It stands alone: it has no transcript, no session and no cached prompt.

use serde_json::{Map, json};
use substrate_bus::{Run, Topology};
use substrate_turns::{Act, Stage};

use super::brief::{blank_own_keys, takes_media, with_inputs};
use super::inputs::{CACHE, CONVERSATION, MEDIA, briefing_input};
use crate::Kind;
use crate::briefing::CouncilPrompt;
use crate::driver::threads::waiter::Interruption;
use crate::driver::turn::Turn;
use crate::models::CacheLifetime;

pub(in crate::driver) fn prompt(
    turn: &mut Turn,
    stage: &Stage,
) -> Result<CouncilPrompt, Interruption> {
    let (seat, role) = (&*turn.room.seat, turn.agent.definition.role.as_deref());
    let mut status = turn.status.clone();
    // A topic may hold a key that its author confirmed, and a run's record takes none.
    blank_own_keys(&mut status.meeting.topic, turn.room);
    let (prompt, unseen) = turn.room.waiter.retry(|| {
        let mut prompt = CouncilPrompt::new(seat, &status, stage, role, turn.capacity())?;
        let unseen = prompt.add_media(seat, takes_media(turn.agent))?;
        Ok((prompt, unseen))
    })?;
    turn.unseen = unseen;
    Ok(prompt)
}

/// The run of this try, with the prompt as its input.
pub(in crate::driver) fn briefed(turn: &Turn, topology: Topology, prompt: &CouncilPrompt) -> Run {
    let own = turn.agent.topology.as_ref().unwrap_or(&topology);
    let is_model = matches!(turn.agent.kind, Kind::Model(_));
    let mut forms = vec![(briefing_input(own).unwrap_or_default().to_owned(), is_model)];
    // `with_conversation` found a model to give it to.
    forms.extend((own.spec() != topology.spec()).then(|| (CONVERSATION.into(), true)));

    let run = Run::new(&turn.store, topology).id(&turn.progress.run());
    let mut inputs = Map::new();
    // Writing to the cache costs more, and only a tool's result would read it again.
    if turn.agent.chooses_cache() && turn.agent.rights().is_none() {
        inputs.insert(CACHE.into(), json!(CacheLifetime::Off));
    }
    let written = forms.into_iter().map(|(name, as_messages)| (name, prompt.written(as_messages)));
    let files = prompt.files().filter(|_| !is_model && turn.agent.topology.is_none());
    let all = written.chain(files.map(|files| (MEDIA.into(), files)));
    with_inputs(run, turn.room, inputs, all.map(|(name, (list, value))| (name, list, value)))
}

/// No failure of one seat holds up the others.
pub(in crate::driver) fn answer_or_failure(act: Act) -> Act {
    match act {
        Act::Halt { reason } => Act::GiveUp { reason },
        Act::Pass { .. } => Act::GiveUp { reason: "Its answer was empty, or a pass.".into() },
        act => act,
    }
}
