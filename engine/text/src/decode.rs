//! Turns bytes into text: UTF-8, or UTF-16 with a byte order mark, always with LF line ends.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("it is larger than the limit of {limit} bytes")]
    TooLarge { limit: u64 },
    #[error("it is not UTF-8 or UTF-16 text; it may be Latin-1 (Windows-1252), or binary")]
    Encoding,
}

impl ReadError {
    pub fn hint(&self) -> &'static str {
        match self {
            Self::Io(_) => "Check the path and its permissions.",
            Self::TooLarge { .. } => "Shorten it, or split it into parts.",
            Self::Encoding => "Save it as UTF-8, or convert it: `iconv -f latin1 -t utf-8 FILE`.",
        }
    }

    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Io(error) if error.kind() == io::ErrorKind::NotFound)
    }
}

pub fn read_file(path: &Path, limit: u64) -> Result<String, ReadError> {
    read(File::open(path)?, limit)
}

/// Stops reading one byte past `limit`, so an endless source is refused quickly.
pub fn read(source: impl Read, limit: u64) -> Result<String, ReadError> {
    let mut bytes = Vec::with_capacity(4096);
    source.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(ReadError::TooLarge { limit });
    }
    decode(&bytes).map(Cow::into_owned)
}

pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, ReadError> {
    match encoding_rs::UTF_8.decode(bytes) {
        (_, _, true) => Err(ReadError::Encoding),
        (text, _, false) => Ok(unix_line_ends(text)),
    }
}

/// CRLF and a lone CR both become LF.
pub fn unix_line_ends<'a>(text: impl Into<Cow<'a, str>>) -> Cow<'a, str> {
    let text = text.into();
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_saving_gives_the_same_text() {
        let utf16: Vec<u8> =
            "\u{feff}café\r\nb".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in
            ["café\nb".as_bytes(), "\u{feff}café\r\nb".as_bytes(), "café\rb".as_bytes(), &utf16]
        {
            assert_eq!(decode(saved).unwrap(), "café\nb");
        }
    }

    #[test]
    fn latin_1_is_refused_by_name() {
        assert!(decode(b"caf\xe9").unwrap_err().to_string().contains("Latin-1"));
    }

    #[test]
    fn an_endless_source_is_refused() {
        assert!(matches!(read(io::repeat(b'x'), 10), Err(ReadError::TooLarge { limit: 10 })));
    }
}
