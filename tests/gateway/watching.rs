//! Links that only watch, and who can be given control.

use substrate_test_support::{http, text};
use substrate_turns::Act;

use crate::{Room, assert_has};

#[test]
fn a_link_that_watches_reads_what_is_open_and_does_nothing() {
    let room = Room::new();
    let _server = room.serve();
    room.act("chair", Act::Blind);
    room.speak("Your estimate?");
    room.speak("A pelican.");
    for made in [&["invite", "api", "--watch"][..], &["invite", "api", "chair", "--watch"]] {
        let url = text(&room.json(made)["url"]).to_owned();
        let mut seen =
            ["", "read", "wait"].map(|route| http::fetch(&format!("{url}/{route}"))).to_vec();
        seen.push(room.run(&["read", &url]).stdout);
        for page in seen {
            assert_has(&page, "Your estimate?");
            assert!(!page.contains("pelican"), "{page}");
        }
        for route in ["say?turn=3", "pass?turn=3", "hand", "moderate?action=end", "fork?new=b"] {
            let answer = http::post(&format!("{url}/{route}"), "");
            assert_eq!((answer.status, text(&answer.json()["error"]["code"])), (403, "read_only"));
        }
        assert_eq!(room.error(&["end", &url], 3)["code"], "read_only");
    }
    assert_eq!(room.head(), 4);
}

#[test]
fn links_that_watch_are_revoked_together_or_with_their_seat() {
    let room = Room::new();
    let _server = room.serve();
    let watch = |more: &[&str]| room.json(&[&["invite", "api", "--watch"], more].concat());
    let (seat, link) = (room.invite("chair"), watch(&[]));
    watch(&["critic"]);
    watch(&["chair"]);
    assert_eq!(room.json(&["invite", "api", "critic", "--revoke"])["revoked"], 1);
    assert_eq!(watch(&["--revoke"])["revoked"], 2);
    assert_eq!((http::get(text(&link["url"])).status, http::get(&seat).status), (404, 200));
}

#[test]
fn only_the_moderator_is_given_control() {
    let room = Room::new();
    assert_eq!(room.json(&["invite", "api", "chair", "--control"])["control"], true);
    assert_eq!(room.error(&["invite", "api", "critic", "--control"], 2)["code"], "not_moderator");
}
