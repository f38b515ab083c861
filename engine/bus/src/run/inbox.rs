//! The messages that wait for one instance. Each sender's stay in order, and senders take turns, so
//! a busy one can't starve another.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use substrate_kernel::{Actor, Message, Payload, Target, Topic};
use tokio::sync::{Notify, OwnedSemaphorePermit};

use crate::{Body, Event, Running, Seq, State, kind};

/// A message holds its share of the sender's window until every recipient has taken it. That is
/// what bounds an inbox.
#[derive(Clone)]
pub(super) struct Envelope {
    pub message: Arc<Message>,
    pub _share: Option<Arc<OwnedSemaphorePermit>>,
}

#[derive(Default)]
pub(super) struct Inbox {
    queues: Mutex<Queues>,
    arrived: Notify,
}

#[derive(Default)]
struct Queues {
    turns: VecDeque<Actor>,
    by_sender: HashMap<Actor, VecDeque<Envelope>>,
}

impl Inbox {
    pub fn put(&self, envelope: Envelope) {
        let queues = &mut *self.queues.lock();
        let sender = &envelope.message.sender;
        let queue = queues.by_sender.entry(sender.clone()).or_default();
        if queue.is_empty() {
            queues.turns.push_back(sender.clone());
        }
        queue.push_back(envelope);
        self.arrived.notify_waiters();
    }

    pub async fn take(&self) -> Message {
        loop {
            let arrival = self.arrived.notified();
            match self.next() {
                Some(envelope) => return Arc::unwrap_or_clone(envelope.message),
                None => arrival.await,
            }
        }
    }

    fn next(&self) -> Option<Envelope> {
        let queues = &mut *self.queues.lock();
        let sender = queues.turns.pop_front()?;
        let queue = queues.by_sender.get_mut(&sender)?;
        let envelope = queue.pop_front();
        if queue.is_empty() {
            queues.by_sender.remove(&sender);
        } else {
            queues.turns.push_back(sender);
        }
        envelope
    }

    pub fn clear(&self) {
        *self.queues.lock() = Queues::default();
    }
}

/// The message that an event carries, and the running instances that get it. Streamed text and
/// answers go to the followers of the run's stream.
pub(super) fn addressed(event: &Event, state: &State) -> Option<(Arc<Message>, Vec<Seq>)> {
    let producers = &state.spec().producers;
    let message = match &event.body {
        Body::Message(message) => message.clone(),
        Body::Emitted { kind, data }
            if [kind::DELTA, kind::ANSWER].contains(&&**kind)
                && producers.iter().any(|it| it.follows.is_some()) =>
        {
            let stream = Topic::stream(&state.header.run).ok()?;
            let message = Message::new(event.sender.clone(), stream, Payload::Data(data.parse()?));
            Arc::new(message.with_metadata("kind", &**kind))
        }
        _ => return None,
    };
    let gets_it = |running: &&Running| match &message.target {
        Target::Actor(actor) if actor.key().is_some() => running.instance == *actor,
        _ if running.instance == message.sender => false,
        Target::Actor(producer) => running.instance.kind() == producer.kind(),
        Target::Topic(topic) => {
            let mut followed = producers[running.producer].follows.iter().flatten();
            followed.any(|name| names(name, topic, &state.header.run))
        }
    };
    let recipients = state.running().filter(gets_it).map(|running| running.start).collect();
    Some((message, recipients))
}

/// A topology can't know its run's id, so `stream` and `progress` stand for the run's own topics.
fn names(followed: &str, topic: &Topic, run: &str) -> bool {
    match followed {
        "stream" if Topic::stream(run).as_ref() == Ok(topic) => true,
        "progress" if Topic::progress(run).as_ref() == Ok(topic) => true,
        _ => followed == topic.as_str(),
    }
}
