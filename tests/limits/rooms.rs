//! What is typed into a room. Each limit is tried from both sides.

use serde_json::json;
use substrate_rooms::{EntryFile, Space};
use substrate_test_support::samples::PNG;
use substrate_test_support::text;

use crate::case::{Case, MIB, numbers};

fn new<'a>(room: &'a str, options: &[&'a str]) -> Vec<&'a str> {
    let given = |flag| options.contains(&flag);
    let topic: &[&str] = if given("--topic") { &[] } else { &["--topic", "T"] };
    let seats: &[&str] = if given("--seats") { &[] } else { &["--seats", "a"] };
    [&["new", room, "--moderator", "chair"], topic, seats, options].concat()
}

fn chair<'a>(act: &[&'a str]) -> Vec<&'a str> {
    [&[act[0], "r", "--as", "chair"], &act[1..]].concat()
}

#[test]
fn body() {
    let case = Case::of("A message, brief, question or decision", "1 MiB");
    case.write("over", "x".repeat(MIB + 1));
    for file in ["over", "/dev/zero"] {
        case.refuses(&new("x", &["--brief", file]), "1 MiB", "Shorten");
        case.refuses(&chair(&["say", "--file", file]), "1 MiB", "Shorten");
    }
    let piped = case.run_with_input(&chair(&["say"]), &[b'x'; MIB + 1]);
    let kept = case.path().join(".substrate/local/unsent/r").read_dir().unwrap().next().unwrap();
    assert_eq!((piped.status, kept.unwrap().metadata().unwrap().len()), (Some(2), MIB as u64 + 1));
    case.write("full", "x".repeat(MIB));
    case.chair(&["say", "--file", "full"]);
}

#[test]
fn name() {
    let case = Case::of("A room's or seat's name", "64 characters");
    let name = "é".repeat(65);
    case.refuses(&new(&name, &[]), "64 characters", "up to 64");
    case.refuses(&new("x", &["--seats", &name]), "64 characters", "up to 64");
    case.json(&new(&name[2..], &["--seats", &name[2..]]));
}

#[test]
fn line() {
    let case = Case::of("A topic, prompt or poll question", "4,096 bytes");
    let line = "x".repeat(4097);
    case.write("t.yaml", format!("steps: [{{prompt: {line}}}]"));
    for arguments in [
        new("x", &["--topic", &line]),
        new("x", &["--template", "t.yaml"]),
        chair(&["poll", &line, "--options", "a,b"]),
    ] {
        case.refuses(&arguments, "4097 bytes, and the limit is 4096", "Shorten");
    }
    case.json(&new("x", &["--topic", &line[1..]]));
}

#[test]
fn seats() {
    let case = Case::of("Seats", "500");
    case.refuses(&new("x", &["--seats", &numbers(501)]), "500 seats", "room");
    case.json(&new("x", &["--seats", &numbers(500)]));
    case.refuses(&["seat", "add", "x", "more", "--as", "chair"], "500 seats", "room");
}

#[test]
fn options() {
    let case = Case::of("Options in a poll", "100, of 255 bytes each");
    let long = format!("a,{}", "x".repeat(256));
    case.refuses(&chair(&["poll", "Q", "--options", &numbers(101)]), "limit is 100", "Shorten");
    case.refuses(&chair(&["poll", "Q", "--options", &long]), "limit is 255", "Shorten");
    case.chair(&["poll", "Q", "--options", &format!("{},{}", numbers(99), &long[3..])]);
}

