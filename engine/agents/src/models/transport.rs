//! Sends one request, and splits the response into events.

use std::collections::HashMap;
use std::io;
use std::net::IpAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use reqwest::header::{CONTENT_TYPE, HeaderMap, LOCATION};
use reqwest::{Client, Response, Url};
use serde_json::Value;
use sse_stream::SseByteStream;
use substrate_kernel::Block;
use tokio_util::bytes::{Buf, Bytes};
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;

use super::dialect::Framing;
use super::{Endpoint, Error};

const MAX_STREAM_BYTES: usize = 128 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_IMAGE_BYTES: usize = 20 << 20;
const MAX_REDIRECTS: usize = 5;
const CONNECT_LIMIT: Duration = Duration::from_secs(20);
/// A model may think, or a small machine read a long prompt, for minutes without a byte.
const SILENCE_LIMIT: Duration = Duration::from_secs(30 * 60);

/// The text of each event, as it comes.
pub(super) type Events = BoxStream<'static, Result<String, Error>>;

/// What a model has shown of itself, so that later calls need not find it out again.
#[derive(Clone, Default)]
pub(super) struct KnownQuirks {
    pub thinks: bool,
    pub refused_fields: Vec<&'static str>,
    /// The hashes of attachments. One bad image says nothing of the next.
    pub refused_files: Vec<String>,
}

/// Keeps connections open from one call to the next. Costs nothing until it is used.
#[derive(Default)]
pub struct Connections {
    /// For plain HTTP on this machine, which needs neither a proxy nor root certificates.
    local: OnceLock<reqwest::Result<Client>>,
    remote: OnceLock<reqwest::Result<Client>>,
    /// By the description of each endpoint.
    known_quirks: Mutex<HashMap<String, KnownQuirks>>,
}

impl Connections {
    pub(super) fn known_quirks(&self, endpoint: &Endpoint) -> KnownQuirks {
        self.known_quirks.lock().get(&endpoint.to_string()).cloned().unwrap_or_default()
    }

    pub(super) fn learn(&self, endpoint: &Endpoint, known_quirks: KnownQuirks) {
        self.known_quirks.lock().insert(endpoint.to_string(), known_quirks);
    }

    fn client(&self, url: &Url) -> Result<&Client, Error> {
        // A redirect would take the key's header to wherever it points.
        let builder = || {
            Client::builder()
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(CONNECT_LIMIT)
                .read_timeout(SILENCE_LIMIT)
        };
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_here = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        let client = if is_here && url.scheme() == "http" {
            self.local.get_or_init(|| builder().no_proxy().tls_certs_only([]).build())
        } else {
            self.remote.get_or_init(|| builder().build())
        };
        client.as_ref().map_err(|error| Error::Setting {
            message: format!("Could not set up HTTPS: {}", root_cause(error)),
            hint: "Install the system's root certificates (the `ca-certificates` package).".into(),
        })
    }

    pub(super) async fn open(
        &self,
        endpoint: &Endpoint,
        key: Option<&str>,
        body: &Value,
    ) -> Result<Events, Error> {
        let dialect = super::apis::dialect(endpoint.api);
        let url = (dialect.url)(endpoint);
        let origin = url.origin().ascii_serialization();
        tracing::info!(model = %endpoint.name, server = %origin, "model call");
        let mut post = self.client(&url)?.post(url).json(body);
        for (name, value) in dialect.headers {
            post = post.header(*name, *value);
        }
        if let Some(key) = key {
            let (name, prefix) = dialect.key_header;
            post = post.header(name, format!("{prefix}{key}"));
        }
        let response = post.send().await;
        let response = response
            .map_err(|error| Error::Unreachable(format!("{origin}: {}", root_cause(&error))))?;

        let status = response.status();
        tracing::debug!(model = %endpoint.name, status = status.as_u16(), "model responds");
        if !status.is_success() {
            let retry_after = retry_after(response.headers(), SystemTime::now());
            let body = start_of(response, MAX_ERROR_BYTES).await.unwrap_or_default();
            let body = redact(&String::from_utf8_lossy(&body), key);
            return Err(Error::from_server(Some(status.as_u16()), &body, retry_after));
        }
        let media_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let media_type = media_type.unwrap_or_default();
        let is_whole = media_type.starts_with("application/json")
            && dialect.framing == Framing::ServerSentEvents;
        if is_whole || media_type.starts_with("text/html") {
            return Err(Error::Unusable(format!("it is {media_type}, not a stream of events")));
        }
        // The last event counts even without the blank line that should follow it.
        let end = futures::stream::iter([Ok(Bytes::from_static(b"\n\n"))]);
        Ok(events(response.bytes_stream().chain(end), dialect.framing))
    }

