//! Attachments in an export, whole, so that the document needs nothing beside it.

use serde_json::{Value, json};
use substrate_kernel::{Class, Problem};

use crate::{Attachment, Entry, Seat, Upload};

/// What the entry says of a file, and the file unless it is lost.
pub(super) type Attached<'a> = (&'a Attachment, Option<Upload>);

pub(super) fn of<'a>(seat: &dyn Seat, entry: &'a Entry) -> Result<Vec<Attached<'a>>, Problem> {
    let read = |(about, number)| match seat.attachment(entry.seq, number) {
        Err(problem) if problem.class == Class::Damaged => Ok((about, None)),
        read => Ok((about, Some(read?))),
    };
    entry.attachments.iter().zip(1..).map(read).collect()
}

pub(super) fn caption((about, upload): &Attached) -> String {
    format!("Attached: {about}{}", if upload.is_some() { "" } else { ", whose file is lost" })
}

pub(super) fn data_url(upload: &Upload) -> String {
    format!("data:{};base64,{}", upload.about().media_type.as_str(), upload.base64())
}

pub(super) fn as_json((about, upload): &Attached) -> Value {
    upload.as_ref().map_or_else(|| json!(about), Upload::to_json)
}
