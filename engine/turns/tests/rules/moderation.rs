//! Orders, budgets, the loop guard, decisions, templates and forks.

use substrate_kernel::Usage;
use substrate_turns::{Act, CommonHistory, Order, Phase, Request, Seat, Template, Work};

use crate::{name, room, room_with};

fn nominate(next: &str) -> Act {
    Act::Say { text: format!("Over to {next}"), rounds: None, next: Some(name(next)), until: None }
}

#[test]
fn rotation_changes_who_opens() {
    room_with(|setup| setup.order = Some(Order::Rotate))
        .speak("chair a b c chair b c a chair c a b chair a");
}

#[test]
fn the_holder_nominates_among_those_who_have_not_spoken() {
    let nominated = room_with(|setup| setup.order = Some(Order::Nominated));
    nominated.act("chair", nominate("c"));
    nominated.act("c", nominate("b"));
    assert_eq!(nominated.refused("b", nominate("c")), "not_a_nominee");
    nominated.speak("b a chair");
    assert_eq!(room().refused("chair", nominate("c")), "no_nominating");
}

#[test]
fn a_budget_counts_from_now_and_pauses_once() {
    let room = room();
    let costly = |text: &str| Request {
        work: Work { usage: Some(Usage::new(50, 0, 10, 0)), ..Work::default() },
        ..Act::say(text).into()
    };
    room.act("chair", costly("Before the budget"));
    room.act("chair", Act::Budget { turns: None, tokens: Some(100), usd: None, time_ms: None });
    room.act("a", costly("60"));
    assert_eq!(room.status().status, Phase::Active);
    room.act("b", costly("120"));
    let status = room.status();
    assert_eq!(status.reason.as_deref(), Some("The budget of tokens is spent."));
    assert_eq!((status.usage.unwrap().total(), status.usage_of(&name("b")).total()), (180, 60));

    room.act("chair", Act::Resume);
    room.act("chair", Act::Budget { turns: Some(2), tokens: None, usd: None, time_ms: None });
    room.speak("c chair");
    assert_eq!((room.status().status, room.floor()), (Phase::Paused, "a".into()));
}

#[test]
fn seats_that_thank_each_other_for_ever_are_stopped() {
    let room = room_with(|setup| setup.rounds = Some(1000));
    room.speak("chair");
    let mut thanks =
        ["Thank you!", "You're welcome, and thanks.", "Thanks so much."].into_iter().cycle();
    while room.floor() != "chair" {
        let line = thanks.nth(room.status().round as usize % 2).unwrap();
        room.act(&room.floor(), Act::say(line));
    }
    let status = room.status();
    assert!(status.round < 10, "{}", status.round);
    assert!(status.reason.as_ref().unwrap().contains("repeated themselves"));
}

#[test]
fn one_seat_with_news_keeps_the_rounds_going() {
    let room = room_with(|setup| setup.rounds = Some(6));
    room.speak("chair");
    for _ in 0..6 {
        room.act("a", Act::say("Agreed."));
        room.speak("b");
        room.pass("c");
    }
    assert_eq!((room.floor(), room.status().reason.clone()), ("chair".into(), None));
}

#[test]
fn a_decision_cites_only_entries_that_exist() {
    let room = room();
    let decide = |cites| Act::Decide { text: "Drop it".into(), cites };
    assert_eq!(room.refused("chair", decide(vec![1, 2])), "no_such_entry");
    let decision = room.act("chair", decide(vec![1]).in_turn(1));
    assert_eq!(room.act("chair", decide(vec![1]).in_turn(1)), decision);
    assert_eq!((room.status().decisions.clone(), room.floor()), (vec![2], "chair".into()));
}

#[test]
fn a_summary_is_an_extra_turn() {
    let room = room();
    room.speak("chair");
    room.act("chair", Act::Summarize { by: name("c") });
    assert!(room.act("c", Act::say("So far")).derived.summary);
    assert!(!room.act("a", Act::say("Next")).derived.summary);
    assert_eq!(room.status().summary, Some(4));
}

#[test]
fn a_council_goes_from_blind_answers_through_critique_to_a_poll() {
    let room = room_with(|setup| setup.template = Template::load("Council").unwrap());
    assert_eq!(room.seat("a").entry(1).unwrap().unwrap().details.roles().len(), 3);
    room.speak("chair a b");
    assert!(room.status().blind_since.is_some());
    room.speak("c");
    assert_eq!((room.floor(), room.status().blind_since), ("a".into(), None));
    room.speak("a b c");
    for seat in ["a", "b", "c"] {
        room.act(seat, Act::Vote { option: "b".into(), text: None });
    }
    assert_eq!(room.floor(), "chair");
    assert_eq!(room.status().tally.as_ref().unwrap().winner().unwrap().option, "b");
}

#[test]
fn every_bundled_template_opens_a_room_by_itself() {
    for template in Template::bundled_names() {
        let room = room_with(|setup| {
            (setup.seats, setup.template) = (Vec::new(), Template::load(template).unwrap())
        });
        assert_eq!(room.status().plan.len(), if template == "ask" { 2 } else { 3 });
    }
}

#[test]
fn a_fork_names_its_origin_and_parts_from_it() {
    let room = room();
    room.speak("chair a b");
    assert_eq!(
        room.space.fork("r", &name("far"), Some(5), None).unwrap_err().code,
        "no_such_entry"
    );
    let status = room.space.fork("r", &name("other"), Some(3), None).unwrap();
    assert_eq!((status.origin.as_ref().unwrap().room.as_str(), status.floor.as_str()), ("r", "b"));

    let fork = room.space.seat("other", Some(name("b"))).unwrap();
    fork.act(Act::say("Another path").into()).unwrap();
    assert_eq!(CommonHistory::of(&room.seat("b"), &fork).unwrap().common, 3);
    assert_eq!(room.space.verify("other").unwrap().entries, 4);
    assert_eq!(room.status().head, 4);
}
