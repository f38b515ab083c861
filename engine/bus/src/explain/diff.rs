//! Finds where two runs part. It compares what each instance did, so the luck of scheduling, the
//! clock, token counts and the way text was cut into pieces make no difference.

use std::collections::{HashMap, HashSet, VecDeque};

use serde::Serialize;
use substrate_kernel::Actor;
use substrate_text::shortened;

use crate::{Body, Data, Event, Record, Result, kind};

/// Runs that differ in more instances than this have little left in common.
const MAX_PARTINGS: usize = 50;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Diff {
    /// What differed from the outset, such as "input `width`".
    pub premises: Vec<String>,
    /// How many events both runs have.
    pub matched: u64,
    /// For each instance that differs, its first difference. The first is where the runs part.
    pub partings: Vec<Difference>,
    /// Whether further instances differ than `partings` lists.
    pub more: bool,
}

/// None stands for an event that one run lacks.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    pub subject: Actor,
    pub left: Option<Event>,
    pub right: Option<Event>,
}

impl Difference {
    /// Both payloads from just before they first differ, when a one-line account would not get so far.
    pub fn first_difference(&self) -> Option<[String; 2]> {
        let (left, right) = (self.left.as_ref()?, self.right.as_ref()?);
        let said =
            |event: &Event| event.data().text().or_else(|| Some(event.data().json().ok()?.into()));
        let texts = [said(left)?, said(right)?];
        let shared = texts[0].chars().zip(texts[1].chars()).take_while(|(a, b)| a == b).count();
        let from_there = |text: String| {
            format!(
                "…{}",
                shortened(&text.chars().skip(shared - 30).take(200).collect::<String>(), 90)
            )
        };
        (left.kind() == right.kind() && shared > 70).then(|| texts.map(from_there))
    }
}

pub fn diff(left: &Record, right: &Record) -> Result<Diff> {
    let mut walk = Walk {
        diff: Diff { premises: premises(left, right)?, ..Diff::default() },
        ..Walk::default()
    };
    let comparable = |record: &Record| -> Result<_> {
        Ok(record.events()?.filter(|event| event.as_ref().map_or(true, is_comparable)).fuse())
    };
    let mut sides = [comparable(left)?, comparable(right)?];
    loop {
        let events = [sides[0].next().transpose()?, sides[1].next().transpose()?];
        let ended = [events[0].is_none(), events[1].is_none()];
        if ended == [true, true] {
            let unmatched = std::mem::take(&mut walk.unmatched).into_values();
            for (side, mut events) in unmatched {
                events.pop_front().into_iter().for_each(|first| walk.part(side, first, None));
            }
            break;
        }
        for (side, event) in events.into_iter().enumerate() {
            event.into_iter().for_each(|event| walk.take(side, event, ended[1 - side]));
        }
    }
    walk.keep_earliest();
    Ok(walk.diff)
}

#[derive(Default)]
struct Walk {
    diff: Diff,
    /// For each instance, the side that is ahead and the events that it is ahead by.
    unmatched: HashMap<Actor, (usize, VecDeque<Event>)>,
    parted: HashSet<Actor>,
}

impl Walk {
    fn take(&mut self, side: usize, event: Event, other_has_ended: bool) {
        let subject = event.subject().clone();
        if self.parted.contains(&subject) {
            return;
        }
        let (ahead, waiting) =
            self.unmatched.entry(subject.clone()).or_insert((side, VecDeque::new()));
        if *ahead == side {
            waiting.push_back(event);
            if let Some(first) = other_has_ended.then(|| waiting.pop_front()).flatten() {
                self.part(side, first, None);
            }
            return;
        }
        let other = waiting.pop_front();
        if waiting.is_empty() {
            self.unmatched.remove(&subject);
        }
        match other {
            Some(other) if alike(&event, &other) => self.diff.matched += 1,
            other => self.part(side, event, other),
        }
    }

    fn part(&mut self, side: usize, event: Event, other: Option<Event>) {
        let subject = event.subject().clone();
        self.unmatched.remove(&subject);
        self.parted.insert(subject.clone());
        let (left, right) = if side == 0 { (Some(event), other) } else { (other, Some(event)) };
        self.diff.partings.push(Difference { subject, left, right });
        if self.diff.partings.len() > 4 * MAX_PARTINGS {
            self.keep_earliest();
        }
    }

    fn keep_earliest(&mut self) {
        self.diff.partings.sort_by_key(|parting| {
            let seqs = parting.left.iter().chain(&parting.right).map(|event| event.seq);
            (parting.subject == crate::event::runtime(), seqs.min(), parting.left.is_none())
        });
        self.diff.more |= self.diff.partings.len() > MAX_PARTINGS;
        self.diff.partings.truncate(MAX_PARTINGS);
    }
}

fn is_comparable(event: &Event) -> bool {
    match &event.body {
        Body::Emitted { kind, .. } => ![kind::DELTA, kind::USAGE].contains(&&**kind),
        Body::RunEnded(_) | Body::Message(_) => true,
        _ => event.start().is_some(),
    }
}

/// Whether two events are the same but for what differs from run to run.
pub fn alike(one: &Event, other: &Event) -> bool {
    match (&one.body, &other.body) {
        (Body::RunEnded(a), Body::RunEnded(b)) => {
            a.status == b.status && same_words(&a.result, &b.result)
        }
        (Body::Failed(a), Body::Failed(b)) => a.code == b.code,
        (Body::Message(a), Body::Message(b)) => a.payload == b.payload,
        (Body::Cancelled(_), Body::Cancelled(_)) | (Body::Interrupted(_), Body::Interrupted(_)) => {
            true
        }
        (a, b) => {
            let answers = one.emitted(kind::ANSWER).zip(other.emitted(kind::ANSWER));
            a == b || answers.is_some_and(|(a, b)| same_words(a, b))
        }
    }
}

/// A model's answer also holds ids and signatures, which differ from call to call.
fn same_words(one: &Data, other: &Data) -> bool {
    let words = |data: &Data| {
        let mut value =
            data.value().ok().filter(|it| it["text"].is_string() && it.get("message").is_some())?;
        Some(value["text"].take())
    };
    one == other || words(one).is_some_and(|text| Some(text) == words(other))
}

fn premises(left: &Record, right: &Record) -> Result<Vec<String>> {
    let (left, right) = (left.header()?, right.header()?);
    let mut differing =
        Vec::from_iter((left.topology != right.topology).then(|| "the topology".to_owned()));
    let names: indexmap::IndexSet<&String> = left.input.keys().chain(right.input.keys()).collect();
    let changed = names.into_iter().filter(|name| left.input.get(*name) != right.input.get(*name));
    differing.extend(changed.map(|name| format!("input `{name}`")));
    differing
        .extend((left.references != right.references).then(|| "the inputs that they name".into()));
    differing.extend((left.made_by != right.made_by).then(|| "what gave the answers".into()));
    Ok(differing)
}
