//! Read, Write and Edit.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;
use substrate_tools::{Cancel, EffectKind, Rights, Toolbox};

use crate::{Bench, call};

fn edit(old: &str, new: &str) -> serde_json::Value {
    json!({"path": "f", "oldString": old, "newString": new})
}

#[test]
fn a_write_makes_folders_keeps_the_mode_and_records_hashes() {
    let bench = Bench::new();
    let first = bench.call("Write", json!({"path": "/workspace/a/b/run.sh", "content": "abc"}));
    let path = bench.root.join("a/b/run.sh");
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o750)).unwrap();
    let second = bench.call("Write", json!({"path": path, "content": "d"}));

    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o750);
    assert_eq!(path.parent().unwrap().read_dir().unwrap().count(), 1);
    let (first, second) = (&first.effects[0], &second.effects[0]);
    let abc = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!((first.kind, first.after.as_deref()), (EffectKind::Created, Some(abc)));
    assert_eq!((second.kind, &second.before), (EffectKind::Modified, &first.after));
}

#[test]
fn a_read_returns_the_text_as_it_is_and_says_when_it_cuts() {
    let bench = Bench::with(json!({"maxOutputBytes": 12}));
    bench.put("f", "\u{feff}a\r\nb\r\nc");
    assert_eq!(bench.ok("Read", json!({"path": "f"})), "\u{feff}a\r\nb\r\nc");
    assert_eq!(bench.ok("Read", json!({"path": "f", "offset": 2, "limit": 1})), "b\r\n");
    assert_eq!(bench.refusal("Read", json!({"path": "f", "offset": 4})), "bad_arguments");

    bench.put("f", "one\ntwo\nthree\nfour\n");
    let cut = bench.call("Read", json!({"path": "f"}));
    assert!(cut.truncated);
    assert_eq!(cut.output, "one\ntwo\n[Cut at 12 bytes. Go on with offset 3.]");
    bench.put("f", "a日本語日本語");
    assert!(
        bench.ok("Read", json!({"path": "f"})).starts_with("a日本語\n[Cut at 12 bytes, inside")
    );
    bench.put("f", b"caf\xe9");
    assert!(bench.ok("Read", json!({"path": "f"})).contains("not UTF-8"));
    bench.put("f", b"\x89PNG\0\0");
    assert_eq!(bench.refusal("Read", json!({"path": "f"})), "binary_file");
}

#[test]
fn a_named_pipe_or_folder_is_refused_without_waiting() {
    let bench = Bench::new();
    assert!(
        std::process::Command::new("mkfifo").arg(bench.root.join("f")).status().unwrap().success()
    );
    for path in ["f", "."] {
        assert_eq!(bench.refusal("Read", json!({"path": path})), "not_a_file");
        assert_eq!(bench.refusal("Write", json!({"path": path, "content": ""})), "not_a_file");
    }
}

#[test]
fn an_ambiguous_edit_is_refused_with_the_count() {
    let bench = Bench::new();
    bench.put("f", "x y x aaa");
    assert!(bench.call("Edit", edit("x", "z")).output.contains("2 times"));
    assert_eq!(bench.refusal("Edit", edit("aa", "z")), "ambiguous_edit");
    assert_eq!(bench.refusal("Edit", edit("q", "z")), "no_match");
    assert_eq!(bench.refusal("Edit", edit("", "z")), "bad_arguments");
    assert_eq!(bench.text("f"), "x y x aaa");
    bench.ok("Edit", json!({"path": "f", "oldString": "x", "newString": "$0", "replaceAll": true}));
    assert_eq!(bench.text("f"), "$0 y $0 aaa");
}

#[test]
fn an_edit_keeps_all_other_bytes_and_the_files_line_ends() {
    let bench = Bench::new();
    bench.put("f", b"\xef\xbb\xbfone\r\ntwo\r\ncaf\xe9");
    bench.ok("Edit", edit("one\ntwo", "1\n2\n3"));
    assert_eq!(std::fs::read(bench.root.join("f")).unwrap(), b"\xef\xbb\xbf1\r\n2\r\n3\r\ncaf\xe9");
    bench.put("f", "a\r\nb\nc\n");
    bench.ok("Edit", edit("b\nc", "B\nC"));
    assert_eq!(bench.text("f"), "a\r\nB\nC\n");
}

