//! The invite page, in real browsers.

use std::sync::{Mutex, MutexGuard};

use substrate_test_support::samples::{PNG, key};
use substrate_test_support::text;
use substrate_turns::{Act, Need};

use crate::clients::browser::Browser;
use crate::clients::chromium::Chromium;
use crate::clients::firefox::Firefox;
use crate::clients::nginx::Nginx;
use crate::{Room, Server, assert_has};

/// A browser takes a whole small machine.
pub fn one_browser_at_a_time() -> MutexGuard<'static, ()> {
    static BROWSER: Mutex<()> = Mutex::new(());
    BROWSER.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

pub fn behind_nginx(room: &Room, seat: &str) -> (Server, Nginx, String) {
    let server = room.serve();
    let nginx = Nginx::before(room, &server.url);
    let url = room.invite(seat).replace(&server.url, &nginx.url);
    (server, nginx, url)
}

/// It leaves the floor with chair.
fn a_seat_takes_part(phone: &mut impl Browser, room: &Room, server: Server, url: &str) -> Server {
    phone.visit(url);
    phone.wait_for("chair has the floor");
    let answer = "A & B + \"C\" = 100%\n</textarea> 日本";
    phone.type_in("draft", answer);
    phone.click("Raise hand");
    phone.wait_for("hand raised");
    room.speak(&format!("**Views?** <script>alert(1)</script>\n```\n{}\n```", "x".repeat(300)));
    assert_has(&phone.wait_for("Time left in this turn"), "Views? <script>");
    assert_eq!(phone.evaluate("document.title"), "Your turn · Drop XML?");
    assert_eq!(phone.evaluate("document.documentElement.scrollWidth <= innerWidth"), true);
    assert_eq!(phone.evaluate("document.querySelector('time').innerText.includes('UTC')"), false);
    assert_eq!(phone.evaluate("document.activeElement.name"), "draft");
    let for_chat = phone.evaluate("document.querySelector('[readonly]').value");
    assert_has(text(&for_chat), "<entry seq=\"2\" author=\"chair\">\n**Views?** <script>");
    assert!(!text(&for_chat).contains(&url[url.len() - 32..]));

    room.act("chair", Act::Skip);
    phone.wait_for("You were skipped");
    phone.reload();
    phone.click("Send");
    phone.wait_for("Not sent. chair has the floor");
    assert_eq!(phone.text_in("draft"), answer);

    // nginx answers 502 until the server is back.
    let address = server.url.clone();
    drop(server);
    phone.wait_for("No connection");
    room.speak("Once more?");
    let server = room.serve_at(&address);
    assert!(!phone.wait_for("have the floor again").contains("No connection"));
    phone.click("Send");
    phone.until("!document.querySelector('[name=draft]').value");
    assert_eq!(room.last().body, answer);

    let options = vec!["\"yes\" <b>".into(), "no".into()];
    room.act("chair", Act::Poll { question: "Drop?".into(), options });
    room.act("chair", Act::Pause);
    phone.wait_for("The room is paused");
    phone.click("\"yes\" <b>");
    phone.reload();
    room.act("chair", Act::Resume);
    phone.wait_for("It is your turn");
    assert_eq!(phone.text_in("draft"), "");
    phone.click("Vote");
    phone.wait_for("builder voted for \"yes\" <b>");
    room.speak("Anything else?");
    phone.click("Pass");
    phone.click("Yes, pass");
    phone.wait_for("You passed.");
    assert_eq!(phone.entries(), Vec::from_iter(1..=room.head()));
    server
}

fn a_draft_outlasts_its_invite(phone: &mut impl Browser, room: &Room) {
    room.json(&["invite", "api", "builder", "--revoke"]);
    phone.wait_for("What you typed stays here");
    phone.click("Send");
    phone.wait_for("Not sent. This is not an invite URL");
    assert_eq!(phone.text_in("draft"), "Last words");
    phone.reload();
    assert_eq!(phone.evaluate("document.querySelector('textarea').value"), "Last words");
}

#[test]
#[ignore = "needs Chromium and nginx"]
fn a_seat_takes_part_in_chromium_needs_browser_needs_nginx() {
    let _alone = one_browser_at_a_time();
    let room = Room::with(&["--seats", "builder", "--deadline", "1h"]);
    let (server, _nginx, url) = behind_nginx(&room, "builder");
    let mut phone = Chromium::start(&room);
    let _server = a_seat_takes_part(&mut phone, &room, server, &url);

    // The answer to a Send never comes, and the page is gone before it could ask again.
    room.speak("And?");
    phone.wait_for("It is your turn");
    phone.evaluate(
        "{ const real = fetch; fetch = (...it) => real(...it).then(() => new Promise(() => {})) }",
    );
    phone.type_in("draft", "Only once");
    phone.click("Send");
    substrate_test_support::eventually("it arrives", || {
        (room.last().body == "Only once").then_some(())
    });
    phone.reload();
    phone.until("!document.querySelector('[name=draft]').value");

    phone.type_in("draft", "Last words");
    a_draft_outlasts_its_invite(&mut phone, &room);
}

#[test]
#[ignore = "needs Firefox and nginx"]
fn a_seat_takes_part_in_firefox_needs_firefox_needs_nginx() {
    let _alone = one_browser_at_a_time();
    let room = Room::with(&["--seats", "builder", "--deadline", "1h"]);
    let (server, _nginx, url) = behind_nginx(&room, "builder");
    let mut phone = Firefox::start(&room);
    let _server = a_seat_takes_part(&mut phone, &room, server, &url);

    phone.type_in("draft", "Last words");
    phone.evaluate("document.body.id = 'old'");
    phone.discard_tab(|| drop(room.speak("While you were away.")));
    phone.wait_for("While you were away.");
    assert_eq!(phone.evaluate("document.body.id"), "");
    a_draft_outlasts_its_invite(&mut phone, &room);
}

