//! Every block of a message reaches the model, or the call fails before anything is sent.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value, json};
use substrate_test_support::Ran;
use substrate_test_support::mock_model::{Server, text};

use crate::room::Room;

const APIS: [&[&str]; 5] = [
    &["--model", "openai/mock"],
    &["--model", "openai/mock", "--api", "responses"],
    &["--model", "anthropic/mock"],
    &["--model", "gemini/mock"],
    &["--model", "ollama/mock"],
];

fn send(room: &Room, server: &Server, api: &[&str], role: &str, block: &Value) -> Ran {
    let content = json!([{"type": "text", "text": "Look."}, block]);
    let model = json!({"model": "default", "messages": [{"role": role, "content": content}], "prompt": "Well?"});
    let file = json!({"name": "t", "producers": {"m": model}, "start": ["m"], "stop": {"after": "answer"}});
    room.write("t.yaml", file.to_string());
    room.run(&[&["run", "t.yaml", "--base-url", &server.url], api].concat())
}

/// Serves the bytes `image` at `/cat.png`, by way of a redirect. Gives its address.
fn image_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let status = match head[0].split(' ').nth(1) {
                Some("/cat.png") => "302 Found\r\nlocation: /moved",
                Some("/moved") => "200 OK\r\ncontent-type: image/png",
                _ => "404 Not Found",
            };
            let _ = write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\n\r\nimage");
        }
    });
    url
}

#[test]
fn an_image_reaches_each_api_by_its_address_or_as_its_bytes() {
    let (room, server) = (Room::new("a"), Server::start(|_| text("A cat.")));
    let (url, bytes) = (format!("{}/cat.png", image_server()), "aW1hZ2U=");
    let forms = [
        (json!({"type": "image", "url": url}), &*url),
        (json!({"type": "image_url", "image_url": {"url": url}}), &url),
        (json!({"type": "image", "source": {"type": "url", "url": url}}), &url),
        (json!({"type": "image", "media_type": "image/png", "data": bytes}), bytes),
        (json!({"type": "image", "url": format!("data:image/png;base64,{bytes}")}), bytes),
    ];
    for api in APIS {
        for (block, sent) in &forms {
            send(&room, &server, api, "user", block).ok();
            let sent = if api[1] == "ollama/mock" { bytes } else { sent };
            assert!(server.requests().pop().unwrap().text().contains(sent), "{api:?} {block}");
        }
    }
    let gone = json!({"type": "image", "url": url.replace("cat", "dog")});
    assert!(send(&room, &server, APIS[4], "user", &gone).stderr.contains("HTTP 404"));
}

#[test]
fn a_block_that_is_malformed_or_cannot_be_sent_is_an_error() {
    let (room, server) = (Room::new("a"), Server::start(|_| text("A cat.")));
    let image = json!({"type": "image", "media_type": "image/png", "data": "AA=="});
    for api in APIS {
        for (role, block, cause) in [
            ("user", json!({"type": "text", "txet": "Hi"}), "a malformed `text` block"),
            ("user", json!({"type": "image", "data": "AA=="}), "a malformed `image` block"),
            ("user", json!({"type": "image", "url": "cat.png"}), "not a web address"),
            ("user", json!({"type": "image", "media_type": "image/png", "data": "?"}), "base64"),
            ("user", json!({"type": "hologram"}), "a block of type `hologram`"),
            ("user", json!({"text": "Hi"}), "a block without a `type`"),
            (
                "user",
                json!({"type": "tool_use", "id": "1", "name": "Read", "input": {}}),
                "not the model's",
            ),
            ("system", image.clone(), "an image, but is not the user's"),
        ] {
            let ran = send(&room, &server, api, role, &block);
            assert!(ran.status != Some(0) && ran.stderr.contains(cause), "{block}: {ran:?}");
        }
    }
    assert_eq!(server.requests().len(), 0);
}
