//! The app as a guest in someone's terminal: it leaves things as they were, and is quiet when idle.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use substrate_test_support::eventually;
use substrate_turns::Activity;

use crate::*;

#[test]
fn the_terminal_is_restored_after_a_quit_or_a_signal() {
    let project = meeting();
    for ending in ["ctrl+q", "ctrl+c", "TERM", "INT", "HUP"] {
        let mut chair = join(&project, "chair", SMALL);
        assert!(!chair.is_restored());
        if ending.starts_with("ctrl") {
            chair.press(ending)
        } else {
            chair.signal(ending)
        }
        assert_eq!(chair.finish(), 0, "{ending}");
        assert!(chair.is_restored(), "{ending}");
    }
}

#[test]
fn ctrl_c_quits_under_a_russian_layout() {
    let project = meeting();
    let mut chair = join(&project, "chair", SMALL);
    chair.send("\x1b[1089;5u");
    assert_eq!(chair.finish(), 0);
}

#[test]
fn it_ends_when_the_terminal_goes_away_without_a_signal() {
    let project = meeting();
    let pty = portable_pty::native_pty_system().openpty(Default::default()).unwrap();
    let mut command = project.terminal_command(&["tui", "api", "--as", "chair"]);
    // Only a controlling terminal sends a signal as it closes.
    command.set_controlling_tty(false);
    let mut child = pty.slave.spawn_command(command).unwrap();
    let mut output = BufReader::new(pty.master.try_clone_reader().unwrap());
    // The window's title follows the first frame, and ends with a bell.
    let mut shown = Vec::new();
    while !shown.ends_with(b"Substrate\x07") {
        assert_ne!(output.read_until(0x07, &mut shown).unwrap(), 0);
    }
    drop((output, pty));
    assert!(eventually("it ends", || child.try_wait().unwrap()).exit_code() <= 1);
}

#[test]
fn a_suspend_gives_the_terminal_back_and_a_resume_takes_it_again() {
    let project = meeting();
    let mut chair = join(&project, "chair", SMALL);
    chair.paste("Still here");
    chair.send("\x1a");
    eventually("the terminal is restored", || chair.is_restored().then_some(()));
    eventually("it is taken again", || {
        chair.signal("CONT");
        chair.screen().alternate_screen().then_some(())
    });
    chair.press("!");
    chair.wait_for("Still here!");
    chair.wait_for("Transcript");
}

#[test]
fn an_idle_room_draws_nothing() {
    let project = meeting();
    speak(&project, "Take your time.");
    let builder = seat(&project, "builder");
    builder.announce(Activity::Waiting);
    let chair = join(&project, "chair", MEDIUM);
    eventually("no frame comes in three of the watcher's ticks", || {
        let before = chair.output().len();
        std::thread::sleep(Duration::from_secs(3));
        (chair.output().len() == before).then_some(())
    });
}

#[test]
fn no_size_of_terminal_is_too_small() {
    let project = meeting();
    speak(&project, "日本語 | and\n---|---\n`code` | more");
    let mut chair = join(&project, "chair", (20, 5));
    chair.wait_for("builder has");
    for opener in ["/", "ctrl+k", "f1", "ctrl+n", "ctrl+f", "ctrl+o", "tab", "ctrl+r"] {
        chair.press(opener);
        for (columns, rows) in [(2, 2), (5, 12), (200, 3), (116, 12), (20, 5)] {
            chair.resize(columns, rows);
            chair.press("down pageup");
        }
        chair.press("esc ctrl+u");
    }
    chair.press("ctrl+q");
    assert_eq!(chair.finish(), 0);
}

#[test]
fn without_a_terminal_it_says_what_to_use() {
    let ran = meeting().run(&["tui", "api"]);
    assert_eq!((ran.status, ran.stdout.as_str()), (Some(2), ""));
    assert!(ran.stderr.contains("--plain"));
}
