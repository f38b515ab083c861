//! A turn in a council. It stands alone: it has no transcript, no session and no cached prompt.

use serde_json::{Map, json};
use substrate_bus::{Run, Topology};
use substrate_turns::{Act, Stage};

use super::inputs::{CACHE, CONVERSATION, briefing_input};
use super::turn::Turn;
use super::waiter::Interruption;
use crate::Kind;
use crate::briefing::CouncilPrompt;
use crate::models::CacheLifetime;

pub(super) fn prompt(turn: &Turn, stage: &Stage) -> Result<CouncilPrompt, Interruption> {
    let (seat, role) = (&*turn.room.seat, turn.agent.definition.role.as_deref());
    let write = || CouncilPrompt::new(seat, &turn.status, stage, role, turn.capacity());
    turn.room.waiter.retry(write)
}

/// The run of this try, with the prompt as its input.
pub(super) fn briefed(turn: &Turn, topology: Topology, prompt: &CouncilPrompt) -> Run {
    let own = turn.agent.topology.as_ref().unwrap_or(&topology);
    let is_model = matches!(turn.agent.kind, Kind::Model(_));
    let mut forms = vec![(briefing_input(own).unwrap_or_default().to_owned(), is_model)];
    // `with_conversation` found a model to give it to.
    forms.extend((own.spec() != topology.spec()).then(|| (CONVERSATION.into(), true)));

    let mut run = Run::new(&turn.store, topology).id(&turn.progress.run());
    let mut inputs = Map::new();
    // Writing to the cache costs more, and only a tool's result would read it again.
    if turn.agent.chooses_cache() && turn.agent.rights().is_none() {
        inputs.insert(CACHE.into(), json!(CacheLifetime::Off));
    }
    for (name, as_messages) in forms {
        let (layout, written) = prompt.written(as_messages);
        if turn.room.shared.is_local {
            run = run.input_by_reference(&name, layout, written);
        } else {
            inputs.insert(name, written);
        }
    }
    run.input(inputs.into())
}

/// No failure of one seat holds up the others.
pub(super) fn answer_or_failure(act: Act) -> Act {
    match act {
        Act::Halt { reason } => Act::GiveUp { reason },
        Act::Pass { .. } => Act::GiveUp { reason: "Its answer was empty, or a pass.".into() },
        act => act,
    }
}
