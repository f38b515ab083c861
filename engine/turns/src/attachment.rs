//! A file that goes with an entry: as it is sent, and as the entry names it.

use std::fmt::{self, Display};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Deserializer, Serialize, de};
use substrate_kernel::Problem;
use substrate_rooms::{AttachmentFile, AttachmentId, MAX_ATTACHMENT_BYTES};
use substrate_text::{escape_line, shortened};

use crate::acts::secret_check::is_secret_file;

pub const MAX_ATTACHMENTS: usize = 20;
/// For all that one entry attaches.
pub const MAX_ATTACHED_BYTES: usize = 20 << 20;
const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_NAME_CHARACTERS: usize = 200;

/// It is told from the content, never from the name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum MediaType {
    #[serde(rename = "text/plain")]
    Text,
    #[serde(rename = "text/x-diff")]
    Diff,
    #[serde(rename = "image/png")]
    Png,
    #[serde(rename = "image/jpeg")]
    Jpeg,
    #[serde(rename = "image/webp")]
    Webp,
    #[serde(rename = "application/pdf")]
    Pdf,
}

impl MediaType {
    pub fn as_str(self) -> &'static str {
        self.spellings().0
    }

    /// For people, such as `PNG image`.
    pub fn label(self) -> &'static str {
        self.spellings().1
    }

    pub fn extension(self) -> &'static str {
        self.spellings().2
    }

    fn spellings(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Text => ("text/plain", "text", "txt"),
            Self::Diff => ("text/x-diff", "diff", "txt"),
            Self::Png => ("image/png", "PNG image", "png"),
            Self::Jpeg => ("image/jpeg", "JPEG image", "jpg"),
            Self::Webp => ("image/webp", "WebP image", "webp"),
            Self::Pdf => ("application/pdf", "PDF", "pdf"),
        }
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Diff)
    }

    pub fn is_image(self) -> bool {
        matches!(self, Self::Png | Self::Jpeg | Self::Webp)
    }

    fn of_binary(content: &[u8]) -> Option<Self> {
        match content {
            [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1a, b'\n', ..] => Some(Self::Png),
            [0xff, 0xd8, 0xff, ..] => Some(Self::Jpeg),
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some(Self::Webp),
            [b'%', b'P', b'D', b'F', b'-', ..] => Some(Self::Pdf),
            _ => None,
        }
    }

    fn of_text(text: &str) -> Self {
        let mut lines = text.lines().skip_while(|line| !line.starts_with("--- ")).skip(1);
        let has_hunk = lines.next().is_some_and(|line| line.starts_with("+++ "))
            && lines.next().is_some_and(|line| line.starts_with("@@ "));
        let starts = ["diff ", "--- ", "commit ", "From ", "Index: "];
        let is_diff = has_hunk && starts.iter().any(|start| text.starts_with(start));
        if is_diff || text.starts_with("diff --git ") { Self::Diff } else { Self::Text }
    }
}

/// What an entry says of a file. [`crate::Seat::attachment`] gives the content.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    /// A label that its author chose. It is never used as a path.
    pub name: String,
    pub media_type: MediaType,
    pub bytes: u64,
    /// Only a text has them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<u64>,
    #[serde(deserialize_with = "hex_digest")]
    pub sha256: String,
}

/// It becomes a file's name, and a cloned room may state anything.
fn hex_digest<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let digest = String::deserialize(from)?;
    let is_sound = digest.len() == 64 && digest.bytes().all(|b| b.is_ascii_hexdigit());
    if is_sound { Ok(digest) } else { Err(de::Error::custom("`sha256` is not 64 hex digits")) }
}

impl Attachment {
    pub(crate) fn id(&self) -> AttachmentId {
        AttachmentId { sha256: self.sha256.clone(), extension: self.media_type.extension() }
    }

    /// Safe on any file system, and the same for the same content.
    pub fn file_name(&self) -> String {
        self.id().file_name()
    }

    /// Such as `diff, 42 lines` or `PNG image, 12 KiB`.
    pub fn summary(&self) -> String {
        let size = match self.lines {
            Some(1) => "1 line".into(),
            Some(lines) => format!("{lines} lines"),
            None => size_in_words(self.bytes),
        };
        format!("{}, {size}", self.media_type.label())
    }
}