#[test]
fn decisions() {
    let case = Case::of("Decisions", "10,000");
    let mut previous = String::new();
    let entries = (1..=10_000).map(|seq| {
        let mut fields = json!({"seq": seq, "author": "chair", "at": "2027-01-01T00:00:00.000Z"});
        let own = match seq {
            1 => json!({"kind": "open", "turn": 0, "topic": "T", "seats": ["a"]}),
            _ => json!({"kind": "decision", "turn": 1}),
        };
        let fields = fields.as_object_mut().unwrap();
        fields.extend(own.as_object().unwrap().clone());
        let entry = EntryFile::seal(&previous, fields.clone(), "So.".into());
        previous.clone_from(&entry.hash);
        Ok((entry, Vec::new()))
    });
    Space::find(&case.path()).unwrap().create_room(&"full".parse().unwrap(), entries).unwrap();
    let decide = ["decide", "full", "One more.", "--as", "chair"];
    assert_eq!(text(&case.json(&decide)["kind"]), "decision");
    case.refuses(&decide, "10000", "room");
}

#[test]
fn cites() {
    let case = Case::of("Entries that a decision cites", "1,000");
    case.refuses(&chair(&["decide", "D", "--cites", &numbers(1001)]), "limit is 1000", "Shorten");
}

#[test]
fn template() {
    let case = Case::of("Steps in a template; its roles together", "20; 128 KiB");
    let new = new("x", &["--template", "t.yaml", "--seats", "a,b"]);
    let write = |steps, role_bytes| {
        let roles = json!({"a": "x".repeat(64 << 10), "b": "x".repeat(role_bytes)});
        let steps = vec![json!({"prompt": "Go."}); steps];
        case.write(
            "t.yaml",
            json!({"seats": ["a", "b"], "roles": roles, "steps": steps}).to_string(),
        );
    };
    write(21, 1);
    case.refuses(&new, "21 steps, and the limit is 20", "Shorten");
    write(1, (64 << 10) + 1);
    case.refuses(&new, "limit is 131072", "Shorten");
    write(20, 64 << 10);
    case.json(&new);
}

#[test]
fn time() {
    let case = Case::of("A deadline, time budget or time-out", "10 years");
    for arguments in [
        new("x", &["--deadline", "11y"]),
        chair(&["budget", "--time", "11y"]),
        chair(&["wait", "--timeout", "11y"]),
    ] {
        case.refuses(&arguments, "ten years", "like 90s");
    }
    case.json(&new("x", &["--deadline", "9y"]));
}

#[test]
fn search() {
    let case = Case::of("Search text", "1,024 bytes");
    case.refuses(&["search", &"x".repeat(1025)], "1024", "Shorten");
    case.json_lines(&["search", &"x".repeat(1024)]);
}

#[test]
fn attachment() {
    let case = Case::of("An attached text; an image or a PDF", "1 MiB; 10 MiB");
    let image = |bytes| [PNG, &vec![0; bytes - PNG.len()]].concat();
    case.write("over.txt", "x".repeat(MIB + 1));
    case.write("over.png", image(10 * MIB + 1));
    for file in ["over.txt", "over.png", "/dev/zero"] {
        case.refuses(&chair(&["say", "Hi", "--attach", file]), "10 MiB", "only the part");
    }
    // Stored, each of these lines takes the most room that a line can.
    case.write("full.txt", format!("x\n{}", " \n".repeat(MIB / 2 - 1)));
    case.write("full.png", image(10 * MIB));
    case.chair(&["say", "Hi", "--attach", "full.txt", "--attach", "full.png"]);
}

#[test]
fn attachments() {
    let case = Case::of("An entry's attachments", "20, of 20 MiB together");
    case.write("small", "x");
    case.write("large", [PNG, &vec![0; 7 * MIB]].concat());
    let say = |file, count| chair(&[vec!["say", "Hi"], ["--attach", file].repeat(count)].concat());
    case.refuses(&say("small", 21), "20 files", "fewer");
    case.refuses(&say("large", 3), "20 MiB", "smaller");
    case.json(&say("small", 20));
}

#[test]
fn seats_of_an_ask() {
    let case = Case::of("Seats of an `ask`, samples included", "64");
    case.json(&["agent", "add", "a", "--", "echo", "ANSWER: 1"]);
    case.refuses(&["ask", "Why?", "--with", "a", "--samples", "65"], "64", "fewer");
}
