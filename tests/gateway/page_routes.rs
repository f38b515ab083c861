//! The routes behind the invite page, without a browser.

use serde_json::Value;
use substrate_test_support::{http, samples, text};
use substrate_turns::Act;

use crate::{Room, assert_has};

const HTML: &str = "Accept: text/html\r\n";

pub fn page(url: &str) -> String {
    http::send("GET", url, HTML, b"").body
}

fn press(url: &str, call: &str, form: &str) -> http::Answer {
    http::send("POST", &format!("{url}/form?call={call}"), HTML, form.as_bytes())
}

/// What follows each `mark`, up to a quote.
fn values<'a>(html: &'a str, mark: &str) -> Vec<&'a str> {
    html.split(mark).skip(1).map(|rest| rest.split('"').next().unwrap()).collect()
}

fn entries(html: &str) -> Vec<u64> {
    values(html, "data-seq=\"").iter().map(|seq| seq.parse().unwrap()).collect()
}

/// What the script is told, once the room differs from what `last` showed.
pub fn update(url: &str, last: &Value) -> Value {
    http::get(&format!("{url}/live?cursor={}", last["cursor"].as_str().unwrap_or_default())).json()
}

#[test]
fn a_form_that_is_sent_again_acts_once_and_in_any_turn() {
    let room = Room::new();
    let _server = room.serve();
    let (url, form) = (room.invite("chair"), "turn=1&seen=1&draft=Mine&decision=It+goes");
    room.speak("Views?");
    assert_has(&press(&url, "pause", form).body, "\nMine</textarea>");
    room.act("chair", Act::Resume);
    for call in ["pause", "decide", "take", "decide", "take"] {
        assert_eq!(press(&url, call, form).status, 200, "{call}");
    }
    let acts = ["chair pause", "chair resume", "chair decision It goes", "chair redirect"];
    assert_eq!(room.story()[1..], acts);

    // These were meant for a turn that is over.
    room.speak("Go on.");
    for call in ["skip", "say"] {
        let refused = press(&url, call, form);
        assert_eq!(refused.status, 409);
        assert_has(&refused.body, "\nIt goes</textarea>");
    }
}

#[test]
fn a_text_comes_back_when_the_invite_has_ended() {
    let room = Room::new();
    let _server = room.serve();
    let url = room.invite("chair");
    room.json(&["invite", "api", "chair", "--revoke"]);
    let answer = press(&url, "say", "turn=1&draft=%3Cb%3EMine");
    assert_eq!(answer.status, 404);
    assert_has(&answer.body, "\n&lt;b&gt;Mine</textarea>");
}

#[test]
fn the_links_lead_through_every_entry_in_order() {
    let room = Room::new();
    let _server = room.serve();
    let url = room.invite("critic");
    (2..=65).for_each(|seq| drop(room.speak(&format!("{seq} {}", "x".repeat(seq % 40 * 90)))));
    let (mut seen, mut after) = (Vec::new(), Some("0".to_owned()));
    while let Some(shown) = after.map(|after| page(&format!("{url}?after={after}"))) {
        seen.extend(entries(&shown));
        after = values(&shown, "?after=").into_iter().find(|seq| *seq != "0").map(Into::into);
    }
    assert_eq!(seen, Vec::from_iter(1..=65));
}

#[test]
fn blind_answers_reach_an_open_page_only_at_the_reveal() {
    let room = Room::new();
    let _server = room.serve();
    let url = room.invite("critic");
    room.act("chair", Act::Blind);
    room.speak("Your estimate?");
    room.speak("A pelican.");
    room.act("chair", Act::Decide { text: "Meanwhile.".into(), cites: vec![] });
    let early = update(&url, &Value::Null);
    assert_eq!(entries(text(&early["entries"])), [1, 2, 3, 5]);
    assert!(!early.to_string().contains("pelican"));
    room.speak("A heron.");
    let late = update(&url, &early);
    assert_has(text(&late["entries"]), "pelican");
    assert!(late["earlier"].is_null());
}

#[test]
fn a_secret_waits_for_a_yes_without_the_script() {
    let room = Room::new();
    let _server = room.serve();
    let key = samples::key();
    let (url, form) = (room.invite("chair"), format!("turn=1&seen=1&decision={key}"));
    let asked = press(&url, "decide", &form);
    assert_eq!((asked.status, room.head()), (400, 1));
    assert_has(&asked.body, &format!("\n{key}</textarea>"));
    assert_has(&asked.body, "?call=decide&amp;seq=0&amp;allow_secret=yes\">Send it anyway");
    press(&url, "decide&seq=0&allow_secret=yes", &form);
    assert_eq!(room.last().body, key);
}