/// One line that is safe for a terminal: `DESIGN.md (text, 42 lines)`.
impl Display for Attachment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", escape_line(&self.name), self.summary())
    }
}

fn size_in_words(bytes: u64) -> String {
    match bytes {
        ..1024 => format!("{bytes} bytes"),
        1024..1_048_576 => format!("{} KiB", bytes / 1024),
        _ => format!("{:.1} MiB", bytes as f64 / 1_048_576.0),
    }
}

/// A file with its content, of a known kind and within the limits. In JSON it is `name` and
/// `data`, in Base64.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Encoded", into = "Encoded")]
pub struct Upload {
    about: Attachment,
    content: Vec<u8>,
    /// It was read from a file such as `.env`.
    pub(crate) is_secret_file: bool,
}

#[derive(Serialize, Deserialize)]
struct Encoded {
    name: String,
    data: String,
}

impl Upload {
    /// A text becomes UTF-8 with LF line ends.
    pub fn new(name: &str, content: Vec<u8>) -> Result<Self, Problem> {
        let name = shortened(name, MAX_NAME_CHARACTERS);
        let name = if name.is_empty() { "attachment".into() } else { name };
        if content.len() > MAX_ATTACHMENT_BYTES {
            return Err(too_large(&name));
        }
        let (media_type, lines, content) = match MediaType::of_binary(&content) {
            Some(media_type) => (media_type, None, content),
            None => {
                let text = checked_text(&name, &content)?;
                (MediaType::of_text(&text), Some(text.lines().count() as u64), text.into_bytes())
            }
        };
        let AttachmentId { sha256, .. } = AttachmentId::of(&content, media_type.extension());
        let about = Attachment { name, media_type, bytes: content.len() as u64, lines, sha256 };
        Ok(Self { about, content, is_secret_file: false })
    }

    /// Stops just past the limit, so an endless source is refused quickly.
    pub fn read(name: &str, source: impl Read) -> Result<Self, Problem> {
        let mut content = Vec::new();
        let read = source.take(MAX_ATTACHMENT_BYTES as u64 + 1).read_to_end(&mut content);
        read.map_err(|error| unreadable(name, &error))?;
        Self::new(name, content)
    }

    /// It is named as it was typed, but for the folders of a path that leads out of the current one.
    pub fn open(path: &Path) -> Result<Self, Problem> {
        let file = File::open(path).map_err(|error| unreadable(&path.to_string_lossy(), &error))?;
        let is_outside = path.is_absolute() || path.starts_with("..");
        let name = path.file_name().filter(|_| is_outside).map_or(path, Path::new);
        let bare = name.strip_prefix(".").ok().filter(|bare| !bare.as_os_str().is_empty());
        let name = bare.unwrap_or(name).to_string_lossy();
        Ok(Self { is_secret_file: is_secret_file(path), ..Self::read(&name, file)? })
    }

    pub fn about(&self) -> &Attachment {
        &self.about
    }

    pub fn content(&self) -> &[u8] {
        &self.content
    }

    /// `None` for an image or a PDF.
    pub fn text(&self) -> Option<&str> {
        self.about.media_type.is_text().then(|| str::from_utf8(&self.content).ok()).flatten()
    }

    pub fn base64(&self) -> String {
        BASE64_STANDARD.encode(&self.content)
    }

    /// What its entry says of it, with its `text`, or else its `data` in Base64.
    pub fn to_json(&self) -> serde_json::Value {
        let mut fields = serde_json::json!(self.about);
        match self.text() {
            Some(text) => fields["text"] = text.into(),
            None => fields["data"] = self.base64().into(),
        }
        fields
    }

    /// What a room holds is taken as its entry describes it.
    pub(crate) fn stored(about: Attachment, file: AttachmentFile) -> Self {
        Self { about, content: file.content, is_secret_file: false }
    }

    pub(crate) fn into_file(self) -> AttachmentFile {
        AttachmentFile { id: self.about.id(), content: self.content }
    }

