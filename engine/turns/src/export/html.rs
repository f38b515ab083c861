//! The HTML export: one file, with no script, that loads nothing from anywhere.

use std::fmt::Write;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Tag, TagEnd};
use substrate_text::{escape_controls, escape_line};

use super::attachments::{Attached, caption, data_url};
use super::polls::Poll;
use super::{Document, RunAccount, closing_words, facts, labels, links, when};
use crate::markdown::Message;
use crate::wording::refusal::list;
use crate::{Details, Entry, Kind, Name, Status, Tally};

pub const STYLE: &str = include_str!("style.css");
/// How many colours `style.css` has for seats.
const COLOURS: usize = 7;

pub(super) struct Html;

impl Document for Html {
    fn opening(&self, status: &Status, first: &Entry) -> String {
        let mut seats = String::new();
        for seat in &status.seats {
            let role = first.details.roles().iter().find(|role| role.seat == *seat);
            let role =
                role.map(|role| format!(" <span>{}</span>", text(&role.role))).unwrap_or_default();
            let _ =
                write!(seats, "<li class=\"{}\"><b>{seat}</b>{role}</li>", colour(status, seat));
        }
        let (topic, facts) = (text(&status.topic), text(&facts(status, first).join(" · ")));
        let decisions = if status.decisions.is_empty() { "" } else { "<h2>Decisions</h2>\n" };
        format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n\
             <title>{topic}</title>\n<style>\n{STYLE}</style>\n<main>\n\
             <h1 dir=\"auto\">{topic}</h1>\n<p class=\"detail\">{facts}</p>\n<ul class=\"seats\">{seats}</ul>\n{decisions}"
        )
    }

    fn decision(&self, entry: &Entry, poll: Option<&Poll>) -> String {
        let cites: Vec<_> = match &entry.details {
            Details::Decision { cites } => cites.iter().map(|seq| link_to(*seq)).collect(),
            _ => Vec::new(),
        };
        let cites =
            if cites.is_empty() { String::new() } else { format!(", citing {}", list(&cites)) };
        format!(
            "<section class=\"decision\">{}<p class=\"detail\">Recorded by {} in {}{cites}</p>{}</section>\n",
            body(&entry.body),
            entry.author,
            link_to(entry.seq),
            poll.map(poll_with_dissent).unwrap_or_default()
        )
    }

    fn middle(&self, last_poll: Option<&Tally>) -> String {
        let poll = last_poll.map(|last| format!("<h2>Last poll</h2>\n{}", tally(last)));
        poll.unwrap_or_default() + "<h2>Transcript</h2>\n"
    }

    fn entry(
        &self,
        status: &Status,
        entry: &Entry,
        attached: &[Attached],
        run: Option<RunAccount>,
    ) -> String {
        article(status, entry, attached, run) + &notes(entry)
    }

    fn closing(&self, status: &Status, last_hash: Option<&str>) -> String {
        format!(
            "<footer class=\"detail\">{}</footer>\n</main>\n</html>\n",
            text(&closing_words(status, last_hash))
        )
    }
}

fn article(
    status: &Status,
    entry: &Entry,
    attached: &[Attached],
    run: Option<RunAccount>,
) -> String {
    let class = match entry.kind() {
        Kind::Message | Kind::Vote => colour(status, &entry.author),
        Kind::Decision => "decision".into(),
        _ => "act".into(),
    };
    let who = text(&entry.headline().unwrap_or_else(|| entry.author.to_string()));
    let labels: String = labels(status, entry)
        .iter()
        .map(|label| format!(" <span class=\"tag\">{}</span>", text(label)))
        .collect();
    let (seq, link) = (entry.seq, link_to(entry.seq));
    let mut page = format!(
        "<article id=\"e{seq}\" class=\"{class}\"><header><b>{who}</b>{labels} \
             <span class=\"detail\"><time datetime=\"{}\">{}</time> · {link}</span></header>{}",
        entry.at.0.format("%Y-%m-%dT%H:%M:%SZ"),
        when(entry),
        body(&entry.body)
    );
    page.extend(attached.iter().map(attachment));
    if let Some(files) = entry.work.files_in_words(usize::MAX) {
        let _ = write!(page, "<p class=\"detail\">Changed: {}</p>", text(&files));
    }
    if let Some(run) = run {
        page += &folded(
            &format!("Run {}", entry.work.run.as_deref().unwrap_or_default()),
            &run.narration.join("\n"),
        );
        page.extend(run.briefing.map(|briefing| folded("The briefing", &briefing)));
    }
    page + "</article>\n"
}

/// What follows an entry, such as a tally.
pub fn notes(entry: &Entry) -> String {
    let (derived, mut page) = (&entry.derived, String::new());
    let stage = derived.stage.as_ref().map(ToString::to_string);
    for words in entry.notes() {
        page += &match &derived.tally {
            Some(result) if words == result.to_string() => tally(result),
            _ if Some(&words) == stage.as_ref() => note("stage", &words),
            _ => note("note", &words),
        };
    }
    page
}

