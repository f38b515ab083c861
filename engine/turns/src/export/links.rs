//! What in a body becomes a link. Only addresses on the web or for mail do, bare ones too; any other
//! destination is shown as text. An image becomes a link, so that nothing is loaded.

use pulldown_cmark::{CowStr, Event, LinkType, Tag, TagEnd, TextMergeStream};

const SCHEMES: [&str; 3] = ["https://", "http://", "mailto:"];

/// A link or image that has begun.
enum Open<'a> {
    Link,
    Text { destination: CowStr<'a>, label: String },
}

pub(super) fn made_safe<'a>(
    events: impl Iterator<Item = Event<'a>>,
) -> impl Iterator<Item = Event<'a>> {
    let (mut open, mut is_code) = (Vec::new(), false);
    TextMergeStream::new(events).flat_map(move |event| {
        let is_linked = open.iter().any(|each| matches!(each, Open::Link));
        if let (Event::Text(text) | Event::Code(text), Some(Open::Text { label, .. })) =
            (&event, open.last_mut())
        {
            label.push_str(text);
        }
        match event {
            Event::Start(
                Tag::Link { link_type, dest_url, title, id }
                | Tag::Image { link_type, dest_url, title, id },
            ) => {
                if is_linked || link_type != LinkType::Email && scheme_of(&dest_url).is_none() {
                    open.push(Open::Text { destination: dest_url, label: String::new() });
                    return vec![];
                }
                open.push(Open::Link);
                vec![Event::Start(Tag::Link { link_type, dest_url, title, id })]
            }
            Event::End(TagEnd::Link | TagEnd::Image) => match open.pop() {
                Some(Open::Link) => vec![Event::End(TagEnd::Link)],
                Some(Open::Text { destination, label })
                    if !destination.is_empty() && *destination != label =>
                {
                    vec![Event::Text(format!(" ({destination})").into())]
                }
                _ => vec![],
            },
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => {
                is_code = !is_code;
                vec![event]
            }
            Event::Text(text) if !is_code && !is_linked && text.contains("://") => linked(&text),
            event => vec![event],
        }
    })
}

fn scheme_of(address: &str) -> Option<&'static str> {
    let begins = |scheme: &&str| {
        address.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    };
    SCHEMES.into_iter().find(begins)
}

fn linked(text: &str) -> Vec<Event<'static>> {
    let (mut events, mut done) = (Vec::new(), 0);
    let plain = |text: &str| Event::Text(text.to_owned().into());
    for (start, _) in text.match_indices(['h', 'H']) {
        if start < done || text[..start].ends_with(|c: char| c.is_ascii_alphanumeric()) {
            continue;
        }
        let Some(address) = address_at(&text[start..]) else { continue };
        let (dest_url, title, id) = (address.to_owned().into(), "".into(), "".into());
        let link = Tag::Link { link_type: LinkType::Autolink, dest_url, title, id };
        events.extend([plain(&text[done..start]), Event::Start(link), plain(address)]);
        events.push(Event::End(TagEnd::Link));
        done = start + address.len();
    }
    events.push(plain(&text[done..]));
    events
}

/// Without the punctuation of the sentence around it.
fn address_at(text: &str) -> Option<&str> {
    let (scheme, mut depth) = (scheme_of(text)?, 0);
    let end = text.find(|c: char| {
        depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
        depth < 0
            || c.is_whitespace()
            || "<>\"".contains(c)
            || !c.is_ascii() && !c.is_alphanumeric()
    });
    let address = text[..end.unwrap_or(text.len())].trim_end_matches(|c| ".,;:!?'*".contains(c));
    (address.len() > scheme.len()).then_some(address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_links_and_other_destinations_are_text() {
        let link = |address: &str| format!("<a href=\"{address}\">{address}</a>");
        for (markdown, expected) in [
            ("See https://a.org/x_y_z.", format!("See {}.", link("https://a.org/x_y_z"))),
            ("(HTTP://a.org/b_(c))", format!("({})", link("HTTP://a.org/b_(c)"))),
            ("见https://a.org/b。好", format!("见{}。好", link("https://a.org/b"))),
            ("[https://a.org](https://a.org)", link("https://a.org")),
            ("<a@b.org>", "<a href=\"mailto:a@b.org\">a@b.org</a>".into()),
            ("`https://a.org` http://", "<code>https://a.org</code> http://".into()),
            ("[the parser](src/parse.py#L4)", "the parser (src/parse.py#L4)".into()),
            ("[`a.py`](a.py)", "<code>a.py</code>".into()),
            ("[x](javascript:y())", "x (javascript:y())".into()),
        ] {
            let mut page = String::new();
            let events = made_safe(pulldown_cmark::Parser::new(markdown));
            pulldown_cmark::html::push_html(&mut page, events);
            assert_eq!(page, format!("<p>{expected}</p>\n"));
        }
    }
}
