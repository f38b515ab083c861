//! Puts a cause and a cure into the refusal of a request whose URL or headers are too long.
//!
//! hyper refuses those by itself, with no body and no hook. So its reply is caught on the way to
//! the socket, and ours goes out instead.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll};

use serde_json::json;
use substrate_kernel::Problem;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::net::tcp::WriteHalf;

/// hyper's first line, and the cause. No route of ours answers with these statuses.
const REFUSALS: [(&str, &str); 2] = [
    ("HTTP/1.1 414 URI Too Long\r\n", "The URL is longer than the limit of 64 KiB."),
    (
        "HTTP/1.1 431 Request Header Fields Too Large\r\n",
        "The URL and headers are over the limit of about 80 KiB, or of 100 headers.",
    ),
];
const CURE: &str = "Send long text in the body of a POST, and leave out large headers.";

pub struct Explaining<'a> {
    socket: WriteHalf<'a>,
    caught: Option<(&'static str, &'static str)>,
}

impl<'a> Explaining<'a> {
    pub fn new(socket: WriteHalf<'a>) -> Self {
        Self { socket, caught: None }
    }

    /// Call it when hyper is done.
    pub async fn finish(mut self) -> io::Result<()> {
        if let Some((line, cause)) = self.caught {
            let body = json!({"error": Problem::usage("too_large", cause, CURE)}).to_string();
            let headers = "content-type: application/json\r\nconnection: close";
            let reply = format!("{line}{headers}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
            self.socket.write_all(reply.as_bytes()).await?;
        }
        self.socket.shutdown().await
    }
}

impl AsyncWrite for Explaining<'_> {
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        pieces: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let start = pieces.first().map_or(&[][..], |piece| piece);
        self.caught = REFUSALS.into_iter().find(|(line, _)| start.starts_with(line.as_bytes()));
        if self.caught.is_some() {
            return Poll::Ready(Err(io::ErrorKind::ConnectionAborted.into()));
        }
        Pin::new(&mut self.socket).poll_write_vectored(context, pieces)
    }

    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    /// A socket holds nothing back.
    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    /// That is left to `finish`.
    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
