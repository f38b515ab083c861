//! The messages that wait for one instance. Each sender's stay in order, and senders take turns, so
//! a busy one can't starve another.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use substrate_kernel::{Actor, Message};
use tokio::sync::{Notify, OwnedSemaphorePermit};

/// A message holds its share of the sender's window until every recipient has taken it. That is
/// what bounds an inbox.
#[derive(Clone)]
pub(super) struct Envelope {
    pub message: Arc<Message>,
    pub is_answer: bool,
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

    pub fn next(&self) -> Option<Envelope> {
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
