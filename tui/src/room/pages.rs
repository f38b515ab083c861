//! Lays out the pages that commands show.

use std::rc::Rc;

use ratatui::text::Line;
use substrate_themes::{Role, Theme};
use substrate_turns::Entry;

use crate::app::Cx;
use crate::dialogs::{OnYes, Pager};
use crate::diff::Review;
use crate::session::Content;
use crate::{fit, markdown};

/// With a `question`, yes is on offer under that verb.
pub(super) fn open(
    title: String,
    content: Content,
    question: Option<(&'static str, OnYes)>,
    cx: &mut Cx,
) {
    let pager = match content {
        Content::Paragraphs(all) => {
            Pager::new(title, move |width, theme| paragraphs(&all, width, theme))
        }
        Content::Link { url, notes } => {
            let mut all = vec![(Role::Accent, url.clone())];
            all.extend(notes.into_iter().map(|note| (Role::Muted, note)));
            let rows = move |width, theme: &Theme| {
                [vec![Line::default()], paragraphs(&all, width, theme)].concat()
            };
            Pager::new(title, rows).copying(move || url.clone())
        }
        Content::Diff { subject, warning, diff } => {
            return cx.open(Review::new(title, subject, diff).warning(warning).asking(question));
        }
        Content::Markdown(text) => {
            Pager::new(title, move |width, theme| markdown::render(&text, width, theme))
                .read_to_its_end()
        }
        Content::Decisions(entries) => decisions(title, entries.into()),
    };
    cx.open(match question {
        Some((verb, on_yes)) => pager.asking(verb, on_yes),
        None => pager,
    });
}

fn paragraphs(all: &[(Role, String)], width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let rows = |(role, text): &(Role, String)| {
        [fit::paragraph(*role, text, width, theme), vec![Line::default()]]
    };
    all.iter().flat_map(rows).flatten().collect()
}

fn decisions(title: String, decisions: Rc<[Entry]>) -> Pager {
    let shown = decisions.clone();
    let pager = Pager::in_parts(title, shown.len(), move |index, width, theme| {
        let entry = &shown[index];
        let heading = format!("◆ #{}  {}", entry.seq, entry.headline().unwrap_or_default());
        let mut rows = Vec::from_iter((index > 0).then(Line::default));
        rows.extend(fit::paragraph(Role::EntryDecision, &heading, width, theme));
        rows.extend(markdown::render(&entry.body, width, theme));
        rows
    });
    pager.copying(move || Vec::from_iter(decisions.iter().map(|it| &*it.body)).join("\n\n"))
}
