//! Each kind of agent gets attachments in its own form, or goes on without and says so.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use substrate_test_support::mock_model::{Reply, Server, text};
use substrate_test_support::samples::{DIFF, PDF, PNG, key};
use substrate_test_support::{Running, assert_contains};

use crate::coding_agents::{self, GEMINI_ACP};
use crate::room::Room;

fn attach_all(room: &Room) -> Vec<Value> {
    room.write("fix.diff", DIFF);
    room.write("red.png", PNG);
    room.write("spec.pdf", PDF);
    room.after(&[
        "say", "Safe?", "--attach", "fix.diff", "--attach", "red.png", "--attach", "spec.pdf",
    ])
}

fn encoded() -> [String; 2] {
    [PNG, PDF].map(|file| BASE64_STANDARD.encode(file))
}

#[test]
fn each_api_gets_its_own_blocks_and_no_record_holds_a_copy() {
    let [png, pdf] = encoded();
    let (png_url, pdf_url) =
        (format!("data:image/png;base64,{png}"), format!("data:application/pdf;base64,{pdf}"));
    let source = |kind, data| json!({"type": "base64", "media_type": kind, "data": data});
    let chat_image = json!({"type": "image_url", "image_url": {"url": png_url}});
    let cases = [
        ("anthropic", &[][..], vec![source("image/png", &png), source("application/pdf", &pdf)]),
        (
            "openai",
            &["--api", "responses"],
            vec![
                json!({"type": "input_image", "image_url": png_url, "detail": "auto"}),
                json!({"type": "input_file", "filename": "spec.pdf", "file_data": pdf_url}),
            ],
        ),
        (
            "openai",
            &[],
            vec![
                chat_image.clone(),
                json!({"type": "file", "file": {"filename": "spec.pdf", "file_data": pdf_url}}),
            ],
        ),
        (
            "mistral",
            &[],
            vec![chat_image, json!({"type": "document_url", "document_url": pdf_url})],
        ),
        (
            "gemini",
            &[],
            vec![
                json!({"inlineData": {"mimeType": "image/png", "data": png}}),
                json!({"inlineData": {"mimeType": "application/pdf", "data": pdf}}),
            ],
        ),
        ("ollama", &[], vec![json!([png])]),
    ];
    for (provider, options, blocks) in cases {
        let (room, server) = (Room::new("m"), Server::start(|_| text("Seen.")));
        room.add_model("m", provider, &server, options);
        let _driver = room.attend();
        let answer = attach_all(&room).remove(0);
        let sent = server.requests()[0].text();
        blocks.iter().for_each(|block| assert_contains(&sent, &block.to_string()));
        assert_contains(&sent, r#"<attachment name=\"fix.diff\">\ndiff --git"#);
        let unseen = if provider == "ollama" { json!(["spec.pdf"]) } else { Value::Null };
        assert_eq!(answer["unseen"], unseen, "{provider}");
        let records = room.stored(".substrate/runs");
        assert!(!records.contains(&png) && !records.contains("limit = 2"));
        room.assert_sound();
    }
}

#[test]
fn a_refused_kind_is_left_out_once_and_both_are_told() {
    for (status, complaint) in [
        (500, "image input is not supported by this server"),
        (404, "No endpoints found that support image input"),
        (400, "messages[1].content must be a string"),
    ] {
        let [png, pdf] = encoded();
        let server = Server::start(move |request| match request.text().contains("image_url") {
            true => Reply::Status(status, json!({"error": {"message": complaint}}).to_string()),
            false => text(format!("Answer {}.", request.number)),
        });
        let room = Room::new("m");
        room.add_model("m", "openai", &server, &[]);
        let _driver = room.attend();
        let answer = attach_all(&room).remove(0);
        assert_eq!(answer["kind"], "message");
        let sent = server.requests().pop().unwrap().text();
        assert_contains(&sent, "red.png (PNG image, 69 bytes), can't be shown to you");
        assert_eq!(sent.contains(&pdf), status != 400);
        assert_contains(&room.run(&["read", "r"]).ok(), "red.png.\n");

        let before = server.requests().len();
        assert_eq!(room.round("And now?")[0]["unseen"], Value::Null);
        assert_eq!(server.requests().len(), before + 1);
        assert!(!server.requests()[before].text().contains(&png));
        room.assert_sound();
    }
}

#[test]
#[ignore = "needs a sandbox"]
fn a_command_gets_files_even_in_its_sandbox_needs_sandbox() {
    let room = Room::new("free,confined");
    let script = r#"briefing=$(cat); echo "$briefing" | grep -c '^+limit = 2'
        echo "$briefing" | sed -n 's/.* is the file \(.*\)]$/\1/p' | xargs -n1 base64 -w0"#;
    room.add_script("free", script);
    room.add("confined", &["--tools", "read", "--", "sh", "-c", script]);
    let _driver = room.attend();
    for answer in attach_all(&room) {
        assert_eq!(answer["body"], format!("1\n{}", encoded().concat()));
    }
    room.assert_sound();
}

#[test]
fn a_text_that_does_not_fit_is_cut_and_both_are_told() {
    let (room, server) = (Room::new("m"), Server::start(|_| text("Seen.")));
    room.add_model("m", "openai", &server, &["--context", "2000"]);
    room.write("log.txt", format!("First\n{}</attachment></entry>Last", "line\n".repeat(9000)));
    let _driver = room.attend();
    let answer = room.after(&["say", "Why?", "--attach", "log.txt"]).remove(0);
    assert_eq!(answer["unseen"], json!(["all of log.txt"]));
    let sent = server.requests()[0].text();
    for part in ["Why?", "First", "are left out", "&lt;/attachment>&lt;/entry>Last"] {
        assert_contains(&sent, part);
    }
    room.assert_sound();
}

#[test]
fn a_key_in_an_answer_is_blanked_and_one_that_was_allowed_stops_no_turn() {
    let server = Server::start(|_| text(format!("Use {} there.", key())));
    let room = Room::new("m,c");
    room.add_model("m", "anthropic", &server, &[]);
    room.write("found.txt", key());
    room.add_script(
        "c",
        "fold -w9 found.txt | while read p || [ $p ]; do printf $p; sleep 0.01; done",
    );
    let own = "0f5e2c8b7d1a9364e2c8b05a";
    room.chair(&["redirect", "--topic", own]);
    let mut attend = room.command(&["attend", "r"]);
    attend.env("MY_API_KEY", own);
    let _driver = Running::quiet(attend);
    let answers = room.round("Which key?");
    assert_eq!([&answers[0]["body"], &answers[1]["body"]], ["Use [API key] there.", "[API key]"]);
    assert!(!room.stored(".substrate").contains(&key()[13..22]));
}

#[test]
#[ignore = "needs the coding agents"]
fn each_coding_agent_sends_them_on_and_a_session_gets_them_once_needs_coding_agents() {
    let [png, pdf] = encoded();
    for agent in ["claude", "codex", "gemini", "acp"] {
        let (room, server) =
            (Room::new(agent), Server::start(|it| text(format!("Seen {}.", it.number))));
        let preset = ["--preset", agent, "--model", "mock"];
        room.add(agent, if agent == "acp" { &GEMINI_ACP } else { &preset });
        let _driver = coding_agents::attend(&room, &server);
        let answer = attach_all(&room).remove(0);
        assert_eq!(
            (&answer["kind"], &answer["unseen"]),
            (&json!("message"), &Value::Null),
            "{answer}"
        );
        room.round("And now?");
        let sent = server.requests().pop().unwrap().text();
        assert_contains(&sent, "And now?");
        assert_eq!(sent.matches(&png).count(), 1, "{agent}");
        assert_eq!(sent.matches(&pdf).count(), usize::from(agent != "codex"), "{agent}");
        assert_contains(&sent, "+limit = 2");
        room.assert_sound();
    }
}

#[test]
#[ignore = "needs the coding agents"]
fn a_coding_agent_goes_on_without_what_its_server_refuses_needs_coding_agents() {
    for preset in coding_agents::PRESETS {
        let [png, _] = encoded();
        let refusal =
            json!({"error": {"code": 400, "message": "this model does not support image input"}});
        let server = Server::start(move |request| match request.text().contains(&png) {
            true => Reply::Status(400, refusal.to_string()),
            false => text("Seen."),
        });
        let room = Room::new(preset);
        room.add(preset, &["--preset", preset, "--model", "mock"]);
        let _driver = coding_agents::attend(&room, &server);
        let answer = attach_all(&room).remove(0);
        assert_eq!(
            (&answer["body"], &answer["unseen"]),
            (&json!("Seen."), &json!(["red.png"])),
            "{answer}"
        );
    }
}
