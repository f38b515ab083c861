//! Walks the parser's events and lays out paragraphs, lists, quotes and code.

use std::mem::take;
use std::sync::Arc;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use substrate_text::{escape_controls, escape_line};
use substrate_themes::{Role, Theme};
use substrate_turns::markdown::Message;

use super::table::Table;
use crate::fit;

/// For each line of a block from the first, its pieces. Later lines may be missing.
pub(super) type Tokens = Vec<Vec<(Role, String)>>;

/// Gives the tokens of code in a language, if they are to be had.
pub(super) type Highlight<'a> = &'a dyn Fn(&str, &str) -> Option<Arc<Tokens>>;

/// Gives the address of a link whose label the text itself does not define.
pub(super) type Resolve<'a> = &'a dyn Fn(&str) -> Option<String>;

pub(super) fn render(
    markdown: &str,
    width: usize,
    theme: &Theme,
    highlight: Highlight,
    resolve: Resolve,
) -> Vec<Line<'static>> {
    let mut page = Page {
        theme,
        highlight,
        width: width.max(2),
        rows: Vec::new(),
        margins: Vec::new(),
        inline: Vec::new(),
        styles: Vec::new(),
        lists: Vec::new(),
        links: Vec::new(),
        code: None,
        table: None,
        wants_gap: false,
    };
    Message::new(markdown).events(resolve).for_each(|event| page.event(event));
    page.end_line();
    // A message must never look empty, as one of nothing but link definitions would.
    if page.rows.iter().all(|row| row.spans.iter().all(|span| span.content.trim().is_empty())) {
        page.rows.clear();
        page.wants_gap = false;
        page.source(markdown);
        page.end_line();
    }
    page.rows
}

/// A diff needs no grammar, so it has its colours at once and at any length.
fn diff_tokens(line: &str) -> Vec<(Role, String)> {
    let role = match line.as_bytes().first() {
        Some(b'+') => Role::DiffAdded,
        Some(b'-') => Role::DiffRemoved,
        Some(b' ') | None => Role::Code,
        Some(_) => Role::DiffHunk,
    };
    vec![(role, line.into())]
}

/// What a quote or a list item puts before each of its rows.
struct Margin {
    first: Option<Span<'static>>,
    rest: Span<'static>,
    /// The cells taken by this margin and all before it.
    reach: usize,
}

struct Page<'a> {
    theme: &'a Theme,
    highlight: Highlight<'a>,
    width: usize,
    rows: Vec<Line<'static>>,
    margins: Vec<Margin>,
    /// The line being gathered.
    inline: Vec<Span<'static>>,
    styles: Vec<Style>,
    /// For each open list, its next number if it has numbers.
    lists: Vec<Option<u64>>,
    /// For each open link, its address and where its text starts in `inline`.
    links: Vec<(String, usize)>,
    /// The language and text of the open code block.
    code: Option<(String, String)>,
    table: Option<Table>,
    wants_gap: bool,
}

