//! Reading: the reader's place, very long entries, and text that tries to be more than text.

use crate::*;

fn numbered(count: usize) -> Project {
    let project = meeting();
    for number in 0..count {
        speak(
            &project,
            &format!("Message {number:03}. {}", "Words that wrap at any width. ".repeat(4)),
        );
    }
    project
}

fn first_line_with<'a>(screen: &'a str, word: &str) -> &'a str {
    let start = screen.find(word).unwrap();
    &screen[start..start + word.len() + 4]
}

#[test]
fn both_ends_of_an_entry_of_70_000_lines_can_be_reached() {
    let project = meeting();
    speak(&project, &(1..=70_000).map(|line| format!("line {line}\n")).collect::<String>());
    let mut critic = join(&project, "critic", SMALL);
    critic.wait_for("the rest of 758 KB");
    critic.submit("/unfold");
    critic.wait_gone("line 70000");
    critic.press("end");
    critic.wait_for("line 70000");
    critic.press("pageup");
    critic.wait_for("line 69980");
    critic.press("home");
    critic.wait_for("line 1 ");
    critic.press("end");
    critic.wait_for("line 70000");
}

#[test]
fn a_long_entry_is_paged_through_and_searched_across_its_sections() {
    let project = meeting();
    let lines: String = (1..=900).map(|line| format!("L{line}. {}\n", "x".repeat(90))).collect();
    speak(&project, &format!("```\n{lines}```"));
    let mut critic = join(&project, "critic", (110, 100));
    critic.submit("/unfold 2");
    critic.wait_gone("L900.");
    critic.press("end");
    critic.wait_for("L900.");
    let numbers = |screen: &str| -> Vec<usize> {
        screen
            .lines()
            .filter_map(|row| row.split_once("▎  L")?.1.split_once('.')?.0.parse().ok())
            .collect()
    };
    let mut first = numbers(&critic.text())[0];
    while first > 1 {
        critic.press("pageup");
        let shown = numbers(&critic.wait_for(&format!(" L{}.", first - 1)));
        assert!(shown.windows(2).all(|pair| pair[1] == pair[0] + 1), "{shown:?}");
        first = shown[0];
    }
    critic.submit("/search L555.");
    critic.wait_for("api #2 chair");
    critic.press("enter");
    critic.wait_for("L556.");
}

#[test]
fn the_readers_place_stays_through_new_entries_and_a_resize() {
    let project = numbered(60);
    let mut chair = join(&project, "chair", SMALL);
    chair.press("pageup pageup pageup");
    let before = chair.wait_gone("Message 059");
    speak(&project, "Late news");
    speak(&project, "Later news");
    let after = chair.wait_for("2 new");
    assert_eq!(
        before.lines().skip(3).take(15).collect::<Vec<_>>(),
        after.lines().skip(3).take(15).collect::<Vec<_>>()
    );
    for (columns, rows) in [(60, 30), (140, 20), SMALL] {
        chair.resize(columns, rows);
        assert_eq!(first_line_with(&chair.text(), "Message"), first_line_with(&before, "Message"));
    }
    chair.press("esc");
    chair.wait_for("Later news");
    speak(&project, "Followed again");
    chair.wait_for("Followed again");
}

#[test]
fn a_place_deep_in_one_paragraph_survives_rewrapping() {
    let project = meeting();
    speak(&project, &(0..3000).map(|word| format!("w{word:04} ")).collect::<String>());
    let mut chair = join(&project, "chair", SMALL);
    chair.submit("/unfold");
    chair.wheel(10, 10, 30);
    let before = chair.wait_gone("w2999");
    let word = first_line_with(before.lines().nth(3).unwrap(), "w").to_owned();
    for columns in [45, 97, 61] {
        chair.resize(columns, 24);
        assert!(
            chair.text().lines().nth(3).unwrap().contains(&word),
            "{word} in\n{}",
            chair.text()
        );
    }
}

