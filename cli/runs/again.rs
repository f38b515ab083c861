//! The replays that run something, and so ask first: level 3a, for a whole run or one instance,
//! and any level that needs the decisions of a Python file.

use std::path::Path;

use serde_json::json;
use substrate_bus::{
    Body, Error, Event, Header, Record, Registry, Replay, Run, Seq, Store, Topology, explain, kind,
};
use substrate_kernel::{Class, Problem};
use substrate_text::{escape_controls, escape_line};
use substrate_tools::Rights;

use super::diff;
use super::drive::wait;
use super::setup::{self, Models};
use crate::confirm::{can_ask, confirm, not_confirmed};
use crate::context::Context;
use crate::output::{self, Outcome, note};

pub struct Again<'a> {
    pub context: &'a Context,
    pub record: &'a Record,
    pub models: &'a Models,
    pub yes: bool,
    pub out: Option<&'a Path>,
}

impl Again<'_> {
    /// The replay, with all that it needs to derive the run's decisions.
    pub fn deciding(&self, replay: Replay) -> Result<Replay, Problem> {
        let files = replay.python_files()?;
        if files.is_empty() {
            return Ok(replay.registry(&setup::registry_of(self.context, self.record)));
        }
        let files: Vec<_> = files.iter().map(|file| format!("python: {file}")).collect();
        self.consent("This replay", "calls the topology's conditions and routes", &files)?;
        let header = self.record.last_header()?;
        let folder = setup::folder_of(&header, &setup::store(self.context)?);
        Ok(replay
            .registry(&Models::default().registry_for(&header, self.context)?)
            .run_python_in(folder))
    }

    pub fn whole(&self) -> Outcome {
        let header = self.record.state()?.header;
        if header.run.contains('@') {
            let message =
                "A run on a persistent bus began with views that a new run would not have.";
            return Err(Problem::new(Class::Refused, "on_a_bus", message, "Use level 3b."));
        }
        let topology = Topology::recorded(&header.topology, &self.registry(&header)?)?;
        let touches = topology.touches_with(&header.input);
        self.consent("Level 3a", "runs the producers again", &touches)?;
        let (outcome, again) =
            self.run(&header, |store| Run::repeat(store, self.record, topology))?;
        let diff = explain::diff(self.record, &again)?;
        if self.context.json {
            let mut found = diff::as_json(&diff);
            let about = json!({"level": "3a", "run": outcome.run, "record": outcome.record, "repeats": header.run, "status": outcome.status, "uses": touches});
            found.extend(about.as_object().cloned().unwrap_or_default());
            return output::json(&found);
        }
        output::line(format!("Ran it again as {}: {}.", outcome.run, outcome.status))?;
        diff::show(&diff, &header.run, &outcome.run)
    }

    /// The instance that event `seq` belongs to.
    pub fn one(&self, seq: Seq) -> Outcome {
        let mut start = None;
        self.record.fold(Some(seq), |event, state| {
            start = event
                .start()
                .filter(|start| event.ends_instance() || state.instance(*start).is_some());
            Ok::<_, Error>(())
        })?;
        let start = start.ok_or_else(|| {
            let hint = "Name a `started` event or an answer. `substrate inspect RUN --narrate` shows them.";
            Problem::usage("no_instance", format!("Event {seq} belongs to no instance."), hint)
        })?;
        let started = self.deciding(Replay::of(self.record))?.started_with(start)?;
        let (header, instance) = (&started.header, &started.instance);
        let topology = Topology::of_one(&started, &self.registry(header)?)?;
        let touches = topology.touches_with(&header.input);
        self.consent("Level 3a", &format!("runs {instance} again"), &touches)?;
        // In the empty folder that other tools get, there would be nothing to read.
        let input = started.input.value()?;
        let only_reads = topology.spec().producers[0].kind == "tool"
            && Rights::Read.tools().iter().any(|it| input["name"] == it.name());
        let (outcome, again) = self.run(header, |store| {
            let run = Run::repeat_one(store, &started, topology)?;
            Ok(if only_reads { run } else { run.in_scratch() })
        })?;
        let before = output_of(self.record, |event| event.start() == Some(start))?;
        let after = output_of(&again, |event| event.subject() == instance)?;
        let same = before.len() == after.len()
            && before.iter().zip(&after).all(|(a, b)| explain::alike(a, b));
        if self.context.json {
            return output::json(&json!({
                "level": "3a", "run": outcome.run, "record": outcome.record, "repeats": header.run, "instance": instance,
                "status": outcome.status, "uses": touches, "same": same, "before": before, "after": after,
            }));
        }
        let verdict = if same { "it did the same" } else { "it differs" };
        output::line(escape_line(&format!("Ran {instance} again as {}: {verdict}.", outcome.run)))?;
        for (label, events) in
            [("Before:", &before), ("Now:", &after)].into_iter().skip(same.into())
        {
            output::line(format!("\n{label}"))?;
            events.iter().try_for_each(|event| output::line(escape_controls(&in_full(event))))?;
        }
        Ok(())
    }

    fn registry(&self, header: &Header) -> Result<Registry, Problem> {
        Ok(setup::printing(self.context, self.models.registry_for(header, self.context)?))
    }

    fn run(
        &self,
        header: &Header,
        run: impl FnOnce(&Store) -> Result<Run, Error>,
    ) -> Result<(substrate_bus::Outcome, Record), Problem> {
        let store = Store::new(self.context.space_or_init()?.path());
        let outcome = wait(self.context, run(&store)?.folder(setup::folder_of(header, &store)))?;
        let again = Record::at(&outcome.record);
        self.out.map(|out| again.copy_to(out)).transpose()?;
        Ok((outcome, again))
    }

    /// A record can come from anyone, and names the files, commands and servers itself.
    fn consent(&self, what: &str, does: &str, touches: &[String]) -> Outcome {
        if touches.is_empty() {
            return Ok(());
        }
        if !self.yes && (self.context.json || !can_ask()) {
            return Err(not_confirmed(format!("{what} would use: {}.", touches.join("; "))));
        }
        if !self.context.json {
            note(format!("{what} {does}. It will use:"));
            touches.iter().for_each(|used| note(format!("  {}", escape_line(used))));
        }
        if self.yes { Ok(()) } else { confirm("Go on?") }
    }
}

/// What one instance gave, without its streamed text and its costs.
fn output_of(record: &Record, is_its: impl Fn(&Event) -> bool) -> Result<Vec<Event>, Error> {
    let is_output = |event: &Event| match &event.body {
        Body::Emitted { kind, .. } => ![kind::DELTA, kind::USAGE].contains(&&**kind),
        body => !matches!(body, Body::Started(_) | Body::Finished),
    };
    record
        .events()?
        .filter(|event| event.as_ref().map_or(true, |it| is_its(it) && is_output(it)))
        .collect()
}

fn in_full(event: &Event) -> String {
    let Body::Emitted { kind, data } = &event.body else { return explain::narrate(event) };
    let fields = data.value().unwrap_or_default();
    let text = fields["text"].as_str().or(fields["output"].as_str()).filter(|it| !it.is_empty());
    text.map_or_else(|| format!("{kind} {fields}"), String::from)
}
