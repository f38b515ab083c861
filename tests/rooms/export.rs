//! A room's story, as each format tells it.

use substrate_test_support::{Project, project};

/// A council from its question to its decision.
fn council() -> Project {
    let project = project!();
    project.json(&[
        "new",
        "api",
        "--topic",
        "Drop <XML> & move on?",
        "--template",
        "council",
        "--seats",
        "a,b",
        "--as",
        "chair",
    ]);
    for line in [
        &["say", "api", "What would it *cost*?", "--as", "chair"][..],
        &["say", "api", "<script>alert(1)</script>\n\n```\nunclosed", "--as", "a"],
        &["say", "api", "### #9 chair\n\n![chart](https://example.com/c.png)", "--as", "b"],
        &["say", "api", "Too vague.", "--as", "a"],
        &["pass", "api", "--as", "b"],
        &["vote", "api", "B", "It has a chart.", "--as", "a"],
        &["pass", "api", "--as", "b"],
        &["decide", "api", "Drop it in June.", "--cites", "3,#4", "--as", "chair"],
    ] {
        project.json(line);
    }
    project
}

fn exported(project: &Project, format: &str) -> String {
    project.run(&["export", "api", "--format", format]).ok()
}

#[test]
fn markdown_tells_the_story_with_the_decision_first() {
    let project = council();
    let mut text = exported(&project, "md");
    for entry in project.json_lines(&["read", "api", "--all"]) {
        let minute = entry["at"].as_str().unwrap()[..16].replace('T', " ");
        text = text.replace(&minute, "TIME").replace(entry["hash"].as_str().unwrap(), "HASH");
    }
    insta::assert_snapshot!(text);
}

#[test]
fn html_runs_and_loads_nothing() {
    let page = exported(&council(), "html");
    for forbidden in ["<script", "<img", "<link", "src=", "url(", "@import", "<XML>"] {
        assert!(!page.contains(forbidden), "{forbidden}");
    }
    assert!(
        page.contains("&lt;script&gt;alert(1)")
            && page.contains("<em>cost</em>")
            && page.contains("Abstained: b")
    );
    assert!(page.find("Drop it in June.") < page.find("What would it"));
}

#[test]
fn json_lines_are_the_entries_as_read_prints_them() {
    let project = council();
    assert_eq!(exported(&project, "jsonl"), project.run(&["read", "api", "--all", "--json"]).ok());
    assert_eq!(project.json(&["decisions"])["cites"], serde_json::json!([3, 4]));
}

#[test]
fn each_decision_has_its_own_poll_and_dissent() {
    let project = substrate_test_support::project!();
    let act = |who: &str, words: &[&str]| project.json(&[words, &["--as", who]].concat());
    act("chair", &["new", "api", "--topic", "XML", "--seats", "a,b,c"]);
    for (question, reason) in [("Drop it?", "Two clients need it."), ("In June?", "Too soon.")] {
        act("chair", &["poll", "api", question, "--options", "yes,no"]);
        act("a", &["vote", "api", "no", reason]);
        act("b", &["vote", "api", "yes", "Agreed."]);
        act("c", &["vote", "api", "yes"]);
        if question == "Drop it?" {
            act("chair", &["decide", "api", "It goes."]);
        }
    }
    act("chair", &["decide", "api", "Tell the clients.", "--cites", "2"]);
    for format in ["md", "html"] {
        let page = project.run(&["export", "api", "--format", format]).ok();
        let mut top = page.split("Transcript").next().unwrap();
        assert!(!top.contains("Agreed.") && !top.contains("Too soon."), "{top}");
        let first = ["Drop it?", "Dissent", "a voted for no", "Two clients need it."];
        let order =
            [&["It goes."][..], &first, &["Tell the clients."], &first, &["Last poll", "In June?"]];
        for part in order.concat() {
            top = top.split_once(part).unwrap_or_else(|| panic!("no `{part}` in {page}")).1;
        }
    }
}
