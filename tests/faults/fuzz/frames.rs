//! Run records, from those of the bundled topologies.

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde_json::Value;
use substrate_bus::explain::{diff, narrate, why};
use substrate_bus::{Record, Replay, Store, Timeline};

use super::{fuzz, mutate, read, samples};

fn records() -> Vec<std::path::PathBuf> {
    samples("engine/agents/topologies", ".jsonl")
}

/// The first lines of a record are a record too, and a short one is quick to check.
fn beginning(random: &mut StdRng, record: &str) -> Vec<String> {
    let mut lines: Vec<_> = record.lines().map(String::from).collect();
    let most = lines.len().min(if random.random_ratio(1, 8) { 400 } else { 40 });
    lines.truncate(random.random_range(1..=most + most / 4));
    lines
}

#[test]
fn a_damaged_record_gives_no_event_that_was_not_written() {
    let (folder, paths) = (tempfile::tempdir().unwrap(), records());
    let copy = Record::in_folder(folder.path());
    let events = |record: &Record| record.events().unwrap().collect::<Vec<_>>();
    let written: Vec<_> =
        paths.iter().map(|path| (read(path), events(&Record::at(path)))).collect();
    let make = |random: &mut StdRng| {
        let which = random.random_range(0..paths.len());
        let text = beginning(random, &written[which].0).join("\n") + "\n";
        (which, mutate::text(random, &text))
    };
    fuzz("run frames, damaged", (300, 40.0), make, |(which, text)| {
        std::fs::write(copy.path(), text).unwrap();
        let found = events(&copy);
        for (found, written) in found.iter().flatten().zip(written[*which].1.iter().flatten()) {
            assert_eq!(found, written);
        }
        // Only a last line without its end may be passed over in silence.
        let is_blank = |line: &str| line.trim_matches(['\u{feff}', '\r', '\n']).is_empty();
        let lines = text.split_inclusive('\n').filter(|it| it.ends_with('\n') && !is_blank(it));
        let is_sound = found.iter().all(Result::is_ok);
        assert!(!is_sound || found.len() >= lines.count());
        is_sound
    });
}

#[test]
fn no_events_under_sound_checksums_panic() {
    let (folder, paths) = (tempfile::tempdir().unwrap(), records());
    let store = Store::new(folder.path());
    let copy = store.record("copy");
    std::fs::create_dir_all(copy.folder()).unwrap();
    let make = |random: &mut StdRng| {
        let path = paths.choose(random).unwrap();
        let event = |line: &String| serde_json::from_str::<Value>(line).unwrap()["event"].take();
        let mut events: Vec<_> = beginning(random, &read(path)).iter().map(event).collect();
        let [at, other] = [(); 2].map(|()| random.random_range(0..events.len()));
        match random.random_range(0..8) {
            0 => mutate::value(random, &mut events[0]),
            // Another event in its place, or a part of one.
            1..4 => {
                let fields = ["kind", "data", "sender", "cause"];
                for field in fields.into_iter().filter(|_| random.random_ratio(2, 3)) {
                    events[at][field] = events[other][field].clone();
                }
            }
            _ => mutate::value(random, &mut events[at]),
        }
        let frame = |event: String| {
            format!("{{\"crc\":\"{:08x}\",\"event\":{event}}}\n", crc32c::crc32c(event.as_bytes()))
        };
        (path, events.iter().map(Value::to_string).map(frame).collect::<String>())
    };
    fuzz("run frames, with sound checksums", (200, 20.0), make, |(original, text)| {
        std::fs::write(copy.path(), text).unwrap();
        let _ = (Replay::of(&copy).run_again(None), diff(&copy, &Record::at(original)));
        copy.events().unwrap().flatten().for_each(|event| _ = narrate(&event));
        store.list().unwrap();
        let timeline = Timeline::open(&copy).map(|mut timeline| {
            timeline.advance(u64::MAX, |_, _| {});
            timeline.head().graph().dot();
            why(&timeline, timeline.last(), 20).unwrap();
        });
        let _ = copy.cancel("fuzzed");
        timeline.is_ok()
    });
}
