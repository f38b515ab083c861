//! Several turns taken together, such as all those of one room.

use std::collections::BTreeMap;

use super::History;
use super::diff::{self, Diff};
use super::merge::{self, File};
use super::store::Store;
use super::turn::{self, Direction, Edit, Edits, Version};
use crate::error::Result;

/// The edits of some turns, by file and in order.
#[derive(Default)]
pub(super) struct Series {
    stores: Vec<Store>,
    /// Each with the place of its store.
    pub edits: BTreeMap<String, Vec<(usize, Edit)>>,
    pub is_incomplete: bool,
}

impl Series {
    pub fn of(history: &History, turns: &[(String, Direction)]) -> Result<Self> {
        let mut series = Self::default();
        for (name, direction) in turns {
            let (store, turn) = history.turn(name)?;
            let known = series.stores.iter().position(|it| it.folder == store.folder);
            let place = known.unwrap_or(series.stores.len());
            series.stores.extend(known.is_none().then_some(store));
            series.is_incomplete |= turn.is_incomplete();
            for (path, mut edits) in turn.edits {
                if *direction == Direction::Revert {
                    edits = edits.iter().rev().map(Edit::reversed).collect();
                }
                series
                    .edits
                    .entry(path)
                    .or_default()
                    .extend(edits.into_iter().map(|it| (place, it)));
            }
        }
        Ok(series)
    }

    /// One file's edits, with their contents in memory where those were kept.
    pub fn load(&self, path: &str) -> Result<Vec<Edit>> {
        let mut loaded: Vec<Edit> = Vec::new();
        for (store, edit) in &self.edits[path] {
            let mut edit = edit.clone();
            for version in edit.versions_mut() {
                let last = loaded.last().and_then(|it| it.after.as_ref());
                version.contents = match last.filter(|last| last.hash == version.hash) {
                    Some(last) => last.contents.clone(),
                    None => self.stores[*store].read(version)?.map(Into::into),
                };
                version.place = None;
            }
            loaded.push(edit);
        }
        Ok(loaded)
    }
}

/// The outer `None` is for a version whose contents were not kept.
pub(super) fn file_of(version: &Option<Version>) -> Option<Option<File>> {
    match version {
        Some(version) => Some(Some(File { mode: version.mode, bytes: version.contents.clone()? })),
        None => Some(None),
    }
}

pub(super) fn version_of(file: File) -> Version {
    let (hash, mode) = (crate::stamp::Hash::of(&file.bytes).to_string(), file.mode);
    Version { hash, mode, place: None, is_ignored: false, owner: None, contents: Some(file.bytes) }
}

impl History {
    /// What the turns changed in all, without what others changed in between. A file comes more than
    /// once only where a turn changed lines that someone else had changed since an earlier one.
    pub fn diff_of_all(&self, names: &[String]) -> Result<Diff> {
        let turns: Vec<_> = names.iter().map(|name| (name.clone(), Direction::Apply)).collect();
        let series = Series::of(self, &turns)?;
        let mut all = Diff { is_incomplete: series.is_incomplete, ..Diff::default() };
        for path in series.edits.keys() {
            let mut edits = Edits::new();
            for edit in series.load(path)? {
                let last = edits.get(path).and_then(|edits| edits.last());
                let edit = last.and_then(|last| moved_onto(last, &edit)).unwrap_or(edit);
                turn::add(&mut edits, path.clone(), edit);
            }
            let Diff { files, text, .. } = diff::describe(&series.stores[0], &edits)?;
            all.files.extend(files);
            all.text += &text;
        }
        Ok(all)
    }
}

/// `edit`, as if it had been made straight after `last`.
fn moved_onto(last: &Edit, edit: &Edit) -> Option<Edit> {
    let merged =
        merge::files(&file_of(&edit.before)?, &file_of(&last.after)?, &file_of(&edit.after)?);
    let is_ignored = edit.versions().any(|it| it.is_ignored);
    let after = merged.result.map(|file| Version { is_ignored, ..version_of(file) });
    (!merged.is_conflicted).then(|| Edit { before: last.after.clone(), after, ..*edit })
}
