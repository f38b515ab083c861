//! Gives the user's index what was committed, so that just their own work stays staged.
//!
//! Until then, Git would show the commit's changes as staged for removal. So the job is noted
//! before HEAD moves, and the next commit finishes one that was cut short.

use std::path::Path;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use substrate_durable::{Access, replace};

use super::error::Result;
use super::git::{Git, Listing, SUBMODULE, differing};
use crate::error::Doing;
use crate::history::merge;

const NOTE: &str = "unfinished-commit.json";
/// Editors and prompts take Git's lock for a moment whenever HEAD moves.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Serialize, Deserialize)]
struct Note {
    parent: Option<String>,
    commit: String,
    /// The entries that hold none of the user's own work.
    replaceable: Listing,
}

pub fn note(
    folder: &Path,
    parent: Option<String>,
    commit: &str,
    replaceable: &Listing,
) -> Result<()> {
    let note = Note { parent, commit: commit.into(), replaceable: replaceable.clone() };
    let json = serde_json::to_vec(&note).expect("its keys are strings");
    Ok(replace(&folder.join(NOTE), &json, Access::Private)?)
}

pub fn finish(git: &Git, folder: &Path) -> Result<()> {
    let path = folder.join(NOTE);
    let Ok(json) = std::fs::read(&path) else { return Ok(()) };
    let note = serde_json::from_slice::<Note>(&json).ok();
    if let Some(note) = note.filter(|note| git.head().as_ref() == Some(&note.commit)) {
        let began = Instant::now();
        while let Err(error) = update(git, &note) {
            if began.elapsed() > PATIENCE {
                return Err(error);
            }
            std::thread::sleep(PATIENCE / 30);
        }
    }
    Ok(std::fs::remove_file(&path).doing("remove", &path)?)
}

fn update(git: &Git, note: &Note) -> Result<()> {
    let (old, new) = (git.tree(note.parent.as_deref())?, git.tree(Some(&note.commit))?);
    let (staged, mut entries) = (git.staged()?, Vec::new());
    for path in differing(&old, &new) {
        let [old, staged, new] = [&old, &staged, &new].map(|listing| listing.get(path));
        if staged == old || staged.is_some() && staged == note.replaceable.get(path) {
            entries.push((path, new.cloned()));
        } else if staged != new
            && [old, staged, new].iter().flatten().all(|it| it.mode != SUBMODULE)
        {
            // `git add --intent-to-add` stages an empty file.
            let ours = git.read(staged)?.filter(|it| old.is_some() || !it.bytes.is_empty());
            let merged = merge::files(&git.read(old)?, &ours, &git.read(new)?);
            entries.push((path, git.write(merged.result.as_ref())?));
        }
    }
    git.stage(entries)
}
