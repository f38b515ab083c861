//! Tells a paste from typing, in terminals that send a paste as plain keys. It also picks the
//! terminal's answer about its background out of the keys.

use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode, KeyEventKind, KeyModifiers};
use substrate_text::unix_line_ends;
use substrate_themes::Background;

use super::Input;
use crate::commands::Key;

/// No hand types two keys within this time.
pub(super) const GAP: Duration = Duration::from_millis(10);
/// Fewer letters than this at once may be quick typing over a slow link.
const SHORTEST_PASTE: usize = 4;

#[derive(Debug, PartialEq)]
pub(super) enum Incoming {
    Input(Input),
    Background(Background),
}

#[derive(Default)]
pub(super) struct Burst {
    /// Keys that stand for text and came together.
    run: Vec<(Key, char)>,
    /// Whether the run began right after earlier text.
    continues: bool,
    last_text: Option<Instant>,
    /// The terminal's answer so far, and when it began.
    answer: Option<(String, Instant)>,
    ready: Vec<Incoming>,
}

impl Burst {
    pub fn push(&mut self, event: Event, now: Instant) {
        let input = match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                return self.key(key.into(), now);
            }
            Event::Paste(text) => Input::Paste(unix_line_ends(text).into_owned()),
            Event::Mouse(mouse) => Input::Mouse(mouse),
            _ => return,
        };
        self.end_run();
        self.ready.push(Incoming::Input(input));
    }

    /// Whether it is worth waiting `GAP` for more. A single letter never waits.
    pub fn is_undecided(&self) -> bool {
        self.run.len() > 1 || self.run.iter().any(|(_, text)| text.is_control())
    }

    pub fn take(&mut self) -> Vec<Incoming> {
        self.end_run();
        std::mem::take(&mut self.ready)
    }

    fn key(&mut self, key: Key, now: Instant) {
        // Crossterm reads the answer, ESC ] 11;rgb:… BEL, as Alt+], letters and Ctrl+G.
        if key == Key::new(KeyCode::Char(']'), KeyModifiers::ALT) {
            self.answer = Some((String::new(), now));
            return;
        }
        let answer = self.answer.take().filter(|(_, began)| now - *began < Duration::from_secs(2));
        match (answer, key.text()) {
            (Some((answer, began)), Some(letter)) if !answer.is_empty() || letter == '1' => {
                self.answer = Some((format!("{answer}{letter}"), began));
                return;
            }
            (Some((answer, _)), None) if !answer.is_empty() => {
                self.ready.push(Incoming::Background(Background::from_answer(&answer)));
                return;
            }
            _ => {}
        }
        let Some(text) = text_of(key) else {
            self.end_run();
            self.last_text = None;
            return self.ready.push(Incoming::Input(Input::Key(key)));
        };
        if self.run.is_empty() {
            self.continues = self.last_text.is_some_and(|last| now - last < GAP);
        }
        self.last_text = Some(now);
        self.run.push((key, text));
    }

    fn end_run(&mut self) {
        let run = std::mem::take(&mut self.run);
        let has_break = run.iter().any(|(_, text)| text.is_control());
        let is_one_held_key = run.iter().all(|pair| Some(pair) == run.first());
        if has_break && (run.len() > 1 || self.continues)
            || run.len() >= SHORTEST_PASTE && !is_one_held_key
        {
            let text: String = run.iter().map(|(_, text)| text).collect();
            self.ready.push(Incoming::Input(Input::Paste(unix_line_ends(text).into_owned())));
        } else {
            self.ready.extend(run.into_iter().map(|(key, _)| Incoming::Input(Input::Key(key))));
        }
    }
}

/// The character that a paste would have to hold to arrive as this key.
fn text_of(key: Key) -> Option<char> {
    match (key.code, key.modifiers) {
        (KeyCode::Enter, KeyModifiers::NONE) => Some('\r'),
        (KeyCode::Char('j'), KeyModifiers::CONTROL) => Some('\n'),
        (KeyCode::Tab, KeyModifiers::NONE) => Some('\t'),
        _ => key.text(),
    }
}

#[cfg(test)]
mod tests {
    use crossterm::event::KeyEvent;

    use super::*;

    fn key(written: &str) -> Incoming {
        Incoming::Input(Input::Key(Key::parse(written).unwrap()))
    }

    fn paste(text: &str) -> Incoming {
        Incoming::Input(Input::Paste(text.into()))
    }

    /// Each group of keys arrives at once, `pause` after the one before.
    fn received(groups: &[&str], pause: Duration) -> Vec<Incoming> {
        let (mut burst, mut now) = (Burst::default(), Instant::now());
        let groups = groups.iter().flat_map(|group| {
            now += pause;
            for key in group.split(' ').flat_map(Key::parse) {
                burst.push(Event::Key(KeyEvent::new(key.code, key.modifiers)), now);
            }
            burst.take()
        });
        groups.collect()
    }

    #[test]
    fn a_line_break_among_other_keys_is_pasted_text() {
        assert_eq!(received(&["a enter ctrl+j / e enter"], GAP), [paste("a\n/e\n")]);
        assert_eq!(received(&["a", "enter"], GAP / 5), [key("a"), paste("\n")]);
    }

    #[test]
    fn typing_and_a_held_key_stay_keys() {
        assert_eq!(received(&["a", "enter"], GAP * 4), [key("a"), key("enter")]);
        assert_eq!(received(&["j j j j j"], GAP).len(), 5);
    }

    #[test]
    fn the_terminals_answer_is_taken_out_from_between_keys() {
        let groups = ["a alt+] 1 1 ; r g b : f f /", "f f / e e ctrl+g b"];
        assert_eq!(
            received(&groups, GAP),
            [key("a"), Incoming::Background(Background::Light), key("b")]
        );
        assert_eq!(received(&["alt+]", "x"], GAP), [key("x")]);
    }
}
