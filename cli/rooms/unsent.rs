//! What came down a pipe can't be read again, so a refusal must not be the end of it.

use std::fs::{DirBuilder, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;

use substrate_kernel::Problem;
use substrate_text::folders;
use substrate_turns::{HOLDS_SECRET, Name, Space, Upload};

use crate::context::Context;

const UNSENT: &str = "unsent";

/// The hint then says where it is. What was meant for a `room` is deleted with that room.
pub fn keep_text(
    context: &Context,
    room: Option<&Name>,
    name: &str,
    text: &str,
    mut problem: Problem,
) -> Problem {
    if !text.trim().is_empty()
        && let Some(path) = save(context, &problem, room, name, "md", text.as_bytes())
    {
        problem.hint += format!(" Your text is kept in {}.", path.display());
    }
    problem
}

pub fn keep_upload(
    context: &Context,
    room: Option<&Name>,
    upload: Option<&Upload>,
    mut problem: Problem,
) -> Problem {
    // A file can be read again.
    let upload = upload.filter(|_| super::attach::redirected_file().is_none());
    let saved = upload.and_then(|upload| {
        save(
            context,
            &problem,
            room,
            "stdin",
            upload.about().media_type.extension(),
            upload.content(),
        )
    });
    if let Some(path) = saved {
        problem.hint += format!(" The piped input is kept in {}.", path.display());
    }
    problem
}

fn save(
    context: &Context,
    problem: &Problem,
    room: Option<&Name>,
    name: &str,
    ending: &str,
    content: &[u8],
) -> Option<PathBuf> {
    // No copy of a secret may lie in the project.
    let make = |space: Space| match problem.code == HOLDS_SECRET {
        true => room.and_then(|_| space.make_in_state(UNSENT).ok()),
        false => space.make_local(UNSENT).ok(),
    };
    let space = room.map_or_else(|| context.space(), |room| context.space_of(room.as_str()));
    let folder = (space.ok().and_then(make))
        .map(|all| room.map_or(all.clone(), |room| all.join(room.key())))
        .or_else(|| Some(folders::state()?.join(UNSENT)))?;
    // Named by its content, so that a retry adds no file and a second text replaces none.
    let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one(content) as u32;
    let path = folder.join(format!("{name}-{digest:08x}.{ending}"));
    DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
    let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&path);
    file.and_then(|mut file| file.write_all(content)).ok().map(|()| path)
}
