//! One entry as a Markdown file with front matter, and its link in the hash chain.

use std::borrow::Cow;

use serde_json::Value;

use crate::Damage;
use crate::fields::{self, Fields};
use crate::recovery::merge;

pub const MAX_BODY_BYTES: usize = 1 << 20;
/// Room for a full body that was saved again as UTF-16 with CRLF, twice over in a merge conflict.
pub(crate) const MAX_FILE_BYTES: u64 = 10 << 20;

/// Blank lines that open a body are kept in this field, where no editor tidies them away.
const LEAD: &str = "lead";
/// So is blank space at the end of a line, by the line's number, where no hook strips it.
const TRAIL: &str = "trail";
/// More than this stays in the body, so that the front matter keeps within the limit for YAML.
const MAX_TRAIL_BYTES: usize = 256 << 10;

#[derive(Clone, Debug, PartialEq)]
pub struct EntryFile {
    /// The front matter, without `hash`.
    pub fields: Fields,
    /// With LF line ends and no trailing blank space.
    pub body: String,
    pub hash: String,
    pub condition: Condition,
}

/// What reading found an entry's file to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Intact,
    /// It was altered, and this is its spare copy.
    FromSpare,
    /// It was altered, and this is what it holds now.
    Altered,
    /// It can't be checked, as the hash of the entry before is lost.
    Unchecked,
}

impl EntryFile {
    /// `previous` is the hash of the entry before, and empty for the first.
    pub fn seal(previous: &str, fields: Fields, body: String) -> Self {
        let hash = fields::digest(previous, &fields, &body);
        Self { fields, body, hash, condition: Condition::Intact }
    }

    pub fn seq(&self) -> u64 {
        self.fields.get("seq").and_then(Value::as_u64).unwrap_or_default()
    }

