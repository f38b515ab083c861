//! An attached image or PDF on its way to an agent. A text needs none of this, as it stands in the
//! briefing.

use std::io;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use substrate_bus::{Failure, Job};
use substrate_kernel::Block;
use substrate_turns::{Attachment, MediaType, Upload, markup};

/// The event for a file that an agent went on without.
pub(crate) const UNSEEN: &str = "unseen";
/// What an image or a PDF counts for in a context, as bytes of text. Providers charge about 1,600
/// tokens for a large image.
pub(crate) const MEDIA_BYTES: usize = 4800;
/// The `type` of its block in a message to a model.
const BLOCK: &str = "attachment";

/// How servers name each kind when they refuse it. The first row that fits counts.
const NAMED_AS: [(&[&str], &[MediaType]); 4] = [
    (&["image/webp is", "webp is not", "format: webp", "type: image/webp"], &[MediaType::Webp]),
    (
        &["pdf", "document", "input_file", "file_data", "`file`", "'file'", "file input"],
        &[MediaType::Pdf],
    ),
    (&["image", "vision", "mmproj"], &[MediaType::Png, MediaType::Jpeg, MediaType::Webp]),
    (
        &["multimodal", "multi-modal", "content part", "content[].type"],
        &[MediaType::Pdf, MediaType::Png, MediaType::Jpeg, MediaType::Webp],
    ),
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Media {
    /// The entry that attaches it, and its place there, from 1.
    pub entry: u64,
    pub number: usize,
    #[serde(flatten)]
    pub about: Attachment,
    /// Base64.
    pub data: String,
}

/// The data of an [`UNSEEN`] event.
#[derive(Serialize, Deserialize)]
pub(crate) struct Unseen {
    pub entry: u64,
    pub name: String,
    pub reason: String,
}

impl Media {
    pub fn new(entry: u64, number: usize, upload: &Upload) -> Self {
        Self { entry, number, about: upload.about().clone(), data: upload.base64() }
    }

    pub fn is_image(&self) -> bool {
        self.about.media_type.is_image()
    }

    pub fn media_type(&self) -> &'static str {
        self.about.media_type.as_str()
    }

    pub fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type(), self.data)
    }

    pub fn to_block(&self) -> Value {
        let mut block = json!(self);
        block["type"] = BLOCK.into();
        block
    }

    pub fn is_block(block: &Block) -> bool {
        matches!(block, Block::Unknown(whole) if whole["type"] == BLOCK)
    }

    pub fn from_block(block: &Block) -> Option<Self> {
        let Block::Unknown(whole) = block else { return None };
        Self::is_block(block).then(|| Self::deserialize(whole).ok()).flatten()
    }

    /// Its author chose its name, so the file has another.
    pub fn save_in(&self, folder: &Path) -> io::Result<PathBuf> {
        let ending = self.about.media_type.extension();
        let path = folder.join(format!("entry-{}-{}.{ending}", self.entry, self.number));
        std::fs::write(&path, BASE64_STANDARD.decode(&self.data).map_err(io::Error::other)?)?;
        Ok(path)
    }

    /// How an agent is told which file is meant.
    pub fn title(&self) -> String {
        format!(
            "Attachment {} of entry {}, {}",
            self.number,
            self.entry,
            markup::escape(&self.about.to_string())
        )
    }

    /// For an agent that gets it as a file.
    pub fn saved_note(&self, path: &Path) -> String {
        format!("[{}, is the file {}]\n", self.title(), path.display())
    }

    /// What an agent gets in its place.
    pub fn left_out_note(&self) -> String {
        format!(
            "[{}, can't be shown to you. Go on without it, and do not guess at it.]\n",
            self.title()
        )
    }

    pub async fn report_unseen(&self, job: &Job, reason: &str) -> Result<(), Failure> {
        let (entry, name) = (self.entry, self.about.name.clone());
        job.emit(UNSEEN, Unseen { entry, name, reason: reason.into() }).await
    }
}

/// The kinds among `sent` that an error is about, if it names any.
pub(crate) fn kinds_named_in(error: &str, sent: &[&Media]) -> Option<&'static [MediaType]> {
    let error = error.to_lowercase().replace("documentation", "");
    let fits = |(words, kinds): &&(&[&str], &[MediaType])| {
        words.iter().any(|word| error.contains(word))
            && sent.iter().any(|it| kinds.contains(&it.about.media_type))
    };
    NAMED_AS.iter().find(fits).map(|(_, kinds)| *kinds)
}
