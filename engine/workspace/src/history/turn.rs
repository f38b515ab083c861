//! The record of one turn: for each file, the edits that were the turn's own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use substrate_durable::{Access, replace};

use crate::error::{Doing, Error, Result};
use crate::index::Known;
use crate::stamp::Hash;

/// A file or link at one moment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Version {
    /// Of the contents, or of the stamp when the contents were not kept.
    pub hash: String,
    pub mode: u32,
    /// The offset and length in the store. `None` for a file too large to keep, or unreadable.
    pub place: Option<(u64, u64)>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_ignored: bool,
    #[serde(default)]
    pub owner: Option<(u32, u32)>,
    /// Of a version that is in no store, such as the result of a merge.
    #[serde(skip)]
    pub contents: Option<Arc<Vec<u8>>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Edit {
    /// `None` where the file did not exist.
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// No edit call named the file. It only changed while a command ran.
    pub is_observed: bool,
}

/// A file has more than one edit where someone else changed it in between.
pub type Edits = BTreeMap<String, Vec<Edit>>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    pub edits: Edits,
    /// The files that came from outside the snapshot, which no revert can put back.
    pub moved_in: BTreeSet<String>,
    pub began: Option<SystemTime>,
    /// It may have changed more.
    pub has_gaps: bool,
    /// A command was running when this was saved.
    pub is_running: bool,
    pub is_reverted: bool,
    /// Set from before a revert or undo changes the first file until it is on record.
    pub applying: Option<Applying>,
    /// The end of the store when it was saved, which orders turns whatever the clock does.
    pub stored_until: u64,
    /// For a patch, the hash of the files that it was made on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// Format 1's edits, one for each file.
    #[serde(skip_serializing)]
    files: BTreeMap<String, (Option<Version>, Option<Version>)>,
    /// Format 1's `applying`.
    #[serde(skip_serializing)]
    is_midway: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Direction {
    Revert,
    /// Makes the changes, as to undo a revert.
    Apply,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Applying {
    pub direction: Direction,
    /// The caller's mark from the first try.
    pub since: u64,
    /// What each file was to become.
    pub targets: BTreeMap<String, Option<Version>>,
}

/// What may be told of a turn to others, who must not learn the names of ignored files.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    pub changed: Vec<String>,
    /// Those of `changed` that were only seen to change while a command ran.
    pub observed: Vec<String>,
    /// How many more changed that Git ignores.
    pub ignored: u64,
    pub is_incomplete: bool,
}

impl Version {
    pub fn same(a: Option<&Self>, b: Option<&Self>) -> bool {
        a.map(|it| (&it.hash, it.mode)) == b.map(|it| (&it.hash, it.mode))
    }

    pub fn is_link(&self) -> bool {
        rustix::fs::FileType::from_raw_mode(self.mode as _).is_symlink()
    }

    pub fn is_kept(&self) -> bool {
        self.place.is_some() || self.contents.is_some()
    }

    pub fn with_contents(self, contents: Vec<u8>) -> Self {
        let hash = Hash::of(&contents).to_string();
        Self { hash, place: None, contents: Some(contents.into()), ..self }
    }
}

impl From<Known> for Version {
    fn from(Known { stamp, hash, offset }: Known) -> Self {
        Self {
            hash: hash.unwrap_or_else(|| Hash::of(format!("{stamp:?}").as_bytes())).to_string(),
            mode: stamp.mode,
            place: offset.map(|offset| (offset, stamp.bytes)),
            is_ignored: false,
            owner: Some(stamp.owner),
            contents: None,
        }
    }
}

impl Edit {
    pub fn reversed(&self) -> Self {
        Self { before: self.after.clone(), after: self.before.clone(), ..*self }
    }

    fn is_same(&self, other: &Self) -> bool {
        Version::same(self.before.as_ref(), other.before.as_ref())
            && Version::same(self.after.as_ref(), other.after.as_ref())
    }

    pub fn versions(&self) -> impl Iterator<Item = &Version> {
        self.before.iter().chain(&self.after)
    }

    pub fn versions_mut(&mut self) -> impl Iterator<Item = &mut Version> {
        self.before.iter_mut().chain(&mut self.after)
    }
}

/// An edit that goes on from the one before joins it.
pub fn add(edits: &mut Edits, path: String, mut edit: Edit) {
    let mut of_file = edits.remove(&path).unwrap_or_default();
    if let Some(last) = of_file.pop_if(|it| Version::same(it.after.as_ref(), edit.before.as_ref()))
    {
        (edit.before, edit.is_observed) = (last.before, last.is_observed && edit.is_observed);
    }
    if !Version::same(edit.before.as_ref(), edit.after.as_ref()) {
        of_file.push(edit);
    }
    if !of_file.is_empty() {
        edits.insert(path, of_file);
    }
}

/// What a turn did between two states of its record.
pub fn between(earlier: &Edits, later: &Edits) -> Edits {
    let mut edits = Edits::new();
    for path in BTreeSet::from_iter(earlier.keys().chain(later.keys())) {
        let [earlier, later] =
            [earlier, later].map(|it| it.get(path).map_or(&[][..], Vec::as_slice));
        let common = earlier.iter().zip(later).take_while(|(a, b)| a.is_same(b)).count();
        let undone = earlier[common..].iter().rev().map(Edit::reversed);
        undone.chain(later[common..].to_vec()).for_each(|it| add(&mut edits, path.clone(), it));
    }
    edits
}

pub fn is_ignored(edits: &[Edit]) -> bool {
    edits.iter().flat_map(Edit::versions).any(|version| version.is_ignored)
}

impl Turn {
    /// Names come from entries, which anyone may have written, so they never form a path.
    pub fn path(folder: &Path, name: &str) -> PathBuf {
        folder.join(format!("turn-{}.json", Hash::of(name.as_bytes()).short()))
    }

    pub fn load(path: &Path) -> Result<Option<Self>> {
        let bytes = match std::fs::read(path).doing("read", path) {
            Err(Error::NotFound(_)) => return Ok(None),
            read => read?,
        };
        let mut turn: Self =
            serde_json::from_slice(&bytes).map_err(|it| Error::damaged(path, it))?;
        for (path, (before, after)) in std::mem::take(&mut turn.files) {
            turn.edits.insert(path, vec![Edit { before, after, is_observed: true }]);
        }
        if turn.is_midway {
            let direction = if turn.is_reverted { Direction::Apply } else { Direction::Revert };
            turn.applying = Some(Applying { direction, since: u64::MAX, targets: BTreeMap::new() });
        }
        Ok(Some(turn))
    }

    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("its keys are strings")
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        Ok(replace(path, &self.to_json(), Access::Private)?)
    }

    pub fn is_incomplete(&self) -> bool {
        self.has_gaps || self.is_running
    }

    pub fn summary(&self) -> Summary {
        let mut summary = Summary { is_incomplete: self.is_incomplete(), ..Summary::default() };
        for (path, edits) in &self.edits {
            if is_ignored(edits) {
                summary.ignored += 1;
                continue;
            }
            summary.changed.push(path.clone());
            if edits.iter().all(|edit| edit.is_observed) {
                summary.observed.push(path.clone());
            }
        }
        summary
    }
}
