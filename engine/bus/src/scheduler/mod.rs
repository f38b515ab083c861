//! Every decision of a run, as a pure function of its events. A live run writes what this decides;
//! a resume and replay level 2 feed it the record, and check that it decides the same.

mod conditions;
mod draft;
mod ending;
mod functions;
mod inline;
mod mailboxes;
mod queues;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use minijinja::Value;
use substrate_kernel::{Actor, Message};
use substrate_text::shortened;

use self::conditions::{Decision, Evaluation};
pub(crate) use self::draft::Draft;
pub(crate) use self::ending::over_budget;
use self::ending::{Ending, failure_in, spent_budget};
pub use self::functions::Scope;
pub(crate) use self::functions::{Functions, TriggerFunctions};
pub(crate) use self::inline::inline_events;
use self::mailboxes::{Delivery, Mailboxes};
use self::queues::{Arguments, Launch, Queue};
use crate::event::{Ended, Fired, Halted, Refused, Started, Stopping, refusal, runtime};
use crate::kind::ALWAYS_ALLOWED;
use crate::plan::check::flaw_in_kind;
use crate::python::check_alive;
use crate::{Body, Data, Effect, Event, Failure, Result, Seq, State, Status, kind};

/// An input up to this size is copied into its `started` event, for people who read the record.
const SHOWN_INPUT_BYTES: usize = 256;

enum Step {
    Fire { trigger: usize, cause: Seq, inputs: Vec<Arguments> },
    Start(Launch),
    Finish { start: Seq },
    Cancel { start: Seq, cause: Seq },
    Interrupt { start: Seq, cause: Seq },
    Stop { cause: Seq },
}

pub(crate) struct Scheduler {
    pub state: State,
    functions: Arc<Functions>,
    /// Decided, and not yet on the log.
    steps: VecDeque<Step>,
    /// For each producer.
    queued: Vec<Queue>,
    mailboxes: Mailboxes,
    /// The messages that the last event has brought to running instances.
    pub deliveries: Vec<Delivery>,
    held_back: usize,
    inputs: BTreeMap<Seq, Value>,
    /// The once-triggers that have held.
    spent: Vec<bool>,
    calls: u64,
    effects: u64,
    /// The first failure that no trigger acted on.
    unhandled: Option<Failure>,
    last_emitted: Option<(Arc<str>, Data)>,
    /// The model or person that has just said its last word. It is finished, never cancelled.
    answered: Option<Seq>,
    ending: Option<Ending>,
}

impl Scheduler {
    /// `state` is the state after `first`, the run's first event.
    pub fn start(state: State, functions: Arc<Functions>, first: &Event) -> Result<Self> {
        let mut scheduler = Self { functions, ..Self::without_history(state) };
        scheduler.react(first, None)?;
        Ok(scheduler)
    }

    /// Knows enough to end the run from outside, and no more.
    pub fn without_history(state: State) -> Self {
        Self {
            functions: Arc::default(),
            steps: VecDeque::new(),
            queued: state.tallies.iter().map(|_| Queue::default()).collect(),
            mailboxes: Mailboxes::default(),
            deliveries: Vec::new(),
            held_back: 0,
            inputs: BTreeMap::new(),
            spent: vec![false; state.fired.len()],
            calls: 0,
            effects: 0,
            unhandled: None,
            last_emitted: None,
            answered: None,
            ending: None,
            state,
        }
    }

    pub fn input(&self, start: Seq) -> Value {
        self.inputs.get(&start).cloned().unwrap_or_default()
    }

    pub fn effect(&self, start: Seq) -> Option<Effect> {
        self.state
            .instance(start)
            .map(|running| self.state.spec().producers[running.producer].effect)
    }

    /// The instance that an ending run still waits for.
    pub fn finishing(&self) -> Option<Seq> {
        self.ending.as_ref()?.finishing
    }

