//! `substrate inspect`: what happened, why, in what shape, and at what cost.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

use serde_json::json;
use substrate_bus::explain;
use substrate_bus::{Event, Record, Seq, Spent, Timeline, kind};
use substrate_kernel::{Actor, Problem, Usage};
use substrate_text::escape_line;

use super::setup;
use crate::context::Context;
use crate::output::{self, Outcome, unwritable};
use crate::progress::Progress;
use crate::table::table;
use crate::values;

/// A chain of causes can be as long as the run.
const LINKS: usize = 60;
const READING: &str = "Reading the record";

#[derive(clap::Args)]
pub struct Arguments {
    /// A run's id, a unique start of one, or a record's path
    run: String,
    /// Walk back from this event along its causes
    #[arg(long, value_name = "SEQ", group = "question", value_parser = values::seq)]
    why: Option<Seq>,
    /// Tell the run, one event a line
    #[arg(long, group = "question")]
    narrate: bool,
    /// Print each event as a line of JSON, with its whole payload
    #[arg(long, group = "question")]
    events: bool,
    /// Print the topology as a graph
    #[arg(long, value_name = "FORMAT", group = "question")]
    graph: Option<Language>,
    /// Count the tokens and dollars, by producer and by model
    #[arg(long, group = "question")]
    usage: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Mermaid,
    Dot,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Outcome {
        let record = setup::find(context, &self.run)?;
        match (self.why, self.graph) {
            (Some(seq), _) => why(context, &record, seq),
            (_, Some(language)) => graph(context, &record, language),
            _ if self.narrate => narrate(context, &record),
            _ if self.events => events(&record),
            _ if self.usage => usage(context, &record),
            _ => overview(context, &record),
        }
    }
}

/// Streamed text is left out, since the answer holds it. What comes before damage is printed.
pub fn narrate(context: &Context, record: &Record) -> Outcome {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let told = record.fold(None, |event, state| -> Outcome {
        if event.kind() == kind::DELTA {
            return Ok(());
        }
        let (seq, text) = (event.seq, explain::narrate(event));
        let written = if context.json {
            let about = json!({"seq": seq, "cause": event.cause, "kind": event.kind(), "subject": event.subject(), "text": text});
            writeln!(out, "{about}")
        } else {
            writeln!(out, "{seq:>5} {:>8.3}  {}", state.elapsed.as_secs_f64(), escape_line(&text))
        };
        written.map_err(unwritable)
    });
    out.flush().map_err(unwritable).and(told.map(drop))
}

fn events(record: &Record) -> Outcome {
    #[derive(serde::Serialize)]
    struct Line<'a> {
        #[serde(flatten)]
        event: &'a Event,
        subject: &'a Actor,
    }
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let printed = record.events()?.try_for_each(|event| -> Outcome {
        let event = &event?;
        event.data().json()?;
        let line = serde_json::to_writer(&mut out, &Line { event, subject: event.subject() });
        line.map_err(io::Error::from).and_then(|()| writeln!(out)).map_err(unwritable)
    });
    out.flush().map_err(unwritable).and(printed)
}

fn why(context: &Context, record: &Record, seq: Seq) -> Outcome {
    let mut timeline = Timeline::lean(record)?;
    Progress::during(READING, || timeline.advance(seq.wrapping_sub(1), |_, _| {}));
    if timeline.damage().is_some() {
        return Err(timeline.into_damage().expect("it was just seen").into());
    }
    let chain = explain::why(&timeline, seq, LINKS)?;
    if context.json {
        return output::json(&json!({"seq": seq, "chain": chain}));
    }
    for reason in &chain {
        output::line(format!("{:>5}  {}", reason.seq, escape_line(&reason.text)))?;
        reason
            .details
            .iter()
            .try_for_each(|detail| output::line(format!("         {}", escape_line(detail))))?;
    }
    let further = chain.last().and_then(|reason| reason.cause);
    further.map_or(Ok(()), |seq| output::line(format!("       … go further back with --why {seq}")))
}