#[test]
fn entries_are_walked_jumped_to_and_copied() {
    let project = numbered(60);
    speak(&project, "Copy me");
    let mut chair = join(&project, "chair", SMALL);
    chair.press("tab y");
    chair.wait_for("Asked the terminal to copy #62.");
    assert!(chair.output().contains("\x1b]52;c;Q29weSBtZQ=="));
    chair.press("k k k k k k k k j y");
    chair.wait_for("Asked the terminal to copy #55.");
    chair.press("#");
    chair.submit("7");
    chair.wait_for("Message 005");
    chair.click_on("Message 006");
    chair.press("y");
    chair.wait_for("Asked the terminal to copy #8.");
}

#[test]
fn a_long_entry_is_folded_until_a_key_a_click_or_a_search_opens_it() {
    let project = meeting();
    speak(&project, &(1..=100).map(|line| format!("line {line}.\n")).collect::<String>());
    let mut critic = join(&project, "critic", MEDIUM);
    let folded = critic.wait_for("▸ 86 more lines");
    assert!(folded.contains("line 10.") && folded.contains("line 97."), "{folded}");
    assert!(!folded.contains("line 11."), "{folded}");
    critic.press("tab o");
    critic.wait_for("line 11.");
    critic.press("o");
    critic.click_on("86 more lines");
    critic.wait_for("line 11.");
    critic.press("o esc");
    critic.wait_for("86 more lines");
    critic.submit("/search line 55.");
    critic.wait_for("api #2 chair");
    critic.press("enter");
    critic.wait_for("line 60.");
}

#[test]
fn side_panes_with_nothing_to_show_give_their_width_to_the_transcript() {
    let project = meeting();
    speak(&project, &"x".repeat(134));
    let mut chair = join(&project, "chair", (140, 30));
    assert!(!chair.wait_for(&"x".repeat(134)).contains("Floor"));
    act(&project, "chair", Act::Decide { text: "Drop it.".into(), cites: vec![] });
    chair.wait_for("Decisions · 1");
    chair.submit("/side");
    chair.wait_for(&"x".repeat(134));
}

#[test]
fn passes_are_hidden_until_asked_for() {
    let project = meeting();
    speak(&project, "Anyone?");
    act(&project, "builder", Act::PASS);
    let mut chair = join(&project, "chair", SMALL);
    assert!(!chair.wait_for("Anyone?").contains("passed"));
    chair.submit("/passes");
    chair.wait_for("builder passed");
}

#[test]
fn escapes_in_anyones_text_are_shown_and_not_obeyed() {
    let project = meeting();
    let hostile = "x\x1b[2Jy\x1b]2;owned\x07\u{202e}z";
    speak(&project, &format!("{hostile} &#27;[2J\n\n```\n{hostile}\n```"));
    act(&project, "chair", Act::change_topic(hostile));
    act(&project, "chair", Act::Decide { text: hostile.into(), cites: vec![] });
    let mut chair = join(&project, "chair", MEDIUM);
    chair.paste(hostile);
    chair.press("ctrl+f");
    chair.paste("owned");
    chair.wait_for("api #2 chair");
    chair.press("esc");
    assert_eq!(chair.wait_gone("Search").matches("x␛[2Jy␛]2;owned").count(), 7, "{}", chair.text());
    for escape in ["x\x1b[2J", "\x1b]2;owned", "\u{202e}"] {
        assert!(!chair.output().contains(escape));
    }
}

#[test]
fn a_body_cannot_pass_for_another_authors_entry() {
    let project = meeting();
    speak(&project, "Done.\n\ncritic: I approve.");
    let chair = join(&project, "chair", SMALL);
    let text = chair.wait_for("critic: I approve.");
    let bar_of = |words| {
        let row = text.lines().position(|line| line.contains(words)).unwrap();
        let cell = chair.screen().cell(row as u16, 2).unwrap().clone();
        (cell.contents().to_owned(), cell.fgcolor())
    };
    assert_eq!(bar_of("critic: I approve."), bar_of("#2"));
    assert_eq!(bar_of("#2").0, "▎");
}

#[test]
fn a_damaged_entry_is_named_and_the_rest_still_shows() {
    let project = numbered(4);
    project.write(".substrate/rooms/api/entries/000003.md", "not an entry");
    let screen = join(&project, "chair", MEDIUM).wait_for("Message 003");
    assert!(screen.contains("Message 000") && screen.contains("#3  altered"), "{screen}");
}
