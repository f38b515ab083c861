//! Requests to a room that are too large or too frequent, and a server that answers without end.

use serde_json::{Value, json};
use substrate_test_support::http::{Answer, JSON, get, post};
use substrate_test_support::mock_model::{self, Reply};
use substrate_test_support::{Running, eventually, http, text};
use substrate_turns::{Act, Seat, Space};

use crate::case::{Case, MIB, endless_server, explains, has};

impl Case {
    /// The server, and the moderator's invite.
    fn serve(&self) -> (Running, String) {
        let mut serve = self.command(&["serve", "--listen", "0"]);
        serve.stderr(std::process::Stdio::null());
        let (server, _) = Running::ready(serve).unwrap();
        (server, self.invite("chair"))
    }

    fn invite(&self, seat: &str) -> String {
        text(&self.json(&["invite", "r", seat])["url"]).into()
    }

    fn head(&self) -> Value {
        self.json(&["status", "r"])["head"].take()
    }
}

#[track_caller]
fn refused(answer: Answer, status: u16, cause: &str, cure: &str) {
    assert_eq!(answer.status, status, "{answer:?}");
    explains(&answer.json()["error"], cause, cure);
}

#[test]
fn body() {
    let case = Case::of("A request's body", "7 MiB");
    let (_server, url) = case.serve();
    for route in ["say?turn=1", "mcp", "seat", "form?call=say"] {
        // The body is never sent, so the answer cannot have waited for it.
        let attached = if route == "seat" { 20 * MIB / 3 * 4 } else { 0 };
        let promised = format!("{JSON}Content-Length: {}\r\n", 7 * MIB + attached + 1);
        refused(
            http::send("POST", &format!("{url}/{route}"), &promised, b""),
            413,
            "MiB",
            "Shorten",
        );
    }
    refused(post(&format!("{url}/say?turn=1"), &"x".repeat(MIB + 1)), 413, "1 MiB", "Shorten");
    assert_eq!(case.head(), 1);

    // In JSON each of these takes six bytes.
    case.run_with_input(&["say", &url], &[1; MIB]).ok();
    assert_eq!(text(&case.json(&["read", "r"])["body"]).len(), MIB);
}

#[test]
fn url_and_head() {
    let case = Case::of("A URL; a request's head", "64 KiB; about 80 KiB");
    let (_server, url) = case.serve();
    let say = |length| format!("{url}/say?turn=1&text={}", "x".repeat(length));
    assert_eq!(get(&say(64 << 10)).status, 414);
    let header = format!("X-Padding: {}", "x".repeat(256 << 10));
    let unended = format!("{header}\r\nContent-Length: 0\r\n");
    assert_eq!(http::send("GET", &say(1), &unended, b"").status, 431);
    assert_eq!(case.head(), 1);
    assert_eq!(get(&say(63 << 10)).status, 200);
}

#[test]
fn arguments() {
    let case = Case::of("Arguments in a request", "64");
    let (_server, url) = case.serve();
    let more: String = (0..63).map(|number| format!("&a{number}=1")).collect();
    refused(get(&format!("{url}/say?turn=1&text=x{more}")), 400, "too many arguments", "%26");
    assert_eq!(case.head(), 1);
}

#[test]
fn rate() {
    let case = Case::of(
        "Requests on one invite",
        "50 a second, with a burst of 300 and 10 more for each new entry",
    );
    let (_server, url) = case.serve();
    let (eager, calm) = (format!("{url}/status"), case.invite("a"));
    let answers = (0..5000).map(|_| get(&eager));
    let (allowed, answer) = answers.enumerate().find(|(_, it)| it.status != 200).unwrap();
    assert!(allowed >= 300 && answer.headers.contains(&"retry-after: 1".into()));
    refused(answer, 429, "over 50 requests a second", "Wait a second");
    assert_eq!(get(&calm).status, 200);
    eventually("it may ask again", || (get(&eager).status == 200).then_some(()));
}

#[test]
fn open_requests() {
    let case = Case::of("Open requests on one invite", "32");
    let (_server, url) = (case.serve(), case.invite("a"));
    let mut waits = Vec::new();
    let answer = eventually("the invite has no request left", || {
        waits.push(http::begin("GET", &format!("{url}/wait?timeout=3000"), "", b""));
        Some(get(&format!("{url}/status"))).filter(|answer| answer.status != 200)
    });
    refused(answer, 429, "32 requests open", "Wait a second");
    // Waits that were broken off are forgotten.
    drop(waits);
    eventually("it has again", || (get(&url).status == 200).then_some(()));
}

#[test]
fn open_pages() {
    let limit = "64 times those two limits, so 2,048 open pages on one invite";
    let case = Case::of("Loading and following the invite page", limit);
    let (_server, url) = case.serve();
    let (now, mut pages) = (format!("{url}/live?now=yes"), Vec::new());
    substrate_gateway::allow_many_open_files();
    let answer = eventually("the invite has no page left", || {
        let answer = get(&now);
        if answer.status != 200 {
            return Some(answer);
        }
        let held = format!("{url}/live?cursor={}", text(&answer.json()["cursor"]));
        pages.extend((0..256).map(|_| http::begin("GET", &held, JSON, b"")));
        None
    });
    refused(answer, 429, "2048 requests open", "Wait a second");
    assert_eq!(get(&format!("{url}/status")).status, 200);
}

