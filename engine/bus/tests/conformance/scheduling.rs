//! Triggers, routes, cancellation, failures and types.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use substrate_bus::{Effect, Job, Launch, Replay, Status, Topology, Trigger, View};

use crate::bench::{Bench, parsed};

#[tokio::test(flavor = "multi_thread")]
async fn c05_a_once_trigger_fires_once_under_a_race() {
    let line = std::sync::Arc::new(tokio::sync::Barrier::new(64));
    let topology = Topology::builder("race")
        .function("runner", Effect::Pure, move |job: Job, _: Value| {
            let line = line.clone();
            async move {
                line.wait().await;
                job.emit("arrived", ()).await
            }
        })
        .declared("prize", json!({"emit": {"kind": "awarded"}}))
        .view("arrivals", View::count("arrived"))
        .start(Launch::of("runner").each("range(64)"))
        .trigger(Trigger::default().when("views.arrivals >= 2").once().start("prize"))
        .trigger(
            Trigger::default().when_fn(|scope| scope.count("arrivals") >= 3).once().start("prize"),
        )
        .build()
        .unwrap();
    let ran = Bench::new().run(&topology, Value::Null).await;
    assert_eq!(
        (ran.of("arrived").len(), ran.of("trigger").len(), ran.of("awarded").len()),
        (64, 2, 2)
    );
    assert_eq!(ran.of("trigger")[0].cause, Some(ran.of("arrived")[1].seq));
}

#[tokio::test]
async fn c06_routes_deliver_what_they_name() {
    let text = r#"
input: {turns: 0}
producers:
  speak: {emit: {kind: said, data: {turn: "{{ input.history | length }}", words: "{{ 'x' * 400 }}"}}}
views:
  history: {collect: said}
start: {producer: speak, input: {history: []}}
triggers:
  - after: said
    when: views.history | length < run.input.turns
    start: speak
    input: {history: "{{ views.history }}", last: "{{ event.data.turn }}", from: "{{ event.sender }}"}"#;
    let (bench, topology) = (Bench::new(), parsed(text));
    let short = bench.run(&topology, json!({"turns": 100})).await;
    let input =
        Replay::of(&short.record).input(short.of("started")[3].seq).unwrap().value().unwrap();
    assert_eq!(input, json!({"history": short.data("said")[..3], "last": 2, "from": "speak/3"}));

    // Each turn is briefed with the whole history, yet the record only doubles.
    let long = bench.run(&topology, json!({"turns": 200})).await;
    let size = |ran: &crate::bench::Ran| std::fs::metadata(ran.record.path()).unwrap().len() as f64;
    assert!(size(&long) / size(&short) < 2.05);
    assert!(!long.record.folder().join("blobs").exists());
}

#[tokio::test]
async fn c07_a_trigger_may_recurse() {
    let text = r#"
producers:
  split:
    emit:
      - {kind: halves, when: input.size > 1, data: {size: "{{ input.size // 2 }}"}}
      - {kind: leaf, when: input.size == 1}
views:
  leaves: {count: leaf}
start: {producer: split, input: {size: 256}}
triggers:
  - {after: halves, start: split, each: [left, right], input: "{{ event.data }}"}
stop: {result: "{{ views.leaves }}"}"#;
    let ran = Bench::new().yaml(text).await;
    assert_eq!((ran.outcome.status, &ran.outcome.result), (Status::Completed, &json!(256)));
    assert_eq!(ran.of("started").len(), 511);
}

#[tokio::test(flavor = "multi_thread")]
async fn c08_nothing_is_accepted_from_a_cancelled_producer() {
    let topology = Topology::builder("silenced")
        .function("talker", Effect::Pure, |job: Job, _: Value| async move {
            loop {
                let _ignored = job.emit("word", ()).await;
            }
        })
        .function(
            "after",
            Effect::Model,
            |job: Job, _: Value| async move { job.answer("quiet").await },
        )
        .view("words", View::count("word"))
        .start(Launch::of("talker"))
        .trigger(Trigger::after("word").when("views.words == 10").cancel("talker").start("after"))
        .build()
        .unwrap();
    let ran = Bench::new().run(&topology, Value::Null).await;
    assert_eq!((ran.of("word").len(), ran.subjects("cancelled")), (10, vec!["talker/1"]));
    assert_eq!(ran.outcome.result, json!({"text": "quiet"}));
}

#[tokio::test]
async fn c09_a_failure_is_an_event() {
    let topology = Topology::builder("trouble")
        .function("errs", Effect::Pure, |_, _: Value| async { Err("no luck".into()) })
        .function("panics", Effect::Pure, |_, _: Value| async { panic!("oh no") })
        .function("hangs", Effect::Pure, |_, _: Value| std::future::pending())
        .timeout(Duration::from_millis(10))
        .function("picky", Effect::Pure, |_, _: u32| async { Ok(()) })
        .declared("exits", json!({"command": ["sh", "-c", "echo broken >&2; exit 3"]}))
        .declared("missing", json!({"command": ["no-such-program-anywhere"]}))
        .declared("wrong", json!({"emit": {"kind": "never", "data": "{{ input.absent + 1 }}"}}))
        .declared("mend", json!({"emit": {"kind": "mended", "data": "{{ input }}"}}))
        .trigger(
            Trigger::after("failed")
                .start("mend")
                .input("{{ event.producer }}: {{ event.data.code }}"),
        );
    let names = ["errs", "panics", "hangs", "picky", "exits", "missing", "wrong"];
    let topology =
        names.into_iter().fold(topology, |topology, name| topology.start(Launch::of(name)));
    let ran = Bench::new().run(&topology.build().unwrap(), Value::Null).await;
    let mut mended: Vec<String> =
        ran.of("mended").iter().map(|it| it.data().parse().unwrap()).collect();
    mended.sort();
    let expected = "errs: error, exits: exit_status, hangs: timed_out, missing: no_such_program, \
        panics: panicked, picky: bad_input, wrong: bad_expression";
    assert_eq!((mended.join(", ").as_str(), ran.outcome.status), (expected, Status::Completed));

    let unhandled = Bench::new()
        .yaml("{producers: {p: {command: [sh, -c, 'echo no >&2; exit 3']}}, start: p}")
        .await;
    assert_eq!(unhandled.outcome.status, Status::Failed);
    assert_eq!(unhandled.outcome.reason, "p/1 failed: `sh` exited with status 3: no");
}

