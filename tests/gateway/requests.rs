//! An agent's requests, for a moderator on another machine.

use substrate_test_support::{http, text};
use substrate_turns::{Act, Need, Seat};

use crate::{Room, assert_has};

#[test]
fn only_a_moderator_with_control_is_asked_and_can_allow() {
    let room = Room::new();
    let _server = room.serve();
    let invite =
        |more: &[&str]| text(&room.json(&[&["invite", "api"], more].concat())["url"]).to_owned();
    let (plain, control) = (invite(&["chair"]), invite(&["chair", "--control"]));
    room.speak("Go.");
    room.json(&["steer", &plain, "Mind the tests."]);
    assert!(!room.seat("builder").are_requests_taken());

    room.act("builder", Act::Request { needs: Need::Command, text: "cat pelican".into() });
    for others in [invite(&["critic"]), invite(&["--watch"])] {
        let page = http::fetch(&format!("{others}/read"));
        assert!(page.contains("asks to run a command") && !page.contains("pelican"), "{page}");
    }
    let waited = http::fetch(&format!("{control}/wait"));
    assert_has(&waited, "cat pelican");
    assert_has(&waited, "action=refuse&seq=4");
    assert!(room.seat("builder").are_requests_taken());

    assert_eq!(room.error(&["allow", &plain, "4"], 3)["code"], "no_control");
    let refused = http::post(&format!("{plain}/moderate?action=allow&seq=4"), "");
    assert_eq!(refused.json()["error"]["code"], "no_control");
    assert_eq!(room.json(&["allow", &control, "4"])["ruling"], "allow");
}