impl Page<'_> {
    fn event(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) => match &mut self.code {
                Some((_, code)) => code.push_str(&text),
                None => self.text(Role::Text, &text),
            },
            Event::Code(text) | Event::InlineMath(text) | Event::DisplayMath(text) => {
                self.text(Role::CodeInline, &text);
            }
            Event::Html(html) | Event::InlineHtml(html) => self.source(&html),
            Event::FootnoteReference(name) => self.text(Role::Muted, &name),
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => {
                self.end_line();
                self.wants_gap = true;
                self.row(vec![self.theme.span(Role::Rule, "─".repeat(self.room()))]);
                self.wants_gap = true;
            }
            Event::TaskListMarker(done) => self.check_box(done),
        }
    }

    fn start(&mut self, tag: Tag) {
        match tag {
            Tag::Emphasis => self.open_style(Role::Emphasis),
            Tag::Strong => self.open_style(Role::Bold),
            Tag::Strikethrough => self.open_style(Role::Struck),
            Tag::Link { dest_url, .. } => self.open_link(&dest_url),
            Tag::Image { dest_url, .. } => {
                self.text(Role::Muted, "image: ");
                self.open_link(&dest_url);
            }
            Tag::Heading { level, .. } => {
                self.end_line();
                self.open_style(if level <= HeadingLevel::H2 { Role::Heading } else { Role::Bold });
            }
            Tag::BlockQuote(_) => {
                self.open_margin(None, self.theme.span(Role::Rule, "┃ "));
                self.open_style(Role::Quote);
            }
            Tag::CodeBlock(kind) => {
                self.end_line();
                let language = match &kind {
                    CodeBlockKind::Fenced(info) => {
                        info.split([' ', ',']).next().unwrap_or_default()
                    }
                    CodeBlockKind::Indented => "",
                };
                self.code = Some((language.to_owned(), String::new()));
            }
            Tag::List(first) => {
                self.end_line();
                self.lists.push(first);
            }
            Tag::Item => {
                let depth = self.lists.len();
                let marker = match self.lists.last_mut() {
                    Some(Some(next)) => format!("{}. ", std::mem::replace(next, *next + 1)),
                    _ => ["◦ ", "• "][depth % 2].to_owned(),
                };
                let indent = fit::spaces(fit::width(&marker));
                self.open_margin(Some(self.theme.span(Role::Marker, marker)), indent);
            }
            Tag::Table(alignments) => {
                self.end_line();
                self.table = Some(Table::new(alignments));
            }
            Tag::TableHead => self.open_style(Role::Bold),
            Tag::Paragraph | Tag::HtmlBlock => self.end_line(),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::TableHead => {
                self.styles.pop();
            }
            TagEnd::Link | TagEnd::Image => self.close_link(),
            TagEnd::Paragraph | TagEnd::HtmlBlock => self.end_block(),
            TagEnd::Heading(_) => {
                self.styles.pop();
                self.end_block();
            }
            TagEnd::BlockQuote(_) => {
                self.styles.pop();
                self.end_block();
                self.margins.pop();
            }
            TagEnd::CodeBlock => {
                let (language, code) = self.code.take().unwrap_or_default();
                self.code_block(&language, &code);
                self.end_block();
            }
            TagEnd::Item => {
                self.end_line();
                if self.shown_margins().last().is_some_and(|margin| margin.first.is_some()) {
                    self.row(Vec::new());
                }
                self.margins.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.wants_gap |= self.lists.is_empty();
            }
            TagEnd::TableCell => {
                if let Some(table) = &mut self.table {
                    table.push(take(&mut self.inline));
                }
            }
            TagEnd::Table => {
                let rows = self.table.take().map(|table| table.lay_out(self.room(), self.theme));
                rows.into_iter().flatten().for_each(|row| self.row(row.spans));
                self.end_block();
            }
            _ => {}
        }
    }

    fn style(&self, role: Role) -> Style {
        let outer = self.styles.last().copied().unwrap_or(self.theme.style(Role::Text));
        if role == Role::Text { outer } else { outer.patch(self.theme.style(role)) }
    }

    fn open_style(&mut self, role: Role) {
        self.styles.push(self.style(role));
    }

    fn text(&mut self, role: Role, text: &str) {
        self.inline.push(Span::styled(escape_line(text).into_owned(), self.style(role)));
    }

    /// Shows HTML, or anything else that has no look of its own, as it was written.
    fn source(&mut self, source: &str) {
        for line in source.split_inclusive('\n') {
            self.text(Role::Muted, line.trim_end_matches('\n'));
            if line.ends_with('\n') {
                self.end_line();
            }
        }
    }

    /// It takes the place of a bullet, and follows a number.
    fn check_box(&mut self, done: bool) {
        let mark = if done { "[x] " } else { "[ ] " };
        if self.lists.last() == Some(&None)
            && self.margins.pop_if(|margin| margin.first.is_some()).is_some()
        {
            self.open_margin(Some(self.theme.span(Role::Marker, mark)), fit::spaces(mark.len()));
        } else {
            self.text(Role::Marker, mark);
        }
    }

    fn open_link(&mut self, address: &str) {
        self.links.push((address.to_owned(), self.inline.len()));
        self.open_style(Role::Link);
    }

    /// The address is always in view, so that a link's text cannot disguise it.
    fn close_link(&mut self) {
        self.styles.pop();
        let (address, start) = self.links.pop().unwrap_or_default();
        let is_its_text =
            matches!(self.inline.get(start..), Some([text]) if text.content == address);
        if !is_its_text && !address.is_empty() {
            self.text(Role::Muted, &format!(" ({address})"));
        }
    }

    fn open_margin(&mut self, first: Option<Span<'static>>, rest: Span<'static>) {
        self.end_line();
        self.gap();
        let reach =
            self.margins.last().map_or(0, |margin| margin.reach) + fit::width(&rest.content);
        self.margins.push(Margin { first, rest, reach });
    }

    /// Nesting may take half of the width. Levels beyond that are not drawn.
    fn shown_margins(&mut self) -> &mut [Margin] {
        let shown = self.margins.partition_point(|margin| margin.reach <= self.width / 2);
        &mut self.margins[..shown]
    }

    fn room(&self) -> usize {
        let reaches = self.margins.iter().map(|margin| margin.reach);
        self.width - reaches.take_while(|reach| *reach <= self.width / 2).last().unwrap_or(0)
    }

    fn end_line(&mut self) {
        if !self.inline.is_empty() && self.table.is_none() {
            let rows = fit::wrap(take(&mut self.inline), self.room());
            rows.into_iter().for_each(|row| self.row(row.spans));
        }
    }

    fn end_block(&mut self) {
        self.end_line();
        self.wants_gap = true;
    }

    fn gap(&mut self) {
        if take(&mut self.wants_gap) && !self.rows.is_empty() {
            let margins = self.shown_margins().iter().map(|margin| margin.rest.clone()).collect();
            self.rows.push(margins);
        }
    }

    fn row(&mut self, spans: Vec<Span<'static>>) {
        self.gap();
        let margins = self.shown_margins().iter_mut();
        let margins = margins.map(|margin| margin.first.take().unwrap_or(margin.rest.clone()));
        let row = margins.chain(spans).collect();
        self.rows.push(row);
    }

    fn code_block(&mut self, language: &str, code: &str) {
        let code = escape_controls(code).replace('\t', "    ");
        let tokens = match language {
            "diff" | "patch" => Arc::new(code.lines().map(diff_tokens).collect()),
            _ => (self.highlight)(language, &code).unwrap_or_default(),
        };
        let plain = self.theme.style(Role::Code);
        let padding = usize::from(self.room() >= 8);
        let room = self.room() - 2 * padding;
        for (index, line) in code.lines().enumerate() {
            let spans = match tokens.get(index) {
                Some(tokens) => tokens
                    .iter()
                    .map(|(role, text)| {
                        Span::styled(text.clone(), plain.patch(self.theme.style(*role)))
                    })
                    .collect(),
                None => vec![Span::styled(line.to_owned(), plain)],
            };
            for mut row in fit::wrap(spans, room) {
                if plain.bg.is_some() {
                    let rest = room.saturating_sub(fit::line_width(&row.spans));
                    row.spans.push(fit::spaces(rest + padding).style(plain));
                }
                row.spans.insert(0, fit::spaces(padding).style(plain));
                self.row(row.spans);
            }
        }
    }
}
