//! One line of a record: `{"crc":"…","event":{…}}`. The event is canonical JSON, and `crc` is the
//! CRC-32C of exactly those bytes.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::data::Blob;
use crate::event::{Body, Ended, Event, FORMAT, Seq, kind, runtime};
use crate::{Data, Error};

const OPENING: &[u8] = br#"{"crc":""#;
const MIDDLE: &[u8] = br#"","event":"#;
const CRC: std::ops::Range<usize> = OPENING.len()..OPENING.len() + 8;
const EVENT: usize = CRC.end + MIDDLE.len();

/// A larger payload is stored beside the record.
pub const MAX_INLINE_BYTES: usize = 64 << 10;

/// Keeps the text of the current second, which is most of the cost of printing a time.
#[derive(Default)]
pub struct Encoder {
    second: Option<i64>,
    prefix: String,
}

impl Encoder {
    /// Appends the frame to `out`. Returns the payload if it must be stored beside the record.
    pub fn encode(
        &mut self,
        event: &Event,
        out: &mut Vec<u8>,
    ) -> Result<Option<(Blob, Data)>, Error> {
        let data = match event.body {
            Body::Trigger(_) | Body::Started(_) | Body::Finished => None,
            _ => Some(event.body.data().map_err(|error| Error::Input(error.to_string()))?),
        };
        let json = data.as_ref().map(Data::json).transpose()?;
        let blob = json.filter(|json| json.len() > MAX_INLINE_BYTES).map(Blob::of);

        let start = out.len();
        let mut number = itoa::Buffer::new();
        out.extend_from_slice(OPENING);
        out.extend_from_slice(b"00000000");
        out.extend_from_slice(MIDDLE);
        self.time(event, out);
        if let Some(Blob { bytes, sha256 }) = &blob {
            put(
                out,
                [r#","blob":{"bytes":"#, number.format(*bytes), r#","sha256":""#, sha256, "\"}"],
            );
        }
        put(out, [r#","cause":"#, event.cause.map_or("null", |cause| number.format(cause))]);
        match (json, &event.body) {
            _ if blob.is_some() => {}
            (Some(json), _) => put(out, [r#","data":"#, json]),
            // Each step of a run writes these three, so they take a short cut. Names are plain.
            (_, Body::Trigger(fired)) => put(out, [r#","data":{"name":""#, &fired.name, "\"}"]),
            (_, Body::Started(started)) => {
                put(out, [r#","data":{"#]);
                if let Some(input) = &started.input {
                    put(out, [r#""input":"#, input.json()?, ","]);
                }
                put(out, [r#""instance":""#, started.instance.as_str(), "\"}"]);
            }
            _ => put(out, [r#","data":{}"#]),
        }
        put(out, [r#","kind":"#]);
        quoted(out, event.kind());
        put(out, [r#","sender":"#]);
        quoted(out, event.sender.as_str());
        put(out, [r#","seq":"#, number.format(event.seq)]);
        if let Some(views) = &event.views {
            put(out, [r#","views":"#, views.json()?]);
        }
        out.push(b'}');
        let crc = checksum(&out[start + EVENT..]);
        out[start..][CRC].copy_from_slice(&crc);
        out.extend_from_slice(b"}\n");
        Ok(blob.zip(data))
    }

    fn time(&mut self, event: &Event, out: &mut Vec<u8>) {
        if self.second != Some(event.at.timestamp()) {
            self.second = Some(event.at.timestamp());
            self.prefix = event.at.format(r#"{"at":"%Y-%m-%dT%H:%M:%S."#).to_string();
        }
        let mut number = itoa::Buffer::new();
        let padded = number.format(1_000_000 + event.at.timestamp_subsec_micros());
        put(out, [&self.prefix, &padded[1..], "Z\""]);
    }
}

fn put<const N: usize>(out: &mut Vec<u8>, parts: [&str; N]) {
    for part in parts {
        out.extend_from_slice(part.as_bytes());
    }
}

fn quoted(out: &mut Vec<u8>, text: &str) {
    serde_json::to_writer(out, text).expect("a string can be written to memory");
}

fn checksum(event: &[u8]) -> [u8; 8] {
    let mut digits = [0; 8];
    hex::encode_to_slice(crc32c::crc32c(event).to_be_bytes(), &mut digits).expect("it fits");
    digits
}

pub enum FrameError {
    Damaged(String),
    NewerFormat(u64),
    Payload(Error),
}

impl<T: ToString> From<T> for FrameError {
    fn from(cause: T) -> Self {
        Self::Damaged(cause.to_string())
    }
}

/// The event's bytes, if the line is a frame whose checksum holds.
pub fn checked(line: &[u8]) -> Result<&[u8], &'static str> {
    let framed = line.len() > EVENT
        && line.starts_with(OPENING)
        && line[CRC.end..EVENT] == *MIDDLE
        && line.ends_with(b"}");
    if line.starts_with(b"<<<<<<<") {
        return Err("it holds a merge conflict, and only one side's record can be kept");
    }
    if !framed {
        return Err("it is not a frame");
    }
    let event = &line[EVENT..line.len() - 1];
    if line[CRC] == checksum(event) { Ok(event) } else { Err("its checksum does not match") }
}

#[derive(Deserialize)]
struct Fields<'a> {
    at: &'a str,
    blob: Option<Blob>,
    cause: Option<Seq>,
    #[serde(default, borrow, deserialize_with = "even_null")]
    data: Option<&'a RawValue>,
    #[serde(borrow)]
    kind: std::borrow::Cow<'a, str>,
    #[serde(borrow)]
    sender: std::borrow::Cow<'a, str>,
    seq: Seq,
    views: Option<Data>,
}

pub fn even_null<'de, D: serde::Deserializer<'de>>(
    data: D,
) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(data).map(Some)
}

/// `blobs` is the folder of large payloads.
pub fn decode(line: &[u8], blobs: &Path) -> Result<Event, FrameError> {
    let fields: Fields = serde_json::from_str(std::str::from_utf8(checked(line)?)?)?;
    let Fields { cause, seq, kind, views, .. } = fields;
    let body = match (fields.data, fields.blob) {
        (Some(json), None) => match scheduled(&kind, json.get())? {
            Some(body) => body,
            None => {
                Body::Emitted { kind: kind.into(), data: Data::from_canonical(json.get().into()) }
            }
        },
        (None, Some(blob)) if blob.sha256.bytes().all(|digit| digit.is_ascii_hexdigit()) => {
            stored(&kind, blobs.join(format!("{}.json", blob.sha256)), blob)?
        }
        _ => return Err("it has no payload".into()),
    };
    let sender = if fields.sender == "runtime" { runtime() } else { fields.sender.parse()? };
    let at = chrono::DateTime::parse_from_rfc3339(fields.at)?.to_utc();
    if cause.is_some_and(|cause| cause == 0 || cause >= seq) {
        return Err("its cause is not an earlier event".into());
    }
    Ok(Event { seq, at, sender, cause, body, views })
}

/// The body of an event whose payload is the file at `path`.
fn stored(kind: &str, path: PathBuf, blob: Blob) -> Result<Body, FrameError> {
    let data = Data::stored(path.clone(), blob.clone(), None);
    let json =
        kind::is_reserved(kind).then(|| data.json()).transpose().map_err(FrameError::Payload)?;
    if let Some(json) = json.filter(|_| kind == "run_ended") {
        // Like any large payload, the result stays on disk until it is asked for.
        let Ended::<IgnoredAny> { status, reason, usage, failure, .. } =
            serde_json::from_str(json)?;
        let result = Data::stored(path, blob, Some("result"));
        return Ok(Body::RunEnded(Ended { status, reason, result, usage, failure }.into()));
    }
    let body = json.map(|json| scheduled(kind, json)).transpose()?.flatten();
    Ok(body.unwrap_or_else(|| Body::Emitted { kind: kind.into(), data }))
}

fn scheduled(kind: &str, json: &str) -> Result<Option<Body>, FrameError> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u64,
    }
    if kind == "run_started" {
        let Versioned { format } = serde_json::from_str(json)?;
        if format > FORMAT {
            return Err(FrameError::NewerFormat(format));
        }
    }
    Ok(Body::parse(kind, json)?)
}
