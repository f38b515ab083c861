//! The bytes on disk: their form, damage to them, and replay.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use serde_json::{Value, json};
use substrate_bus::explain::diff;
use substrate_bus::{
    Data, Effect, Error, Job, Launch, Record, Registry, Replay, Run, Status, Topology, Trigger,
    View,
};

use crate::bench::{Bench, TALLY, finish, parsed, whole_timeline};

fn framed(event: &str) -> String {
    format!("{{\"crc\":\"{:08x}\",\"event\":{event}}}\n", crc32c::crc32c(event.as_bytes()))
}

/// Changes a record and mends its checksums, as only someone who means to would.
fn edited(record: &Record, edit: impl Fn(&str) -> String) -> Record {
    let text = fs::read_to_string(record.path()).unwrap();
    let copy = record.folder().join("edited.jsonl");
    fs::write(
        &copy,
        text.lines().map(|line| framed(&edit(&line[26..line.len() - 1]))).collect::<String>(),
    )
    .unwrap();
    Record::at(copy)
}

#[tokio::test]
async fn c13_frames_are_canonical() {
    let input =
        json!({"text": "é\u{1}\"\n😀", "דּ": 1e21, "😀": 2.50, "z": {"b": 1.0, "a": [null, -0.0]}});
    let topology =
        parsed(r#"{producers: {p: {emit: {kind: "kü\"", data: "{{ input }}"}}}, start: p}"#);
    let bench = Bench::new();
    for ran in [bench.run(&topology, input).await, bench.yaml(TALLY).await] {
        for line in fs::read_to_string(ran.record.path()).unwrap().split_inclusive('\n') {
            let event = &serde_json::from_str::<Value>(line).unwrap()["event"];
            assert_eq!(line, framed(&serde_json_canonicalizer::to_string(event).unwrap()));
        }
    }
}

#[test]
#[ignore = "needs the RFC 8785 vectors"]
fn the_rfc_8785_vectors_pass_needs_data() {
    let vectors = Path::new(&std::env::var("SUBSTRATE_SHARED").unwrap()).join("data/rfc8785");
    let mut checked = 0;
    for file in fs::read_dir(vectors.join("input")).unwrap().map(Result::unwrap) {
        let data = Data::from_json(&fs::read_to_string(file.path()).unwrap()).unwrap();
        assert_eq!(
            data.json().unwrap(),
            fs::read_to_string(vectors.join("output").join(file.file_name())).unwrap()
        );
        checked += 1;
    }
    assert_eq!(checked, 6);
}

#[tokio::test]
async fn c14_a_cut_at_any_byte_recovers() {
    let calls = Arc::new(AtomicU32::new(0));
    let counter = calls.clone();
    let topology = Topology::builder("cut")
        .declared("pure", json!({"emit": [{"kind": "n", "data": 1}, {"kind": "n", "data": 2}]}))
        .function("model", Effect::Model, move |job: Job, _: Value| {
            counter.fetch_add(1, SeqCst);
            async move {
                job.delta("a").await?;
                job.emit("n", 4).await?;
                job.answer("a").await
            }
        })
        .view("total", View::sum("n"))
        .start(Launch::of("pure"))
        .trigger(Trigger::after("n").when("views.total == 3").start("model"))
        .stop(substrate_bus::Stop::after("answer").result("{{ views.total }}"))
        .build()
        .unwrap();
    let bench = Bench::new();
    let whole = bench.run(&topology, Value::Null).await;
    let bytes = fs::read(whole.record.path()).unwrap();
    for cut in 0..=bytes.len() {
        fs::write(whole.record.path(), &bytes[..cut]).unwrap();
        let kept = &whole.events
            [..bytes[..bytes.len().min(cut + 1)].iter().filter(|byte| **byte == b'\n').count()];
        assert_eq!(whole.record.events().unwrap().map(Result::unwrap).collect::<Vec<_>>(), kept);
        assert_eq!(fs::metadata(whole.record.path()).unwrap().len(), cut as u64);
        let resumed = Run::resume_with(whole.record.clone(), topology.clone());
        if kept.is_empty() {
            assert!(matches!(resumed.start(), Err(Error::Empty(_))));
            continue;
        }
        calls.store(0, SeqCst);
        let ran = finish(resumed, &topology).await;
        assert_eq!(
            (ran.outcome.status, &ran.outcome.result),
            (Status::Completed, &json!(7)),
            "cut at {cut}"
        );
        assert!(ran.events.starts_with(kept));
        assert_eq!(calls.load(SeqCst) == 0, kept.iter().any(|event| event.kind() == "answer"));
    }
}

#[tokio::test]
async fn c15_a_flipped_bit_anywhere_is_found() {
    let bench = Bench::new();
    let ran = bench.yaml("{producers: {p: {emit: {kind: k}}}, start: p}").await;
    let bytes = fs::read(ran.record.path()).unwrap();
    for bit in 0..bytes.len() * 8 {
        let mut flipped = bytes.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        fs::write(ran.record.path(), flipped).unwrap();
        let expected = 1 + bytes[..bit / 8].iter().filter(|byte| **byte == b'\n').count() as u64;
        match Replay::of(&ran.record).fold() {
            Err(Error::Damaged { line, .. }) => assert_eq!(line, expected),
            other => panic!("bit {bit}: {other:?}"),
        }
    }

    let large = bench.yaml(r#"{producers: {p: {emit: [{kind: k, data: "{{ 'x' * 6000000 }}"}, {kind: j}]}}, start: p}"#).await;
    assert!(fs::metadata(large.record.path()).unwrap().len() < 2000);
    let blob =
        fs::read_dir(large.record.folder().join("blobs")).unwrap().next().unwrap().unwrap().path();
    fs::write(&blob, fs::read_to_string(&blob).unwrap().replacen('x', "y", 1)).unwrap();
    assert!(whole_timeline(&large.record).damage().is_none(), "a large payload is read lazily");
    assert!(matches!(Replay::of(&large.record).fold(), Err(Error::DamagedPayload { .. })));
}

#[tokio::test]
async fn c16_every_replay_level() {
    let (bench, topology) = (Bench::new(), parsed(TALLY));
    let ran = bench.run(&topology, Value::Null).await;

    let midway = Replay::of(&ran.record).up_to(ran.of("squared")[1].seq).fold().unwrap();
    assert_eq!(midway.view("squares").unwrap().json(), json!([{"value": 0}, {"value": 1}]));
    assert_eq!(
        midway.running().map(|it| it.instance.as_str()).collect::<Vec<_>>(),
        ["square/2", "square/3"]
    );

    assert!(Replay::of(&ran.record).decide().unwrap().decisions >= 7);
    let other_rule = edited(&ran.record, |event| event.replace("== run.input.width", "== 2"));
    Replay::of(&other_rule).fold().unwrap();
    assert!(matches!(Replay::of(&other_rule).decide(), Err(Error::Unexplained { seq: 8, .. })));

    let again =
        finish(Run::repeat(&bench.store, &ran.record, topology.clone()).unwrap(), &topology).await;
    assert!(diff(&ran.record, &again.record).unwrap().partings.is_empty());
    let wider = diff(&ran.record, &bench.run(&topology, json!({"width": 4})).await.record).unwrap();
    assert_eq!(
        (&*wider.premises[0], wider.partings[0].subject.as_str()),
        ("input `width`", "square/4")
    );

    let out = bench.folder.path().join("again.jsonl");
    assert_eq!(Replay::of(&ran.record).run_again(Some(&out)).unwrap().computed, 6);
    assert_eq!(fs::read(&out).unwrap(), fs::read(ran.record.path()).unwrap());
    let other_sum =
        edited(&ran.record, |event| event.replace("input.n * input.n", "input.n + input.n"));
    Replay::of(&other_sum).decide().unwrap();
    assert!(matches!(
        Replay::of(&other_sum).run_again(None),
        Err(Error::Unexplained { seq: 7, .. })
    ));
}

#[tokio::test]
async fn an_input_by_reference_stays_out_of_the_record() {
    let words = "a long briefing ".repeat(100);
    let text =
        r#"{producers: {p: {emit: {kind: k, data: "{{ input.briefing | length }}"}}}, start: p}"#;
    let finding = |words: String| Registry::new().resolver(move |_| Ok(words.clone().into()));
    let (bench, topology) = (Bench::new(), Topology::parse(text, &finding(words.clone())).unwrap());
    let run = Run::new(&bench.store, topology.clone()).input_by_reference(
        "briefing",
        json!([1, 9]),
        words,
    );
    let ran = finish(run, &topology).await;
    assert_eq!(ran.outcome.result, 1600);
    assert!(!fs::read_to_string(ran.record.path()).unwrap().contains("long briefing"));
    for registry in [Registry::new(), finding("changed".into())] {
        assert!(matches!(
            Replay::of(&ran.record).registry(&registry).decide(),
            Err(Error::Unresolved { .. })
        ));
    }
}

#[tokio::test]
async fn a_record_reads_the_same_after_git_or_an_editor_has_saved_it() {
    let bench = Bench::new();
    let ran = bench.yaml(TALLY).await;
    let text = fs::read_to_string(ran.record.path()).unwrap();
    for saved in [text.replace('\n', "\r\n"), format!("\u{feff}{text}\n\n"), text.trim_end().into()]
    {
        fs::write(ran.record.path(), saved).unwrap();
        assert_eq!(Replay::of(&ran.record).run_again(None).unwrap().events, ran.outcome.events);
    }
}

#[tokio::test]
async fn a_record_that_names_a_view_twice_is_refused() {
    let ran = Bench::new().yaml(TALLY).await;
    let again = r#""views":[{"fold":"count","kinds":["squared"],"name":"squares"},"#;
    let twice = edited(&ran.record, |event| event.replace(r#""views":["#, again));
    assert!(twice.state().unwrap_err().to_string().contains("squares"));
}

#[tokio::test]
async fn a_key_that_is_streamed_in_pieces_is_blanked_too() {
    let topology = Topology::builder("leaky")
        .registry(&Registry::new().secret("sk-0123456789abcdef"))
        .function("model", Effect::Model, |job: Job, _: Value| async move {
            for piece in ["é is s", "k-01234", "56789ab", "cdef, a", "s", "ks"] {
                job.delta(piece).await?;
            }
            job.answer("").await
        })
        .start(Launch::of("model"))
        .build()
        .unwrap();
    let ran = Bench::new().run(&topology, Value::Null).await;
    let streamed: String = ran.of("delta").iter().filter_map(|event| event.data().text()).collect();
    assert_eq!(streamed, "é is [API key], asks");
}

#[tokio::test]
async fn a_key_is_blanked_whatever_it_holds_and_wherever_it_stands() {
    const KEYS: [&str; 3] = ["sk-0123456789", "sk-0123456789-and-more", r#"pass"word\0123456"#];
    let topology =
        Topology::builder("leaky")
            .registry(&KEYS.into_iter().fold(Registry::new(), Registry::secret))
            .function("p", Effect::Pure, |job: Job, _: Value| async move {
                job.emit(KEYS[0], KEYS).await
            })
            .start(Launch::of("p"))
            .build()
            .unwrap();
    let bench = Bench::new();
    let ran = bench.run(&topology, Value::Null).await;
    assert_eq!(ran.data("[API key]"), [json!(["[API key]", "[API key]", "[API key]"])]);
    let given = Run::new(&bench.store, topology).input(json!({"key": KEYS[2]})).start();
    assert!(matches!(given, Err(Error::Input(_))));
}
