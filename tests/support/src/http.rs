//! HTTP by hand, so that a test can send what a proper client would refuse to.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

pub const JSON: &str = "Accept: application/json\r\n";

#[derive(Debug, PartialEq)]
pub struct Answer {
    pub status: u16,
    /// In lower case, without the date.
    pub headers: Vec<String>,
    pub body: String,
}

impl Answer {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("{self:?} is not JSON"))
    }

    /// The status and the code of a refusal in JSON.
    pub fn refusal(&self) -> (u16, String) {
        (self.status, crate::text(&self.json()["error"]["code"]).into())
    }
}

/// Sends the request, and leaves the answer to be read. `headers` end in CRLF.
pub fn begin(method: &str, url: &str, headers: &str, body: &[u8]) -> TcpStream {
    let rest = &url["http://".len()..];
    let (host, path) = rest.split_at(rest.find('/').unwrap());
    let mut stream = TcpStream::connect(host).unwrap();
    let length = if headers.contains("Content-Length") {
        "".into()
    } else {
        format!("Content-Length: {}\r\n", body.len())
    };
    // With HTTP/1.0 the answer comes unchunked, and ends with the connection.
    let head = format!("{method} {path} HTTP/1.0\r\nHost: {host}\r\n{length}{headers}\r\n");
    // A server that refuses may close before it has read all.
    let _ = stream.write_all(&[head.as_bytes(), body].concat());
    stream
}

pub fn finish(mut stream: TcpStream) -> Answer {
    let mut bytes = Vec::new();
    let _ = stream.read_to_end(&mut bytes);
    let all = String::from_utf8(bytes).unwrap();
    let (head, body) = all.split_once("\r\n\r\n").expect("the server answered");
    let headers =
        head.lines().skip(1).map(str::to_lowercase).filter(|line| !line.starts_with("date"));
    Answer { status: head[9..12].parse().unwrap(), headers: headers.collect(), body: body.into() }
}

pub fn send(method: &str, url: &str, headers: &str, body: &[u8]) -> Answer {
    finish(begin(method, url, headers, body))
}

/// A plain GET, which a guest must never see fail.
#[track_caller]
pub fn fetch(url: &str) -> String {
    let answer = send("GET", url, "", b"");
    assert_eq!(answer.status, 200, "{answer:?}");
    answer.body
}

pub fn get(url: &str) -> Answer {
    send("GET", url, JSON, b"")
}

pub fn post(url: &str, body: &str) -> Answer {
    send("POST", url, JSON, body.as_bytes())
}