#[test]
#[ignore = "needs Chromium"]
fn the_moderator_runs_the_room_from_a_phone_needs_browser() {
    let _alone = one_browser_at_a_time();
    let room = Room::new();
    let _server = room.serve();
    (2..=65).for_each(|number| drop(room.speak(&format!("Message {number}."))));
    let mut phone = Chromium::start(&room);
    phone.visit(&room.invite("chair"));
    phone.click("Ask a seat");
    phone.type_in("question", "Which clients?");
    phone.type_in("draft", "Half a thought");
    for shown in ["Message 6.", "Message 2."] {
        phone.click("Earlier entries");
        phone.wait_for(shown);
    }

    let place = "Math.round(document.getElementById('e20').getBoundingClientRect().top)";
    phone.evaluate("document.getElementById('e20').scrollIntoView()");
    room.speak("Message 66.");
    phone.wait_for("New entries");
    assert_eq!((phone.evaluate(place), phone.entries()), (0.into(), Vec::from_iter(1..=66)));

    phone.click("Record a decision");
    phone.type_in("decision", "It goes.");
    for (button, shown) in [
        ("Pause", "The room is paused"),
        ("Resume", "chair resumed"),
        ("Record it", "chair recorded a decision"),
        ("Give the floor", "chair gave the floor to builder"),
        ("Skip", "chair skipped builder"),
        ("Take the floor", "It is your turn"),
    ] {
        phone.click(button);
        phone.wait_for(shown);
    }
    phone.click("Start a poll");
    phone.type_in("poll", "When?");
    phone.type_in("options", "Now, at once\nLater");
    phone.click("Open the poll");
    phone.wait_for("Options: Now, at once, Later.");
    phone.click("End the room");
    phone.click("End it for good");
    phone.wait_for("The room has ended.");
    assert_eq!(
        (phone.text_in("draft"), phone.text_in("decision")),
        ("Half a thought".into(), "".into())
    );
    assert_eq!(room.story()[67..69], ["chair decision It goes.", "chair redirect Which clients?"]);
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_works_without_its_script_needs_browser() {
    let _alone = one_browser_at_a_time();
    let room = Room::with(&["--seats", "builder"]);
    let _server = room.serve();
    room.speak("Views?");
    let mut phone = Chromium::start(&room);
    phone.turn_scripts_off();
    phone.visit(&room.invite("chair"));
    phone.click("Wait for my turn");
    phone.wait_for("reloads by itself");
    room.act("builder", Act::Request { needs: Need::Reply, text: "Which?".into() });
    phone.wait_for("It is refused in");
    phone.type_in("reply", "Both.");
    phone.click("Reply");
    phone.wait_for("chair replied to #3");
    phone.click("Wait for my turn");
    phone.wait_for("reloads by itself");
    room.speak("Mine.");
    phone.wait_for("It is your turn");

    phone.type_in("draft", "Half a thought");
    phone.click("Record a decision");
    phone.type_in("decision", "It goes.");
    phone.click("Pause");
    phone.wait_for("The room is paused");
    room.act("chair", Act::Resume);
    phone.click("Record it");
    phone.wait_for("chair recorded a decision");
    assert_eq!(
        (phone.text_in("draft"), phone.text_in("decision")),
        ("Half a thought".into(), "".into())
    );
    phone.click("Send");
    phone.wait_for("builder has the floor");
    assert_eq!((room.last().body, phone.text_in("draft")), ("Half a thought".into(), "".into()));

    room.speak("Noted.");
    phone.click("Refresh");
    phone.wait_for("It is your turn");
    phone.type_in("draft", "Only once");
    phone.click("Send");
    phone.wait_for("builder has the floor");
    room.speak("Noted again.");
    phone.evaluate("history.back()");
    phone.wait_for("Noted again.");
    assert_eq!(phone.text_in("draft"), "");
}

#[test]
#[ignore = "needs Chromium"]
fn attachments_retries_councils_and_secrets_needs_browser() {
    let _alone = one_browser_at_a_time();
    let room = Room::with(&["--seats", "builder"]);
    let _server = room.serve();
    room.write("notes.txt", "<i>Until June</i>\n");
    room.write("dot.png", PNG);
    room.json(&[
        "say",
        "api",
        "See.",
        "--attach",
        "notes.txt",
        "--attach",
        "dot.png",
        "--as",
        "chair",
    ]);
    room.speak("A first try.");
    let mut phone = Chromium::start(&room);
    phone.visit(&room.invite("chair"));
    phone.wait_for("Attached: dot.png");
    phone.evaluate("document.querySelectorAll('.attached').forEach(it => it.click())");
    phone.wait_for("<i>Until June</i>");
    phone.until("document.querySelector('.opened img').naturalWidth == 1");

    phone.click("Try again");
    phone.click("Ask builder again");
    phone.wait_for("builder has the floor");
    room.speak("A second try.");
    assert!(!phone.wait_for("builder #3, replaced by #5").contains("A first try."));
    assert_eq!(phone.entries(), [1, 2, 3, 4, 5]);

    let question = format!("Is {} ours?", key());
    phone.click("Ask a council");
    phone.type_in("council", &question);
    phone.click("Ask them all");
    phone.wait_for("It would go to every seat");
    assert_eq!(room.head(), 5);
    phone.click("Send it anyway");
    phone.wait_for(&question);
    room.speak("Surely.\n\nANSWER: yes");
    phone.wait_for("Only builder was asked.");
    assert_eq!(phone.text_in("council"), "");
}