    /// The scheduler's next event, if it has one. Apply it before asking again.
    pub fn decide(&mut self) -> Option<Draft> {
        while let Some(step) = self.steps.pop_front() {
            let draft = match step {
                Step::Fire { trigger, cause, inputs } => Some(self.fire(trigger, cause, inputs)),
                Step::Start(launch) => self.launch(launch),
                Step::Finish { start } => self.admit(start, Body::Finished),
                Step::Cancel { start, cause } => self.halt(start, cause, Body::Cancelled),
                Step::Interrupt { start, cause } => self.halt(start, cause, Body::Interrupted),
                Step::Stop { cause } => {
                    let stopping = self.ending.as_ref().map(|ending| ending.stopping.clone());
                    stopping.map(|stopping| Draft::scheduled(Some(cause), Body::Stopping(stopping)))
                }
            };
            if draft.is_some() {
                return draft;
            }
        }
        let is_idle = self.state.ended.is_none() && self.state.running().len() == 0;
        is_idle.then(|| self.refuse_undelivered().unwrap_or_else(|| self.end()))
    }

    /// A cancel may be written by a process that knows nothing of the mailboxes.
    fn refuse_undelivered(&mut self) -> Option<Draft> {
        if self.ending.as_ref().is_some_and(|it| it.stopping.status == Status::Cancelled) {
            return None;
        }
        let (seq, message) = self.mailboxes.take_undelivered()?;
        let cause =
            format!("it waited for {}, which did not start before the run ended", message.target);
        Some(Draft::scheduled(Some(seq), refusal(&message.sender, kind::MESSAGE, &cause)))
    }

    /// Whether a person's message may go on the log now.
    pub fn takes(&self, message: &Message) -> bool {
        self.ending.is_none() && self.mailboxes.objection(message, &self.state).is_none()
    }

    /// The draft as the log's next event.
    pub fn next_event(&self, draft: Draft, at: chrono::DateTime<chrono::Utc>) -> Result<Event> {
        let event = draft.numbered(self.state.seq + 1, at);
        let views = self.state.python_views(&event)?;
        check_alive(&self.state.python)?;
        Ok(Event { views, ..event })
    }

    /// What goes on the log when an instance offers `body`; None if that instance has ended.
    pub fn admit(&self, start: Seq, body: Body) -> Option<Draft> {
        let running = self.state.instance(start)?;
        let says_more =
            matches!(body, Body::Emitted { .. } | Body::Message(_)) && body.kind() != kind::USAGE;
        if says_more && self.ending.is_some() {
            return self.halt(start, self.state.seq, Body::Cancelled);
        }
        let instance = running.instance.clone();
        let body = match &body {
            Body::Emitted { kind, data } => match self.objection(running.producer, kind, data) {
                Some(message) => {
                    let kind = shortened(kind, 128);
                    Body::Refused(Arc::new(Refused { instance: instance.clone(), kind, message }))
                }
                None => body,
            },
            Body::Message(message) => match self.mailboxes.objection(message, &self.state) {
                Some(cause) => refusal(&instance, kind::MESSAGE, &cause),
                None => body,
            },
            _ => body,
        };
        let sender = if matches!(body, Body::Refused(_)) { runtime() } else { instance };
        Some(Draft { sender, cause: Some(start), body })
    }

    fn objection(&self, producer: usize, kind: &str, data: &Data) -> Option<String> {
        let declared = self.state.spec().producers[producer].emits.as_ref();
        let allowed = ALWAYS_ALLOWED.contains(&kind)
            || declared.is_none_or(|kinds| kinds.iter().any(|it| it == kind));
        flaw_in_kind(kind)
            .or_else(|| (!allowed).then(|| "its producer does not declare this kind".into()))
            .or_else(|| self.state.plan.types.get(kind)?.check(data).err())
            .or_else(|| {
                let hinted = self.state.plan.producers[producer].output.as_ref();
                hinted.filter(|_| !ALWAYS_ALLOWED.contains(&kind))?.check(data).err()
            })
    }

    pub fn halt(&self, start: Seq, cause: Seq, as_what: fn(Halted) -> Body) -> Option<Draft> {
        let instance = self.state.instance(start)?.instance.clone();
        Some(Draft::scheduled(Some(cause), as_what(Halted { instance, start })))
    }

