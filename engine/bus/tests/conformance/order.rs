//! Order, causes, views, inboxes and bounded queues.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use serde_json::{Value, json};
use substrate_bus::{Body, Effect, Job, Launch, Run, Status, Topology, Trigger, View};
use substrate_kernel::{Actor, Message, Payload, Topic};

use crate::bench::{Bench, TALLY, finish, parsed, whole_timeline};

/// Eight senders that count to 500 at the same time, on the runtime's threads.
fn counters() -> Topology {
    Topology::builder("counters")
        .function("counter", Effect::Pure, |job: Job, _: u64| async move {
            for n in 0..500 {
                tokio::task::yield_now().await;
                job.emit("counted", n).await?;
            }
            Ok(())
        })
        .view("all", View::collect("counted"))
        .view("many", View::count("counted"))
        .view("total", View::sum("counted"))
        .view("latest", View::last("counted"))
        .view("largest", View::fold("counted", 0, "{{ [view, event.data] | max }}"))
        .start(Launch::of("counter").each("range(8)"))
        .build()
        .unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn c01_events_have_one_gapless_order() {
    let ran = Bench::new().run(&counters(), Value::Null).await;
    assert_eq!(ran.of("counted").len(), 4000);
    let text = std::fs::read_to_string(ran.record.path()).unwrap();
    for (line, seq) in text.lines().zip(1..) {
        assert_eq!(serde_json::from_str::<Value>(line).unwrap()["event"]["seq"], seq);
    }
    assert!(ran.events.is_sorted_by_key(|event| event.at));
    assert_eq!(ran.outcome.events as usize, text.lines().count());
}

#[tokio::test(flavor = "multi_thread")]
async fn c02_each_senders_order_is_kept() {
    let ran = Bench::new().run(&counters(), Value::Null).await;
    for sender in (1..=8).map(|key| Actor::new("counter", key).unwrap()) {
        let own = ran.of("counted").into_iter().filter(|event| event.sender == sender);
        assert!(own.map(|event| event.data().parse::<u64>().unwrap()).eq(0..500));
    }
}

#[tokio::test]
async fn c03_every_start_has_a_recorded_cause() {
    let ran = Bench::new().yaml(TALLY).await;
    let cause = |seq: Option<u64>| &ran.events[seq.unwrap() as usize - 1];
    let causes: Vec<&str> =
        ran.of("started").iter().map(|start| cause(start.cause).kind()).collect();
    assert_eq!(causes, ["run_started", "run_started", "run_started", "trigger"]);
    assert_eq!(cause(ran.of("trigger")[0].cause), ran.of("squared")[2]);

    let timeline = whole_timeline(&ran.record);
    let chain = substrate_bus::explain::why(&timeline, ran.of("total")[0].seq, 99).unwrap();
    let kinds: Vec<&str> = chain.iter().map(|reason| &*reason.kind).collect();
    assert_eq!(kinds, ["total", "started", "trigger", "squared", "started", "run_started"]);
    assert_eq!(chain[1].sources, ran.of("squared").iter().map(|it| it.seq).collect::<Vec<_>>());
    assert_eq!(chain[2].details[1], "views.squares held 3 items");
}

#[tokio::test(flavor = "multi_thread")]
async fn c04_views_equal_a_fresh_fold() {
    let (bench, topology) = (Bench::new(), counters());
    let (keep, kept) = std::sync::mpsc::channel();
    let run = Run::new(&bench.store, topology.clone()).observe(move |event, state| {
        if event.seq % 97 == 0 {
            keep.send(state.clone()).unwrap();
        }
    });
    let ran = finish(run, &topology).await;
    let timeline = whole_timeline(&ran.record);
    let live: Vec<_> = kept.try_iter().collect();
    assert!(live.len() > 40);
    for state in live.into_iter().rev() {
        assert_eq!(state, timeline.state_at(state.seq).unwrap());
        let so_far = ran.of("counted").into_iter().take_while(|event| event.seq <= state.seq);
        let numbers: Vec<u64> = so_far.map(|event| event.data().parse().unwrap()).collect();
        let view = |name| state.view(name).unwrap().json();
        assert_eq!(view("all"), json!(numbers));
        assert_eq!(view("many"), json!(numbers.len()));
        assert_eq!(view("total"), json!(numbers.iter().sum::<u64>()));
        assert_eq!(view("latest"), json!(numbers.last()));
        assert_eq!(view("largest"), json!(numbers.iter().max()));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn c19_memory_stays_bounded_behind_a_fast_producer() {
    let (sent, most_ahead) = (Arc::new(AtomicU64::new(0)), Arc::new(AtomicU64::new(0)));
    let (counter, seen, most) = (sent.clone(), sent.clone(), most_ahead.clone());
    let topology = Topology::builder("flood")
        .function("flood", Effect::Pure, move |job: Job, _: Value| {
            let sent = counter.clone();
            async move {
                for n in 0..20_000 {
                    job.emit("drop", n).await?;
                    sent.fetch_add(1, SeqCst);
                }
                Ok(())
            }
        })
        .start(Launch::of("flood"))
        .build()
        .unwrap();
    let bench = Bench::new();
    let run = Run::new(&bench.store, topology.clone()).observe(move |event, _| {
        if event.seq % 1000 == 0 {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        most.fetch_max(seen.load(SeqCst).saturating_sub(event.seq), SeqCst);
    });
    assert_eq!(finish(run, &topology).await.of("drop").len(), 20_000);
    assert!(most_ahead.load(SeqCst) <= 1024, "{most_ahead:?} events were queued");
}

#[tokio::test]
async fn a_busy_sender_does_not_starve_another_and_replies_find_their_question() {
    let desk = || Actor::singleton("desk").unwrap();
    let topology = Topology::builder("desk")
        .function("busy", Effect::Pure, move |job: Job, _: Value| async move {
            for n in 0..200 {
                job.send(desk(), Payload::Data(json!(n))).await?;
            }
            Ok(())
        })
        .function("quiet", Effect::Pure, move |job: Job, _: Value| async move {
            let question = Message::new(job.actor().clone(), desk(), Payload::Data(json!("me?")));
            job.post(Message { correlation: Some("q1".into()), ..question }).await?;
            job.emit("asked", ()).await?;
            let reply = job.receive().await;
            job.emit("replied", (reply.correlation, reply.payload)).await
        })
        // It waits for a sync, so both senders have written before it reads.
        .function("desk", Effect::Model, |job: Job, _: Value| async move {
            let mut numbers = Vec::new();
            for place in 0..201 {
                match job.receive().await {
                    Message { payload: Payload::Data(Value::Number(n)), .. } => numbers.push(n),
                    question => job.reply(&question, Payload::Data(json!(place))).await?,
                }
            }
            job.emit("heard", numbers).await
        })
        .start(Launch::of("desk"))
        .start(Launch::of("busy"))
        .trigger(Trigger::after("finished").from("busy").start("quiet"))
        .build()
        .unwrap();
    let ran = Bench::new().run(&topology, Value::Null).await;
    assert_eq!(ran.data("heard"), [json!(Vec::from_iter(0..200))]);
    assert_eq!(ran.data("replied"), [json!(["q1", {"data": 1}])]);
}

#[tokio::test]
async fn followers_get_their_topics_and_the_stream() {
    let topology = Topology::builder("radio")
        .function("listener", Effect::Pure, |job: Job, _: Value| async move {
            for _ in 0..3 {
                job.emit("got", job.receive().await.payload).await?;
            }
            Ok(())
        })
        .follows("news")
        .follows("stream")
        .follows("progress")
        .function("speaker", Effect::Pure, |job: Job, _: Value| async move {
            job.send("sport".parse::<Topic>().unwrap(), Payload::Data(json!(0))).await?;
            job.send("news".parse::<Topic>().unwrap(), Payload::Data(json!(1))).await?;
            job.delta("two").await?;
            job.progress("three").await
        })
        .start(Launch::of("listener").each("range(2)"))
        .start(Launch::of("speaker"))
        .build()
        .unwrap();
    let ran = Bench::new().run(&topology, Value::Null).await;
    let second = ran.of("got").into_iter().filter(|event| event.sender.key() == Some("2"));
    let got: Vec<Value> =
        second.map(|event| event.data().value().unwrap()["data"].take()).collect();
    assert_eq!(got, [json!(1), json!({"text": "two"}), json!({"text": "three"})]);
}

#[tokio::test]
async fn commands_send_and_follow_too() {
    let topology = parsed(
        r#"
producers:
  listener: {command: [sh, -c, 'read input; read message; echo "$message"'], follows: news}
  speaker: {command: [echo, '{"kind":"message","data":{"target":{"topic":"news"},"payload":{"data":7}}}']}
start: [listener, speaker]"#,
    );
    let ran = Bench::new().run(&topology, Value::Null).await;
    assert_eq!(ran.outcome.status, Status::Completed);
    let heard: Message =
        serde_json::from_str(ran.outcome.result["text"].as_str().unwrap()).unwrap();
    assert_eq!(ran.of("message")[0].body, Body::Message(heard.into()));
}
