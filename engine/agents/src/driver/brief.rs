//! Briefs an agent for one try, in the form that each input of its topology takes.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use substrate_bus::{Header, Record, Run, Spec, Topology, kind};
use substrate_kernel::Usage;
use substrate_turns::{Entry, Query, Status, Time, transcript};

use super::lookout::Interruption;
use super::turn::Turn;
use super::{Driver, plan, record_anywhere};
use crate::briefing::{Caching, Outline, Persona, Window};
use crate::producers::BYTES_PER_TOKEN;
use crate::{Agent, Kind};

/// The input that takes the briefing as messages.
const CONVERSATION: &str = "seat_conversation";
/// The input that says how long a model's prompt is cached.
const CACHE: &str = "cache";

/// Gives the briefing as messages to each model that takes the text input `input` as its `briefing`.
pub(super) fn with_conversation(spec: &Spec, input: &str) -> Spec {
    let (mut spec, wanted) = (spec.clone(), format!("{{{{run.input.{input}}}}}"));
    let models = spec.producers.iter_mut().filter(|producer| producer.kind == "model");
    for briefing in models.filter_map(|model| model.settings.get_mut("briefing")) {
        if briefing.as_str().is_some_and(|it| it.split_whitespace().collect::<String>() == wanted) {
            *briefing = format!("{{{{ run.input.{CONVERSATION} }}}}").into();
        }
    }
    spec
}

impl Agent {
    /// Whether its driver says how long its prompts are cached.
    pub(super) fn chooses_cache(&self) -> bool {
        matches!(&self.kind, Kind::Model(endpoint) if endpoint.caches_when_asked())
    }
}

impl Driver {
    /// The seat's briefing as one text.
    pub(super) fn outline(&mut self, turn: &Turn) -> Result<Outline, Interruption> {
        let (agent, status, context) = (turn.agent, &turn.status, turn.note.context);
        let is_model = matches!(agent.kind, Kind::Model(_));
        let (role, tools) = (agent.definition.role.as_deref(), agent.rights());
        // The rest of the context is for the answer, and for what the tools return.
        let reserved = agent.max_tokens(context).unwrap_or(context / 4);
        let shares = if is_model && tools.is_some() { 2 } else { 1 };
        let capacity = context.saturating_sub(reserved).saturating_mul(BYTES_PER_TOKEN) / shares;
        if self.learnt.window.is_new()
            && let Some((answer, header)) = self.last_run(status)
            && let Some(last) = conversation_of(&header)
        {
            self.learnt.window = Window::after(last, capacity as usize);
            let lifetime = header.input.get(CACHE).and_then(|it| Deserialize::deserialize(it).ok());
            self.learnt.window.caching = Caching::after(answer.at, lifetime.unwrap_or_default());
        }
        let persona = Persona { name: &self.name, role, tools, is_model };
        let (ask, window) = (turn.ask(), &mut self.learnt.window);
        self.lookout.insist(|| window.brief(&*self.seat, status, &persona, &ask, capacity as usize))
    }

    /// The run of this try, with the briefing as its input.
    pub(super) fn briefed(&mut self, turn: &Turn, topology: Topology, text: Outline) -> Run {
        let window = &mut self.learnt.window;
        let own = turn.agent.topology.as_ref().unwrap_or(&topology);
        let input = plan::briefing_input(own).unwrap_or_default().to_owned();
        let outlines = match turn.agent.kind {
            Kind::Model(_) => vec![(input, window.as_conversation(&text))],
            // `with_conversation` found a model to give it to.
            Kind::Topology(..) if own.spec() != topology.spec() => {
                vec![(CONVERSATION.into(), window.as_conversation(&text)), (input, text)]
            }
            _ => vec![(input, text)],
        };

        let mut run = Run::new(&turn.store, topology).id(&turn.note.run());
        let mut inputs = Map::new();
        // A vote that is asked for again has a schema and no tools, so no cache serves it.
        if turn.agent.chooses_cache() && !turn.note.asks_again {
            if let Some(last) = window.caching.run.replace(turn.note.run())
                && let Some(usage) = first_usage(&record_anywhere(&self.shared.space, &last))
            {
                window.caching.observe(usage);
            }
            inputs.insert(CACHE.into(), json!(window.cache_lifetime(Time::now())));
        }
        for (name, outline) in outlines {
            // Only where the room is can a replay look its entries up.
            if self.shared.is_local {
                run = run.input_by_reference(&name, json!(outline), window.fill(&outline));
            } else {
                inputs.insert(name, window.fill(&outline));
            }
        }
        run.input(Value::Object(inputs))
    }

    /// The seat's last answer and the start of the run behind it, if that is on this machine.
    fn last_run(&self, status: &Status) -> Option<(Entry, std::sync::Arc<Header>)> {
        // After a blind round, what it missed begins with that round.
        let last = status.missed_after.saturating_add(2 * status.seats.len() as u64);
        let entries =
            transcript(&*self.seat, Query::range(status.missed_after, last).with_passes(true));
        let is_own = |entry: &Entry| entry.author == self.name && entry.kind.is_answer();
        let answer = entries.map_while(Result::ok).filter(is_own).last()?;
        let header =
            record_anywhere(&self.shared.space, answer.work.run.as_ref()?).header().ok()?;
        Some((answer, header))
    }
}

/// Later calls, in a tool loop, say nothing of the time between turns.
fn first_usage(record: &Record) -> Option<Usage> {
    let first = record.events().ok()?.map_while(Result::ok).find(|it| it.kind() == kind::USAGE)?;
    Usage::deserialize(first.data().value().ok()?).ok().filter(|usage| usage.estimated == 0)
}

fn conversation_of(header: &Header) -> Option<Outline> {
    let outlines = header.references.values().flat_map(|it| Outline::deserialize(&it.reference));
    outlines.into_iter().find(|outline| outline.earlier_cues.is_some())
}
