//! The number of the stored format: the space's, in `space.yaml`, and each entry's own.
//!
//! The space's number only keeps older versions out. It never says how to read an entry, since git
//! can put any `space.yaml` beside any entries.

use std::path::Path;

use serde_json::Value;
use substrate_durable::{self as durable, Access};
use substrate_text::yaml;

use crate::project::Location;
use crate::{Error, Fields, Git, fields, settings};

/// The newest format of stored files that this version reads, and the one that it writes.
pub const FORMAT: u64 = 2;

const FILE: &str = "space.yaml";

/// The format of the space in `folder`. `None` when it has no `space.yaml`.
pub(crate) fn of_space(folder: &Path) -> Result<Option<u64>, Error> {
    let path = folder.join(FILE);
    let bad = |cause: String| Error::BadSpaceFile { path: path.clone(), cause };
    let text = match substrate_text::read_file(&path, yaml::MAX_BYTES) {
        Err(error) if error.is_not_found() => return Ok(None),
        read => read.map_err(|error| bad(error.to_string()))?,
    };
    let fields = fields::parse(&text).map_err(|error| bad(error.message))?;
    stated(&fields)?.map(Some).ok_or_else(|| bad("it has no `format` number".into()))
}

/// Comes before every write, as git can bring an older `space.yaml` back at any moment.
pub(crate) fn upgrade(project: &Location) -> Result<(), Error> {
    let path = project.space.join(FILE);
    let is_stashed = || Git::of(&project.root).is_some_and(|git| git.has_stashed(&path));
    match of_space(&project.space)? {
        Some(FORMAT) => return Ok(()),
        // The upgrade comes back with the stash.
        Some(_) if is_stashed() => return Ok(()),
        // A checkout was removing it, or about to bring it. The next write looks again.
        None if Git::of(&project.root).is_some_and(|git| git.wait_until_idle()) => return Ok(()),
        _ => {}
    }
    settings::add_missing(&project.space)?;
    write(&project.space)
}

pub(crate) fn write(space: &Path) -> Result<(), Error> {
    Ok(durable::replace(
        &space.join(FILE),
        format!("format: {FORMAT}\n").as_bytes(),
        Access::Usual,
    )?)
}

/// The `format` among the fields of a space or an entry. A newer one than ours is an error.
pub(crate) fn stated(fields: &Fields) -> Result<Option<u64>, Error> {
    match fields.get("format").and_then(Value::as_u64) {
        Some(found) if found > FORMAT => Err(Error::NewerFormat { found, newest: FORMAT }),
        found => Ok(found),
    }
}
