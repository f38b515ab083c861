//! The List, Glob and Grep tools.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::cancel::{Limit, Limited};
use crate::error::{Error, Result};
use crate::outcome::Outcome;
use substrate_workspace::stamp::Stamp;
use substrate_workspace::walk::{Entry, Git, Kind, Next, Walker};
use substrate_workspace::{Access, MAX_FILE_BYTES, Workspace, shown};

const MAX_RESULTS: usize = 10_000;
const MAX_LINE_BYTES: usize = 500;
const MAX_PATTERN_BYTES: usize = 10_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    /// The folder, relative to /workspace. The top by default.
    path: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Glob {
    /// `*` stays within a name, `**` crosses folders, and `{a,b}` is either.
    pattern: String,
    /// The folder from which the pattern counts. The top by default.
    path: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grep {
    /// A regular expression, as in ripgrep. Start it with `(?i)` to ignore case.
    pattern: String,
    /// The file or folder to search. Everything by default.
    path: Option<String>,
}

pub struct Search<'a> {
    pub workspace: &'a Workspace,
    pub walker: &'a mut Walker,
    pub limit: Limit<'a>,
    pub max_bytes: u64,
}

impl Search<'_> {
    pub fn list(mut self, List { path }: List) -> Result<Outcome> {
        let (start, mut found) = (self.start(path)?, Found::new(self.max_bytes));
        self.walk(&start, |entry| {
            let slash = if entry.kind == Kind::Folder { "/" } else { "" };
            let line = format!("{}{slash}", below(&start, entry).display());
            if found.add(line) { Next::Pass } else { Next::Stop }
        })?;
        Ok(found.into_paths("The folder is empty."))
    }

    pub fn glob(mut self, Glob { pattern, path }: Glob) -> Result<Outcome> {
        // Starting at the pattern's plain folders skips the rest of the tree.
        let plain = &pattern[..pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len())];
        let (folders, rest) = pattern.split_at(plain.rfind('/').map_or(0, |slash| slash + 1));
        let glob = GlobBuilder::new(short(rest)?).literal_separator(true).build();
        let matcher = glob.and_then(|glob| GlobSet::new([glob])).map_err(bad_pattern)?;
        let deepest = if rest.contains("**") { usize::MAX } else { rest.matches('/').count() };

        let (mut start, mut found) = (self.start(path)?, Found::new(self.max_bytes));
        if !folders.is_empty() {
            start = self.workspace.locate_for_search(&shown(&start.join(folders)))?;
        }
        if folders.is_empty() || self.is_folder(&start) {
            found.unlisted = self.walk(&start, |entry| {
                let path = below(&start, entry);
                match entry.kind {
                    Kind::Folder if path.iter().count() > deepest => Next::Pass,
                    Kind::Folder => Next::Enter,
                    _ if matcher.is_match(path) && !found.add(shown(&entry.path)) => Next::Stop,
                    _ => Next::Pass,
                }
            })?;
        }
        Ok(found.into_paths("No file matches."))
    }

    pub fn grep(mut self, Grep { pattern, path }: Grep) -> Result<Outcome> {
        let mut builder = RegexMatcherBuilder::new();
        builder.multi_line(true).crlf(true).line_terminator(Some(b'\n'));
        let matcher = builder.build(short(&pattern)?).map_err(bad_pattern)?;
        let mut searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(MAX_FILE_BYTES as usize))
            .build();
        let (workspace, mut found) = (self.workspace, Found::new(self.max_bytes));
        let (limit, mut unreadable) = (self.limit, 0);
        let mut search = |path: &Path| {
            let sink = sinks::Lossy(|number, line| {
                let line = line.trim_end_matches(['\r', '\n']);
                let (kept, rest) = line.split_at(line.floor_char_boundary(MAX_LINE_BYTES));
                let more = if rest.is_empty() { "" } else { " […]" };
                Ok(found.add(format!("{}:{number}:{kept}{more}", path.display())))
            });
            let opened = workspace.open_file(path).ok().map(|(file, _)| Limited(file, limit));
            let searched = opened.and_then(|it| searcher.search_reader(&matcher, it, sink).ok());
            unreadable += usize::from(searched.is_none());
            if found.is_full { Next::Stop } else { Next::Pass }
        };
        let start = self.start(path)?;
        if self.is_folder(&start) {
            found.unlisted = self.walk(&start, |entry| match entry.kind {
                Kind::File if workspace.is_readable(&entry.path) => search(&entry.path),
                _ => Next::Enter,
            })?;
        } else {
            // A file that was asked for by name gets its own error.
            workspace.open_file(&workspace.locate(&shown(&start), Access::Read)?)?;
            search(&start);
        }
        let mut outcome = found.outcome("No line matches.");
        if unreadable > 0 {
            limit.check()?;
            outcome.mark_cut(&format!("{unreadable} of the files could not be searched."));
        }
        Ok(outcome)
    }

    fn start(&self, path: Option<String>) -> Result<PathBuf> {
        Ok(self.workspace.locate_for_search(path.as_deref().unwrap_or("."))?)
    }

    fn is_folder(&self, path: &Path) -> bool {
        Stamp::of(self.workspace, path).is_some_and(|stamp| stamp.kind().is_dir())
    }

    /// Returns how many folders could not be listed.
    fn walk(&mut self, start: &Path, mut visit: impl FnMut(&Entry) -> Next) -> Result<usize> {
        let (mut stopped, mut seen) = (Ok(()), 0_u32);
        let unlisted = self.walker.walk(self.workspace, start, |entry, git| {
            seen = seen.wrapping_add(1);
            if seen.is_multiple_of(64) {
                stopped = self.limit.check();
            }
            match git {
                _ if stopped.is_err() => Next::Stop,
                Git::Ignores => Next::Pass,
                Git::Tracks => visit(entry),
            }
        })?;
        stopped.map(|()| unlisted.len())
    }
}

