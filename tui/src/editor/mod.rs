//! The text editor of the composer and of every field. It moves and deletes by grapheme, and costs
//! the same in a draft of any length.

mod external;
mod history;
mod view;

pub use external::edit_in;

use std::ops::Range;

use history::History;
use substrate_text::unix_line_ends;
use unicode_segmentation::UnicodeSegmentation;

use crate::app::Input;
use crate::commands::{Keymap, commands};

commands! {
    pub enum Edit in "editing", "Editing text" {
        NewLine { name: "new-line", keys: "alt+enter shift+enter ctrl+j", about: "Break the line", key_only: true }
        Left { name: "left", keys: "left ctrl+b", about: "One character left", key_only: true }
        Right { name: "right", keys: "right", about: "One character right", key_only: true }
        Up { name: "up", keys: "up", about: "One row up", key_only: true }
        Down { name: "down", keys: "down", about: "One row down", key_only: true }
        WordLeft { name: "word-left", keys: "ctrl+left alt+left alt+b", about: "One word left", key_only: true }
        WordRight { name: "word-right", keys: "ctrl+right alt+right alt+f", about: "One word right", key_only: true }
        LineStart { name: "line-start", keys: "home ctrl+a", about: "To the start of the line", key_only: true }
        LineEnd { name: "line-end", keys: "end ctrl+e", about: "To the end of the line", key_only: true }
        Backspace { name: "backspace", keys: "backspace shift+backspace ctrl+h", about: "Delete the character before", key_only: true }
        Delete { name: "delete", keys: "delete ctrl+d", about: "Delete the character after", key_only: true }
        DeleteWord { name: "delete-word", keys: "ctrl+w alt+backspace ctrl+backspace", about: "Delete the word before", key_only: true }
        DeleteNextWord { name: "delete-next-word", keys: "alt+d ctrl+delete", about: "Delete the word after", key_only: true }
        DeleteToStart { name: "delete-to-start", keys: "ctrl+u", about: "Delete to the start of the line", key_only: true }
        DeleteToEnd { name: "delete-to-end", keys: "alt+k", about: "Delete to the end of the line", key_only: true }
        Undo { name: "undo", keys: "ctrl+_ alt+z", about: "Undo", key_only: true }
        Redo { name: "redo", keys: "ctrl+y alt+Z", about: "Redo", key_only: true }
    }
}

/// A paste of more lines than this is folded.
const LONG_PASTE: usize = 10;

#[derive(Default)]
pub struct Editor {
    text: String,
    /// A byte offset, on a grapheme's edge.
    cursor: usize,
    /// In a field, line breaks become spaces.
    is_field: bool,
    /// Of each long paste, the lines between its first and its last, which show as one row. The
    /// cursor is never in one.
    folds: Vec<Range<usize>>,
    history: History,
    view: view::View,
}

impl Editor {
    pub fn new(text: &str) -> Self {
        let text = unix_line_ends(text).into_owned();
        Self { cursor: text.len(), text, ..Self::default() }
    }