#[tokio::test]
async fn c10_a_wrongly_typed_event_is_refused() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Score {
        points: u32,
    }
    let topology = Topology::builder("typed")
        .event::<Score>("score")
        .function("player", Effect::Pure, |job: Job, _: Value| async move {
            job.emit("score", json!({"points": "many"})).await?;
            job.emit("score", json!({"points": u64::MAX})).await?;
            job.emit("finished", ()).await?;
            job.emit("undeclared", ()).await?;
            job.emit("score", Score { points: 3 }).await
        })
        .emits("score")
        .start(Launch::of("player"))
        .build()
        .unwrap();
    let ran = Bench::new().run(&topology, Value::Null).await;
    assert_eq!((ran.data("score"), ran.of("refused").len()), (vec![json!({"points": 3})], 4));
    assert!(ran.outcome.reason.contains("at /points"), "{}", ran.outcome.reason);

    let text = r#"
events: {n: {value: integer}}
producers: {p: {input: {n: number}, emit: {kind: n, data: {value: "{{ input.n }}"}}}}
start: {producer: p, each: [1, 1.5, one], input: {n: "{{ item }}"}}"#;
    let ran = Bench::new().yaml(text).await;
    assert_eq!(
        [ran.subjects("n"), ran.subjects("refused"), ran.subjects("failed")],
        [["p/1"], ["p/2"], ["p/3"]]
    );
}

#[tokio::test]
async fn the_type_null_needs_no_quotes() {
    let text = r#"
events: {k: {gap: null}}
producers: {p: {emit: [{kind: k, data: {gap: null}}, {kind: k, data: {gap: 1}}]}}
start: p"#;
    let ran = Bench::new().yaml(text).await;
    assert_eq!((ran.of("k").len(), ran.of("refused").len()), (1, 1));
}

#[tokio::test]
async fn at_once_holds_launches_back_and_a_cancel_drops_them() {
    let text = r#"
producers: {work: {at_once: 2, emit: {kind: done, data: "{{ input }}"}}}
start: {producer: work, each: range(50)}
triggers: [{after: done, when: event.data == 6, cancel: work}]"#;
    let ran = Bench::new().yaml(text).await;
    assert_eq!(json!(ran.data("done")), json!([0, 1, 2, 3, 4, 5, 6]));
    let most =
        |most: &mut usize, state: &substrate_bus::State| *most = state.running().len().max(*most);
    let mut seen = 0;
    substrate_bus::Timeline::open(&ran.record)
        .unwrap()
        .advance(999, |_, state| most(&mut seen, state));
    assert_eq!(seen, 2);
}

#[tokio::test]
async fn data_is_never_read_as_a_template() {
    let text = r#"{producers: {p: {emit: {kind: k, data: "<{{ input.text }}>"}}}, start: p}"#;
    let ran = Bench::new().run(&parsed(text), json!({"text": "{{ 1 + 1 }}"})).await;
    assert_eq!(ran.outcome.result, "<{{ 1 + 1 }}>");
}

#[tokio::test]
async fn deep_and_wide_topologies_run() {
    let mut deep = Topology::builder("deep").start(Launch::of("p0"));
    for n in 0..2000 {
        deep =
            deep.declared(&format!("p{n}"), json!({"emit": {"kind": format!("k{n}"), "data": n}}));
        if n > 0 {
            deep = deep.trigger(Trigger::after(&format!("k{}", n - 1)).start(&format!("p{n}")));
        }
    }
    let deep = deep.build().unwrap();
    assert_eq!(deep.graph().edges.len(), 2000);
    assert_eq!(Bench::new().run(&deep, Value::Null).await.outcome.result, 1999);

    let wide = Bench::new().run(&parsed(crate::bench::TALLY), json!({"width": 10_000})).await;
    assert_eq!(wide.outcome.result["sum"], (0..10_000_u64).map(|n| n * n).sum::<u64>());
}

#[tokio::test]
async fn a_route_can_be_a_function() {
    let route = |scope: &substrate_bus::Scope| json!({"twice": 2 * scope.data::<u64>().unwrap()});
    let topology = Topology::builder("doubling")
        .declared("one", json!({"emit": {"kind": "number", "data": 21}}))
        .declared("two", json!({"emit": {"kind": "doubled", "data": "{{ input.twice }}"}}))
        .start(Launch::of("one"))
        .trigger(Trigger::after("number").start("two").input_fn(route))
        .build()
        .unwrap();
    let ran = Bench::new().run(&topology, Value::Null).await;
    assert_eq!(ran.of("doubled")[0].data().parse(), Some(42));
}