fn below<'a>(start: &Path, entry: &'a Entry) -> &'a Path {
    if start.as_os_str().is_empty() {
        return &entry.path;
    }
    entry.path.strip_prefix(start).unwrap_or(&entry.path)
}

fn short(pattern: &str) -> Result<&str> {
    if pattern.len() > MAX_PATTERN_BYTES || pattern.matches('{').count() > 100 {
        let cause = format!("The pattern has over {MAX_PATTERN_BYTES} bytes or 100 braces.");
        return Err(Error::invalid("bad_pattern", cause, "Split it into several searches."));
    }
    Ok(pattern)
}

fn bad_pattern(cause: impl std::fmt::Display) -> Error {
    let cure = "Put a backslash before characters that are meant literally.";
    Error::invalid("bad_pattern", format!("The pattern is not valid: {cause}."), cure)
}

/// Result lines, up to the limits.
struct Found {
    lines: Vec<String>,
    bytes_left: u64,
    is_full: bool,
    unlisted: usize,
}

impl Found {
    fn new(max_bytes: u64) -> Self {
        Self { lines: Vec::new(), bytes_left: max_bytes, is_full: false, unlisted: 0 }
    }

    /// False when there was no room for it.
    fn add(&mut self, line: String) -> bool {
        let left = self.bytes_left.checked_sub(line.len() as u64 + 1);
        match left.filter(|_| self.lines.len() < MAX_RESULTS) {
            Some(left) => {
                self.bytes_left = left;
                self.lines.push(line);
            }
            None => self.is_full = true,
        }
        !self.is_full
    }

    fn outcome(&self, when_empty: &str) -> Outcome {
        let mut outcome = Outcome::text(self.lines.join("\n"));
        if self.lines.is_empty() && !self.is_full {
            outcome.say(when_empty);
        }
        // This is no cut: a higher limit would not give more.
        if self.unlisted > 0 {
            outcome.say(&format!("[{} of the folders could not be searched.]", self.unlisted));
        }
        if self.is_full {
            let results = self.lines.len();
            outcome.mark_cut(&format!("Cut after {results} results. Narrow the search."));
        }
        outcome
    }

    fn into_paths(self, when_empty: &str) -> Outcome {
        let outcome = self.outcome(when_empty);
        Outcome { paths: Some(self.lines), ..outcome }
    }
}
