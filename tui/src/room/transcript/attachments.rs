//! An entry's attachments: a folded row for each, and a text's lines once it is unfolded.

use ratatui::text::Line;
use substrate_text::escape_line;
use substrate_themes::Role;
use substrate_turns::{Attachment, Entry, MediaType};

use super::look::Look;
use crate::markdown;

/// An entry is laid out whole, so a longer text would hold up the screen.
const MAX_SHOWN_BYTES: usize = 32 << 10;

impl Look<'_> {
    pub(super) fn attachments(&mut self, entry: &Entry) -> Vec<Line<'static>> {
        let mut rows = Vec::new();
        for (about, number) in entry.attachments.iter().zip(1..) {
            let summary = vec![
                self.theme.span(Role::Strong, escape_line(&about.name)),
                self.theme.span(Role::Muted, format!("  {}", about.summary())),
            ];
            rows.extend(self.fold(summary, |look| look.attachment(entry.seq, number, about)));
        }
        rows
    }

    fn attachment(&self, seq: u64, number: usize, about: &Attachment) -> Vec<Line<'static>> {
        let command = format!("substrate attachment ROOM {seq} {number}");
        if !about.media_type.is_text() {
            let ending = about.media_type.extension();
            return self.sentence(Role::Muted, &format!("To open it: {command} > FILE.{ending}"));
        }
        let upload = match self.seat.attachment(seq, number) {
            Ok(upload) => upload,
            Err(problem) => return self.sentence(Role::Error, &problem.message),
        };
        let text = upload.text().unwrap_or_default();
        let shown = &text[..text.floor_char_boundary(MAX_SHOWN_BYTES)];
        let mut rows = markdown::render(&as_code(shown, about), self.width, self.theme);
        if shown.len() < text.len() {
            rows.extend(self.sentence(Role::Muted, &format!("For the rest: {command}")));
        }
        rows
    }
}

/// In a fence that nothing in it can close.
fn as_code(text: &str, about: &Attachment) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let ending = about.name.rsplit_once('.').map(|(_, ending)| ending);
    let language = match about.media_type {
        MediaType::Diff => "diff",
        _ => ending.filter(|it| it.chars().all(char::is_alphanumeric)).unwrap_or_default(),
    };
    format!("{0}{language}\n{1}\n{0}", "`".repeat(longest.max(2) + 1), text.trim_end_matches('\n'))
}