#[test]
fn an_edit_never_mixes_encodings_or_splits_a_character() {
    let bench = Bench::new();
    // `city = "表"` in Shift-JIS, whose second byte is a backslash, in Latin-1 and in ISO-2022-JP.
    let files: [&[u8]; 3] =
        [b"city = \"\x95\\\"", b"city = \"\xe9\\\"", b"city = \"\x1b$BI=\x1b(B\""];
    for bytes in files {
        bench.put("f", bytes);
        assert_eq!(bench.refusal("Edit", edit("city", "東京")), "not_utf8");
        assert_eq!(bench.refusal("Edit", edit("表", "x")), "not_utf8");
        assert_eq!(std::fs::read(bench.root.join("f")).unwrap(), bytes);
        bench.ok("Edit", edit("city", "town"));
    }
    bench.put("f", files[0]);
    assert_eq!(bench.refusal("Edit", edit("\\", "/")), "not_utf8");
}

#[test]
fn edits_of_one_file_through_separate_toolboxes_all_apply() {
    let bench = Bench::new();
    let lines =
        |word: &str| (0..60).map(|number| format!("{word} {number}.\n")).collect::<String>();
    bench.put("f", lines("old"));
    std::thread::scope(|threads| {
        for first in 0..3 {
            let tools = Toolbox::open(&bench.root, Rights::Write).unwrap();
            threads.spawn(move || {
                for number in (first..60).step_by(3) {
                    let input = edit(&format!("old {number}."), &format!("new {number}."));
                    let outcome = tools.call(&crate::call("Edit", input), &Cancel::default());
                    assert!(!outcome.is_error, "{outcome:?}");
                }
            });
        }
    });
    assert_eq!(bench.text("f"), lines("new"));
}

#[test]
fn thirty_two_edits_at_once_all_apply() {
    let bench = Bench::new();
    let lines = |word: &str| (0..32).map(|n| format!("<{word} {n}>\n")).collect::<String>();
    bench.put("f", lines("old"));
    std::thread::scope(|threads| {
        for n in 0..32 {
            let bench = &bench;
            threads.spawn(move || {
                bench.ok("Edit", edit(&format!("<old {n}>"), &format!("<new {n}>")))
            });
        }
    });
    assert_eq!(bench.text("f"), lines("new"));
}

#[test]
fn writes_at_once_form_one_chain_for_each_file() {
    let bench = Bench::new();
    let write = |n: usize| {
        bench.call("Write", json!({"path": format!("d/{}", n % 4), "content": n.to_string()}))
    };
    let effects: Vec<_> = std::thread::scope(|threads| {
        let writers: Vec<_> = (0..64).map(|n| threads.spawn(move || write(n))).collect();
        writers.into_iter().map(|writer| writer.join().unwrap().effects.remove(0)).collect()
    });
    for file in 0..4 {
        let mut state = None;
        for _ in 0..16 {
            let mut of_file = effects.iter().filter(|it| it.path == Some(format!("d/{file}")));
            state = of_file.find(|effect| effect.before == state).unwrap().after.clone();
        }
    }
}

#[test]
fn a_call_sent_again_returns_its_first_result() {
    let bench = Bench::new();
    bench.put("f", "x");
    let mut grow = call("Edit", edit("x", "xy"));
    let first = bench.tools.call(&grow, &Cancel::default());
    assert_eq!(bench.tools.call(&grow, &Cancel::default()), first);
    grow.input = edit("x", "z");
    assert_eq!(bench.tools.call(&grow, &Cancel::default()).error.unwrap().code, "id_reused");
    assert_eq!(bench.text("f"), "xy");
}

