//! Finds entries that a room's files no longer hold: among the spare copies, and then in git.

use std::cell::OnceCell;
use std::collections::HashMap;

use crate::recovery::git::{Git, RefScope};
use crate::room::{entry_file_name, entry_number};
use crate::{EntryFile, Room};

type Versions = OnceCell<HashMap<String, Vec<String>>>;

pub(crate) struct Copies<'a> {
    room: &'a Room,
    git: Option<Git>,
    anywhere: Versions,
    on_branches: Versions,
}

impl<'a> Copies<'a> {
    pub fn of(room: &'a Room) -> Self {
        Self { room, git: room.git(), anywhere: OnceCell::new(), on_branches: OnceCell::new() }
    }

    /// Unchecked, as git stores altered files too.
    fn in_git(&self, seq: u64, reach: RefScope) -> Vec<EntryFile> {
        let Some(git) = &self.git else { return Vec::new() };
        let versions = match reach {
            RefScope::Branches => &self.on_branches,
            RefScope::Everything => &self.anywhere,
        };
        let versions = versions.get_or_init(|| git.versions(self.room.entries_path(), reach));
        let ids = versions.get(&entry_file_name(seq)).into_iter().flatten();
        ids.filter_map(|id| git.entry(id)).collect()
    }

    /// The entries in the branch's own commits that a room of `head` entries may lack, in order.
    pub fn merged(&self, head: u64) -> Vec<(u64, EntryFile)> {
        let Some(git) = &self.git else { return Vec::new() };
        let mut entries = Vec::new();
        for (name, ids) in git.merged_versions(self.room.entries_path()) {
            if let Some(seq) = entry_number(&name).filter(|seq| ids.len() > 1 || *seq > head) {
                entries.extend(ids.iter().filter_map(|id| Some((seq, git.entry(id)?))));
            }
        }
        entries.sort_by(|a, b| (a.0, &a.1.hash).cmp(&(b.0, &b.1.hash)));
        entries
    }

    /// Git is asked only if the spares are not enough.
    fn all_at(&self, seq: u64) -> impl Iterator<Item = EntryFile> {
        let in_git = std::iter::once_with(move || self.in_git(seq, RefScope::Everything));
        self.room.spares_at(seq).into_iter().map(|spare| spare.entry).chain(in_git.flatten())
    }

    /// An entry that states this hash. It may be an altered one.
    pub fn with_hash(&self, seq: u64, hash: &str) -> Option<EntryFile> {
        self.all_at(seq).find(|copy| copy.hash == hash)
    }

    /// The hash that `found` follows, and `found` as it was written. `known` are the likely ones.
    pub fn link(&self, seq: u64, found: &EntryFile, known: &[&str]) -> Option<(String, EntryFile)> {
        let after = |previous: &str, forms: &[EntryFile]| {
            let intact = forms.iter().find(|form| form.check(seq, previous).is_ok())?;
            Some((previous.to_owned(), intact.clone()))
        };
        let mut forms = vec![found.clone()];
        if let Some(link) = known.iter().find_map(|previous| after(previous, &forms)) {
            return Some(link);
        }
        if let Some(spare) =
            self.room.spares_at(seq).into_iter().find(|it| it.entry.hash == found.hash)
        {
            return Some((spare.previous, spare.entry));
        }
        forms.extend(
            self.in_git(seq, RefScope::Everything).into_iter().filter(|it| it.hash == found.hash),
        );
        (known.iter().find_map(|previous| after(previous, &forms)))
            .or_else(|| self.all_at(seq - 1).find_map(|before| after(&before.hash, &forms)))
    }

    /// The entry after `previous` that `found` stands for, if its hash was altered or is gone.
    pub fn in_place_of(&self, seq: u64, previous: &str, found: &EntryFile) -> Option<EntryFile> {
        if !found.hash.is_empty() {
            let resealed = EntryFile::seal(previous, found.fields.clone(), found.body.clone());
            return self.all_at(seq).find(|copy| *copy == resealed);
        }
        // Of several, the one that the next file follows.
        let next = self.room.unchecked_entry(seq + 1).ok();
        let copies = self.all_at(seq).filter(|copy| copy.check(seq, previous).is_ok());
        copies.min_by_key(|copy| {
            next.as_ref().is_none_or(|it| it.check(seq + 1, &copy.hash).is_err())
        })
    }

    pub fn is_on_a_branch(&self, entry: &EntryFile) -> bool {
        self.in_git(entry.seq(), RefScope::Branches).iter().any(|stored| stored.hash == entry.hash)
    }
}
