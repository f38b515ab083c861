//! The pages about runs are true of the binary. In a `console` block each `$` line is run, and must
//! print the lines under it in order, where `…` stands for any text. A `yaml` block that opens with
//! `# FILE` is saved as that file first, `RUN` is the newest run, and `docs/` is the repository's.

use substrate_test_support::{Project, project, read_source, source, text};

fn page(name: &str) -> String {
    read_source(format!("docs/{name}"))
}

fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

fn matches(shown: &str, printed: &str) -> bool {
    let mut rest = printed;
    let found = shown
        .split('…')
        .map(str::trim)
        .all(|piece| rest.split_once(piece).map(|(_, after)| rest = after).is_some());
    found && (shown.ends_with('…') || rest.trim().is_empty())
}

fn check_session(project: &Project, session: &str) -> usize {
    let commands: Vec<&str> = session.strip_prefix("$ ").unwrap().split("\n$ ").collect();
    for command in &commands {
        let (line, shown) = command.split_once('\n').unwrap_or((command, ""));
        let newest = project.json_lines(&["runs"]).first().map(|run| text(&run["run"]).to_owned());
        let words = shell_words::split(&line.replace("RUN", &newest.unwrap_or_default())).unwrap();
        let words: Vec<String> = (words.into_iter().skip(1))
            .map(|it| if it.starts_with("docs/") { source(it).display().to_string() } else { it })
            .collect();
        let ran = project.run(&words.iter().map(String::as_str).collect::<Vec<_>>());
        let all = ran.stdout + &ran.stderr;
        let mut printed = all.lines();
        for shown in shown.lines().filter(|shown| shown.trim() != "…") {
            assert!(
                printed.any(|printed| matches(shown, printed)),
                "$ {line}\nlacks: {shown}\n{all}"
            );
        }
    }
    commands.len()
}

#[test]
fn each_page_shows_what_the_binary_prints() {
    for name in
        ["first-topology.md", "runs.md", "topologies.md", "walkthroughs.md", "adding-a-topology.md"]
    {
        let (project, page, mut commands) = (project!(), page(name), 0);
        for (language, block) in blocks(&page) {
            match (language, block.strip_prefix("# ").and_then(|rest| rest.lines().next())) {
                ("yaml", Some(file)) => _ = project.write(file, block),
                ("console", _) => commands += check_session(&project, block),
                _ => {}
            }
        }
        assert!(commands > 0, "{name}");
    }
}

#[test]
fn the_tutorials_program_is_the_tested_example() {
    let example = include_str!("../../engine/bus/examples/two_producers.rs");
    assert!(blocks(&page("first-topology.md")).any(|block| block == ("rust", example.trim_end())));
}

#[test]
fn each_conformance_test_is_listed() {
    let tests = std::fs::read_dir(source("engine/bus/tests/conformance"));
    let sources: String =
        tests.unwrap().map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let listed = page("run-format.md");
    for number in 1..=19 {
        let opening = format!("c{number:02}_");
        let name =
            sources.split(&format!("fn {opening}")).nth(1).unwrap().split('(').next().unwrap();
        assert!(listed.contains(&format!("`{opening}{name}`")), "{opening}{name}");
    }
}
