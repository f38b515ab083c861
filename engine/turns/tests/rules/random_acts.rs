//! Seeded random acts, by random people, against the floor rules.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use substrate_turns::{
    Act, Details, Kind, Meeting, Name, Need, Order, Phase, Query, Seat, Tally, Template, transcript,
};

use crate::model::{CHAIR, Model};
use crate::{Fixture, name, room, room_with};

const PEOPLE: [&str; 6] = [CHAIR, "a", "b", "c", "d", "e"];

fn someone() -> impl Strategy<Value = Name> {
    select(&PEOPLE[..]).prop_map(name)
}

/// Mostly `None`, which stands for whoever is entitled, so that rooms get somewhere.
fn actor() -> impl Strategy<Value = Option<Name>> {
    proptest::option::weighted(0.15, someone())
}

fn basic_act() -> impl Strategy<Value = Act> {
    let rounds = || proptest::option::weighted(0.15, 1..4_u32);
    prop_oneof![
        // A new figure each time keeps the loop guard out of it.
        40 => (any::<u64>(), rounds()).prop_map(|(n, rounds)| Act::Say { text: n.to_string(), rounds, next: None, until: None }),
        40 => rounds().prop_map(|rounds| Act::Pass { rounds, next: None, until: None }),
        3 => Just(Act::Pause),
        16 => Just(Act::Resume),
        8 => Just(Act::Skip),
        10 => (proptest::option::of(someone()), proptest::option::of(Just("New".to_owned())))
            .prop_map(|(to, topic)| Act::Redirect { to, also: vec![], topic, text: None }),
        8 => someone().prop_map(|name| Act::SeatAdd { name }),
        8 => someone().prop_map(|name| Act::SeatRemove { name }),
        1 => Just(Act::End),
    ]
}

fn any_act() -> impl Strategy<Value = Act> {
    prop_oneof![
        60 => basic_act(),
        8 => Just(Act::say("Thanks")),
        5 => someone().prop_map(|next| Act::Pass { rounds: None, next: Some(next), until: None }),
        20 => select(&["a", "b", "z"][..]).prop_map(|option| Act::Vote { option: option.into(), text: None }),
        4 => Just(Act::Blind),
        4 => (someone(), someone()).prop_map(|(a, b)| Act::ask([a, b], "Why?")),
        10 => (0..20_u64, proptest::option::of(someone())).prop_map(|(seq, with)| Act::Retry { seq, with }),
        6 => (0..20_u64).prop_map(|seq| Act::Amend { seq, text: "I meant this".into() }),
        6 => Just(Act::Poll { question: "Which?".into(), options: vec!["a".into(), "b".into()] }),
        6 => (proptest::option::of(someone()), any::<bool>())
            .prop_map(|(judge, deep)| Act::Council { text: "Which?".into(), seats: vec![], judge, deep }),
        30 => select(&["ANSWER: a", "ANSWER: b"][..]).prop_map(Act::say),
        2 => (0..40_u64).prop_map(|seq| Act::Decide { text: "So be it".into(), cites: vec![seq] }),
        2 => (1..9_u64).prop_map(|turns| Act::Budget { turns: Some(turns), tokens: None, usd: None, time_ms: None }),
        2 => someone().prop_map(|by| Act::Summarize { by }),
        3 => Just(Act::Steer { text: "Mind".into() }),
        8 => select(&[Need::Reply, Need::Command][..]).prop_map(|needs| Act::Request { needs, text: "May I?".into() }),
        // 0 stands for the open request.
        8 => select(vec![Act::Allow { seq: 0 }, Act::Refuse { seq: 0 }, Act::Refuse { seq: 3 }]),
        2 => Just(Act::GiveUp { reason: "It failed".into() }),
    ]
}

fn entitled(meeting: &Meeting, act: &Act) -> Name {
    let is_holders =
        act.kind().is_answer() || matches!(act, Act::GiveUp { .. } | Act::Request { .. });
    if is_holders { meeting.floor.clone() } else { meeting.moderator.clone() }
}

