//! The shape of the code, as docs/architecture.md states it.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use substrate_test_support::{read_source, source};

use crate::files;

/// From the page's table: each library's folder, and the crates of ours that it may use.
fn libraries() -> Vec<(String, Vec<String>)> {
    let page = read_source("docs/architecture.md");
    let table = page.split("\n## ").find(|part| part.starts_with("The crates")).unwrap();
    let rows = table.lines().filter(|line| line.starts_with("| `") && !line.starts_with("| `cli`"));
    rows.map(|row| {
        let cells: Vec<_> = row.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect();
        (cells[1].into(), cells[3].split(", ").map(Into::into).collect())
    })
    .collect()
}

/// The libraries' files that have one of these words outside comments and tests.
fn files_with(words: &[&str]) -> Vec<PathBuf> {
    let has_one = |path: &PathBuf| {
        let text = read_source(path);
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        code.filter(|line| !line.trim_start().starts_with("//"))
            .any(|line| words.iter().any(|word| line.contains(word)))
    };
    let all = libraries().into_iter().flat_map(|(folder, _)| files(folder + "/src", "rs"));
    all.filter(has_one).map(|path| path.strip_prefix(source("")).unwrap().into()).collect()
}

#[track_caller]
fn assert_only_in(places: &[&str], words: &[&str]) {
    let mut found = files_with(words);
    found.retain(|path| !places.iter().any(|place| path.starts_with(place)));
    assert!(found.is_empty(), "one of {words:?} is in {found:?}");
}

#[test]
fn dependencies_point_one_way() {
    let metadata = Command::new(env!("CARGO"))
        .args(["metadata", "--no-deps", "--format-version=1"])
        .current_dir(source(""))
        .output();
    let metadata: Value = serde_json::from_slice(&metadata.unwrap().stdout).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    // The binary and the tests' support may use anything.
    assert_eq!(packages.len(), libraries().len() + 2, "a crate is missing from the page");
    for (folder, allowed) in libraries() {
        let name = format!("substrate-{}", folder.trim_start_matches("engine/"));
        let package = packages.iter().find(|package| package["name"] == name).unwrap();
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        for dependency in dependencies.filter(|it| it["kind"] != "dev") {
            let used = dependency["name"].as_str().unwrap();
            let is_allowed = match used {
                "serde_yaml" => folder == "engine/text",
                "ratatui" | "crossterm" => folder == "tui" || folder == "themes",
                "clap" | "indicatif" => false,
                _ => used
                    .strip_prefix("substrate-")
                    .is_none_or(|ours| allowed.iter().any(|it| it == ours)),
            };
            assert!(is_allowed, "{name} uses {used}");
        }
    }
}

#[test]
fn libraries_do_not_print() {
    assert_only_in(&[], &["println!(", "print!("]);
    // The themes only ask what the terminal can show.
    let at_the_terminal = ["tui", "themes/src/terminal.rs"];
    assert_only_in(&at_the_terminal, &["io::stdout", "io::stderr", "Stdio::inherit"]);
    assert_only_in(&["tui/src/app"], &["process::exit"]);
}

#[test]
fn only_the_themes_name_a_colour() {
    assert!(!files_with(&["Color"]).is_empty());
    assert_only_in(&["themes"], &["Color"]);
}

/// Else `tests/run` would run it, and it would fail, on a machine that lacks the thing.
#[test]
fn each_ignored_test_is_named_for_a_thing_that_has_a_setup_script() {
    let things = files("tests/setup", "sh");
    let marks: Vec<_> =
        things.iter().map(|it| format!("needs_{}", it.file_stem().unwrap().display())).collect();
    let folders = libraries().into_iter().map(|(folder, _)| folder).chain(["tests".into()]);
    for path in folders.flat_map(|folder| files(folder, "rs")) {
        let text = read_source(&path);
        let mut lines = text.lines().map(str::trim_start);
        while lines.any(|line| line.starts_with("#[ignore")) {
            let test = lines.find(|line| line.contains("fn ")).unwrap();
            assert!(marks.iter().any(|mark| test.contains(mark)), "{}: {test}", path.display());
        }
    }
}
