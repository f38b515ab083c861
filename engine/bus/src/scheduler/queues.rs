//! The launches that must wait: for a free place under their producer's `at_once`, or for the
//! instance that has their address to end.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use minijinja::Value;
use substrate_kernel::Actor;

use crate::Seq;

/// What a route gives to one new instance.
#[derive(Clone)]
pub(super) struct Arguments {
    pub input: Value,
    pub key: Option<Arc<str>>,
}

pub(super) struct Launch {
    pub producer: usize,
    pub cause: Seq,
    pub arguments: Arguments,
}

/// For one producer.
#[derive(Default)]
pub(super) struct Queue {
    for_a_place: VecDeque<Launch>,
    for_an_address: HashMap<Actor, VecDeque<Launch>>,
    /// The running instances, if any of the producer's routes has a `key`.
    pub taken: HashSet<Actor>,
}

impl Queue {
    pub fn wait_for_a_place(&mut self, launch: Launch) {
        self.for_a_place.push_back(launch);
    }

    /// Gives the launch that may have the place instead.
    pub fn wait_for(&mut self, address: Actor, launch: Launch) -> Option<Launch> {
        self.for_an_address.entry(address).or_default().push_back(launch);
        self.for_a_place.pop_front()
    }

    /// The launch that takes the place of an instance which has ended.
    pub fn next_after(&mut self, ended: &Actor) -> Option<Launch> {
        if self.taken.remove(ended)
            && let Some(waiting) = self.for_an_address.get_mut(ended)
        {
            let next = waiting.pop_front();
            if waiting.is_empty() {
                self.for_an_address.remove(ended);
            }
            return next;
        }
        self.for_a_place.pop_front()
    }

    /// Returns how many were waiting.
    pub fn clear(&mut self) -> usize {
        let keyed: usize = self.for_an_address.drain().map(|(_, waiting)| waiting.len()).sum();
        keyed + std::mem::take(&mut self.for_a_place).len()
    }
}