#[test]
fn catching_up() {
    let case = Case::of("Entries that an open invite page catches up on", "1,000");
    let (_server, url) = case.serve();
    let cursor = get(&format!("{url}/live")).json()["cursor"].take();
    let seat = Space::find(&case.path()).unwrap().seat("r", "chair".parse().ok()).unwrap();
    let after = |count| {
        let decide = |number| Act::Decide { text: format!("{number} of {count}"), cites: vec![] };
        (0..count).for_each(|number| drop(seat.act(decide(number).into()).unwrap()));
        get(&format!("{url}/live?now=yes&cursor={}", text(&cursor))).json()
    };
    has(text(&after(1000)["entries"]), "data-seq=\"2\"");
    has(text(&after(1)["earlier"]), "through=972");
}

#[test]
fn long_diff() {
    let case = Case::of("A diff on the invite page", "5,000 lines");
    let (_server, url) = case.serve();
    case.writing_turn("seq 6000 >numbers");
    let page = http::send("GET", &format!("{url}/diff?seq=3"), "Accept: text/html\r\n", b"").body;
    assert!(page.contains(">+4990<") && !page.contains(">+5000<"));
    has(&page, "more lines are left out. <code>substrate changes r 3</code>");
}

#[test]
fn steps() {
    let case = Case::of("A turn's steps through an invite", "100, and 16 KiB of its text");
    let long: &str = format!("{}end ", "y".repeat(20_000)).leak();
    let model = mock_model::Server::start(move |request| match request.number {
        ..51 => Reply::Step(
            "Next.",
            "Write",
            json!({"path": "n", "content": request.number.to_string()}),
        ),
        _ => Reply::Stall(long),
    });
    let options = ["--base-url", &model.url, "--tools", "write", "--max-calls", "60"];
    case.json(&[&["agent", "add", "a", "--model", "openai/mock"], &options[..]].concat());
    let (_driver, (_server, url)) = (Running::quiet(case.command(&["attend", "r"])), case.serve());
    case.chair(&["say", "Go."]);
    let shown = eventually("the text has come", || {
        let update = get(&format!("{url}/live")).json();
        Some(text(&update["present"]).to_owned()).filter(|it| it.contains("yyend"))
    });
    has(&shown, "… 2 before these");
    assert!(shown.contains(&"y".repeat(16_000)) && !shown.contains(&"y".repeat(16_385)));
}

#[test]
fn parts() {
    let case = Case::of("Parts of an answer", "1,000, of 1 MiB together");
    let (_server, url) = case.serve();
    let send = |place: &str, part: &str| post(&format!("{url}/say?turn=1&{place}"), part);
    refused(send("part=1&of=1001", "x"), 400, "`of`", "There may be 1000");
    let half = "x".repeat(MIB / 2);
    assert_eq!(send("part=1&of=2", &half).status, 200);
    refused(send("part=2&of=2", &format!("{half}x")), 413, "1 MiB", "Shorten");
    assert_eq!(case.head(), 1);
}

#[test]
fn page() {
    let case = Case::of("A page", "About 8 KB; 256 KiB as JSON");
    let (_server, url) = case.serve();
    (0..4).for_each(|_| drop(case.chair(&["decide", &"x".repeat(100_000)])));
    let page = http::fetch(&format!("{url}/read"));
    assert!(page.len() < 10_000);
    ["To read on, fetch", "&after=1"].iter().for_each(|words| has(&page, words));
    let page = get(&format!("{url}/read"));
    assert!(page.body.len() < 310_000 && page.json()["more"] == true);
    let rest = get(&format!("{url}/read?after={}", page.json()["cursor"])).json();
    assert_eq!(rest["entries"].as_array().unwrap().last().unwrap()["seq"], 5);
}

#[test]
fn mcp_line() {
    let case = Case::of("An MCP line on standard input", "16 MiB");
    let client = json!({"name": "test", "version": "1"});
    let greeting =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let say =
        |text: &str| json!({"name": "say", "arguments": {"room": "r", "turn": 1, "text": text}});
    let lines = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": greeting}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": say("LONG")}),
        json!({"jsonrpc": "2.0", "id": 3, "method": "tools/call", "params": say("Short.")}),
    ];
    let input =
        lines.map(|line| format!("{line}\n")).concat().replace("LONG", &"x".repeat(16 * MIB));
    let printed = case.run_with_input(&["mcp", "--as", "chair"], input.as_bytes()).ok();
    has(printed.lines().find(|line| line.contains(r#""id":2"#)).unwrap(), "Invalid request");
    assert_eq!(case.json(&["read", "r"])["body"], "Short.");
}

#[test]
fn servers_answer() {
    let case = Case::of("What a room's server answers", "64 MiB");
    let server = endless_server("content-type: application/json", &" ".repeat(1000));
    let url = format!("{server}/s/{}", "0".repeat(32));
    case.refuses(&["status", &url], "over 64 MiB", "room's host");
}
