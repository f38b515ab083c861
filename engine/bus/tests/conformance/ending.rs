//! Ending, pausing, composing, and the persistent bus.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use serde_json::{Value, json};
use substrate_bus::{
    Delivery, Effect, Error, Job, Launch, Record, Registry, Replay, Run, Status, Stop, Topology,
    Trigger,
};
use substrate_kernel::{Message, Usage};

use crate::bench::{Bench, finish, parsed};

const ENDLESS: &str = r#"
producers: {tick: {emit: {kind: ticked, data: "{{ 'x' * 100 }}"}}}
views: {ticks: {count: ticked}}
start: tick
triggers: [{after: ticked, start: tick}]
"#;
const SLEEPER: &str = "producers: {sleeper: {command: [sleep, 600]}}\nstart: sleeper\n";
const ASKING: &str = r#"
producers: {person: {human: "Name {{ input }}?"}}
views: {names: {collect: answer, value: "{{ event.data.text }}"}}
start: {producer: person, input: 1}
triggers: [{after: answer, when: views.names | length == 1, start: person, input: 2}]
stop: {when: views.names | length == 2, result: "{{ views.names }}"}
"#;

fn chatty(stop: Stop) -> Topology {
    Topology::builder("chatty")
        .function("model", Effect::Model, |job: Job, _: Value| async move {
            job.usage("scripted", Usage::new(30, 0, 10, 0)).await?;
            job.answer("more").await
        })
        .start(Launch::of("model"))
        .trigger(Trigger::after("answer").start("model"))
        .stop(stop)
        .build()
        .unwrap()
}

#[tokio::test]
async fn c11_each_way_to_end() {
    use Status::{Completed, Exhausted, Failed};
    let bench = Bench::new();
    let once = "producers: {p: {emit: [{kind: a}, {kind: b, when: 'false'}]}}\nstart: p\n";
    let doubling = r#"
producers: {p: {emit: {kind: a}}}
start: {producer: p, input: x}
triggers: [{after: a, start: p, input: "{{ event.input ~ event.input }}"}]
"#;
    let cases = [
        (ENDLESS, "stop: {after: ticked}", Completed, "after `ticked`"),
        (ENDLESS, "stop: {when: views.ticks == 5}", Completed, "when `views.ticks == 5`"),
        (once, "", Completed, "nothing was left to do"),
        (SLEEPER, "stop: {quiet: 50ms}", Completed, "quiet for 50ms"),
        (once, "stop: {after: b}", Failed, "it was to stop after `b`"),
        (ENDLESS, "stop: {when: views.ticks / 'x'}", Failed, "`stop.when`"),
        (doubling, "", Failed, "than the limit"),
        (ENDLESS, "stop: {max_events: 100}", Exhausted, "100 events (`stop.max_events`)"),
        (ENDLESS, "stop: {max_bytes: 9000}", Exhausted, "9000 bytes"),
        (ENDLESS, "stop: {max_time: 50ms}", Exhausted, "50ms (`stop.max_time`)"),
        (SLEEPER, "stop: {max_effects: 0}", Exhausted, "0 side effects"),
    ];
    for (topology, stop, status, reason) in cases {
        let outcome = bench.yaml(&format!("{topology}{stop}")).await.outcome;
        assert_eq!(outcome.status, status, "{stop}: {outcome:?}");
        assert!(outcome.reason.contains(reason), "{stop}: {outcome:?}");
    }

    let by_default = bench.run(&chatty(Stop::default()), Value::Null).await;
    assert_eq!((by_default.outcome.status, by_default.of("answer").len()), (Exhausted, 200));
    let by_tokens =
        bench.run(&chatty(Stop { max_tokens: 100, ..Stop::default() }), Value::Null).await;
    assert_eq!((by_tokens.of("answer").len(), by_tokens.outcome.usage.total()), (3, 120));

    let cancelled = Run::new(&bench.store, parsed(SLEEPER)).start().unwrap();
    cancelled.control().cancel("enough");
    let outcome = cancelled.wait().await.unwrap();
    assert_eq!((outcome.status, outcome.reason.as_str()), (Status::Cancelled, "enough"));
}

