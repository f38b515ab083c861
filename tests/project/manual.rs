//! The manual is true of the binary. A page's `sh` blocks are run in order; its `bash` blocks need
//! a terminal, a key or a server, so they are only parsed. UPDATE_DOCS=1 writes generated pages.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use substrate_test_support::{Project, Ran, hold_page, project, read_source, source};

use crate::files;

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let paths = files("docs", "md").into_iter().chain([source("README.md")]);
    paths.map(|path| (path.clone(), read_source(path)))
}

fn blocks(page: &str, language: &str) -> String {
    let (mut code, mut inside) = (String::new(), false);
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                inside = &*info == language
            }
            Event::Text(text) if inside => code += &text,
            _ => inside = false,
        }
    }
    code
}

#[test]
fn the_command_reference_is_current() {
    hold_page("docs/commands.md", &project!().run(&["reference"]).ok());
}

#[test]
#[ignore = "needs jq and curl"]
fn the_commands_on_each_page_work_needs_shell_tools() {
    let mut scripts = 0;
    for (path, page) in pages() {
        let (project, script) = (project!(), blocks(&page, "sh"));
        let ran = Ran::from(project.shell(&format!("set -x\n{script}")).output().unwrap());
        assert_eq!(ran.status, Some(0), "{}:\n{}", path.display(), ran.stderr);
        scripts += usize::from(!script.is_empty());
    }
    assert!(scripts > 1);
}

/// With `--help` last, a command stops there, having refused any subcommand or option before it
/// that does not exist.
fn assert_known(project: &Project, part: &str, place: &Path) {
    let part = part.trim_start().trim_start_matches("while ").trim_start_matches("do ");
    // Two spaces set off a remark, in the examples of the help.
    let command = part.strip_prefix("substrate ").and_then(|command| command.split("  ").next());
    let Some(Ok(words)) = command.map(shell_words::split) else { return };
    let mut words: Vec<_> =
        words.iter().map(String::as_str).take_while(|word| *word != "--").collect();
    if words.first() != Some(&"help") {
        words.push("--help");
    }
    let ran = project.run(&words);
    let unknown = ran.stderr.contains("unexpected argument")
        || ran.stderr.contains("unrecognized subcommand");
    assert!(!unknown, "{}: {part}\n{}", place.display(), ran.stderr);
}

/// On the pages, and among the examples in each command's help.
#[test]
fn the_commands_that_cannot_run_here_exist() {
    let project = project!();
    let mut scripts: Vec<_> = pages().map(|(path, page)| (path, blocks(&page, "bash"))).collect();
    let reference = read_source("docs/commands.md");
    for row in reference.lines().filter_map(|line| line.strip_prefix("| `")) {
        let command = row.split(['`', '<', '[']).next().unwrap();
        let words: Vec<_> = command.split_whitespace().chain(["--help"]).collect();
        let help = project.run(&words).ok();
        scripts.extend(help.split_once("\nExample").map(|(_, rest)| (command.into(), rest.into())));
    }
    assert!(scripts.len() > 100);
    for (place, script) in scripts {
        let parts = script.lines().flat_map(|it| it.split(['|', '>', ';', '&', '(', ')', '\\']));
        parts.for_each(|part| assert_known(&project, part, &place));
    }
}

/// In the manual's sentences, and in the program's own hints.
#[test]
fn the_commands_that_are_named_in_passing_exist() {
    let code = ["cli", "rooms/src", "tui/src", "engine"].into_iter().flat_map(|it| files(it, "rs"));
    let mut named = BTreeMap::new();
    for (path, text) in pages().chain(code.map(|path| (path.clone(), read_source(path)))) {
        for rest in text.split("`substrate ").skip(1) {
            let command = rest
                .split(['`', '|', '"', '\\', '\n'])
                .next()
                .unwrap()
                .replace(['[', ']', '…'], "");
            // A blank in the place of the command's name could be any.
            if !command.starts_with('{') && command != "help COMMAND" {
                named.insert(format!("substrate {command}"), path.clone());
            }
        }
    }
    let project = project!();
    assert!(named.len() > 50);
    named.iter().for_each(|(command, path)| assert_known(&project, command, path));
}

/// The headings of a page, as links name them.
fn anchors(page: &str) -> Vec<String> {
    let (mut headings, mut inside) = (Vec::<String>::new(), false);
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::Heading { .. }) => {
                inside = true;
                headings.push(String::new());
            }
            Event::End(TagEnd::Heading(_)) => inside = false,
            Event::Text(text) | Event::Code(text) if inside => {
                *headings.last_mut().unwrap() += &text
            }
            _ => {}
        }
    }
    let is_dropped = |c: char| !c.is_alphanumeric() && !"-_".contains(c);
    headings.iter().map(|it| it.to_lowercase().replace(' ', "-").replace(is_dropped, "")).collect()
}

#[test]
fn every_link_leads_somewhere_and_every_page_is_linked() {
    let mut linked = Vec::new();
    for (path, page) in pages() {
        for event in Parser::new(&page) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                continue;
            };
            if dest_url.contains("://") {
                continue;
            }
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let is_there = target.exists()
                && (anchor.is_empty() || anchors(&read_source(&target)).contains(&anchor.into()));
            assert!(is_there, "{} links to {dest_url}", path.display());
            linked.extend((!file.is_empty()).then(|| target.canonicalize().unwrap()));
        }
    }
    for page in files("docs", "md") {
        assert!(
            linked.contains(&page.canonicalize().unwrap()),
            "nothing links to {}",
            page.display()
        );
    }
}

#[test]
fn completions_and_man_pages_know_the_options() {
    let project = project!();
    for shell in ["bash", "zsh", "fish"] {
        assert!(project.run(&["completions", shell]).ok().contains("deadline"));
    }
    project.run(&["man-pages", "."]).ok();
    assert!(project.read("substrate-new.1").contains("deadline"));
}

#[test]
fn a_guessed_command_points_to_the_real_one() {
    let project = project!();
    for (typed, meant) in [
        (&["archive", "api"][..], "`substrate room archive`"),
        (&["room", "list"], "`substrate rooms`"),
        (&["Is this safe?"], "`substrate ask"),
    ] {
        let ran = project.run(typed);
        assert!(ran.status == Some(2) && ran.stderr.contains(meant), "{ran:?}");
    }
}

#[test]
fn the_help_opens_with_ask_and_keeps_most_commands_one_step_away() {
    let project = project!();
    let short = project.run(&["--help"]).ok();
    assert!(short.lines().nth(1).unwrap().contains("substrate ask"), "{short}");
    assert!(short.contains("  doctor") && !short.contains("  verify"), "{short}");
    assert!(short.contains("substrate help --all"), "{short}");
    assert!(short.lines().all(|line| line.chars().count() <= 80), "{short}");
    assert!(project.run(&["help", "--all"]).ok().contains("  verify"));
}
