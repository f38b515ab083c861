//! Who gets a message. One for an instance that is not running waits here until that starts, and
//! one that can never arrive is refused.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use substrate_kernel::{Actor, Message, Payload, Target, Topic};

use crate::spec::Receiving;
use crate::{Body, Event, Mistake, ProducerSpec, Running, Seq, State, kind};

const MAX_WAITING: usize = 10_000;

/// To the instance that started at this event.
pub(crate) type Delivery = (Seq, Arc<Message>);

#[derive(Default)]
pub(super) struct Mailboxes {
    /// By an instance's address, or by a producer's for whichever of its instances start next.
    waiting: HashMap<Actor, BTreeMap<Seq, Arc<Message>>>,
    /// The producers whose mailboxes go to the instances that are starting together.
    opened: Vec<Actor>,
    /// The messages that nobody has got yet.
    undelivered: BTreeMap<Seq, Arc<Message>>,
}

impl Mailboxes {
    /// Why the message can't be sent now.
    pub fn objection(&self, message: &Message, state: &State) -> Option<String> {
        let is_full = self.undelivered.len() >= MAX_WAITING
            && !state.running().any(|running| gets(running, message, state));
        let full = || format!("the limit is {MAX_WAITING} messages that wait in mailboxes");
        let objection = || state.unreachable(&message.target).or_else(|| is_full.then(full));
        state.header.has_mailboxes().then(objection).flatten()
    }

    /// `state` has the event in it already.
    pub fn route(&mut self, event: &Event, state: &State, deliveries: &mut Vec<Delivery>) {
        if let Body::Started(started) = &event.body {
            return self.open(event.seq, &started.instance, deliveries);
        }
        self.opened.drain(..).for_each(|producer| _ = self.waiting.remove(&producer));
        let Some(message) = carried_by(event, state) else { return };
        let recipients: Vec<_> = state.running().filter(|it| gets(it, &message, state)).collect();
        deliveries.extend(recipients.iter().map(|running| (running.start, message.clone())));
        if !state.header.has_mailboxes() {
            return;
        }
        let has_it =
            |address: &Actor| recipients.iter().any(|it| it.instance.kind() == address.kind());
        for address in addresses(&message.target, state).into_iter().filter(|it| !has_it(it)) {
            self.waiting.entry(address).or_default().insert(event.seq, message.clone());
            if recipients.is_empty() {
                self.undelivered.insert(event.seq, message.clone());
            }
        }
    }

    fn open(&mut self, start: Seq, instance: &Actor, deliveries: &mut Vec<Delivery>) {
        if self.waiting.is_empty() {
            return;
        }
        let mut messages = self.waiting.remove(instance).unwrap_or_default();
        let producer = Actor::singleton(instance.kind()).expect("it is a part of an address");
        if let Some(shared) = self.waiting.get(&producer) {
            messages.extend(shared.clone());
            self.opened.push(producer);
        }
        for (seq, message) in messages {
            self.undelivered.remove(&seq);
            deliveries.push((start, message));
        }
    }

    /// Gives up the oldest message that nobody has got.
    pub fn take_undelivered(&mut self) -> Option<(Seq, Arc<Message>)> {
        let (seq, message) = self.undelivered.pop_first()?;
        match &message.target {
            Target::Actor(actor) => _ = self.waiting.get_mut(actor).map(|it| it.remove(&seq)),
            Target::Topic(_) => self.waiting.values_mut().for_each(|it| _ = it.remove(&seq)),
        }
        Some((seq, message))
    }
}

impl State {
    /// Why no message to this target can ever arrive, as a clause with its cure.
    pub fn unreachable(&self, target: &Target) -> Option<String> {
        let actor = match target {
            Target::Topic(topic) if is_built_in(topic) => return None,
            Target::Topic(topic) => {
                let cause = || format!("no producer has `{topic}` among its `follows`");
                return addresses(target, self).is_empty().then(cause);
            }
            // A person reads it in the record.
            Target::Actor(actor) if actor.kind() == "user" => return None,
            Target::Actor(actor) => actor,
        };
        let (name, producers) = (actor.kind(), &self.plan.producers);
        let Some((index, _, node)) = producers.get_full(name) else {
            let unknown = Mistake::unknown("producer", name, producers.keys().map(String::as_str));
            return Some(format!("{}. {}", unknown.message, unknown.hint.trim_end_matches('.')));
        };
        if let Receiving::Never(cause) = self.spec().producers[index].receiving() {
            return Some(format!("`{name}` {cause}"));
        }
        let keys = &node.keys;
        if !keys.are_numbers && !keys.are_given() {
            return Some(format!("nothing starts `{name}`"));
        }
        let key = actor.key().filter(|key| !keys.are_computed && !keys.fixed.contains(*key))?;
        let number = key.parse::<u64>().ok().filter(|it| keys.are_numbers && it.to_string() == key);
        match number {
            Some(number) if number > self.tallies[index].started => None,
            Some(1..) if self.running().any(|running| running.instance == *actor) => None,
            Some(1..) => Some(format!("`{actor}` has ended")),
            _ => Some(format!("nothing starts `{name}` with `key: {key}`")),
        }
    }
}

/// Streamed text and answers go to the followers of the run's stream.
fn carried_by(event: &Event, state: &State) -> Option<Arc<Message>> {
    let follows_a_topic = |it: &ProducerSpec| it.follows.as_ref().is_some_and(|it| !it.is_empty());
    match &event.body {
        Body::Message(message) => Some(message.clone()),
        Body::Emitted { kind, data }
            if [kind::DELTA, kind::ANSWER].contains(&&**kind)
                && state.spec().producers.iter().any(follows_a_topic) =>
        {
            let stream = Topic::stream(&state.header.run).ok()?;
            let message = Message::new(event.sender.clone(), stream, Payload::Data(data.parse()?));
            Some(Arc::new(message.with_metadata("kind", &**kind)))
        }
        _ => None,
    }
}

fn gets(running: &Running, message: &Message, state: &State) -> bool {
    let producer = &state.spec().producers[running.producer];
    let is_addressed = match &message.target {
        Target::Actor(actor) if actor.key().is_some() => running.instance == *actor,
        _ if running.instance == message.sender => false,
        Target::Actor(actor) => producer.name == actor.kind(),
        Target::Topic(topic) => {
            producer.follows.iter().flatten().any(|name| names(name, topic, &state.header.run))
        }
    };
    is_addressed && !matches!(producer.receiving(), Receiving::AtItsStart)
}

/// The mailboxes in which a message may wait. What the built-in topics carry is only for the moment.
fn addresses(target: &Target, state: &State) -> Vec<Actor> {
    match target {
        Target::Actor(actor) if actor.kind() == "user" => Vec::new(),
        Target::Actor(actor) => vec![actor.clone()],
        Target::Topic(topic) if is_built_in(topic) => Vec::new(),
        Target::Topic(topic) => (state.spec().producers.iter())
            .filter(|it| it.follows.iter().flatten().any(|name| name == topic.as_str()))
            .filter_map(|it| Actor::singleton(&it.name).ok())
            .collect(),
    }
}

fn is_built_in(topic: &Topic) -> bool {
    ["agent.stream/", "agent.progress/"].iter().any(|start| topic.as_str().starts_with(start))
}

/// A topology can't know its run's id, so `stream` and `progress` stand for the run's own topics.
fn names(followed: &str, topic: &Topic, run: &str) -> bool {
    match followed {
        "stream" if Topic::stream(run).as_ref() == Ok(topic) => true,
        "progress" if Topic::progress(run).as_ref() == Ok(topic) => true,
        _ => followed == topic.as_str(),
    }
}
