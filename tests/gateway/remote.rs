//! Taking part from another machine, over a link that fails.

use serde_json::Value;
use substrate_gateway::{Inviter, RemoteSeat};
use substrate_kernel::Problem;
use substrate_test_support::{Running, eventually, http, project, text};
use substrate_turns::{Act, Entry, Name, Request, Seat, Space, Status, Work};

use crate::{Room, assert_has};

#[test]
fn the_commands_take_a_url_where_there_is_no_space() {
    let (room, away) = (Room::new(), project!());
    let _server = room.serve();
    let (chair, builder) = (room.invite("chair"), room.invite("builder"));
    let waiting = Running::start(&mut away.command(&["--json", "wait", &builder]));
    room.until_present("builder", "waiting");
    assert_eq!(away.error(&["wait", &builder, "--timeout", "0.05"], 4)["code"], "timed_out");
    let early = away.error(&["say", &builder, "Me first"], 3);
    assert_eq!(early["hint"], "Run `substrate wait URL`.");
    assert_eq!(
        away.error(&["say", &builder, "Hi", "--as", "critic"], 2)["hint"],
        "Leave out `--as`."
    );

    away.json(&["say", &chair, "Views?"]);
    let missed: Value = serde_json::from_str(&waiting.finish().1).unwrap();
    assert_eq!(missed["entries"][1]["body"], "Views?");
    assert_has(&away.run(&["wait", &builder]).ok(), "`substrate say URL TEXT --turn 2`");
    for command in [
        &["pass", &builder][..],
        &["hand", &builder],
        &["pause", &chair],
        &["resume", &chair],
        &["skip", &chair],
        &["seat", "remove", &chair, "critic"],
        &["poll", &chair, "Drop?", "--options", "yes,no"],
        &["vote", &builder, "yes"],
        &["decide", &chair, "It goes."],
        &["redirect", &chair, "--to", "builder", "When?"],
        &["end", &chair],
    ] {
        away.json(command);
    }
    assert_eq!(room.story().len(), 11);
    for command in
        [&["read", "--all"][..], &["decisions"], &["export"], &["search", "goes", "--room"]]
    {
        let local = room.run(&[&["--json", "--as", "builder"], command, &["api"]].concat()).ok();
        assert_eq!(away.run(&[&["--json"], command, &[&builder]].concat()).ok(), local);
    }
    assert_eq!(away.error(&["wait", &builder], 3)["code"], "room_ended");
    assert!(!away.path().join(".substrate").exists());
}

#[test]
fn the_room_goes_on_when_a_killed_server_is_back() {
    let room = Room::new();
    let server = room.serve();
    let (address, builder, critic) =
        (server.url.clone(), room.invite("builder"), room.invite("critic"));
    let follower = Running::start(&mut room.command(&["--json", "read", &critic, "--follow"]));
    let waiter = Running::start(&mut room.command(&["--json", "wait", &critic]));
    room.speak("Views?");
    room.until_present("critic", "waiting");
    room.json(&["wait", &builder]);

    drop(server);
    let lost = room.error(&["wait", &critic, "--timeout", "0.1"], 1);
    assert_eq!(lost["code"], "unreachable");
    assert!(!lost.to_string().contains(&critic[critic.len() - 32..]));
    let speaker = Running::start(&mut room.command(&["--json", "say", &builder, "In mid-turn."]));
    let _server = room.serve_at(&address);
    assert_eq!(speaker.finish().0, Some(0));
    assert_has(&waiter.finish().1, "In mid-turn.");
    room.act("chair", Act::End);
    assert_eq!(follower.finish().1, room.run(&["--json", "read", "api"]).ok());
    assert_eq!(room.story(), ["chair message Views?", "builder message In mid-turn.", "chair end"]);
}

#[test]
fn a_guest_cannot_speak_for_the_host() {
    let room = Room::new();
    let _server = room.serve();
    let open = |name| RemoteSeat::reach(&room.invite(name), None, |_| {}).unwrap();
    let work = Work { changed: vec!["src/main.rs".into()], ..Work::default() };
    assert!(
        open("chair")
            .act(Request { work, ..Act::say("Go.").into() })
            .unwrap()
            .work
            .changed
            .is_empty()
    );
    assert_eq!(open("chair").act(Act::Revert { seq: 2 }.into()).unwrap_err().code, "bad_argument");
    let give_up = || Act::GiveUp { reason: "All must agree.".into() }.into();
    assert_eq!(open("critic").act(give_up()).unwrap_err().code, "not_your_turn");
    let skipped = open("builder").act(give_up()).unwrap();
    assert_eq!(skipped.details.reason().unwrap(), "builder reports: All must agree.");
}

