//! The benchmark workloads that go through the Rust builder.
//!
//!     bus_workloads chain|stream|tiny COUNT FOLDER

use std::time::Instant;

use serde_json::{Value, json};
use substrate_bus::{
    Effect, Job, Launch, Record, Replay, Run, Status, Store, Topology, Trigger, View,
};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// Each step is a side effect, so it starts only once all before it is synced.
fn chain(steps: u64) -> Outcome<Topology> {
    let builder = Topology::builder("chain")
        .function("step", Effect::SideEffect, |job: Job, n: u64| async move {
            job.emit("done", n + 1).await
        })
        .view("done", View::count("done"))
        .start(Launch::of("step").input(0))
        .trigger(
            Trigger::after("done").when_fn(move |scope| scope.count("done") < steps).start("step"),
        );
    Ok(builder.build()?)
}

/// The payload alone is as large as a record of the disk's own benchmark.
fn stream(events: u64) -> Outcome<Topology> {
    let builder = Topology::builder("stream")
        .function("source", Effect::Model, move |job: Job, _: Value| async move {
            let payload = "x".repeat(500);
            for _ in 0..events {
                job.emit("done", &payload).await?;
            }
            Ok(())
        })
        .view("done", View::count("done"))
        .start(Launch::of("source"));
    Ok(builder.build()?)
}

#[tokio::main]
async fn main() -> Outcome<()> {
    let [_, workload, count, folder] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: bus_workloads chain|stream|tiny COUNT FOLDER".into());
    };
    let (count, store) = (count.parse()?, Store::new(folder));
    let (topology, runs, each) = match workload.as_str() {
        "chain" => (chain(count)?, 1, count),
        "stream" => (stream(count)?, 1, count),
        _ => (stream(1)?, count, 1),
    };
    let began = Instant::now();
    let mut outcomes = Vec::new();
    for _ in 0..runs {
        outcomes.push(Run::new(&store, topology.clone()).start()?.wait().await?);
    }
    let seconds = began.elapsed().as_secs_f64();
    for outcome in outcomes {
        let state = Replay::of(&Record::at(outcome.record)).fold()?;
        assert_eq!(
            (state.status(), state.view("done").map(|view| view.count)),
            (Status::Completed, Some(each))
        );
    }
    println!("{}", json!({"per_second": count as f64 / seconds}));
    Ok(())
}
