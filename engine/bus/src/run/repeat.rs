//! Replay level 3a: a new run of what a record holds, or of one instance in it.

use serde_json::json;
use substrate_kernel::Payload;

use super::{Run, recover};
use crate::{
    Body, Error, Header, Launch, ProducerSpec, Record, Registry, Result, Spec, StartedWith, Stop,
    Store, Topology,
};

/// The label of a run that repeats another.
pub const REPEATS: &str = "repeats";
/// The field of the run's input that holds the input of an instance which is repeated alone.
const OWN_INPUT: &str = "input_of_the_instance";

impl Run {
    /// A new run of `topology` on the recorded input, with a scratch workspace. What people
    /// answered stands in for them, and what they sent is sent at the start.
    pub fn repeat(store: &Store, record: &Record, topology: Topology) -> Result<Self> {
        let (mut answers, mut messages) = (Vec::new(), Vec::new());
        let state = record.fold(None, |event, _| {
            match &event.body {
                Body::RunStarted(_) => answers.clear(),
                Body::Message(message) if event.is_answer() => {
                    if let Payload::Chat(answer) = &message.payload {
                        answers.push(answer.text());
                    }
                }
                Body::Message(message) if event.cause.is_none() => {
                    messages.push((**message).clone())
                }
                _ => {}
            }
            Ok::<_, Error>(())
        })?;
        let mut run = Self::like(store, &state.header, topology)?.in_scratch();
        run.run_options.messages = messages;
        Ok(answers.into_iter().fold(run, Self::answer))
    }

    /// A new run of one instance, under its old address and with what it was given.
    /// `topology` is from `Topology::of_one`.
    pub fn repeat_one(store: &Store, started: &StartedWith, topology: Topology) -> Result<Self> {
        let mut run = Self::like(store, &started.header, topology)?;
        run.input[OWN_INPUT] = started.input.value()?;
        run.run_options.messages = started.messages.clone();
        Ok(run)
    }

    fn like(store: &Store, header: &Header, topology: Topology) -> Result<Self> {
        let named = recover::resolve(header, &topology.registry)?;
        let mut run = Self::new(store, topology)
            .input(header.input.clone().into())
            .label(REPEATS, &header.run);
        for (name, data) in named {
            run = run.input_by_reference(
                &name,
                header.references[&name].reference.clone(),
                data.value()?,
            );
        }
        Ok(run)
    }
}

impl Topology {
    /// One that starts this instance and nothing else.
    pub fn of_one(started: &StartedWith, registry: &Registry) -> Result<Self> {
        let (whole, name) = (&started.header.topology, started.instance.kind());
        let producers: Vec<ProducerSpec> =
            whole.producers.iter().filter(|it| it.name == name).cloned().collect();
        let calls_python = json!(producers).to_string().contains("python");
        let launch = Launch {
            producer: name.into(),
            each: None,
            input: Some(format!("{{{{ run.input.{OWN_INPUT} }}}}").into()),
            key: started.instance.key().map(Into::into),
        };
        let spec = Spec {
            name: whole.name.clone(),
            events: whole.events.clone(),
            producers,
            start: vec![launch],
            stop: Stop { max_time: whole.stop.max_time, ..Stop::default() },
            python: whole.python.clone().filter(|_| calls_python),
            ..Spec::default()
        };
        Self::recorded(&spec, registry)
    }
}
