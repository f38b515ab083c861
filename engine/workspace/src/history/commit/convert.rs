//! Makes of a working file what `git add` would: its line ends, filters, encoding and mode.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;

use super::error::Result;
use super::git::{Blob, Git, records};
use crate::error::Doing;
use crate::history::merge::{File, LINK};
use crate::paths::check_file_size;

pub struct Converter {
    git: Git,
    /// The files that Git may change in more than their line ends.
    filtered: BTreeSet<String>,
    trusts_modes: bool,
}

impl Converter {
    pub fn new<'a>(git: &Git, paths: impl Iterator<Item = &'a String>) -> Result<Self> {
        let paths: String = paths.map(|path| format!("{path}\0")).collect();
        let words = ["check-attr", "-z", "--stdin", "filter", "ident", "working-tree-encoding"];
        let answers = git.run(&words, paths.as_bytes())?;
        let answers: Vec<_> = records(&answers).collect();
        let set = answers.chunks_exact(3).filter(|it| !["unspecified", "unset"].contains(&it[2]));
        let filtered = set.map(|it| it[0].into()).collect();
        Ok(Self { git: git.clone(), filtered, trusts_modes: git.is_set("core.fileMode", true) })
    }

    /// `head` is the committed version.
    pub fn convert(
        &self,
        path: &str,
        file: Option<File>,
        head: &Option<File>,
    ) -> Result<Option<File>> {
        let Some(file) = file else { return Ok(None) };
        if file.is_link() {
            return Ok(Some(File { mode: LINK, ..file }));
        }
        let mode = match self.trusts_modes {
            true => file.mode,
            false => head.as_ref().map_or(0, |head| head.mode),
        };
        let mode = if mode & 0o100 == 0 { 0o100_644 } else { 0o100_755 };
        // Git leaves the line ends of a file that was committed with CRLF.
        let has_crlf = |file: &File| memchr::memmem::find(&file.bytes, b"\r\n").is_some();
        if !self.filtered.contains(path)
            && (!has_crlf(&file) || head.as_ref().is_some_and(has_crlf))
        {
            return Ok(Some(File { mode, ..file }));
        }
        let words = ["hash-object", "-w", "--stdin", &format!("--path={path}")];
        self.git.read(Some(&Blob { mode, id: self.git.line_for(&words, &file.bytes)? }))
    }

    /// The file as it is now. A folder is no file.
    pub fn working(&self, path: &str, head: &Option<File>) -> Result<Option<File>> {
        let whole = self.git.top.join(path);
        let found = whole.symlink_metadata().ok().filter(|it| it.is_file() || it.is_symlink());
        let Some(found) = found else { return Ok(None) };
        check_file_size(found.len(), || format!("`{path}`"))?;
        let bytes = match found.is_symlink() {
            true => whole.read_link().map(|target| target.into_os_string().into_vec()),
            false => std::fs::read(&whole),
        };
        let file = File { mode: found.mode(), bytes: bytes.doing("read", path)?.into() };
        self.convert(path, Some(file), head)
    }
}