#[test]
fn a_front_ends_invite_uses_the_server_that_runs() {
    let room = Room::new();
    let server = room.serve();
    let inviter = Inviter::new(Space::find(&room.path()).unwrap(), std::sync::Arc::new(NoFiles));
    let invitation = inviter.invite(&"api".parse().unwrap(), &"critic".parse().unwrap()).unwrap();
    assert!(invitation.url.starts_with(&server.url) && !invitation.served_here);
    assert_eq!(text(&http::get(&invitation.url).json()["you"]), "critic");
}

#[test]
fn a_remote_screen_keeps_its_draft_while_the_server_is_gone() {
    let (room, away) = (Room::new(), project!());
    let server = room.serve();
    let mut screen = away.terminal(&["tui", &room.invite("builder")], (100, 30));
    screen.wait_for("chair has the floor");
    room.speak("Views?");
    screen.wait_for("Your turn");
    screen.paste("Written while it was down.");
    room.until_present("builder", "writing");

    let address = server.url.clone();
    drop(server);
    screen.wait_for("cannot be reached");
    screen.press("enter");
    let _server = room.serve_at(&address);
    room.act("chair", Act::Decide { text: "Back again.".into(), cites: vec![] });
    screen.wait_for("Back again.");
    screen.press("enter");
    screen.wait_for("critic has the floor");
    assert_eq!(
        room.story(),
        [
            "chair message Views?",
            "chair decision Back again.",
            "builder message Written while it was down."
        ]
    );
}

#[test]
fn an_agent_driven_from_afar_answers_once_when_the_server_is_back() {
    let (room, away) = (Room::new(), project!());
    let server = room.serve();
    let agent = "echo >> asked; until [ -e go ]; do sleep 0.02; done; echo From afar.; touch done";
    let driver = Running::start(&mut away.command(&[
        "attend",
        &room.invite("builder"),
        "--",
        "sh",
        "-c",
        agent,
    ]));
    room.speak("Views?");
    let exists = |file: &str| eventually(file, || away.path().join(file).exists().then_some(()));
    exists("asked");

    let address = server.url.clone();
    drop(server);
    away.write("go", "");
    exists("done");
    let _server = room.serve_at(&address);
    eventually("the answer is posted", || (room.head() == 3).then_some(()));
    room.act("chair", Act::End);
    assert_eq!(driver.finish().0, Some(0));
    assert_eq!(room.story(), ["chair message Views?", "builder message From afar.", "chair end"]);
    assert_eq!(away.read("asked"), "\n");
}

#[test]
fn a_guests_key_is_refused_before_it_leaves_their_machine() {
    let (room, away) = (Room::new(), project!());
    let _server = room.serve();
    away.json(&["agent", "add", "mine", "--model", "openai/m", "--key-env", "ROUTER"]);
    let mut say = away.command(&["say", &room.invite("chair"), "It is or-v1-5f2e8c0b7d1a9364."]);
    let ran = say.env("ROUTER", "or-v1-5f2e8c0b7d1a9364").output().unwrap();
    assert!(String::from_utf8_lossy(&ran.stderr).contains("the value of ROUTER"), "{ran:?}");
    assert_eq!((ran.status.code(), room.head()), (Some(2), 1));
}

struct NoFiles;

impl substrate_gateway::Project for NoFiles {
    fn diff(&self, _: &Space, _: &Entry) -> Result<String, Problem> {
        unreachable!("no entry lists files")
    }

    fn steps(&self, _: &Space, _: &str, _: bool) -> Option<Box<dyn substrate_kernel::StepFeed>> {
        unreachable!("no seat is driven")
    }

    fn blind_runs(&self, _: &Space, _: &Status) -> Vec<(Name, String)> {
        unreachable!("nothing is attempted")
    }

    fn perform(&self, _: &Space, _: &dyn Seat, _: Request) -> Result<Entry, Problem> {
        unreachable!("nothing is attempted")
    }

    fn room_diff(&self, _: &Space, _: &dyn Seat) -> Result<String, Problem> {
        unreachable!("no entry lists files")
    }

    fn preview_commit(
        &self,
        _: &Space,
        _: &dyn Seat,
        _: Option<&str>,
    ) -> Result<(String, String), Problem> {
        unreachable!("nothing is committed")
    }

    fn commit(&self, _: &Space, _: &dyn Seat, _: Option<&str>) -> Result<(Value, String), Problem> {
        unreachable!("nothing is committed")
    }
}