fn check_invariants(room: &Fixture, meeting: &Meeting) {
    assert!(meeting.participant(&meeting.floor).is_some() && !meeting.seats.is_empty());
    assert!(meeting.due.iter().all(|seat| meeting.seats.contains(seat)));
    assert!(meeting.asked.iter().all(|name| meeting.participant(name).is_some()));
    assert!(meeting.extra || meeting.asked.is_empty() && meeting.stand_in.is_none());
    assert!(meeting.extra || meeting.floor == *meeting.due.first().unwrap_or(&meeting.moderator));
    assert_eq!(meeting.paused_at.is_some(), meeting.status == Phase::Paused);
    assert!(
        meeting
            .request
            .is_none_or(|open| open.seq > meeting.turn && meeting.floor != meeting.moderator)
    );
    let Some(since) = meeting.blind_since else { return };
    assert!(!meeting.due.is_empty());
    for seat in &meeting.seats {
        for entry in transcript(
            &room.seat(seat.as_str()),
            Query::range(since + 1, meeting.head).with_passes(true),
        ) {
            let entry = entry.unwrap();
            assert!(
                !entry.kind().is_answer()
                    || entry.author == *seat
                    || entry.author == meeting.moderator
            );
        }
    }
}

/// `votes` is each voter's last choice in the poll that has just closed.
fn check_tally(tally: &Tally, votes: &BTreeMap<String, String>, seats: &[Name]) {
    let counted = tally.counts.iter().flat_map(|count| {
        assert_eq!(count.votes, count.voters.len());
        count.voters.iter().map(|voter| (voter.to_string(), count.option.clone()))
    });
    let mut counted: Vec<_> = counted.collect();
    counted.sort();
    assert_eq!(counted, Vec::from_iter(votes.clone()));
    assert!(tally.counts.is_sorted_by(|a, b| a.votes >= b.votes));
    assert!(
        tally.abstained.iter().eq(seats.iter().filter(|seat| !votes.contains_key(seat.as_str())))
    );
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(2), cases: 100, failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_engine_agrees_with_a_second_statement_of_the_rules(acts in prop::collection::vec((actor(), basic_act()), 80)) {
        let (room, mut model) = (room(), Model::new());
        for (actor, act) in acts {
            let who = actor.unwrap_or_else(|| entitled(&room.status(), &act));
            let done = room.seat(who.as_str()).act(act.clone().into());
            prop_assert_eq!(done.is_ok(), model.act(who.as_str(), &act), "{} {:?}: {:?}", who, act, done);
            let status = room.status();
            prop_assert_eq!(
                (status.floor.as_str(), status.status, status.turn, status.head),
                (model.floor(), model.phase, model.turn, model.head)
            );
        }
    }

    #[test]
    fn any_history_keeps_the_invariants_replays_and_forks(
        order in select(&[Order::Fixed, Order::Rotate, Order::Nominated][..]),
        template in proptest::option::of(select(&["council", "ask"][..])),
        acts in prop::collection::vec((actor(), any_act()), 80),
        fork_at in any::<prop::sample::Index>(),
    ) {
        let room = room_with(|setup| {
            setup.order = Some(order);
            setup.template = template.map(|it| Template::load(it).unwrap()).unwrap_or_default();
        });
        let (mut history, mut votes) = (vec![room.status().meeting], BTreeMap::new());
        for (actor, mut act) in acts {
            let before = history.last().unwrap().clone();
            if let (Act::Allow { seq: seq @ 0 } | Act::Refuse { seq: seq @ 0 }, Some(open)) = (&mut act, before.request) {
                *seq = open.seq;
            }
            let who = actor.unwrap_or_else(|| entitled(&before, &act));
            let (seat, request) = (room.seat(who.as_str()), act.in_turn(before.turn));
            let done = seat.act(request.clone());
            let after = room.status().meeting;
            let Some(entry) = done.ok().filter(|entry| entry.seq > before.head) else {
                prop_assert_eq!(after, before);
                continue;
            };
            prop_assert!(!entry.kind().is_answer() || who == before.floor && before.status == Phase::Active);
            prop_assert!(entry.kind().is_answer() || who == before.moderator || matches!(entry.kind(), Kind::Skip | Kind::Request | Kind::Amend));
            prop_assert!(after.floor == before.floor || after.turn == entry.seq);
            if let Details::Vote { option } = &entry.details {
                votes.insert(who.to_string(), option.clone());
            }
            if let Some(tally) = &entry.derived.tally {
                check_tally(tally, &votes, &after.seats);
            }
            if after.blind_since != before.blind_since {
                votes.clear();
            }
            if after.turn != before.turn {
                prop_assert_eq!(seat.act(request), Ok(entry));
            }
            check_invariants(&room, &after);
            history.push(after);
        }

        prop_assert_eq!(room.space.verify("r").unwrap().entries, history.last().unwrap().head);
        let then = fork_at.get(&history);
        let fork = room.space.fork("r", &name("fork"), Some(then.head), Some(name(CHAIR))).unwrap();
        prop_assert_eq!(&Meeting { origin: None, ..fork.meeting }, then);
        room.space.verify("fork").unwrap();
    }
}
