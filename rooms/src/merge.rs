//! Untangles a room in which git merged two histories.
//!
//! Each file then holds our entry, their entry, or both between conflict markers. The hash chain
//! says which entries belong together, so nothing is guessed.

use std::fs;

use crate::error::cannot;
use crate::{Damage, EntryFile, Error, Lock, Room, disk};

const SHORTEST_MARKER: usize = 7;

/// Two histories that share their first entries.
pub struct Divergence {
    /// The last entry that both have.
    pub common: u64,
    /// What follows it in the history that the merge was made on, and in the one merged in.
    pub ours: Vec<EntryFile>,
    pub theirs: Vec<EntryFile>,
}

impl Room {
    /// Follows both histories from `first`, the first entry in conflict.
    pub fn divergence(&self, first: u64) -> Result<Divergence, Error> {
        let common_hash = self.hash_at(first - 1)?;
        let mut lines: [Vec<EntryFile>; 2] = Default::default();
        for seq in first..=self.last_seq()? {
            let text = self.text(seq)?;
            let in_conflict = has_conflict(&text);
            let versions = if in_conflict { sides(&text) } else { [text.clone(), text] };
            let mut placed = 0;
            for (line, version) in lines.iter_mut().zip(versions) {
                let previous = line.last().map_or(&common_hash, |entry| &entry.hash);
                if let Ok(entry) = self.parse_checked(seq, &version, previous) {
                    line.push(entry);
                    placed += 1;
                }
            }
            if placed < if in_conflict { 2 } else { 1 } {
                return Err(self.damaged(seq, Damage::Changed));
            }
        }
        let [ours, theirs] = lines;
        Ok(Divergence { common: first - 1, ours, theirs })
    }
}

impl Lock<'_> {
    /// Leaves only our history; theirs must be safe elsewhere by now. It works from the end, so
    /// that what a crash leaves is again a conflict that can be untangled.
    pub fn keep_ours(&self, divergence: &Divergence) -> Result<(), Error> {
        for entry in divergence.theirs.iter().skip(divergence.ours.len()).rev() {
            let path = self.room.entry_path(entry.seq());
            fs::remove_file(&path).map_err(cannot("remove", &path))?;
        }
        self.room.sync()?;
        for entry in divergence.ours.iter().take(divergence.theirs.len()).rev() {
            disk::replace(&self.room.entry_path(entry.seq()), &entry.render())?;
        }
        Ok(())
    }
}

pub(crate) fn has_conflict(text: &str) -> bool {
    // Two entries always differ in their front matter, so the first marker comes before its end.
    let mut front_matter = text.lines().skip(1).take_while(|line| line.trim_end() != "---");
    text.starts_with("<<<<<<<") || front_matter.any(|line| run_of('<', line) >= SHORTEST_MARKER)
}

fn run_of(mark: char, line: &str) -> usize {
    line.len() - line.trim_start_matches(mark).len()
}

/// The file as each side had it.
fn sides(text: &str) -> [String; 2] {
    #[derive(Clone, Copy)]
    enum Part {
        Both,
        Ours,
        Base,
        Theirs,
    }
    let size = text.lines().map(|line| run_of('<', line)).find(|run| *run >= SHORTEST_MARKER);
    let [mut ours, mut theirs] = [String::new(), String::new()];
    let mut part = Part::Both;
    for line in text.split_inclusive('\n') {
        let marker = |mark| Some(run_of(mark, line)) == size;
        match part {
            Part::Both if marker('<') => part = Part::Ours,
            Part::Ours if marker('|') => part = Part::Base,
            Part::Ours | Part::Base if marker('=') => part = Part::Theirs,
            Part::Theirs if marker('>') => part = Part::Both,
            Part::Both => [&mut ours, &mut theirs].into_iter().for_each(|side| side.push_str(line)),
            Part::Ours => ours.push_str(line),
            Part::Base => {}
            Part::Theirs => theirs.push_str(line),
        }
    }
    [ours, theirs]
}