    pub fn apply(&mut self, event: &Event) -> Result<()> {
        let about = event.start().and_then(|start| self.state.instance(start));
        let producer = about.map(|running| running.producer);
        self.state.apply(event)?;
        self.deliveries.clear();
        self.mailboxes.route(event, &self.state, &mut self.deliveries);
        match &event.body {
            Body::Emitted { kind, data } if !ALWAYS_ALLOWED.contains(&&**kind) => {
                self.last_emitted = Some((kind.clone(), data.clone()));
                let ends_with_its_answer = producer
                    .map(|at| &self.state.spec().producers[at])
                    .is_some_and(|it| it.effect == Effect::Model || it.kind == "human");
                self.answered =
                    event.start().filter(|_| ends_with_its_answer && **kind == *kind::ANSWER);
            }
            Body::Resumed => self.resumed(event.seq),
            Body::Stopping(stopping) => self.stopping(event, stopping),
            _ => {}
        }
        let ended = event.start().filter(|_| event.ends_instance());
        if let Some(next) = ended
            .and(producer)
            .and_then(|producer| self.queued[producer].next_after(event.subject()))
        {
            self.held_back -= 1;
            self.steps.push_front(Step::Start(next));
        }
        if self.ending.is_none() && self.state.ended.is_none() {
            self.react(event, event.start().and_then(|start| self.inputs.get(&start).cloned()))?;
        }
        if let Some(start) = self.answered.filter(|_| event.kind() == kind::ANSWER) {
            self.steps.push_back(Step::Finish { start });
        }
        ended.map(|start| self.inputs.remove(&start));
        Ok(())
    }

    /// Asks the termination policy, the triggers and the budgets about the event that has landed.
    fn react(&mut self, event: &Event, input: Option<Value>) -> Result<()> {
        let seq = event.seq;
        let verdict =
            Evaluation::new(&self.state, &self.functions, event, input).judge(&mut self.spent)?;
        check_alive(&self.state.python)?;
        match verdict {
            Decision::Broken(reason) => self.stop(seq, Status::Failed, reason),
            Decision::Stop { reason, result } => {
                self.stop(seq, Status::Completed, reason);
                if let Some(ending) = &mut self.ending {
                    ending.result = result;
                    ending.finishing = event.start().filter(|_| event.subject() == &event.sender);
                }
            }
            Decision::Go { opening, fired } => {
                if fired.is_empty() && self.unhandled.is_none() {
                    self.unhandled = failure_in(event);
                }
                let opening = opening.into_iter().map(|(producer, arguments)| Launch {
                    producer,
                    cause: seq,
                    arguments,
                });
                self.steps.extend(opening.map(Step::Start));
                for (trigger, inputs) in fired {
                    self.held_back += inputs.len();
                    self.steps.push_back(Step::Fire { trigger, cause: seq, inputs });
                }
                let unfinished = self.state.running().len() + self.steps.len() + self.held_back;
                if let Some(reason) = spent_budget(&self.state, unfinished, event) {
                    self.stop(seq, Status::Exhausted, reason);
                }
            }
        }
        Ok(())
    }

    fn fire(&mut self, trigger: usize, cause: Seq, inputs: Vec<Arguments>) -> Draft {
        let plan = &self.state.plan.triggers[trigger];
        let own = self.state.seq + 1;
        self.held_back -= inputs.len();
        for &producer in &plan.cancel {
            self.held_back -= self.queued[producer].clear();
        }
        for arguments in inputs.into_iter().rev() {
            for &producer in plan.route.producers.iter().rev() {
                self.steps.push_front(Step::Start(Launch {
                    producer,
                    cause: own,
                    arguments: arguments.clone(),
                }));
            }
        }
        if !plan.cancel.is_empty() {
            let targets =
                self.state.running().filter(|running| plan.cancel.contains(&running.producer));
            for running in targets.rev().filter(|running| Some(running.start) != self.answered) {
                self.steps.push_front(Step::Cancel { start: running.start, cause: own });
            }
        }
        Draft::scheduled(Some(cause), Body::Trigger(Fired { name: plan.name.clone() }))
    }

