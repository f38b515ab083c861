//! Reads an artifact's `data` out of a request as a stream. serde_json can only give a string
//! whole, so it gets the rest of the request, with an empty string in that place.

use std::io::{self, BufRead, Read, Seek};

/// The JSON without the text of `data`, and the offset of that text. With no such text, that is
/// the end of the JSON.
///
/// Strings need not be told from structure: in a request that is not refused for an unknown or
/// repeated key, `"data":"` can stand nowhere else.
pub fn split_off_data(mut json: impl BufRead + Seek) -> io::Result<(Vec<u8>, u64)> {
    let mut rest = Vec::new();
    while json.read_until(b'"', &mut rest)? > 0 && !opens_data(&rest) {}
    let start = json.stream_position()?;
    if opens_data(&rest) {
        io::copy(&mut Unescaped(&mut json), &mut io::sink())?;
        json.read_to_end(&mut rest)?;
    }
    Ok((rest, start))
}

fn opens_data(json: &[u8]) -> bool {
    let key = || json.strip_suffix(b"\"")?.trim_ascii_end().strip_suffix(b":");
    key().is_some_and(|key| key.trim_ascii_end().ends_with(br#""data""#))
}

/// The text of a JSON string, up to its closing quote. Base64 needs no escapes, but many JSON
/// libraries write them for `/`, `+` or `=`.
pub struct Unescaped<R>(pub R);

impl<R: BufRead> Read for Unescaped<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let ahead = self.0.fill_buf()?;
        let ahead = &ahead[..ahead.len().min(buffer.len())];
        if ahead.first() == Some(&b'\\') {
            buffer[0] = self.escape()?;
            return Ok(1);
        }
        let length = memchr::memchr2(b'"', b'\\', ahead).unwrap_or(ahead.len());
        buffer[..length].copy_from_slice(&ahead[..length]);
        self.0.consume(length);
        Ok(length)
    }
}

impl<R: BufRead> Unescaped<R> {
    /// An escape that stands for no ASCII character gives a byte that base64 refuses.
    fn escape(&mut self) -> io::Result<u8> {
        let mut escape = Vec::new();
        self.0.by_ref().take(2).read_to_end(&mut escape)?;
        if escape == b"\\u" {
            self.0.by_ref().take(4).read_to_end(&mut escape)?;
        }
        let character = serde_json::from_slice::<char>(&[b"\"", &*escape, b"\""].concat());
        Ok(character.ok().and_then(|it| u8::try_from(it).ok()).unwrap_or(u8::MAX))
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufReader, Cursor};

    use rand::prelude::*;
    use serde_json::Value;

    use super::*;

    /// serde_json is the judge of what is valid, and the rest must not panic.
    #[test]
    fn the_text_and_the_rest_are_what_serde_json_reads() {
        let pieces = ["Ab", "+", "\\/", "\\u003d", "\\u002B", "\\\"", "\\\\", "\\", "\"", "\\u0"];
        let (mut random, mut valid) = (StdRng::seed_from_u64(3), 0);
        for _ in 0..3000 {
            let mut some = |from: &[&str]| -> String {
                let count = random.random_range(0..5);
                (0..count).map(|_| *from.choose(&mut random).unwrap()).collect()
            };
            let (text, space) = (some(&pieces), some(&[" ", "\r\n", "\t"]));
            let json = format!(r#"{{"a":"\"data\":\"","data"{space}:{space}"{text}","b":"data"}}"#);
            let reader = BufReader::with_capacity(random.random_range(1..9), Cursor::new(&json));
            let (rest, start) = split_off_data(reader).unwrap();
            let mut data = Vec::new();
            Unescaped(&json.as_bytes()[start as usize..]).read_to_end(&mut data).unwrap();

            let Ok(mut whole) = serde_json::from_str::<Value>(&json) else { continue };
            let expected = std::mem::replace(&mut whole["data"], "".into());
            assert_eq!(serde_json::from_slice::<Value>(&rest).unwrap(), whole, "{json}");
            if let Some(expected) = expected.as_str().filter(|it| it.is_ascii()) {
                assert_eq!(data, expected.as_bytes(), "{json}");
                valid += 1;
            }
        }
        assert!(valid > 1000, "only {valid} were valid");
    }
}
