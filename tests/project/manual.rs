//! The manual is true of the binary. A page's `sh` blocks are run in order; its `bash` blocks need
//! a terminal, a key or a server, so they are only parsed. UPDATE_DOCS=1 writes generated pages.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use substrate_test_support::{Project, Ran, hold_page, project};

use crate::{ROOT, files};

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let paths = files("docs", "md").into_iter().chain([Path::new(ROOT).join("README.md")]);
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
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
    hold_page(Path::new(ROOT).join("docs/commands.md"), &project!().run(&["reference"]).ok());
}

#[test]
#[ignore = "needs jq and curl"]
fn the_commands_on_each_page_work_needs_shell_tools() {
    let mut scripts = 0;
    for (path, page) in pages() {
        let (project, script) = (project!(), blocks(&page, "sh"));
        let search_path = format!(
            "{}:{}",
            project.binary.parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        let mut bash = Command::new("bash");
        bash.args(["-exc", &script]).current_dir(project.path()).stdin(Stdio::null());
        let ran = Ran::from(
            bash.env_clear().envs(project.environment()).env("PATH", search_path).output().unwrap(),
        );
        assert_eq!(ran.status, Some(0), "{}:\n{}", path.display(), ran.stderr);
        scripts += usize::from(!script.is_empty());
    }
    assert!(scripts > 1);
}

/// With `--help` last, a command stops there, having refused any subcommand or option before it
/// that does not exist.
fn assert_known(project: &Project, part: &str, source: &Path) {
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
    assert!(!unknown, "{}: {part}\n{}", source.display(), ran.stderr);
}

#[test]
fn the_commands_that_cannot_run_here_exist() {
    let project = project!();
    for (path, page) in pages() {
        let examples = if path.ends_with("commands.md") {
            blocks(&page, "text")
        } else {
            blocks(&page, "bash")
        };
        let is_example = |line: &&str| !path.ends_with("commands.md") || line.starts_with("  ");
        let parts = examples
            .lines()
            .filter(is_example)
            .flat_map(|line| line.split(['|', '>', ';', '&', '(', ')', '\\']));
        parts.for_each(|part| assert_known(&project, part, &path));
    }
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
            let file = dest_url.split('#').next().unwrap();
            if !file.is_empty() && !file.contains("://") {
                let target = path.with_file_name(file).canonicalize();
                linked
                    .push(target.unwrap_or_else(|_| panic!("{} links to {file}", path.display())));
            }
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