fn graph(context: &Context, record: &Record, language: Language) -> Outcome {
    let graph = Progress::during(READING, || record.state())?.graph();
    let text = match language {
        Language::Mermaid => graph.mermaid(),
        Language::Dot => graph.dot(),
    };
    if context.json {
        return output::json(&json!({"nodes": graph.nodes, "edges": graph.edges, "text": text}));
    }
    output::line(text.trim_end())
}

fn usage(context: &Context, record: &Record) -> Outcome {
    type Sums = BTreeMap<String, (u64, Usage)>;
    let (mut producers, mut models) = (Sums::new(), Sums::new());
    let progress = Progress::start(READING);
    record.fold(None, |event, _| {
        if let Some(Spent { model, usage }) =
            event.emitted(kind::USAGE).and_then(|data| data.parse())
        {
            for sum in [
                producers.entry(event.sender.kind().into()).or_default(),
                models.entry(model).or_default(),
            ] {
                *sum = (sum.0 + 1, sum.1 + usage);
            }
        }
        Ok::<_, Problem>(())
    })?;
    drop(progress);
    let all = producers
        .values()
        .fold((0, Usage::ZERO), |all, (calls, usage)| (all.0 + calls, all.1 + *usage));
    if context.json {
        let row = |(calls, usage): &(u64, Usage)| json!({"calls": calls, "usage": usage, "total": usage.total()});
        let rows = |sums: &Sums| sums.iter().map(|(name, sum)| (name.clone(), row(sum))).collect();
        let mut found = row(&all);
        (found["producers"], found["models"]) = (rows(&producers), rows(&models));
        return output::json(&found);
    }
    let row = |name: String, (calls, usage): (u64, Usage)| {
        let counts =
            [calls, usage.input, usage.cached, usage.output, usage.reasoning, usage.total()];
        let counts = counts.map(|count| count.to_string());
        [name].into_iter().chain(counts).chain([usage.cost()]).collect()
    };
    let models = models.into_iter().map(|(name, sum)| (format!("model {name}"), sum));
    let rows = producers
        .into_iter()
        .chain(models)
        .chain([("total".into(), all)])
        .map(|(name, sum)| row(name, sum));
    table(
        &["", "CALLS", "INPUT", "CACHED", "OUTPUT", "REASONING", "TOKENS", "COST"],
        rows.collect(),
    )
}

fn overview(context: &Context, record: &Record) -> Outcome {
    let live = record.is_live();
    let state = Progress::during(READING, || record.state())?;
    let outcome = substrate_bus::Outcome { status: state.status_if(live), ..state.outcome(record) };
    let tallies = state.spec().producers.iter().zip(&state.tallies);
    if context.json {
        let mut found = json!(outcome);
        found["topology"] = json!(state.spec().name);
        found["producers"] =
            tallies.map(|(producer, tally)| (producer.name.clone(), json!(tally))).collect();
        return output::json(&found);
    }
    let maker = state
        .header
        .made_by
        .as_ref()
        .map(|maker| format!(", answered by {maker}"))
        .unwrap_or_default();
    let reason =
        if outcome.reason.is_empty() { String::new() } else { format!(": {}", outcome.reason) };
    let lines = [
        format!("Run {} of {}{maker}", outcome.run, state.spec().name),
        format!("{}{reason}", outcome.status),
        format!("{} events in {:.3} s", outcome.events, state.elapsed.as_secs_f64()),
    ];
    lines.iter().try_for_each(|line| output::line(escape_line(line)))?;
    let rows = tallies.map(|(producer, tally)| {
        let counts = [
            tally.started,
            tally.finished,
            tally.failed,
            tally.cancelled,
            tally.interrupted,
            tally.usage.total(),
        ];
        [producer.name.clone(), producer.kind.clone()]
            .into_iter()
            .chain(counts.map(|count| count.to_string()))
            .chain([tally.usage.cost()])
            .collect()
    });
    table(
        &[
            "PRODUCER",
            "KIND",
            "STARTED",
            "FINISHED",
            "FAILED",
            "CANCELLED",
            "INTERRUPTED",
            "TOKENS",
            "COST",
        ],
        rows.collect(),
    )
}
