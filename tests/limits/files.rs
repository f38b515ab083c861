//! Files that are too large, too deep or without end.

use std::fs;
use std::os::unix::fs::symlink;

use substrate_test_support::text;

use crate::case::{Case, MIB, has};

#[test]
fn yaml() {
    let case = Case::of(
        "Any YAML file: a template, topology, theme, `agents.yaml`, `keys.yaml` or `room.yaml`",
        "1 MiB, 64 levels, no aliases",
    );
    case.write("../home/.config/substrate/theme", "dark");
    let aliases = (1..30).fold("a0: &a0 [x, x]\n".to_owned(), |text, level| {
        format!("{text}a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1)
    });
    for (contents, cause) in [
        (aliases, "aliases are not allowed; write the value out"),
        ("[".repeat(500_000), "deeper than 64 levels"),
        ("#".repeat(MIB + 1), "1048576 bytes"),
    ] {
        let template = ["new", "x", "--topic", "T", "--template", "file.yaml"];
        let or_shorten = |cure| if contents.len() > MIB { "Shorten" } else { cure };
        for (path, arguments, cure) in [
            ("file.yaml", &template[..], or_shorten("A template has")),
            ("file.yaml", &["topology", "check", "file.yaml"], or_shorten("indents")),
            (".substrate/agents.yaml", &["agent", "list"], or_shorten("Each agent is")),
            (".substrate/space.yaml", &["rooms"], "Restore it"),
            (".substrate/rooms/r/room.yaml", &["status", "r"], "repair"),
        ] {
            let before = fs::read(case.path().join(path)).unwrap_or_default();
            case.write(path, &contents);
            case.refuses(arguments, cause, cure);
            case.write(path, before);
        }
        for path in
            ["../home/.config/substrate/keys.yaml", "../home/.config/substrate/themes/dark.yaml"]
        {
            let file = case.write(path, &contents);
            let ran = case.run(&["doctor"]);
            has(&(ran.stdout + &ran.stderr), cause);
            fs::remove_file(file).unwrap();
        }
    }
}

#[test]
fn entry_file() {
    let case = Case::of("An entry's file", "10 MiB");
    let entry = case.path().join(".substrate/rooms/r/entries/000002.md");
    symlink("/dev/zero", &entry).unwrap();
    for command in ["status", "verify", "repair"] {
        case.refuses(&[command, "r"], "larger than the limit of 10485760", "substrate repair r");
    }
    fs::remove_file(entry).unwrap();
}

#[test]
fn record_line_and_payload() {
    let case = Case::of(
        "A line of a run's record, or a payload beside it",
        "What Substrate itself can write",
    );
    case.write(
        "t.yaml",
        "{producers: {p: {emit: {kind: k, data: '{{ \"x\" * 70000 }}'}}}, start: p}",
    );
    let record = case.path().join(text(&case.json(&["run", "t.yaml"])["record"]));
    for payload in record.with_file_name("blobs").read_dir().unwrap() {
        let payload = payload.unwrap().path();
        fs::remove_file(&payload).and_then(|()| symlink("/dev/zero", &payload)).unwrap();
    }
    case.refuses(&["replay", record.to_str().unwrap(), "--level", "1"], "hash", "estore");

    let record = fs::File::create(case.path().join("record.jsonl")).unwrap();
    std::os::unix::fs::FileExt::write_all_at(&record, b"\n", 1 << 30).unwrap();
    case.refuses(&["replay", "record.jsonl", "--level", "1"], "ine 1", "estore");
}
