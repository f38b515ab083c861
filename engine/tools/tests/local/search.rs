//! List, Glob and Grep.

use cap_std::fs::Dir;
use serde_json::json;

use crate::Bench;

fn tree() -> Bench {
    let bench = Bench::new();
    bench.put(".gitignore", "\u{feff}target/\r\n*.log\r\n");
    bench.put("src/.gitignore", "!keep.log\n/made.rs\n");
    let sources = ["src/b.rs", "src/a/x.rs", "src/a.rs", "src/made.rs", "src/a/made.rs", "top.rs"];
    for path in sources.into_iter().chain(["target/t.rs", "src/keep.log", "src/drop.log"]) {
        bench.put(path, "one\r\nneedle\r\n");
    }
    bench
}

#[test]
fn results_are_sorted_and_honour_gitignore() {
    let bench = tree();
    let glob = |input| bench.call("Glob", input).paths.unwrap();
    let all = ["src/a.rs", "src/a/made.rs", "src/a/x.rs", "src/b.rs", "top.rs"];
    assert_eq!(glob(json!({"pattern": "**/*.rs"})), all);
    assert_eq!(glob(json!({"pattern": "*.rs"})), ["top.rs"]);
    assert_eq!(glob(json!({"pattern": "/workspace/src/{a,b}.rs"})), ["src/a.rs", "src/b.rs"]);
    assert_eq!(glob(json!({"pattern": "*.log", "path": "src"})), ["src/keep.log"]);
    assert!(glob(json!({"pattern": "nowhere/*"})).is_empty());
    assert_eq!(bench.ok("List", json!({"path": "src"})), ".gitignore\na.rs\na/\nb.rs\nkeep.log");
    assert_eq!(bench.ok("List", json!({"path": "target"})), "t.rs");
    assert_eq!(bench.refusal("List", json!({"path": "nowhere"})), "not_found");
}

#[test]
fn grep_gives_path_line_and_text_and_skips_binary_files() {
    let bench = tree();
    bench.put("src/a/blob", b"\0\nneedle\n");
    let found = bench.ok("Grep", json!({"pattern": "^ne+dle$", "path": "src/a"}));
    assert_eq!(found, "src/a/made.rs:2:needle\nsrc/a/x.rs:2:needle");
    assert_eq!(bench.ok("Grep", json!({"pattern": "one", "path": "top.rs"})), "top.rs:1:one");
    assert_eq!(bench.refusal("Grep", json!({"pattern": "("})), "bad_pattern");
    assert_eq!(bench.refusal("Glob", json!({"pattern": "["})), "bad_pattern");
}

#[test]
fn a_search_sees_every_change_made_just_before_it() {
    let bench = Bench::new();
    for round in 0..60 {
        bench.put(&format!("d/{round}"), "");
        bench.put(".gitignore", format!("{:<2}", round / 2 + 1));
        let expected = round + 1 - usize::from(round > 0);
        for _ in 0..50 {
            assert_eq!(
                bench.call("Glob", json!({"pattern": "d/*"})).paths.unwrap().len(),
                expected
            );
        }
    }
}

#[test]
fn too_many_results_are_cut_and_marked() {
    let bench = Bench::with(json!({"maxOutputBytes": 20}));
    (10..40).for_each(|n| bench.put(&format!("f{n}"), ""));
    let outcome = bench.call("List", json!({}));
    assert!(outcome.truncated && outcome.output.ends_with("Narrow the search.]"));
    assert_eq!(outcome.paths.unwrap().len(), 5);
}

#[test]
fn the_time_limit_holds_inside_one_large_file() {
    let bench = Bench::with(json!({"maxDurationMs": 1}));
    bench.put("data", "a line of words\n".repeat(2 << 20));
    for path in [".", "data"] {
        assert_eq!(bench.refusal("Grep", json!({"pattern": r"\w\d", "path": path})), "timed_out");
    }
}

/// Too long a path closes a folder to root too.
#[test]
fn a_folder_that_cannot_be_listed_is_not_passed_over_in_silence() {
    let bench = Bench::new();
    let mut dir = Dir::open_ambient_dir(&bench.root, cap_std::ambient_authority()).unwrap();
    for name in vec!["d".repeat(250); 20] {
        dir.create_dir(&name).unwrap();
        dir = dir.open_dir(&name).unwrap();
    }
    dir.write("f", "needle").unwrap();
    for (tool, pattern) in [("Grep", "needle"), ("Glob", "**/f")] {
        let output = bench.ok(tool, json!({"pattern": pattern}));
        assert!(output.contains("1 of the folders could not be searched"), "{output}");
    }
}
