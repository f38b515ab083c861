//! The Markdown export. Each body is a block quote, so that no heading or open code fence in one
//! can pass for, or swallow, the next entry.

use std::fmt::Write;

use pulldown_cmark::{Event, Parser};
use substrate_text::{escape_controls, escape_line};

use super::attachments::{Attached, caption, data_url};
use super::polls::Poll;
use super::{Document, RunAccount, closing_words, facts, labels, when};
use crate::markdown::{OPTIONS, portable};
use crate::wording::refusal::list;
use crate::{Entry, Status, Tally};

pub(super) struct Markdown;

impl Document for Markdown {
    fn opening(&self, status: &Status, first: &Entry) -> String {
        let facts = format!("{}. Seats: {}.", facts(status, first).join(", "), list(&status.seats));
        let decisions = if status.decisions.is_empty() { "" } else { "## Decisions\n\n" };
        format!("# {}\n\n{}\n\n{decisions}", literal(&status.topic), literal(&facts))
    }

    fn decision(&self, entry: &Entry, poll: Option<&Poll>) -> String {
        let headline = literal(&entry.headline().unwrap_or_default());
        let mut text = format!("{}In #{}, {headline}.\n\n", quoted(&entry.body), entry.seq);
        let Some(poll) = poll else { return text };
        let _ = write!(text, "**Poll:** {}\n\n", result(&poll.tally));
        if !poll.dissent.is_empty() {
            let _ = write!(text, "**{}:**\n\n", poll.dissent_heading());
        }
        for vote in &poll.dissent {
            let headline = literal(&vote.headline().unwrap_or_default());
            let _ = write!(text, "In #{}, {headline}.\n\n{}", vote.seq, quoted(&vote.body));
        }
        text
    }

    fn middle(&self, last_poll: Option<&Tally>) -> String {
        let poll = last_poll.map(|tally| format!("## Last poll\n\n{}\n\n", result(tally)));
        poll.unwrap_or_default() + "## Transcript\n\n"
    }

    fn entry(
        &self,
        status: &Status,
        entry: &Entry,
        attached: &[Attached],
        run: Option<RunAccount>,
    ) -> String {
        let who = literal(&entry.headline().unwrap_or_else(|| entry.author.to_string()));
        let details =
            [when(entry)].into_iter().chain(labels(status, entry)).collect::<Vec<_>>().join(" · ");
        let mut text = format!(
            "### #{} {who}\n\n*{}*\n\n{}",
            entry.seq,
            literal(&details),
            quoted(&entry.body)
        );
        text.extend(attached.iter().map(attachment));
        let changed =
            entry.work.files_in_words(usize::MAX).map(|files| format!("Changed: {files}"));
        for note in changed.into_iter().chain(entry.notes()) {
            let _ = write!(text, "**{}**\n\n", literal(&note));
        }
        if let Some(run) = run {
            let briefing =
                run.briefing.map(|briefing| format!("The briefing:\n\n{}", code(&briefing)));
            let id = literal(entry.work.run.as_deref().unwrap_or_default());
            let _ = write!(
                text,
                "Run {id}:\n\n{}{}",
                code(&run.narration.join("\n")),
                briefing.unwrap_or_default()
            );
        }
        text
    }

    fn closing(&self, status: &Status, last_hash: Option<&str>) -> String {
        format!("---\n\n{}\n", literal(&closing_words(status, last_hash)))
    }
}

fn attachment(attached: &Attached) -> String {
    let content = attached.1.as_ref().map(|upload| match upload.text() {
        Some(text) => code(text),
        None => {
            let mark = if upload.about().media_type.is_image() { "!" } else { "" };
            format!("{mark}[{}]({})\n\n", literal(&upload.about().name), data_url(upload))
        }
    });
    format!("**{}**\n\n{}", literal(&caption(attached)), content.unwrap_or_default())
}

fn result(tally: &Tally) -> String {
    literal(&format!("{} {tally}", tally.question))
}

/// One line that Markdown shows as it is.
fn literal(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in escape_line(text).chars() {
        if "\\`*_[]<>&~|".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

fn quoted(body: &str) -> String {
    if body.is_empty() {
        return String::new();
    }
    let mut text = prefixed("> ", &portable(&escape_controls(body)));
    // What was inside a block of HTML is read as Markdown once its tags are text, so look again.
    while let Some(escaped) = escape_html(&text) {
        text = escaped;
    }
    text
}

fn code(text: &str) -> String {
    prefixed("    ", &escape_controls(text))
}

fn prefixed(prefix: &str, text: &str) -> String {
    text.lines()
        .flat_map(|line| [if line.is_empty() { prefix.trim_end() } else { prefix }, line, "\n"])
        .chain(["\n"])
        .collect()
}

/// `None` when there is no HTML in it.
fn escape_html(text: &str) -> Option<String> {
    let (mut escaped, mut done) = (String::new(), 0);
    for (event, range) in Parser::new_ext(text, OPTIONS).into_offset_iter() {
        if matches!(event, Event::Html(_) | Event::InlineHtml(_))
            && text[range.clone()].contains('<')
        {
            escaped.extend([&text[done..range.start], &text[range.clone()].replace('<', "&lt;")]);
            done = range.end;
        }
    }
    (done > 0).then(|| escaped + &text[done..])
}