#[test]
fn no_path_or_link_leaves_the_workspace() {
    let bench = Bench::new();
    let outside = bench.scratch.path();
    std::fs::write(outside.join("there"), "mine").unwrap();
    symlink(outside.join("there"), bench.root.join("absolute")).unwrap();
    symlink("../missing", bench.root.join("dangling")).unwrap();
    symlink("..", bench.root.join("up")).unwrap();
    let there = outside.join("there").display().to_string();
    for path in
        ["../there", "a/../../there", "/workspace/../x", &there, "absolute", "dangling", "up/new"]
    {
        assert_eq!(bench.refusal("Write", json!({"path": path, "content": "x"})), "outside_roots");
        assert_eq!(bench.refusal("Read", json!({"path": path})), "outside_roots");
        assert_eq!(bench.refusal("Grep", json!({"path": path, "pattern": "m"})), "outside_roots");
    }
    assert_eq!(bench.ok("Grep", json!({"pattern": "mine"})), "No line matches.");
    assert_eq!(std::fs::read_to_string(outside.join("there")).unwrap(), "mine");
    assert_eq!(outside.read_dir().unwrap().count(), 2);
}

#[test]
fn a_link_inside_the_workspace_is_written_through() {
    let bench = Bench::new();
    symlink("/workspace/real", bench.root.join("link")).unwrap();
    symlink("loop", bench.root.join("loop")).unwrap();
    bench.ok("Write", json!({"path": "link", "content": "x"}));
    assert_eq!(bench.text("real"), "x");
    assert!(bench.root.join("link").is_symlink());
    assert_eq!(bench.refusal("Read", json!({"path": "loop"})), "io");
}

#[test]
fn git_is_read_only_and_secrets_are_hidden_by_any_name() {
    let bench = Bench::new();
    for path in [".git/config", ".substrate/notes", ".env.local", "deploy/id_rsa"] {
        bench.put(path, "planted");
    }
    symlink(".git", bench.root.join("git")).unwrap();
    symlink(".env.local", bench.root.join("settings")).unwrap();
    for path in [".git/hooks/pre-commit", ".GIT/config", "git/config", "sub/.git", "a/../.git/x"] {
        assert_eq!(bench.refusal("Write", json!({"path": path, "content": ""})), "read_only_path");
    }
    for path in [".substrate/notes", ".env.local", "settings", "deploy/id_rsa"] {
        assert_eq!(bench.refusal("Read", json!({"path": path})), "hidden_path");
        assert_eq!(bench.refusal("Write", json!({"path": path, "content": ""})), "hidden_path");
    }
    assert_eq!(bench.ok("Read", json!({"path": ".git/config"})), "planted");
    assert_eq!(bench.ok("Grep", json!({"pattern": "planted"})), "No line matches.");
    assert_eq!(bench.ok("List", json!({})), "deploy/\ngit\nsettings");
}

#[test]
fn roots_narrow_what_tools_read_and_write() {
    let bench = Bench::with(json!({"readRoots": ["/workspace/a/src"], "writeRoots": ["out"]}));
    for path in ["a/src/f", "a/srcs/f", "a/f", "top"] {
        bench.put(path, "text");
    }
    assert_eq!(bench.ok("Glob", json!({"pattern": "**"})), "a/src/f");
    assert_eq!(bench.refusal("Read", json!({"path": "a/srcs/f"})), "outside_roots");
    assert_eq!(bench.refusal("Write", json!({"path": "a/src/f", "content": ""})), "outside_roots");
    bench.ok("Write", json!({"path": "out/f", "content": ""}));
}

#[test]
fn rights_choose_the_tools_and_hold_for_the_others() {
    let bench = Bench::new();
    let reader = Toolbox::open(&bench.root, Rights::Read).unwrap();
    let names: Vec<_> = reader.tools().iter().map(|tool| tool.name()).collect();
    assert_eq!(names, ["Read", "List", "Glob", "Grep"]);
    for refused in [
        call("Write", json!({"path": "f", "content": ""})),
        call("Bash", json!({"command": "touch f"})),
    ] {
        assert!(reader.call(&refused, &Cancel::default()).is_error);
    }
    assert!(!bench.root.join("f").exists());
}

#[test]
fn wrong_arguments_are_named() {
    let bench = Bench::new();
    let misspelt = bench.call("Edit", json!({"path": "f", "old_string": "a", "newString": "b"}));
    assert!(misspelt.output.contains("Did you mean `oldString`?"), "{misspelt:?}");
    assert!(bench.call("Read", json!({"path": 3})).output.contains("at `path`"));
    assert_eq!(bench.refusal("Delete", json!({})), "unknown_tool");
}