fn attachment(attached: &Attached) -> String {
    let Some(upload) = &attached.1 else { return note("detail", &caption(attached)) };
    if let Some(content) = upload.text() {
        return folded(&caption(attached), content);
    }
    let (about, address) = (upload.about(), data_url(upload));
    let content = match about.media_type.is_image() {
        true => format!("<img alt=\"\" src=\"{address}\">"),
        false => {
            format!("<a download=\"{}\" href=\"{address}\">Save the PDF</a>", about.file_name())
        }
    };
    format!("<details><summary>{}</summary>{content}</details>", text(&caption(attached)))
}

/// The class of `STYLE` for this participant.
pub fn colour(status: &Status, author: &Name) -> String {
    let place = status.seats.iter().position(|seat| seat == author);
    place.map_or("chair".into(), |place| format!("seat{}", place % COLOURS))
}

fn link_to(seq: u64) -> String {
    format!("<a href=\"#e{seq}\">#{seq}</a>")
}

fn note(class: &str, words: &str) -> String {
    format!("<p class=\"{class}\" dir=\"auto\">{}</p>\n", text(words))
}

fn folded(title: &str, lines: &str) -> String {
    format!(
        "<details><summary>{}</summary><pre>{}</pre></details>",
        text(title),
        escaped(&escape_controls(lines))
    )
}

fn poll_with_dissent(poll: &Poll) -> String {
    let mut page = tally(&poll.tally);
    if !poll.dissent.is_empty() {
        let _ = write!(page, "<h3>{}</h3>", poll.dissent_heading());
    }
    for vote in &poll.dissent {
        let (who, link) = (text(&vote.headline().unwrap_or_default()), link_to(vote.seq));
        let _ = write!(
            page,
            "<div class=\"dissent\"><p class=\"detail\">{who}, in {link}</p>{}</div>",
            body(&vote.body)
        );
    }
    page
}

fn tally(tally: &Tally) -> String {
    let all = tally.counts.iter().map(|count| count.votes).sum::<usize>().max(1);
    let mut page =
        format!("<section class=\"tally\"><b dir=\"auto\">{}</b>", text(&tally.question));
    for count in &tally.counts {
        let class = if tally.winner() == Some(count) { "count won" } else { "count" };
        let _ = write!(
            page,
            "<div class=\"{class}\"><span>{}: {}</span> <span class=\"detail\">{}</span><svg><rect width=\"{}%\" height=\"100%\" rx=\"3\"/></svg></div>",
            text(&count.option),
            count.votes,
            if count.voters.is_empty() {
                String::new()
            } else {
                format!("from {}", list(&count.voters))
            },
            count.votes * 100 / all
        );
    }
    if !tally.abstained.is_empty() {
        let _ = write!(page, "<p class=\"detail\">Abstained: {}</p>", list(&tally.abstained));
    }
    page + "</section>\n"
}

/// One entry without its `notes`, for a page that has `STYLE`.
pub fn entry(status: &Status, entry: &Entry) -> String {
    article(status, entry, &[], None)
}

/// One line of anyone's text, safe between tags but not within an attribute.
pub fn text(line: &str) -> String {
    escaped(&escape_line(line))
}

fn escaped(text: &str) -> String {
    let mut page = String::with_capacity(text.len());
    pulldown_cmark::html::push_html(&mut page, [Event::Text(text.into())].into_iter());
    page
}

/// HTML in a body stays text.
pub fn body(markdown: &str) -> String {
    if markdown.is_empty() {
        return String::new();
    }
    let markdown = escape_controls(markdown);
    let message = Message::new(&markdown);
    let events = message.events(|_| None).map(|event| match event {
        Event::Html(html) | Event::InlineHtml(html) => Event::Text(html),
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
        Event::SoftBreak => Event::HardBreak,
        Event::Start(Tag::Heading { level, id, classes, attrs }) => {
            Event::Start(Tag::Heading { level: below_sections(level), id, classes, attrs })
        }
        Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(below_sections(level))),
        event => event,
    });
    let mut page = String::from("<div class=\"body\" dir=\"auto\">");
    pulldown_cmark::html::push_html(&mut page, links::made_safe(events));
    // The invite page's content policy allows no `style` attribute.
    ["<th", "<td"].iter().fold(page + "</div>", |page, cell| {
        page.replace(&format!("{cell} style=\"text-align: "), &format!("{cell} align=\""))
    })
}

fn below_sections(level: HeadingLevel) -> HeadingLevel {
    HeadingLevel::try_from(level as usize + 2).unwrap_or(HeadingLevel::H6)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_runs_and_loads_nothing() {
        let page = body(
            "<script>x()</script>\n\n<b onclick=x>a</b> [b](JavaScript:x()) ![c](https://example.com/c.png)",
        );
        assert_eq!(
            page,
            "<div class=\"body\" dir=\"auto\"><pre><code>&lt;script&gt;x()&lt;/script&gt;\n</code></pre>\n\
             <p>&lt;b onclick=x&gt;a&lt;/b&gt; b (JavaScript:x()) <a href=\"https://example.com/c.png\">c</a></p>\n</div>"
        );
    }
}