    /// What an entry that attaches these says of them, unless they are too much together.
    pub fn list(uploads: &[Self]) -> Result<Vec<Attachment>, Problem> {
        let bytes: usize = uploads.iter().map(|upload| upload.content.len()).sum();
        if uploads.len() > MAX_ATTACHMENTS || bytes > MAX_ATTACHED_BYTES {
            let message = format!(
                "{} files of {} are attached, and the limit is {MAX_ATTACHMENTS} files and 20 MiB.",
                uploads.len(),
                size_in_words(bytes as u64)
            );
            return Err(Problem::usage("too_large", message, "Attach fewer or smaller files."));
        }
        Ok(uploads.iter().map(|upload| upload.about.clone()).collect())
    }
}

/// Without the content, which may be long or secret.
impl fmt::Debug for Upload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.about, f)
    }
}

impl From<Upload> for Encoded {
    fn from(upload: Upload) -> Self {
        Self { data: upload.base64(), name: upload.about.name }
    }
}

impl TryFrom<Encoded> for Upload {
    type Error = Problem;

    fn try_from(Encoded { name, mut data }: Encoded) -> Result<Self, Problem> {
        // The `base64` program breaks its lines.
        data.retain(|c| !c.is_ascii_whitespace());
        let content = BASE64_STANDARD.decode(data).map_err(|_| {
            let message = format!("The `data` of {name:.MAX_NAME_CHARACTERS$} is not Base64.");
            Problem::usage("bad_attachment", message, "Encode the file's bytes in Base64.")
        })?;
        Self::new(&name, content)
    }
}

fn checked_text(name: &str, content: &[u8]) -> Result<String, Problem> {
    let text = substrate_text::decode(content).ok().filter(|text| !text.contains('\0'));
    let Some(text) = text else {
        let message = format!("{name} is not UTF-8 or UTF-16 text, a PNG, JPEG or WebP, or a PDF.");
        let hint = "Convert it to one of those. For Latin-1 text: `iconv -f latin1 -t utf-8 FILE`.";
        return Err(Problem::usage("bad_attachment", message, hint));
    };
    if text.trim().is_empty() {
        let hint = "Check that the file, or the command that wrote it, has something to show.";
        return Err(Problem::usage("empty_attachment", format!("{name} is empty."), hint));
    }
    if text.len() > MAX_TEXT_BYTES {
        return Err(too_large(name));
    }
    // A second byte order mark would be taken for the stored file's own.
    Ok(text.trim_start_matches('\u{feff}').into())
}

fn too_large(name: &str) -> Problem {
    let message = format!(
        "{name} is too large: the limit is 1 MiB for a text, and 10 MiB for an image or a PDF."
    );
    Problem::usage("too_large", message, "Attach only the part that matters, or scale it down.")
}

fn unreadable(name: &str, error: &std::io::Error) -> Problem {
    let hint = match error.kind() {
        std::io::ErrorKind::IsADirectory => "Attach the files in it, one by one.",
        _ => "Check the path and its permissions.",
    };
    Problem::usage("bad_file", format!("{name} cannot be attached: {error}."), hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind(content: &[u8]) -> Result<MediaType, String> {
        let upload = Upload::new("photo.png", content.into());
        upload.map(|it| it.about.media_type).map_err(|problem| problem.code.into())
    }

    #[test]
    fn the_kind_comes_from_the_content() {
        assert_eq!(kind(b"\x89PNG\r\n\x1a\n.."), Ok(MediaType::Png));
        assert_eq!(kind(b"\xff\xd8\xff\xe0"), Ok(MediaType::Jpeg));
        assert_eq!(kind(b"RIFF\0\0\0\0WEBPVP8 "), Ok(MediaType::Webp));
        assert_eq!(kind(b"%PDF-1.7\n"), Ok(MediaType::Pdf));
        assert_eq!(kind(b"--- a\r\n+++ b\r\n@@ -1 +1 @@\r\n"), Ok(MediaType::Diff));
        assert_eq!(kind(b"--- \ntitle: Notes\n---\n"), Ok(MediaType::Text));
        assert_eq!(kind(b"PK\x03\x04\0\0"), Err("bad_attachment".into()));
        assert_eq!(kind(b" \n"), Err("empty_attachment".into()));
    }

    #[test]
    fn every_way_of_saving_a_text_gives_the_same_attachment() {
        let utf16 = "\u{feff}é\r\nb\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let plain = Upload::new("a", "é\nb\n".into()).unwrap();
        assert_eq!(Upload::new("a", utf16).unwrap(), plain);
        assert_eq!(plain.about.to_string(), "a (text, 2 lines)");
    }
}
