//! Snapshots of every bundled record. After a deliberate change, look at the screens and then run
//! the tests with `INSTA_UPDATE=always`.

use crate::*;

fn screens(project: &Project, name: &str, size: (u16, u16)) -> String {
    let mut terminal = project.terminal(&["demo", "replay", name], size);
    let start = terminal.wait_until("the index", |text| place(text).is_some());
    let (_, last) = place(&start).unwrap();
    let mut screens = start;
    for seq in [last / 2, last] {
        command(&mut terminal, &format!("go {seq}"));
        screens += &terminal.wait_until("the jump", |text| place(text) == Some((seq, last)));
    }
    terminal.press("esc");
    assert_eq!(terminal.finish(), 0);
    assert!(terminal.is_restored());
    screens
}

#[test]
fn every_bundled_record_reads_clearly_at_its_start_middle_and_end() {
    let project = project!();
    for topology in project.json_lines(&["topology", "list"]) {
        let name = topology["name"].as_str().unwrap();
        let both = [SMALL, LARGE].map(|size| screens(&project, name, size)).concat();
        assert!(!both.contains("not drawn"), "{both}");
        insta::assert_snapshot!(name, both);
    }
}

#[test]
fn in_a_pipe_the_narration_is_printed() {
    let told = project!().run(&["demo", "replay", "debate"]).ok();
    assert!(told.contains("pro/1 answered") && !told.contains('\x1b'), "{told}");
}