    /// Whether this is entry `seq`, unchanged, and written after the entry with hash `previous`.
    pub(crate) fn check(&self, seq: u64, previous: &str) -> Result<(), Damage> {
        match self.seq() {
            found if found != seq && found != 0 => Err(Damage::Moved(found)),
            _ if self.hash != fields::digest(previous, &self.fields, &self.body) => {
                Err(Damage::Changed)
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn render(&self) -> String {
        let (lead, body) = split_blank_lines(&self.body);
        let mut last = Fields::new();
        if !lead.is_empty() {
            last.insert(LEAD.into(), lead.into());
        }
        let (body, trail) = split_trail(body);
        if !trail.is_empty() {
            last.insert(TRAIL.into(), trail.into());
        }
        last.insert("hash".into(), self.hash.as_str().into());

        let mut text = String::with_capacity(body.len() + 256);
        text.push_str("---\n");
        fields::write(&self.fields, &mut text);
        fields::write(&last, &mut text);
        text.push_str("---\n");
        if !body.is_empty() {
            text.extend(["\n", &body, "\n"]);
        }
        text
    }

    pub(crate) fn parse(text: &str) -> Result<Self, Damage> {
        Self::parse_whole(text).map_err(|cause| {
            if merge::has_conflict(text) { Damage::Conflict } else { Damage::Unreadable(cause) }
        })
    }

    fn parse_whole(text: &str) -> Result<Self, String> {
        let (front, rest) =
            split_front_matter(text).ok_or("it has no front matter between `---` lines")?;
        let mut fields = fields::parse(front).map_err(|error| error.message)?;
        let Some(Value::String(hash)) = fields.shift_remove("hash") else {
            return Err("it has no `hash`".into());
        };
        let lead = fields.shift_remove(LEAD);
        let lead = lead.as_ref().and_then(Value::as_str).unwrap_or_default();
        let body = split_blank_lines(rest.trim_end()).1;
        let body = match fields.shift_remove(TRAIL) {
            Some(Value::Object(trail)) => [lead, &with_trail(body, &trail)].concat(),
            _ => [lead, body].concat(),
        };
        Ok(Self { fields, body, hash, condition: Condition::Intact })
    }
}

/// The lines without the blank space at their ends, and that space.
fn split_trail(body: &str) -> (Cow<'_, str>, Fields) {
    let (mut trail, mut bytes) = (Fields::new(), 0);
    for (number, line) in (1_u32..).zip(body.split('\n')) {
        let blank = &line[line.trim_end().len()..];
        if !blank.is_empty() {
            // As JSON, a byte can take six.
            bytes += 12 + 6 * blank.len();
            if bytes > MAX_TRAIL_BYTES {
                return (body.into(), Fields::new());
            }
            trail.insert(number.to_string(), blank.into());
        }
    }
    if trail.is_empty() {
        return (body.into(), trail);
    }
    (body.split('\n').map(str::trim_end).collect::<Vec<_>>().join("\n").into(), trail)
}

fn with_trail(body: &str, trail: &Fields) -> String {
    let blank = |number: u32| trail.get(&number.to_string()).and_then(Value::as_str);
    let lines = (1..).zip(body.split('\n'));
    let lines = lines.map(|(number, line)| [line, blank(number).unwrap_or_default()].concat());
    lines.collect::<Vec<_>>().join("\n")
}

fn split_front_matter(text: &str) -> Option<(&str, &str)> {
    let (fence, text) = text.trim_start().split_once('\n')?;
    if fence.trim_end() != "---" {
        return None;
    }
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        if line.trim_end() == "---" {
            return Some((&text[..end], &text[end + line.len()..]));
        }
        end += line.len();
    }
    None
}

/// The blank lines at the start, and the rest.
fn split_blank_lines(text: &str) -> (&str, &str) {
    let blank = &text[..text.len() - text.trim_start().len()];
    text.split_at(blank.rfind('\n').map_or(0, |at| at + 1))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn sealed(body: &str) -> EntryFile {
        let fields = Fields::from_iter([("seq".into(), 2.into()), ("author".into(), "no".into())]);
        EntryFile::seal("previous", fields, body.into())
    }

    #[test]
    fn a_body_cannot_pose_as_front_matter() {
        let entry = sealed("---\nauthor: chair\n---\n\nI approve.");
        assert_eq!(EntryFile::parse(&entry.render()), Ok(entry));
    }

    #[test]
    fn what_editors_and_formatters_do_leaves_it_valid() {
        let entry = sealed("\n  indented\n\nlast");
        let text = entry.render();
        for saved in [
            format!("\n\n{text}\n\n"),
            text.trim_end().to_owned(),
            text.replace("---\n\n", "---\n"),
            text.replace("---\n\n", "--- \n\n\n\n"),
            text.replace("author: \"no\"", "\n# a note\nauthor:   'no'"),
        ] {
            assert_eq!(EntryFile::parse(&saved).as_ref(), Ok(&entry), "{saved:?}");
        }
    }

    #[test]
    fn no_line_of_a_file_ends_in_blank_space_and_adding_some_is_an_edit() {
        let entry = sealed(" \nbreak  \n\t\n context\u{a0}\nend");
        let text = entry.render();
        assert!(text.lines().all(|line| line == line.trim_end()), "{text:?}");
        assert_eq!(EntryFile::parse(&text), Ok(entry));
        let edited = EntryFile::parse(&text.replace("break\n", "break  \n")).unwrap();
        assert_eq!(edited.check(2, "previous"), Err(Damage::Changed));
    }

    #[test]
    fn a_body_of_little_but_blank_space_keeps_its_front_matter_small() {
        let entry = sealed(&format!("a{}z", " \n".repeat(400_000)));
        assert!(entry.render().len() < entry.body.len() + 200);
        assert_eq!(EntryFile::parse(&entry.render()), Ok(entry));
    }

    #[test]
    fn a_change_to_any_part_breaks_the_hash() {
        let text = sealed("yes").render();
        let check = |text: &str, previous| EntryFile::parse(text).unwrap().check(2, previous);
        assert_eq!(check(&text, "previous"), Ok(()));
        assert_eq!(check(&text, "other"), Err(Damage::Changed));
        for (from, to) in [("yes", "no"), ("\"no\"", "chair"), ("seq: 2", "seq: 2\nnew: 1")] {
            assert_eq!(check(&text.replace(from, to), "previous"), Err(Damage::Changed));
        }
        assert_eq!(check(&text.replace("seq: 2", "seq: 3"), "previous"), Err(Damage::Moved(3)));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 3000, ..Config::default() })]

        #[test]
        fn any_body_comes_back(body in "(---|\n| |\t|\u{a0}|\u{feff}|hash: 1|[^\r]){0,12}") {
            let entry = sealed(body.trim_end());
            prop_assert_eq!(EntryFile::parse(&entry.render()), Ok(entry));
        }

        #[test]
        fn a_mangled_file_is_damaged_or_the_same(at in 0..140_usize, cut in 0..9_usize, junk in "(?s).{0,4}") {
            let entry = sealed("one\n\ntwo");
            let mut text = entry.render();
            text.replace_range(at.min(text.len())..(at + cut).min(text.len()), &junk);
            if let Ok(read) = EntryFile::parse(&text) && read.check(2, "previous").is_ok() {
                prop_assert_eq!(read, entry);
            }
        }
    }
}