    /// For a server that takes an image only as its bytes. No key goes with this request.
    pub(super) async fn fetch_image(&self, address: &str) -> Result<Block, Error> {
        let failed = |cause: &str| {
            let message = format!("The image at {address} can't be fetched: {cause}");
            Error::setting(message, "Check its address, or give its bytes as `data`.")
        };
        let mut url = Url::parse(address).map_err(|error| failed(&error.to_string()))?;
        for _ in 0..=MAX_REDIRECTS {
            let response = self.client(&url)?.get(url.clone()).send().await;
            let response = response.map_err(|error| failed(&root_cause(&error)))?;
            let header = |name| response.headers().get(name).and_then(|it| it.to_str().ok());
            if response.status().is_redirection()
                && let Some(next) = header(LOCATION).and_then(|next| url.join(next).ok())
            {
                url = next;
                continue;
            }
            let media_type = header(CONTENT_TYPE).and_then(|it| it.split(';').next());
            let media_type = media_type.unwrap_or("application/octet-stream").to_owned();
            if !response.status().is_success() {
                return Err(failed(&format!("HTTP {}", response.status().as_u16())));
            }
            if !media_type.starts_with("image/") && !media_type.ends_with("/octet-stream") {
                return Err(failed(&format!("it is {media_type}")));
            }
            let bytes = start_of(response, MAX_IMAGE_BYTES).await;
            let bytes = bytes.map_err(|error| failed(&root_cause(&error)))?;
            if bytes.len() > MAX_IMAGE_BYTES {
                return Err(failed(&format!("it is over {} MiB", MAX_IMAGE_BYTES >> 20)));
            }
            return Ok(Block::Image { media_type, data: BASE64_STANDARD.encode(bytes) });
        }
        Err(failed("it is redirected again and again"))
    }
}

/// Some servers repeat the key in their complaints.
pub(super) fn redact(text: &str, key: Option<&str>) -> String {
    // A short one is a placeholder for a server that needs none, and may be part of any word.
    key.filter(|key| key.len() >= 8).map_or_else(|| text.into(), |key| text.replace(key, "[key]"))
}

fn events<Chunk: Buf + Send + 'static>(
    body: impl Stream<Item = reqwest::Result<Chunk>> + Send + 'static,
    framing: Framing,
) -> Events {
    let received = Arc::new(AtomicUsize::new(0));
    let counter = received.clone();
    let bytes = body.map(move |chunk| {
        let chunk = chunk.map_err(|error| io::Error::other(root_cause(&error)))?;
        if counter.fetch_add(chunk.remaining(), Ordering::Relaxed) + chunk.remaining()
            > MAX_STREAM_BYTES
        {
            return Err(io::Error::from(io::ErrorKind::FileTooLarge));
        }
        Ok(chunk)
    });
    // A stream that was too long is not asked for again, as one that broke off is.
    let failed = move |error: &(dyn std::error::Error + 'static)| {
        if received.load(Ordering::Relaxed) <= MAX_STREAM_BYTES {
            return Error::Cut(root_cause(error));
        }
        let message = format!("The model's stream is over {} MiB", MAX_STREAM_BYTES >> 20);
        Error::Setting { message, hint: "Give it a `max_tokens`, or check its server.".into() }
    };
    match framing {
        Framing::ServerSentEvents => SseByteStream::new(bytes)
            .map_err(move |error| failed(&error))
            .try_filter_map(|event| async { Ok(event.data) })
            .boxed(),
        Framing::JsonLines => FramedRead::new(StreamReader::new(bytes), LinesCodec::new())
            .map_err(move |error| failed(&error))
            .boxed(),
    }
}

/// The whole body, or a little more than `most` bytes of it.
async fn start_of(mut response: Response, most: usize) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() <= most
        && let Some(chunk) = response.chunk().await?
    {
        body.extend(chunk);
    }
    Ok(body)
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let span =
        |text: &str, unit: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok();
    header("retry-after-ms").and_then(|text| span(text, 0.001)).or_else(|| {
        let text = header("retry-after")?;
        span(text, 1.0).or_else(|| {
            let date = SystemTime::from(chrono::DateTime::parse_from_rfc2822(text).ok()?);
            Some(date.duration_since(now).unwrap_or_default())
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn fields_that_the_standard_says_to_ignore_are_ignored() {
        let stream = "\u{feff}x-trace: 7\r\nping\r\nretry: soon\r\nevent: a\r\nevent: b\r\ndata: one\r\n\r\n\
                      : comment\n\nid: 1\nid: 2\ndata:two\ndata\n\n";
        let bytes = futures::stream::iter(stream.as_bytes().chunks(3).map(Ok));
        let events: Vec<_> = events(bytes, Framing::ServerSentEvents).try_collect().await.unwrap();
        assert_eq!(events, ["one", "two\n"]);
    }

    #[test]
    fn every_form_of_retry_after_is_read() {
        let wait = |pairs: &[(&'static str, &str)]| {
            let pairs = pairs.iter().map(|(k, v)| (k.parse().unwrap(), v.parse().unwrap()));
            retry_after(&pairs.collect(), SystemTime::UNIX_EPOCH).map(|wait| wait.as_millis())
        };
        assert_eq!(wait(&[("retry-after", "2"), ("retry-after-ms", "250")]), Some(250));
        assert_eq!(wait(&[("retry-after", "2")]), Some(2000));
        assert_eq!(wait(&[("retry-after", "Thu, 01 Jan 1970 00:00:07 GMT")]), Some(7000));
        assert_eq!(wait(&[("retry-after", "-1e400")]), None);
    }
}
