//! The rules that format 2 changed, and rooms of format 1 that go on under it.

use std::fs;
use std::time::Duration;

use serde_json::json;
use substrate_rooms::EntryFile;
use substrate_turns::{Act, Phase, Seat, Status, Template, Time};

use crate::{Fixture, name, room, room_with};

const HOUR: Duration = Duration::from_secs(3600);

impl Fixture {
    /// Stores the room anew with each entry's fields changed, and with no checkpoint.
    fn rewrite(&self, room: &str, change: impl Fn(&mut substrate_rooms::Fields)) {
        let space = substrate_rooms::Space::find(self.space.project()).unwrap();
        let old = space.room(&name(room)).unwrap();
        let files: Vec<_> = old.entries(1, old.last_seq().unwrap()).collect();
        fs::remove_dir_all(old.path()).unwrap();
        let mut previous = String::new();
        let resealed = files.into_iter().map(|file| {
            let EntryFile { mut fields, body, .. } = file?;
            change(&mut fields);
            let file = EntryFile::seal(&previous, fields, body);
            previous.clone_from(&file.hash);
            Ok((file, Vec::new()))
        });
        space.create_room(&name(room), resealed).unwrap();
    }

    fn make_format_1(&self) {
        self.rewrite("r", |fields| _ = fields.shift_remove("format"));
        self.set_space_format(1);
    }

    fn set_space_format(&self, format: u64) {
        fs::write(self.space.path().join("space.yaml"), format!("format: {format}\n")).unwrap();
    }

    fn vote(&self, who: &str, option: &str) {
        self.act(who, Act::Vote { option: option.into(), text: None });
    }

    fn swap(&self, out: &str, new: &str) {
        self.act("chair", Act::SeatRemove { name: name(out) });
        self.act("chair", Act::SeatAdd { name: name(new) });
    }

    fn tally(&self) -> String {
        self.status().tally.as_ref().unwrap().to_string()
    }

    fn options(&self) -> Vec<String> {
        self.status().poll().unwrap().options.clone()
    }
}

/// `a` has voted and come back as `A`, whose vote will close the poll.
fn poll_with_a_second_turn() -> Fixture {
    let room = room();
    let options = vec!["yes".into(), "no".into()];
    room.act("chair", Act::Poll { question: "Ship?".into(), options });
    room.vote("a", "yes");
    room.swap("a", "A");
    room.vote("b", "yes");
    room.pass("c");
    room
}

#[test]
fn a_seat_has_one_vote_even_in_a_poll_that_format_1_began() {
    for began_in_format_1 in [false, true] {
        let room = poll_with_a_second_turn();
        if began_in_format_1 {
            room.make_format_1();
        }
        room.vote("a", "no");
        assert_eq!(room.tally(), "Tally: yes 1 (b); no 1 (A). Abstained: c.");
        room.space.verify("r").unwrap();
    }
}

#[test]
fn a_stored_tally_stays_in_the_room_and_in_its_forks() {
    let room = poll_with_a_second_turn();
    room.vote("a", "yes");
    room.make_format_1();
    room.speak("chair");
    assert_eq!(room.tally(), "Tally: yes 3 (a, b, A); no 0. Abstained: c.");
    assert_eq!(room.space.fork("r", &name("f"), None, None).unwrap().tally, room.status().tally);
    room.space.verify("r").unwrap();
}

#[test]
fn only_a_write_upgrades_a_space_however_often_git_takes_that_back() {
    let room = room();
    room.make_format_1();
    for speaker in ["chair", "a"] {
        let seat = room.seat(speaker);
        room.space.verify("r").unwrap();
        room.refused("c", Act::PASS);
        assert_eq!(room.space.format(), Ok(1));
        assert_eq!(seat.act(Act::say("Hello").into()).unwrap().format, 2);
        assert_eq!(room.space.format(), Ok(2));
        room.set_space_format(1);
    }
    room.space.fork("r", &name("f"), None, None).unwrap();
    assert_eq!(room.space.format(), Ok(2));
}

#[test]
fn a_newer_format_is_refused_whether_the_space_or_only_an_entry_has_it() {
    let room = room();
    room.set_space_format(3);
    assert_eq!(room.refused("chair", Act::PASS), "newer_format");
    room.set_space_format(2);
    room.rewrite("r", |fields| fields["format"] = json!(3));
    assert_eq!(room.seat("chair").status().unwrap_err().code, "newer_format");
}

fn council() -> Fixture {
    room_with(|setup| setup.template = Template::load("council").unwrap())
}

#[test]
fn a_council_votes_among_those_who_answered() {
    let room = council();
    room.swap("b", "d");
    room.speak("chair a c d a c d");
    assert_eq!(room.options(), ["a", "c", "d"]);

    // `a` answers and leaves, `b` only passes, and `d` joins too late to say anything.
    let room = council();
    room.speak("chair a");
    room.pass("b");
    room.speak("c a");
    room.swap("a", "d");
    room.pass("b c");
    room.act("chair", Act::Skip);
    assert_eq!(room.options(), ["c", "a"]);
    room.space.verify("r").unwrap();
}

#[test]
fn a_council_in_which_nobody_answered_votes_among_its_seats() {
    let room = council();
    room.swap("a", "d");
    for _ in 0..2 {
        room.speak("chair");
        room.pass("b c d");
    }
    room.speak("chair");
    assert_eq!(room.options(), ["b", "c", "d"]);
}

fn hours_left(status: &Status) -> u64 {
    let now = status.paused_at.unwrap_or_else(Time::now);
    let left = status.budget.as_ref().unwrap().until.unwrap().since(now);
    (left.as_secs_f64() / HOUR.as_secs_f64()).round() as u64
}

#[test]
fn a_fork_has_the_time_that_was_left_and_so_has_its_own_fork() {
    let room = room();
    let time_ms = Some(5 * HOUR.as_millis() as u64);
    room.act("chair", Act::Budget { turns: None, tokens: None, usd: None, time_ms });
    room.speak("chair");
    room.act("chair", Act::Pause);
    // Years ago, with an hour between entries.
    room.rewrite("r", |fields| {
        fields["at"] = json!(format!("2020-01-01T0{}:00:00.000Z", fields["seq"]));
    });
    let fork = |from, new, at| room.space.fork(from, &name(new), Some(at), None).unwrap();
    assert_eq!(hours_left(&fork("r", "paused", 4)), 3);
    assert_eq!(hours_left(&fork("r", "f", 3)), 4);

    for speaker in ["a", "b"] {
        let seat = room.space.seat("f", Some(name(speaker))).unwrap();
        assert_eq!(seat.keep_time().unwrap().status, Phase::Active);
        seat.act(Act::say("In time").into()).unwrap();
    }
    for (new, at, hours) in [("g", 5, 4), ("h", 3, 4), ("i", 2, 5)] {
        let status = fork("f", new, at);
        assert_eq!((status.status, hours_left(&status)), (Phase::Active, hours));
        room.space.verify(new).unwrap();
    }
}
