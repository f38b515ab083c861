//! A list of runs reads only what is new, and says the same as one that reads everything.

use std::fs;

use substrate_bus::{Record, Registry, Run, Status, Summary};

use crate::bench::{Bench, finish, parsed};

/// Over 2,000 events, and then two questions.
const LONG: &str = r#"
producers:
  p: {emit: {kind: usage, data: {input: 2}}}
  owner: {human: Well?}
views: {done: {count: finished}}
start: {producer: p, each: range(700)}
triggers: [{when: views.done % 700 == 0, start: owner, each: [1, 2]}]"#;

/// With whatever cache there is, which must make no difference.
#[track_caller]
fn listed(record: &Record) -> Summary {
    let copy = Record::at(record.folder().join("copy.jsonl"));
    fs::copy(record.path(), copy.path()).unwrap();
    let (summary, fresh) = (Summary::of(record, "id"), Summary::of(&copy, "id"));
    let _ = fs::remove_file(copy.path().with_extension("listed"));
    assert_eq!(summary, Summary { record: record.path().into(), ..fresh });
    summary
}

#[tokio::test]
async fn a_long_run_is_listed_from_where_the_last_listing_stopped() {
    let (bench, topology) = (Bench::new(), parsed(LONG));
    let on_bus = || Run::on_bus(&bench.store, "long", topology.clone());
    let record = finish(on_bus(), &topology).await.record;
    let cache = record.folder().join("record.listed");
    let waiting = listed(&record);
    assert_eq!((waiting.status, waiting.usage.input), (Status::Waiting, 1400));
    let kept = fs::read_to_string(&cache).unwrap();
    assert_eq!(listed(&record), waiting);

    // What was read before is not read again.
    let whole = fs::read_to_string(record.path()).unwrap();
    fs::write(record.path(), whole.replacen("\"usage\",\"sender", "\"USAGE\",\"sender", 1))
        .unwrap();
    assert_eq!(Summary::of(&record, "id"), waiting);
    fs::write(&cache, kept.replace("1400", "1401")).unwrap();
    assert_eq!(Summary::of(&record, "id").status, Status::Damaged);
    fs::write(&cache, &kept).unwrap();

    fs::write(record.path(), &whole[..whole.len() / 2]).unwrap();
    assert_eq!(listed(&record).status, Status::Crashed);
    fs::write(record.path(), &whole).unwrap();
    for status in [Status::Waiting, Status::Completed] {
        let resumed = Run::resume(record.clone(), &Registry::new()).unwrap().answer("yes");
        resumed.start().unwrap().wait().await.unwrap();
        assert_eq!(listed(&record).status, status);
    }
    assert_eq!(fs::read_to_string(&cache).unwrap(), kept);

    on_bus().start().unwrap().wait().await.unwrap();
    assert_eq!(listed(&record).run, "long@2");
    assert_ne!(fs::read_to_string(&cache).unwrap(), kept);
    assert_eq!(listed(&record).run, "long@2");

    // The same events at other times are another history.
    let other = bench.yaml(LONG).await.record;
    let moved = Bench::new().yaml(LONG).await;
    listed(&moved.record);
    fs::copy(moved.record.folder().join("record.listed"), other.folder().join("record.listed"))
        .unwrap();
    listed(&other);
}
