use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use substrate_bus::{Effect, Job, Registry, Run, Store, Topology, function};
use substrate_kernel::Usage;

use super::*;
use crate::replay::feed::{Indexed, Matches};
use crate::replay::index::Sign;

/// Rounds of writers that stream at once, some failing and the slowest cancelled.
const ROUNDS: &str = r#"
name: rounds
producers:
  opener: {emit: {kind: opened, data: {n: "{{ input.n }}"}}}
  writer: {streams: true}
views:
  answers: {collect: answer}
  lengths: {collect: [answer, opened], when: event.seq % 2, value: "{{ event.seq * 2 }}"}
  senders: {collect: answer, when: "view | length < 3 or view[-1] != event.sender", value: "{{ event.sender ~ view[-1:] | length }}"}
  rounds: {count: opened}
  latest: {last: answer}
start: [{producer: opener, input: {n: 0}}]
triggers:
  - {after: opened, start: writer, each: "{{ range(5) }}", input: "{{ item }}"}
  - after: answer
    when: views.answers | length % 3 == 0 and views.rounds < 24
    start: opener
    cancel: writer
    input: {n: "{{ views.rounds }}"}
stop: {when: "views.answers | length == 72"}
"#;

async fn write(job: Job, number: u64) -> Result<(), substrate_bus::Failure> {
    for piece in ["a hay", "sta", "ck ", "of ", "words"] {
        job.delta(piece).await?;
        tokio::task::yield_now().await;
    }
    job.usage("script", Usage::new(10, 0, number, 0)).await?;
    match number {
        0 => Err("the first one fails".into()),
        4 => std::future::pending().await,
        _ => job.answer("done").await,
    }
}

/// The record, and the state after each of its events by one fold from the start.
static RECORDED: LazyLock<(Record, Vec<State>)> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let registry = Registry::new().kind("streams", |_| Ok(function(Effect::Pure, write)));
    let run = Run::new(&Store::new(folder.path()), Topology::parse(ROUNDS, &registry).unwrap());
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let outcome = runtime.block_on(async { run.start().unwrap().wait().await.unwrap() });
    let record = Record::embedded(std::fs::read(outcome.record).unwrap().leak());
    let mut states = Vec::new();
    let keep = |_: &Event, state: &State| {
        states.push(state.clone());
        Ok::<_, Error>(())
    };
    record.fold(None, keep).unwrap();
    assert!(states.len() > 3 * SLICE as usize, "it spans several checkpoints");
    (record, states)
});

fn index_matching(filter: &str) -> Indexed<RunSource> {
    let source = RunSource::open(&RECORDED.0).unwrap();
    let mut indexed =
        Indexed { source, filter: Matches::of(filter), search: None, is_whole: false, restarts: 0 };
    while indexed.step() == Progress::More {}
    indexed
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), cases: 24, ..Default::default() })]

    #[test]
    fn seeking_from_any_event_to_any_other_gives_the_fold_from_the_start(
        moves in prop::collection::vec(prop_oneof![-40i64..40, any::<i32>().prop_map(i64::from)], 1..40),
    ) {
        let (states, mut source, mut at) = (&RECORDED.1, index_matching("").source, 0);
        for by in moves {
            at = (at as i64 + by).rem_euclid(states.len() as i64) as usize;
            let (folded, seq) = (&states[at], at as Seq + 1);
            prop_assert_eq!(source.state_at(seq).unwrap(), folded);
            prop_assert_eq!(source.inspect(Tab::Views, seq).unwrap(), wording::views(&source.timeline, folded).unwrap());

            // The graph and the lanes are drawn from the index, which must agree.
            let (index, moment) = (source.index(), source.index().moment(seq));
            prop_assert_eq!(index.tokens(seq), folded.usage.total());
            for (standing, tally) in moment.nodes[1..].iter().zip(&folded.tallies) {
                let count = |sign| standing.counts.iter().find(|it| it.0 == sign).map_or(0, |it| it.1 as u64);
                prop_assert_eq!(
                    [Sign::Running, Sign::Done, Sign::Failed, Sign::Cancelled].map(count),
                    [tally.running(), tally.finished, tally.failed, tally.cancelled]
                );
                prop_assert_eq!(standing.tokens, tally.usage.total());
            }
            let open = (0..index.next_lane()).filter(|lane| index.sign_of(*lane, seq).is_open());
            let open = open.map(|lane| u64::from(index.lanes[lane as usize].start));
            prop_assert!(open.eq(folded.running().map(|it| it.start)));
        }
    }
}

#[test]
fn a_stream_is_one_row_and_is_found_by_a_word_that_was_cut_into_pieces() {
    let mut indexed = index_matching("HAYSTACK");
    let rows = indexed.rows().to_vec();
    let last = indexed.source.index().last();
    assert!((72..=120).contains(&rows.len()), "{}", rows.len());
    let row = indexed.source.row(rows[0], last);
    assert_eq!((row.kind.as_str(), row.text.as_str()), ("stream", "a haystack of words"));
    let arriving = indexed.source.row(rows[0], rows[0]);
    assert_eq!((arriving.text.as_str(), arriving.is_streaming), ("a hay", true));
    assert_eq!(indexed.source.whole(rows[0]).unwrap().copied(), "a haystack of words");
    let parts = indexed.source.inspect(Tab::Data, rows[0]).unwrap();
    assert_eq!(parts[1], Part::Stream("a hay".into(), "stack of words".into()));
    assert_eq!(index_matching("answer -writer").rows().len(), 2, "only the stop names an answer");
}

#[test]
fn every_event_can_be_told_in_every_tab() {
    let mut source = index_matching("").source;
    for seq in (1..100).chain(source.index().last() - 20..=source.index().last()) {
        for tab in [Tab::Data, Tab::Why, Tab::Views] {
            assert!(!source.inspect(tab, seq).unwrap().is_empty());
        }
    }
}
