//! Files read the same however people and their editors save them.

use serde_json::json;
use substrate_test_support::{assert_has, project};

use crate::{ROOM_YAML, after_one_round, api, bodies, entry_path, say, status};

fn ways_to_save(text: &str) -> Vec<Vec<u8>> {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        format!("\u{feff}{text}").into(),
        format!("{text}\n \n\n").into(),
        text.trim_end().into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ]
}

#[test]
fn a_file_to_post() {
    let project = api(&[]);
    let text = "Café 日本\n\n    code\n";
    for (saved, who) in ways_to_save(text).into_iter().zip(["chair", "a", "b"].iter().cycle()) {
        project.write("text.md", saved);
        assert_eq!(
            project.json(&["say", "api", "--file", "text.md", "--as", who])["body"],
            text.trim_end()
        );
    }
    project.write("text.md", b"caf\xe9");
    assert_has(
        &project.error(&["say", "api", "--file", "text.md", "--as", "a"], 2)["message"],
        "Latin-1",
    );
}

#[test]
fn an_entry_a_checkpoint_and_the_space_file() {
    let project = api(&[]);
    say(&project, "chair", "Café\n\n---\nauthor: b\n---");
    let seen =
        || (status(&project), project.json_lines(&["read", "api"]), project.json(&["verify"]));
    let clean = seen();
    for path in [&entry_path(1), &entry_path(2), ROOM_YAML, ".substrate/space.yaml"] {
        let text = project.read(path);
        let spaced = format!("\n\n{}", text.replacen("\nturn:", "\n\n# A note\nturn:  ", 1));
        for saved in ways_to_save(&text).into_iter().chain([spaced.into()]) {
            project.write(path, saved);
            assert_eq!(seen(), clean, "{path}");
        }
    }
    say(&project, "a", "Still writable");
}

#[test]
fn a_template() {
    let project = project!();
    let text = "topic: Café\norder: Rotate\nseats: [no, 007]\nroles:\n  NO: Doubt.\nopening: |\n  One\n  Two\nsteps:\n  - prompt: Ship?\n    options: [yes, no]\n";
    for (index, saved) in ways_to_save(text).into_iter().enumerate() {
        project.write("plan.yaml", saved);
        let opened = project.json(&["new", &format!("r{index}"), "--template", "plan.yaml"]);
        assert_eq!(
            json!([
                opened["topic"],
                opened["order"],
                opened["seats"],
                opened["roles"],
                opened["body"],
                opened["plan"][0]["options"]
            ]),
            json!(["Café", "rotate", ["no", "007"], [{"seat": "no", "role": "Doubt."}], "One\nTwo", ["yes", "no"]])
        );
    }
}

#[test]
fn a_name_with_its_accents_apart() {
    let project = project!();
    project.json(&["new", "café", "--topic", "T", "--seats", "a", "--as", "Zoë"]);
    let rooms = project.path().join(".substrate/rooms");
    std::fs::rename(rooms.join("café"), rooms.join("cafe\u{301}")).unwrap();
    assert_eq!(project.json(&["say", "CAFÉ", "Hi", "--as", "zoe\u{308}"])["author"], "Zoë");
}

#[test]
fn litter_is_ignored() {
    let project = after_one_round();
    let entries = project.path().join(".substrate/rooms/api/entries");
    std::os::unix::fs::symlink("nobody@nowhere", entries.join(".#000002.md")).unwrap();
    for litter in [
        "._000002.md",
        "000002.md~",
        "000005 (conflicted copy).md",
        ".DS_Store",
        "../../.DS_Store",
        "../../notes",
    ] {
        std::fs::write(entries.join(litter), b"\0\xff").unwrap();
    }
    say(&project, "chair", "Four");
    assert_eq!(bodies(&project, "api"), ["One", "Two", "Three", "Four"]);
    assert_eq!(project.json_lines(&["verify"]).len(), 1);
}
