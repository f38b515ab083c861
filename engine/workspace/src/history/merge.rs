//! Three-way merges of lines, and of whole files that are held in memory.

use std::ops::Range;
use std::sync::Arc;

use similar::{MergeResolution, TextMerge};

use super::diff::is_comparable;

pub const LINK: u32 = 0o120_000;

#[derive(Clone, Debug, PartialEq)]
pub struct File {
    pub mode: u32,
    pub bytes: Arc<Vec<u8>>,
}

/// Where the two sides conflict, it has ours.
#[derive(Default)]
pub struct Merged<T> {
    pub result: T,
    pub is_conflicted: bool,
    /// The lines of ours that theirs changes, or conflicts with.
    pub wanted: Vec<Range<usize>>,
    /// Both sides make one same change.
    pub has_common_change: bool,
}

impl File {
    pub fn is_link(&self) -> bool {
        self.mode & 0o170_000 == LINK
    }

    pub fn has_lines(&self) -> bool {
        !self.is_link() && is_comparable(&self.bytes)
    }
}

/// What becomes of two changes that replace lines next to each other.
#[derive(Clone, Copy, PartialEq)]
enum Neighbours {
    /// As in Git, for changes that were made without sight of each other.
    Conflict,
    /// For telling apart changes that are in one file already.
    Merge,
}

pub fn lines(base: &[u8], ours: &[u8], theirs: &[u8]) -> Merged<Vec<u8>> {
    merge_lines(base, ours, theirs, Neighbours::Conflict)
}

/// Each line as the side that changed it has it, if no line comes or goes, and none is changed twice.
fn line_by_line([base, ours, theirs]: [Vec<&[u8]>; 3]) -> Option<Vec<&[u8]>> {
    let pick = |at: usize| match (base[at], ours[at], theirs[at]) {
        (base, ours, theirs) if base == ours => Some(theirs),
        (base, ours, theirs) => (base == theirs || ours == theirs).then_some(ours),
    };
    let is_aligned = base.len() == ours.len() && base.len() == theirs.len();
    is_aligned.then(|| (0..base.len()).map(pick).collect())?
}

fn merge_lines(base: &[u8], ours: &[u8], theirs: &[u8], neighbours: Neighbours) -> Merged<Vec<u8>> {
    let (merge, mut merged) =
        (TextMerge::from_lines(base, ours, theirs), Merged::<Vec<u8>>::default());
    for region in merge.regions() {
        let sides = || {
            [
                region.base_range().filter_map(|at| merge.base_line(at)).collect(),
                region.ours_range().filter_map(|at| merge.ours_line(at)).collect(),
                region.theirs_range().filter_map(|at| merge.theirs_line(at)).collect(),
            ]
        };
        if region.is_conflict()
            && neighbours == Neighbours::Merge
            && let Some(lines) = line_by_line(sides())
        {
            merged.wanted.push(region.ours_range());
            merged.result.extend(lines.concat());
            continue;
        }
        let takes_theirs = region.resolution() == MergeResolution::Theirs;
        merged.is_conflicted |= region.is_conflict();
        merged.has_common_change |= region.resolution() == MergeResolution::Both;
        merged.wanted.extend((takes_theirs || region.is_conflict()).then(|| region.ours_range()));
        for at in if takes_theirs { region.theirs_range() } else { region.ours_range() } {
            // One side may add to a file whose last line end the other took away.
            if merged.result.last().is_some_and(|last| !matches!(last, b'\n' | b'\r')) {
                merged.result.push(b'\n');
            }
            let line = if takes_theirs { merge.theirs_line(at) } else { merge.ours_line(at) };
            merged.result.extend_from_slice(line.unwrap_or_default());
        }
    }
    merged
}

/// `None` is a file that does not exist.
pub fn files(
    base: &Option<File>,
    ours: &Option<File>,
    theirs: &Option<File>,
) -> Merged<Option<File>> {
    let clean = |result| Merged { result, ..Merged::default() };
    let conflict = || Merged {
        is_conflicted: true,
        wanted: Vec::from([Range { start: 0, end: usize::MAX }]),
        ..clean(ours.clone())
    };
    match (base, ours, theirs) {
        _ if base == theirs || ours == theirs => clean(ours.clone()),
        _ if base == ours => clean(theirs.clone()),
        (Some(base), Some(ours), None) if base.bytes == ours.bytes => clean(None),
        (None, Some(ours), Some(new)) if ours.bytes == new.bytes => clean(theirs.clone()),
        (Some(base), Some(ours), Some(theirs)) if base.is_link() == ours.is_link() => {
            let mode = if base.mode == theirs.mode { ours.mode } else { theirs.mode };
            let file = |bytes| Some(File { mode, bytes });
            if base.bytes == ours.bytes || ours.bytes == theirs.bytes {
                clean(file(theirs.bytes.clone()))
            } else if base.bytes == theirs.bytes {
                clean(file(ours.bytes.clone()))
            } else if [base, ours, theirs].iter().all(|it| it.has_lines()) {
                let Merged { result, is_conflicted, wanted, has_common_change } =
                    merge_lines(&base.bytes, &ours.bytes, &theirs.bytes, Neighbours::Merge);
                Merged { result: file(result.into()), is_conflicted, wanted, has_common_change }
            } else {
                conflict()
            }
        }
        _ => conflict(),
    }
}