    fn launch(&mut self, launch: Launch) -> Option<Draft> {
        let (spec, tally) = (self.state.spec(), self.state.tallies[launch.producer]);
        let producer = &spec.producers[launch.producer];
        if producer.at_once.is_some_and(|limit| tally.running() >= limit as u64) {
            self.held_back += 1;
            self.queued[launch.producer].wait_for_a_place(launch);
            return None;
        }
        let instance = match &launch.arguments.key {
            Some(key) => Actor::new(&producer.name, key),
            None => Actor::new(&producer.name, tally.started + 1),
        };
        let (instance, queue) =
            (instance.expect("names are checked"), &mut self.queued[launch.producer]);
        if self.state.plan.producers[launch.producer].keys.are_given()
            && !queue.taken.insert(instance.clone())
        {
            match queue.wait_for(instance, launch) {
                Some(next) => self.steps.push_front(Step::Start(next)),
                None => self.held_back += 1,
            }
            return None;
        }
        let budget = match producer.effect {
            Effect::Pure => None,
            Effect::Model => {
                Some((&mut self.calls, "max_calls", spec.stop.max_calls, "model calls"))
            }
            _ => Some((&mut self.effects, "max_effects", spec.stop.max_effects, "side effects")),
        };
        if let Some((used, key, limit, unit)) = budget {
            if *used == limit {
                self.stop(launch.cause, Status::Exhausted, over_budget(key, limit, unit));
                return None;
            }
            *used += 1;
        }
        let input = Data::from_expression(&launch.arguments.input, SHOWN_INPUT_BYTES).ok();
        self.inputs.insert(self.state.seq + 1, launch.arguments.input);
        Some(Draft::scheduled(Some(launch.cause), Body::Started(Started { input, instance })))
    }

    fn resumed(&mut self, cause: Seq) {
        let finishing = self.ending.as_mut().and_then(|ending| ending.finishing.take());
        self.steps.extend(finishing.map(|start| Step::Cancel { start, cause }));
        for running in self.state.running().rev() {
            if self.state.spec().producers[running.producer].effect == Effect::SideEffect {
                self.steps.push_front(Step::Interrupt { start: running.start, cause });
            }
        }
    }

    fn stop(&mut self, cause: Seq, status: Status, reason: String) {
        self.steps.retain(|step| matches!(step, Step::Finish { .. } | Step::Interrupt { .. }));
        self.steps.push_back(Step::Stop { cause });
        self.begin_ending(Stopping { status, reason });
    }

    fn begin_ending(&mut self, stopping: Stopping) {
        self.queued.iter_mut().for_each(|queue| _ = queue.clear());
        self.ending = Some(Ending { stopping, result: Data::default(), finishing: None });
    }

    fn stopping(&mut self, event: &Event, stopping: &Stopping) {
        // Without a cause it came from outside: a cancel, or the clock.
        if event.cause.is_none() {
            self.steps.clear();
            self.begin_ending(stopping.clone());
            if stopping.status == Status::Completed {
                let ending = self.ran_out(stopping.reason.clone());
                self.ending = Some(ending);
            }
        }
        let finishing = self.finishing();
        let others = self.state.running().filter(|running| Some(running.start) != finishing);
        self.steps
            .extend(others.map(|running| Step::Cancel { start: running.start, cause: event.seq }));
    }

    fn end(&mut self) -> Draft {
        let ending =
            self.ending.take().unwrap_or_else(|| self.ran_out("nothing was left to do".into()));
        let Ending { stopping: Stopping { status, reason }, result, .. } = ending;
        let failure = self.unhandled.take().filter(|_| status == Status::Failed);
        // Whatever counts producers have reported, this event must be one that can be written.
        let usage = self.state.usage.capped(1 << 53);
        let ended = Ended { status, reason, result, usage, failure };
        Draft::scheduled(Some(self.state.seq), Body::RunEnded(Arc::new(ended)))
    }

    fn ran_out(&self, reason: String) -> Ending {
        Ending::quiet(&self.state, self.unhandled.as_ref(), self.last_emitted.as_ref(), reason)
    }
}
