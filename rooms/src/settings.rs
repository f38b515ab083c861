//! The files that tell git, editors and formatters how to treat a space.

use std::path::Path;

use substrate_durable::{self as durable, Access};

use crate::Error;

const FILES: [(&str, &str); 5] = [
    (".gitignore", "runs/\nbuses/\nlocal/\n.tmp*\n"),
    // Long markers cannot be mistaken for a line of a message, such as a heading's `=======`.
    (".gitattributes", "rooms/*/entries/*.md conflict-marker-size=47\n"),
    // Two spaces at the end of a line are a line break in Markdown, and part of what was said.
    (".editorconfig", "[rooms/*/entries/*.md]\ntrim_trailing_whitespace = false\n"),
    // Prettier reads `.prettierignore` only where it is started, but takes the nearest settings.
    (".prettierrc", "# Prettier must leave entries as they were written.\nrequirePragma: true\n"),
    (".markdownlint.json", "{ \"default\": false }\n"),
];

/// Those that the space has are the user's to change.
pub(crate) fn add_missing(space: &Path) -> Result<(), Error> {
    let mut missing = FILES.iter().filter(|(name, _)| !space.join(name).exists());
    Ok(missing.try_for_each(|(name, text)| {
        durable::replace(&space.join(name), text.as_bytes(), Access::Usual)
    })?)
}
