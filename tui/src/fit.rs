//! Fits text into terminal cells: measuring, cutting and wrapping by display width.

use std::ops::Range;

use ratatui::buffer::CellWidth;
use ratatui::text::{Line, Span};
use substrate_text::escape_line;
use substrate_themes::{Role, Theme};
use unicode_segmentation::UnicodeSegmentation;

/// The cells that `text` takes when drawn.
pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.graphemes(true).map(cells).sum() }
}

pub fn line_width(spans: &[Span]) -> usize {
    spans.iter().map(|span| width(&span.content)).sum()
}

fn cells(grapheme: &str) -> usize {
    if grapheme.len() == 1 { 1 } else { grapheme.cell_width().into() }
}

pub fn spaces(count: usize) -> Span<'static> {
    const SPACES: &str = match str::from_utf8(&[b' '; 512]) {
        Ok(spaces) => spaces,
        Err(_) => "",
    };
    SPACES.get(..count).map_or_else(|| Span::raw(" ".repeat(count)), Span::raw)
}

/// The longest start of `text` that takes at most `limit` cells.
pub fn prefix(text: &str, limit: usize) -> &str {
    let mut used = 0;
    let too_far = text.grapheme_indices(true).find(|(_, grapheme)| {
        used += cells(grapheme);
        used > limit
    });
    too_far.map_or(text, |(end, _)| &text[..end])
}

/// At most the last `bytes` of `text`.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// Cuts a line that is too long, and ends it with an ellipsis.
pub fn cut(line: impl Into<Line<'static>>, limit: usize) -> Line<'static> {
    let mut line = line.into();
    if line_width(&line.spans) <= limit {
        return line;
    }
    let mut left = limit.saturating_sub(1);
    for span in std::mem::take(&mut line.spans) {
        let kept = prefix(&span.content, left);
        if kept.len() < span.content.len() {
            let ellipsis = if limit > 0 { "…" } else { "" };
            line.spans.push(Span::styled(format!("{kept}{ellipsis}"), span.style));
            break;
        }
        left -= width(kept);
        line.spans.push(span);
    }
    line
}

/// Exactly `limit` cells, with `right` at the far end. `left` is cut to make room.
pub fn spread(left: Vec<Span<'static>>, right: Vec<Span<'static>>, limit: usize) -> Line<'static> {
    let right = cut(right, limit).spans;
    let taken = line_width(&right);
    let mut line = cut(left, limit.saturating_sub(taken + usize::from(taken > 0)));
    line.spans.push(spaces(limit.saturating_sub(taken + line_width(&line.spans))));
    line.spans.extend(right);
    line
}

/// Exactly `limit` cells: a column's share of a row.
pub fn column(span: Span<'static>, limit: usize) -> Vec<Span<'static>> {
    spread(vec![span], Vec::new(), limit).spans
}

/// Splits one line into rows, between words where it can. The rows cover the whole text, and only
/// the spaces at a row's end may pass `limit`.
pub fn rows(text: &str, limit: usize) -> Vec<Range<usize>> {
    let mut rows = Vec::with_capacity(1);
    let mut start = 0;
    if !text.is_ascii() || text.len() > limit {
        let mut used = 0;
        // The last place where this row may end, and the cells before it.
        let mut gap = None;
        let mut after_gap = false;
        let mut has_word = false;
        for (at, grapheme) in text.grapheme_indices(true) {
            let cells = cells(grapheme);
            if grapheme == " " {
                after_gap = has_word;
            } else {
                // Scripts with wide letters put no spaces between words.
                if after_gap || (cells > 1 && has_word) {
                    gap = Some((at, used));
                }
                while used + cells > limit && at > start {
                    let (end, before) = gap.take().unwrap_or((at, used));
                    rows.push(start..end);
                    (start, used) = (end, used - before);
                }
                (after_gap, has_word) = (cells > 1, true);
            }
            used += cells;
        }
    }
    rows.push(start..text.len());
    rows
}

/// Wraps styled text that holds no line break.
pub fn wrap(spans: Vec<Span<'static>>, limit: usize) -> Vec<Line<'static>> {
    if line_width(&spans) <= limit {
        return vec![Line::from(spans)];
    }
    let text: String = spans.iter().map(|span| span.content.as_ref()).collect();
    let mut spans = spans.iter().scan(0, |start, span| {
        let range = *start..*start + span.content.len();
        *start = range.end;
        Some((range, span.style))
    });
    let mut current = spans.next();
    let wrapped = rows(&text, limit).into_iter().map(|row| {
        let end = row.start + text[row.clone()].trim_end_matches(' ').len();
        let mut line = Line::default();
        while let Some((range, style)) = current.clone() {
            let (from, to) = (range.start.max(row.start), range.end.min(end));
            if from < to {
                line.spans.push(Span::styled(text[from..to].to_owned(), style));
            }
            if range.end > row.end {
                break;
            }
            current = spans.next();
        }
        line
    });
    wrapped.collect()
}

/// Wraps anyone's text, escaped, in one style.
pub fn paragraph(role: Role, text: &str, limit: usize, theme: &Theme) -> Vec<Line<'static>> {
    wrap(vec![theme.span(role, escape_line(text))], limit)
}

/// Wraps `spans` beside `marker`, which stands alone in its column.
pub fn hanging_indent(
    marker: Span<'static>,
    spans: Vec<Span<'static>>,
    limit: usize,
) -> Vec<Line<'static>> {
    let indent = width(&marker.content);
    let mut rows = wrap(spans, limit.saturating_sub(indent));
    let markers = std::iter::once(marker).chain(std::iter::repeat(spaces(indent)));
    rows.iter_mut().zip(markers).for_each(|(row, marker)| row.spans.insert(0, marker));
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrapped(text: &str, limit: usize) -> Vec<String> {
        let spans = text.split_inclusive('o').map(|part| Span::raw(part.to_owned())).collect();
        wrap(spans, limit).iter().map(Line::to_string).collect()
    }

    #[test]
    fn rows_break_between_words_and_else_between_graphemes() {
        assert_eq!(wrapped("one two  three", 7), ["one two", "three"]);
        assert_eq!(wrapped("a longerword", 6), ["a", "longer", "word"]);
        assert_eq!(wrapped("日本語👩‍💻b", 5), ["日本", "語👩‍💻b"]);
        assert_eq!(wrapped("  indented", 6), ["  inde", "nted"]);
    }

    #[test]
    fn a_cut_line_ends_with_an_ellipsis_within_its_limit() {
        assert_eq!(cut("日本語", 4).to_string(), "日…");
        assert_eq!(cut("abcd", 4).to_string(), "abcd");
        assert_eq!(spread(vec!["abcdef".into()], vec!["12".into()], 7).to_string(), "abc… 12");
    }
}