/// Nothing but the record passes from one stretch to the next. `tests/runs` does the same with
/// real processes.
#[tokio::test]
async fn c12_a_run_pauses_for_a_person_and_resumes_from_its_record() {
    let (bench, topology) = (Bench::new(), parsed(ASKING));
    let first = bench.run(&topology, Value::Null).await;
    assert_eq!(
        (first.outcome.status, first.outcome.questions[0].text.as_str()),
        (Status::Waiting, "Name 1?")
    );
    let resume = || Run::resume(first.record.clone(), &Registry::new()).unwrap();
    assert_eq!(finish(resume(), &topology).await.events, first.events);
    let second = finish(resume().answer("ash"), &topology).await;
    assert_eq!(second.outcome.questions[0].text, "Name 2?");
    let third = finish(resume().answer("elm"), &topology).await;
    assert_eq!(
        (third.outcome.status, &third.outcome.result),
        (Status::Completed, &json!(["ash", "elm"]))
    );
    assert_eq!(third.of("question").len(), 2);
    assert_eq!(finish(resume(), &topology).await.outcome, third.outcome);

    let again =
        finish(Run::repeat(&bench.store, &first.record, topology.clone()).unwrap(), &topology)
            .await;
    assert_eq!(again.outcome.result, third.outcome.result);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_live_run_is_answered_and_cancelled_through_its_folder() {
    let bench = Bench::new();
    let run = Run::new(&bench.store, parsed(ASKING)).stay().start().unwrap();
    let record = run.record().clone();
    while record.state().unwrap().status() != Status::Waiting {
        tokio::task::yield_now().await;
    }
    assert_eq!(record.answer("ash").unwrap(), Delivery::Delivered);
    record.cancel("no more").unwrap();
    assert_eq!(run.wait().await.unwrap().status, Status::Cancelled);
    assert!(matches!(record.answer("elm"), Err(Error::NotAsking)));

    let paused = bench.yaml(ASKING).await.record;
    assert_eq!(paused.answer("ash").unwrap(), Delivery::NotLive);
    paused.cancel("no more").unwrap();
    assert_eq!(Replay::of(&paused).decide().unwrap().state.status(), Status::Cancelled);
}

#[tokio::test]
async fn c17_a_topology_is_a_producer_with_its_own_linked_record() {
    let bench = Bench::new();
    std::fs::write(bench.folder.path().join("tally.yaml"), crate::bench::TALLY).unwrap();
    std::fs::write(bench.folder.path().join("asking.yaml"), ASKING).unwrap();
    let outer = r#"
producers: {sum: {topology: tally.yaml}, names: {topology: asking.yaml}}
views: {results: {collect: result}}
start: {producer: sum, input: {width: 4}}
triggers: [{after: result, from: sum, start: names, input: {}}]
stop: {result: "{{ views.results }}"}"#;
    let path = bench.folder.path().join("outer.yaml");
    std::fs::write(&path, outer).unwrap();
    let topology = Topology::load(&path, &Registry::new()).unwrap();
    let waiting = bench.run(&topology, Value::Null).await;
    assert_eq!(waiting.outcome.questions[0].text, "Name 1?");

    // The record stands alone, and the inner run's questions reach the person.
    std::fs::remove_file(bench.folder.path().join("asking.yaml")).unwrap();
    let resume = || Run::resume(waiting.record.clone(), &Registry::new()).unwrap();
    assert_eq!(
        finish(resume().answer("ash"), &topology).await.outcome.questions[0].text,
        "Name 2?"
    );
    let ran = finish(resume().answer("elm"), &topology).await;
    assert_eq!(ran.outcome.result, json!([{"sum": 14}, ["ash", "elm"]]));

    let id = format!("{}.{}", ran.outcome.run, ran.of("started")[0].seq);
    let inner = Replay::of(&bench.store.find(&id).unwrap()).run_again(None).unwrap().state;
    assert_eq!((inner.header.run.as_str(), inner.spec().name.as_str()), (id.as_str(), "tally"));

    std::fs::write(&path, "{producers: {me: {topology: outer.yaml}}, start: me}").unwrap();
    assert!(Topology::load(&path, &Registry::new()).unwrap_err().hint.contains("contain itself"));
}

#[tokio::test]
async fn cancelling_a_run_cancels_the_run_inside_it() {
    let bench = Bench::new();
    let outer = Topology::builder("outer").producer("inner", parsed(SLEEPER).into_producer());
    let run =
        Run::new(&bench.store, outer.start(Launch::of("inner")).build().unwrap()).start().unwrap();
    let inner: Record = run.record().child(2);
    while !inner.exists() {
        tokio::task::yield_now().await;
    }
    run.control().cancel("enough");
    run.wait().await.unwrap();
    assert_eq!(inner.state().unwrap().status(), Status::Cancelled);
}

#[tokio::test]
async fn c18_a_persistent_bus_carries_views_and_has_one_writer() {
    let bench = Bench::new();
    let adding = parsed(
        "{producers: {p: {emit: {kind: n, data: 2}}}, views: {total: {sum: n}}, start: p, stop: {result: '{{ views.total }}'}}",
    );
    let on_bus = |topology: &Topology| Run::on_bus(&bench.store, "ledger", topology.clone());
    let ended = async |run: Run| run.start().unwrap().wait().await.unwrap();
    assert_eq!(ended(on_bus(&adding)).await.result, 2);
    assert_eq!(ended(on_bus(&adding)).await.result, 4);

    let holder = on_bus(&parsed(SLEEPER)).start().unwrap();
    assert!(matches!(on_bus(&adding).start(), Err(Error::Busy(_))));
    holder.control().pause("later");
    holder.wait().await.unwrap();
    assert!(matches!(on_bus(&adding).start(), Err(Error::Unfinished(_))));
    let record = bench.store.find("ledger").unwrap();
    assert_eq!(
        ended(Run::resume(record.clone(), &Registry::new()).unwrap()).await.status,
        Status::Failed
    );

    let last = ended(on_bus(&adding)).await;
    assert_eq!((last.run.as_str(), last.result, last.events), ("ledger@4", json!(6), 5));
    assert_eq!(Replay::of(&record).run_again(None).unwrap().state.runs, 4);
}

/// Seven hundred steps, and then it waits for a person if `ask` is set.
const LEDGER: &str = r#"
input: {ask: false, times: 1}
producers: {p: {emit: {kind: n, data: {n: "{{ input }}"}}}, owner: {human: Well?}}
views:
  all: {collect: n}
  mean: {fold: n, initial: 0, value: "{{ (view + 2.0 * event.data.n) / 2 }}"}
  large: {sum: n, value: "{{ run.input.times * 1000000000000 }}"}
start: {producer: p, each: "{{ range(700) }}"}
triggers: [{when: "views.all | length % 700 == 0 and run.input.ask", start: owner}]
stop: {result: "{{ views.all | length }} {{ views.all[-701:][0] }} {{ views.mean }} {{ views.large }}"}
"#;

#[tokio::test]
async fn a_long_bus_is_read_from_its_bookmark_to_the_same_state() {
    let (bench, ledger, other) =
        (Bench::new(), parsed(LEDGER), parsed("{producers: {p: {emit: {kind: n}}}, start: p}"));
    let record = bench.store.bus("ledger");
    let bookmark = record.folder().join("record.bookmark");
    // `finish` also makes each record again from its first event.
    let run = async |topology: &Topology, input: Value| {
        let ran =
            finish(Run::on_bus(&bench.store, "ledger", topology.clone()).input(input), topology);
        let outcome = ran.await.outcome;
        assert_eq!(record.state().unwrap(), Replay::of(&record).fold().unwrap());
        outcome
    };
    run(&ledger, Value::Null).await;
    assert_eq!(run(&ledger, json!({"ask": true})).await.status, Status::Waiting);
    let early = std::fs::read_to_string(&bookmark).unwrap();
    finish(Run::resume(record.clone(), &Registry::new()).unwrap().answer("yes"), &ledger).await;

    // A sum that JSON would round leaves the bookmark where it is.
    run(&ledger, json!({"times": 1_000_003})).await;
    let kept = std::fs::read_to_string(&bookmark).unwrap();
    assert_ne!(kept, early);
    let last = run(&ledger, Value::Null).await;
    assert_eq!(std::fs::read_to_string(&bookmark).unwrap(), kept);
    assert_eq!(last.run, "ledger@4");

    let whole = record.state().unwrap();
    for text in [&early, &kept.replace("\"runs\":2", "\"runs\":7"), &kept[..99], ""] {
        std::fs::write(&bookmark, text).unwrap();
        let state = record.state().unwrap();
        assert_eq!((state.runs, &state), (4, &whole));
    }

    // What lies before the bookmark is not read, and one of another history is passed over.
    std::fs::write(&bookmark, &kept).unwrap();
    let damaged = std::fs::read_to_string(record.path()).unwrap().replacen("started", "STARTED", 1);
    std::fs::write(record.path(), damaged).unwrap();
    assert!(record.state().is_ok() && Replay::of(&record).fold().is_err());
    std::fs::remove_file(record.path()).unwrap();
    assert_eq!(run(&other, Value::Null).await.run, "ledger@1");
}

#[tokio::test]
async fn text_that_a_model_streams_again_after_a_resume_counts_once() {
    let tries = Arc::new(AtomicU32::new(0));
    let topology = Topology::builder("again")
        .function("model", Effect::Model, move |job: Job, _: Value| {
            let is_first_try = tries.fetch_add(1, SeqCst) == 0;
            async move {
                job.delta(if is_first_try { "lost " } else { "kept" }).await?;
                if is_first_try {
                    std::future::pending::<()>().await;
                }
                job.answer("kept").await
            }
        })
        .function("follower", Effect::Pure, |job: Job, _: Value| async move {
            let mut heard = Vec::new();
            while let Message { metadata, payload, .. } = job.receive().await
                && metadata["kind"] == "delta"
            {
                heard.push(payload);
            }
            job.emit("heard", heard).await
        })
        .follows("stream")
        .declared("echo", json!({"emit": {"kind": "so_far", "data": "{{ input }}"}}))
        .start(Launch::of("follower"))
        .start(Launch::of("model"))
        .trigger(Trigger::after("delta").start("echo").input("{{ event.text }}"))
        .build()
        .unwrap();
    let bench = Bench::new();
    let run = Run::new(&bench.store, topology.clone()).start().unwrap();
    let record = run.record().clone();
    while record.state().unwrap().tallies[2].finished == 0 {
        tokio::task::yield_now().await;
    }
    run.control().pause("midway");
    assert_eq!(run.wait().await.unwrap().status, Status::Paused);
    let ran = finish(Run::resume_with(record, topology.clone()), &topology).await;
    assert_eq!(ran.data("so_far"), ["lost ", "kept"]);
    assert_eq!(ran.data("heard"), [json!([{"data": {"text": "kept"}}])]);
}

#[tokio::test]
async fn absurd_token_counts_end_a_run_in_order() {
    let text = "producers: {p: {emit: [{kind: usage, data: {cached: 9007199254740991}}, {kind: usage, data: {cached: 2}}]}}";
    assert_eq!(
        Bench::new().yaml(&format!("{text}\nstart: p")).await.outcome.status,
        Status::Completed
    );
}
