//! Waiting for a turn, the clocks that waiters keep, and presence.

use std::time::Duration;

use substrate_turns::{Act, Activity, Entry, Phase, Seat, State, Time};

use crate::{name, room, room_with};

const AGES: Option<Duration> = Some(Duration::from_secs(120));

#[test]
fn every_wait_wakes_though_the_floor_moves_as_it_begins() {
    let room =
        room_with(|setup| (setup.seats, setup.rounds) = (vec![name("a"), name("b")], Some(100)));
    std::thread::scope(|scope| {
        for seat in ["a", "b"].map(|who| room.seat(who)) {
            scope.spawn(move || {
                for round in 0..100 {
                    let status = seat.wait(AGES).unwrap();
                    seat.act(Act::say(format!("Round {round}")).in_turn(status.turn)).unwrap();
                }
            });
        }
        room.speak("chair");
    });
    assert_eq!((room.status().head, room.floor()), (202, "chair".into()));
}

#[test]
fn waiters_return_when_the_room_ends() {
    let room = room();
    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| room.seat("c").wait(AGES).unwrap());
        room.act("chair", Act::End);
        assert_eq!(waiter.join().unwrap().status, Phase::Ended);
    });
}

#[test]
fn a_waiter_records_missed_deadlines_but_never_skips_the_moderator() {
    let room = room_with(|setup| setup.deadline = Some(Duration::from_millis(20)));
    assert!(!room.seat("a").wait(Some(Duration::from_millis(80))).unwrap().your_turn);
    room.speak("chair");
    assert_eq!(room.seat("chair").wait(AGES).unwrap().head, 5);
    let skip = room.seat("a").entry(3).unwrap().unwrap();
    assert_eq!(skip.headline().unwrap(), "system skipped a: No answer within the deadline of 20ms");
    assert_eq!(room.refused("a", Act::say("Late").in_turn(2)), "stale_turn");
}

#[test]
fn a_waiter_pauses_the_room_when_its_time_is_spent() {
    let room = room();
    room.act("chair", Act::Budget { turns: None, tokens: None, usd: None, time_ms: Some(1) });
    while room.seat("a").wait(Some(Duration::from_millis(20))).unwrap().status == Phase::Active {}
    assert_eq!(room.status().reason.as_deref(), Some("The budget of time is spent."));
    room.act("chair", Act::Resume);
    assert_eq!(room.seat("a").keep_time().unwrap().status, Phase::Active);
}

#[test]
fn clocks_stop_while_the_room_is_paused() {
    let room = room_with(|setup| setup.deadline = Some(Duration::from_secs(300)));
    let opening = room.seat("a").entry(1).unwrap().unwrap();
    let at = |seconds| Time::default().plus(Duration::from_secs(seconds));
    let mut state = State::open(&Entry { at: at(0), ..opening }).unwrap();
    let budget = Act::Budget { turns: None, tokens: None, usd: None, time_ms: Some(600_000) };
    for (seconds, act) in
        [(0, budget), (10, Act::say("Go")), (110, Act::Pause), (5110, Act::Resume)]
    {
        state.step(&mut Entry { at: at(seconds), ..room.act("chair", act) }).unwrap();
    }
    assert_eq!(
        (state.meeting().deadline(), state.meeting().budget_ends()),
        (Some(at(5310)), Some(at(5600)))
    );
}

#[test]
fn presence_lasts_as_long_as_the_driver_and_a_hand_until_the_turn() {
    let room = room();
    let of_a = || room.seat("b").presence().unwrap().remove(1);
    let (driver, writing) = (room.seat("a"), Activity::Writing { run: Some("7f3a".into()) });
    driver.announce(writing.clone());
    driver.raise_hand(true).unwrap();
    assert_eq!((of_a().activity, of_a().hand), (writing, true));
    drop(driver);
    room.speak("chair a");
    assert_eq!((of_a().activity, of_a().hand, room.status().head), (Activity::Away, false, 3));
}