    /// An editor for one line.
    pub fn field(text: &str) -> Self {
        Self { is_field: true, ..Self::new(&text.replace(['\r', '\n'], " ")) }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Replaces everything, in one step that can be undone.
    pub fn set_text(&mut self, text: &str) {
        self.replace(0..self.text.len(), text);
    }

    /// Returns whether the text changed.
    pub fn input(&mut self, input: &Input, keymap: &Keymap) -> bool {
        let before = self.history.version();
        match input {
            Input::Key(key) => match (key.text(), keymap.action(*key)) {
                (Some(letter), _) => self.insert(letter.encode_utf8(&mut [0; 4])),
                (None, Some(edit)) => self.edit(edit),
                (None, None) => {}
            },
            Input::Paste(text) if self.is_field => self.insert(text.trim_matches('\n')),
            Input::Paste(text) => self.paste(text),
            Input::Mouse(mouse) => self.click(mouse),
        }
        self.unfold_at_cursor();
        self.history.version() != before
    }

    pub fn edit(&mut self, edit: Edit) {
        let (cursor, line) = (self.cursor, self.line_around(self.cursor));
        if matches!(edit, Edit::Undo | Edit::Redo) {
            self.folds.clear();
        }
        match edit {
            Edit::NewLine => self.insert("\n"),
            Edit::Left => self.cursor = self.grapheme_before(),
            Edit::Right => self.cursor = self.grapheme_after(),
            Edit::Up => self.move_up(),
            Edit::Down => self.move_down(),
            Edit::WordLeft => self.cursor = self.word_before(),
            Edit::WordRight => self.cursor = self.word_after(),
            Edit::LineStart => self.cursor = line.start,
            Edit::LineEnd => self.cursor = line.end,
            Edit::Backspace => self.replace(self.grapheme_before()..cursor, ""),
            Edit::Delete => self.replace(cursor..self.grapheme_after(), ""),
            Edit::DeleteWord => self.replace(self.word_before()..cursor, ""),
            Edit::DeleteNextWord => self.replace(cursor..self.word_after(), ""),
            Edit::DeleteToStart => self.replace(line.start.min(self.grapheme_before())..cursor, ""),
            Edit::DeleteToEnd => self.replace(cursor..line.end.max(self.grapheme_after()), ""),
            Edit::Undo => self.cursor = self.history.undo(&mut self.text).unwrap_or(cursor),
            Edit::Redo => self.cursor = self.history.redo(&mut self.text).unwrap_or(cursor),
        }
        self.unfold_at_cursor();
    }

    fn paste(&mut self, text: &str) {
        let start = self.cursor;
        self.insert(text);
        let pasted = self.text[start..self.cursor].trim_end();
        if pasted.lines().nth(LONG_PASTE).is_some()
            && let Some((first, last)) = pasted.find('\n').zip(pasted.rfind('\n'))
        {
            self.folds.push(start + first + 1..start + last);
        }
    }

    fn unfold_at_cursor(&mut self) {
        self.folds.retain(|fold| !(fold.start..=fold.end).contains(&self.cursor));
    }

    fn insert(&mut self, text: &str) {
        self.replace(self.cursor..self.cursor, text);
    }

    fn replace(&mut self, range: Range<usize>, text: &str) {
        let text = unix_line_ends(text);
        let text = if self.is_field { text.replace('\n', " ").into() } else { text };
        self.cursor = range.start + text.len();
        self.folds.retain(|fold| fold.end < range.start || range.end < fold.start);
        for fold in self.folds.iter_mut().filter(|fold| range.end < fold.start) {
            let start = fold.start + text.len() - range.len();
            *fold = start..start + fold.len();
        }
        self.history.apply(&mut self.text, range, &text);
    }

    /// Without its line break.
    fn line_around(&self, at: usize) -> Range<usize> {
        let start = self.text[..at].rfind('\n').map_or(0, |found| found + 1);
        start..self.text[at..].find('\n').map_or(self.text.len(), |found| at + found)
    }

    fn grapheme_before(&self) -> usize {
        self.text[..self.cursor].grapheme_indices(true).next_back().map_or(0, |(at, _)| at)
    }

    fn grapheme_after(&self) -> usize {
        self.cursor + self.text[self.cursor..].graphemes(true).next().map_or(0, str::len)
    }

    fn word_before(&self) -> usize {
        let mut words = self.text[..self.cursor].split_word_bound_indices();
        words.rfind(|(_, word)| !word.trim().is_empty()).map_or(0, |(at, _)| at)
    }

    fn word_after(&self) -> usize {
        let mut words = self.text[self.cursor..].split_word_bound_indices();
        let word = words.find(|(_, word)| !word.trim().is_empty());
        word.map_or(self.text.len(), |(at, word)| self.cursor + at + word.len())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use ratatui::Terminal;
    use ratatui::backend::TestBackend;
    use substrate_themes::Theme;

    use super::*;
    use crate::commands::Action;

    fn after(text: &str, edits: &[Edit]) -> String {
        let mut editor = Editor::default();
        text.chars().for_each(|letter| editor.insert(&letter.to_string()));
        edits.iter().for_each(|edit| editor.edit(*edit));
        format!("{}|{}", &editor.text[..editor.cursor], &editor.text[editor.cursor..])
    }

    #[test]
    fn a_whole_grapheme_is_stepped_over_and_deleted() {
        assert_eq!(after("a日本👩‍💻b", &[Edit::Left, Edit::Backspace]), "a日本|b");
        assert_eq!(after("e\u{301}x", &[Edit::LineStart, Edit::Delete]), "|x");
    }

    #[test]
    fn up_and_down_keep_the_column_by_width() {
        assert_eq!(after("日本語\nabcd", &[Edit::Up]), "日本|語\nabcd");
        assert_eq!(after("ab\nc", &[Edit::Up, Edit::Down]), "ab\nc|");
    }

    #[test]
    fn undo_goes_back_a_word_at_a_time() {
        assert_eq!(after("one two", &[Edit::Undo]), "one |");
        assert_eq!(
            after("one two", &[Edit::DeleteToStart, Edit::Undo, Edit::Undo, Edit::Redo]),
            "one two|"
        );
    }

    #[test]
    fn a_long_paste_is_three_rows_until_the_cursor_enters_it() {
        let (mut editor, log) = (Editor::new("See: "), "line\n".repeat(40));
        editor.paste(log.trim_end());
        editor.replace(0..3, "Look");
        assert_eq!((editor.height(40, 50), editor.text().lines().count()), (3, 40));
        editor.edit(Edit::Down);
        assert_eq!(editor.height(40, 50), 40);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_edits_keep_the_cursor_in_view_and_can_be_undone(
            start in "(a|word| |\n|\t|日|👩‍💻|\u{301}|\x1b){0,30}",
            edits in prop::collection::vec(prop::sample::select(Edit::ALL), 0..30),
            (width, height) in (3u16..12, 1u16..4),
        ) {
            thread_local!(static THEME: Theme = Theme::default());
            let mut editor = Editor::new(&start);
            editor.paste(&start.repeat(8));
            let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
            for edit in &edits {
                editor.edit(*edit);
                terminal.draw(|frame| {
                    let cursor = THEME.with(|theme| editor.draw(frame, frame.area(), "", theme));
                    assert!(frame.area().contains(cursor));
                }).unwrap();
            }
            edits.iter().for_each(|_| editor.edit(Edit::Undo));
            editor.edit(Edit::Undo);
            prop_assert_eq!(editor.text(), start);
        }
    }
}
