//! A message's Markdown, as the screen and the exports read it.
//!
//! It is CommonMark with tables and task lists, except where that would lose what people and models
//! often write: a pasted diff, a formula, a bar within a table's cell, and bold text in Chinese,
//! Japanese or Korean. Each is mended in the text before it is parsed. No stored entry changes.

mod diffs;
mod emphasis;
mod fences;
mod formulas;
mod tables;

use std::borrow::Cow;
use std::ops::Range;

pub use diffs::{as_code as diff_as_code, find as find_diffs};
pub use fences::{closes_fence, fence};
use pulldown_cmark::{BrokenLink, Event, Options, Parser, Tag};

pub const OPTIONS: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_TASKLISTS).union(Options::ENABLE_STRIKETHROUGH);

/// A range of the text, and what to put there. A list of them is in order, and none overlap.
type Edit = (Range<usize>, String);

/// A text that is ready to be parsed.
pub struct Message<'a>(Cow<'a, str>);

impl<'a> Message<'a> {
    pub fn new(text: &'a str) -> Self {
        Self(mended(text, &[diffs::edits, formulas::edits, tables::edits, emphasis::cjk_edits]))
    }

    /// `resolve` gives the address of a link whose label the text itself does not define.
    pub fn events(
        &self,
        resolve: impl Fn(&str) -> Option<String>,
    ) -> impl Iterator<Item = Event<'_>> {
        let elsewhere = move |link: BrokenLink| Some((resolve(&link.reference)?.into(), "".into()));
        let parser = Parser::new_with_broken_link_callback(&self.0, OPTIONS, Some(elsewhere));
        parser.into_offset_iter().map(|(event, range)| emphasis::as_meant(event, range, &self.0))
    }
}

/// For other programs to render. Formulas stay as they are, since many of those typeset them.
pub(crate) fn portable(text: &str) -> Cow<'_, str> {
    mended(text, &[diffs::edits, tables::edits])
}

fn mended<'a>(text: &'a str, passes: &[fn(&str) -> Vec<Edit>]) -> Cow<'a, str> {
    passes.iter().fold(text.into(), |text, pass| {
        let (mut edited, mut done, edits) = (String::new(), 0, pass(&text));
        if edits.is_empty() {
            return text;
        }
        for (range, new) in edits {
            edited.extend([&text[done..range.start], &new]);
            done = range.end;
        }
        (edited + &text[done..]).into()
    })
}

/// The code, HTML and links of a text, where an added character would show or do harm.
struct Verbatim(Vec<Range<usize>>);

impl Verbatim {
    fn of(text: &str) -> Self {
        let (mut ranges, parser) = (Vec::<Range<usize>>::new(), Parser::new_ext(text, OPTIONS));
        let defined = parser.reference_definitions().iter().map(|(_, link)| link.span.clone());
        ranges.extend(defined);
        ranges.extend(parser.into_offset_iter().filter_map(|(event, range)| match event {
            Event::Code(_) | Event::InlineHtml(_) => Some(range),
            Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock) => Some(range),
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => Some(range),
            _ => None,
        }));
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|inner, outer| inner.end <= outer.end);
        Self(ranges)
    }

    fn contains(&self, at: usize) -> bool {
        let after = self.0.partition_point(|range| range.end <= at);
        self.0.get(after).is_some_and(|range| range.contains(&at))
    }
}
