//! Entry files and `room.yaml`, from a stored room that holds every kind of act.

use std::path::PathBuf;

use rand::RngExt;
use serde_json::{Value, json};
use substrate_kernel::Problem;
use substrate_rooms::EntryFile;
use substrate_test_support::{Project, project};
use substrate_turns::export::{self, Format};
use substrate_turns::{Act, Query, Seat, Space, transcript};

use super::{fuzz, mutate, read, samples};

const ROOM: &str = "every-act";

/// The room's folder is the second.
fn stored() -> (Project, PathBuf, Space) {
    let project = project!();
    let space = substrate_test_support::source("tests/stored/format-1/space");
    project.copy_in(&space, ".substrate");
    let (folder, space) =
        (project.path().join(".substrate/rooms").join(ROOM), Space::find(&project.path()));
    (project, folder, space.unwrap())
}

fn entries(seat: &dyn Seat) -> Result<Value, Problem> {
    let all = transcript(seat, Query::range(1, u64::MAX).with_passes(true));
    Ok(json!(all.collect::<Result<Vec<_>, _>>()?))
}

#[test]
fn an_edited_file_is_refused_or_marked_or_reads_as_before() {
    let (_project, folder, space) = stored();
    let seat = space.seat(ROOM, "chair".parse().ok()).unwrap();
    let state = || seat.status().map(|it| (it.head, it.turn, it.floor.clone(), it.seats.clone()));
    let (before, state_before) = (entries(&seat).unwrap(), state().unwrap());
    let (files, checkpoint) = (samples(folder.join("entries"), ".md"), folder.join("room.yaml"));
    let make = |random: &mut rand::rngs::StdRng| {
        let path = files.get(random.random_range(0..files.len() * 5 / 4)).unwrap_or(&checkpoint);
        (path.clone(), mutate::text(random, &read(path)))
    };
    fuzz("entries, edited", (300, 40.0), make, |(path, text)| {
        let kept = [path, &checkpoint].map(|path| (path, read(path)));
        std::fs::write(path, text).unwrap();
        let verified = space.verify(ROOM).is_ok();
        let is_same_or_marked = |found: Value| {
            let mut pairs = found.as_array().unwrap().iter().zip(before.as_array().unwrap());
            found == before
                || !verified && pairs.all(|(now, was)| now == was || now["unverified"] == true)
        };
        assert!(entries(&seat).map_or(!verified, is_same_or_marked));
        assert!(state().map_or(!verified, |found| found == state_before));
        kept.iter().for_each(|(path, text)| std::fs::write(path, text).unwrap());
        verified
    });
}

/// Whoever makes a room by hand can compute its hashes, so the rules must stand any values.
#[test]
fn no_values_under_a_sound_hash_panic() {
    let (_project, folder, space) = stored();
    let parse = |path| {
        let text = read(path);
        let (front, body) = text["---\n".len()..].split_once("\n---\n").unwrap();
        let mut fields: Value = substrate_text::yaml::parse(front).unwrap();
        fields.as_object_mut().unwrap().retain(|key, _| key != "hash" && key != "lead");
        json!({"fields": fields, "body": body.trim()})
    };
    let files = samples(folder.join("entries"), ".md");
    let originals: Vec<_> = files.iter().map(parse).collect();
    let write = |entries: &[Value]| {
        files.iter().for_each(|path| _ = std::fs::remove_file(path));
        let _ = std::fs::remove_file(folder.join("room.yaml"));
        entries.iter().zip(&files).fold(String::new(), |previous, (entry, path)| {
            let fields = entry["fields"].as_object().cloned().unwrap_or_default();
            let body = entry["body"].as_str().unwrap_or_default().trim();
            let EntryFile { mut fields, hash, .. } =
                EntryFile::seal(&previous, fields, body.into());
            fields.insert("hash".into(), hash.as_str().into());
            std::fs::write(path, format!("---\n{}\n---\n{body}", Value::from(fields))).unwrap();
            hash
        });
    };
    // With the changes to make in the checkpoint, as a seed.
    let make = |random: &mut rand::rngs::StdRng| {
        let mut entries = originals[..random.random_range(1..files.len())].to_vec();
        let checkpoint = random.random_ratio(1, 3).then(|| random.random::<u64>());
        if checkpoint.is_none() {
            let at = entries.len().saturating_sub(random.random_range(1..4));
            mutate::value(random, &mut entries[at]);
        }
        (Value::from(entries).to_string(), checkpoint)
    };
    fuzz("entries, with sound hashes", (150, 20.0), make, |(entries, checkpoint)| {
        write(&serde_json::from_str::<Vec<Value>>(entries).unwrap());
        let verified = space.verify(ROOM).is_ok();
        if let Some(seed) = checkpoint {
            forge_checkpoint(&folder.join("room.yaml"), *seed);
        }
        let chair = space.seat(ROOM, "chair".parse().ok()).unwrap();
        for format in [Format::Md, Format::Html] {
            let _ = export::parts(&chair, format, &|_| Ok(None)).map(Iterator::count);
        }
        if let Ok(status) = chair.status() {
            let _ = (status.next_alarm(), json!(status));
            let holder = space.seat(ROOM, Some(status.floor.clone())).unwrap();
            let _ = holder.act(Act::say("More.").into());
            assert!(!verified || checkpoint.is_some() || space.verify(ROOM).is_ok());
        }
        verified
    });
}

fn forge_checkpoint(path: &PathBuf, seed: u64) {
    let mut state: Value = substrate_text::yaml::parse(&read(path)).unwrap();
    state.as_object_mut().unwrap().shift_remove("digest");
    mutate::value(&mut rand::SeedableRng::seed_from_u64(seed), &mut state);
    let Value::Object(fields) = state else { return };
    let EntryFile { mut fields, hash, .. } = EntryFile::seal("", fields, String::new());
    fields.insert("digest".into(), hash.into());
    std::fs::write(path, Value::from(fields).to_string()).unwrap();
}
