//! Attachments and secrets through MCP, URLs and remote seats.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;
use substrate_test_support::mock_model::{self, Server};
use substrate_test_support::samples::{PDF, PNG, key};
use substrate_test_support::{Running, eventually, http, project, text};
use substrate_turns::Act;

use crate::clients::mcp::Client;
use crate::{Room, assert_has, url_after};

/// Entry 2 attaches a text of several pages, an image and a PDF.
fn with_files() -> (Room, String) {
    let (room, long) = (Room::new(), "Größe\n".repeat(2500));
    room.write("long.txt", &long);
    room.write("red.png", PNG);
    room.write("spec.pdf", PDF);
    let say = "say api Look --as chair --attach long.txt --attach red.png --attach spec.pdf";
    room.json(&say.split(' ').collect::<Vec<_>>());
    (room, long)
}

#[test]
fn an_mcp_seat_is_told_how_to_read_each_kind() {
    let (room, long) = with_files();
    let mut client = Client::bare(&room, "builder");
    let missed = client.call("wait_for_turn", json!({}));
    assert_has(&missed.text, "[Attachment 2: red.png (PNG image, 69 bytes)]");
    assert_has(&missed.text, "call read_attachment(room=\"api\", entry=2, number=1)");

    let mut whole = String::new();
    while whole.len() < long.len() {
        let page = client.call("read_attachment", json!({"entry": 2, "offset": whole.len()}));
        whole += text(&page.data["text"]);
    }
    assert_eq!(whole, long);
    let mut block = |number| {
        let arguments = json!({"room": "api", "entry": 2, "number": number});
        let call = json!({"name": "read_attachment", "arguments": arguments});
        client.ask("tools/call", call)["result"]["content"][1].take()
    };
    let image =
        json!({"type": "image", "data": BASE64_STANDARD.encode(PNG), "mimeType": "image/png"});
    assert_eq!(block(2), image);
    assert_eq!(block(3)["resource"]["blob"], BASE64_STANDARD.encode(PDF));

    let said = client.call("say", json!({"text": format!("Use {}", key()), "turn": 2}));
    assert_eq!(said.data["body"], "Use [API key]");
}

#[test]
fn a_url_gives_them_and_withholds_those_of_a_blind_answer() {
    let (room, long) = with_files();
    let _server = room.serve();
    let critic = room.invite("critic");
    let first =
        url_after(&http::fetch(&format!("{critic}/read")), "To read an attachment").unwrap();
    assert_has(&http::fetch(&first), "For the rest, fetch ");
    assert_eq!(http::get(&first).json()["text"], long);
    let pdf = http::send("GET", &format!("{critic}/attachment?entry=2&number=3"), "", b"");
    assert!(pdf.headers.contains(&"content-type: application/pdf".into()));
    assert_eq!(pdf.body.as_bytes(), PDF);

    room.speak("One");
    room.speak("Two");
    room.act("chair", Act::Blind);
    room.speak("Blind now");
    let blind = room.json(&["say", "api", "--attach", "long.txt", "--as", "builder"]);
    let asked = http::get(&format!("{critic}/attachment?entry={}", blind["seq"]));
    assert_eq!(asked.refusal(), (400, "no_such_attachment".into()));
}

#[test]
fn a_remote_seat_sends_and_reads_them_and_so_does_its_agent() {
    let (room, away, model) =
        (Room::new(), project!(), Server::start(|_| mock_model::text("Seen.")));
    let _server = room.serve();
    let (chair, builder) = (room.invite("chair"), room.invite("builder"));
    assert_eq!(away.error(&["say", &chair, &key()], 2)["code"], "holds_secret");
    let large = [PNG, &vec![7; 9 << 20]].concat();
    away.write("large.png", &large);
    away.write("notes.md", "Pelican");
    away.json(&["say", &chair, "Look", "--attach", "large.png", "--attach", "notes.md"]);
    assert!(away.command(&["attachment", &builder, "2"]).output().unwrap().stdout == large);

    away.json(&["agent", "add", "builder", "--model", "anthropic/mock", "--base-url", &model.url]);
    let _driver = Running::quiet(away.command(&["attend", &builder]));
    eventually("the agent answers", || (room.head() == 3).then_some(()));
    let sent = model.requests()[0].text();
    assert!(sent.contains("Pelican") && sent.contains(&BASE64_STANDARD.encode(&large)));
    room.json(&["verify", "api"]);
}

#[test]
fn a_post_with_a_secret_needs_a_yes_and_a_get_has_it_blanked() {
    let room = Room::new();
    let _server = room.serve();
    let say = format!("{}/say?turn=1", room.invite("chair"));
    let refused = http::post(&say, &key());
    assert_eq!((refused.refusal(), room.head()), ((400, "holds_secret".into()), 1));
    assert_has(&refused.body, "allow_secret=true");
    assert_eq!(http::post(&format!("{say}&allow_secret=true"), &key()).status, 200);
    assert_eq!(room.last().body, key());
    http::fetch(&format!("{}/say?turn=2&text={}", room.invite("builder"), key()));
    assert_eq!(room.last().body, "[API key]");
}
