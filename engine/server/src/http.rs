//! What HTTP servers have in common: the address, the connections and their descriptors.

use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use axum::response::Response;
use futures::FutureExt;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use reqwest::Url;
use rustix::process::{Resource, getrlimit, setrlimit};
use substrate_kernel::Problem;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpSocket, TcpStream};

/// For the request line and the headers together.
const MAX_HEAD_BYTES: usize = 80 << 10;
/// How long a connection may take to send its next request's head.
const HEAD_PATIENCE: Duration = Duration::from_secs(75);
/// How long a client may go on sending a request that was refused.
const LINGER: Duration = Duration::from_secs(5);
const BACKLOG: u32 = 4096;
/// Some systems refuse more, even where the hard limit is infinite.
const OPEN_FILES: u64 = 24_576;

/// The usual soft limit is 1,024, and each client holds a few descriptors.
pub fn allow_many_open_files() {
    let mut files = getrlimit(Resource::Nofile);
    let most = OPEN_FILES.min(files.maximum.unwrap_or(u64::MAX));
    files.current = files.current.map(|now| now.max(most));
    if let Err(error) = setrlimit(Resource::Nofile, files) {
        tracing::warn!(%error, "could not raise the limit on open files");
    }
}

/// Must be called within a runtime. A bare port is one on loopback.
pub fn listen(typed: &str) -> Result<(TcpListener, SocketAddr), Problem> {
    bind(typed.trim()).map_err(|error| {
        let message = format!("Could not listen on {typed}: {error}.");
        if error.kind() == ErrorKind::AddrInUse {
            let hint = "End the program that has the port, or pick another with `--listen 0`.";
            return Problem::failed("address_in_use", message, hint);
        }
        let hint = "Give a port, or an address of this machine such as 127.0.0.1:8484.";
        Problem::usage("bad_address", message, hint)
    })
}

pub fn is_loopback(url: &str) -> bool {
    let host = Url::parse(url).ok().and_then(|url| url.host_str().map(str::to_owned));
    let host = host.unwrap_or_default();
    host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
}

fn bind(typed: &str) -> io::Result<(TcpListener, SocketAddr)> {
    let address = match typed.trim_start_matches(':').parse::<u16>() {
        Ok(port) => ([127, 0, 0, 1], port).into(),
        Err(_) => typed.to_socket_addrs()?.min().ok_or(ErrorKind::InvalidInput)?,
    };
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    let bound = socket.local_addr()?;
    tracing::info!(address = %bound, "listening");
    Ok((socket.listen(BACKLOG)?, bound))
}

/// Answers one connection's requests until it closes or fails. hyper is used directly, as axum's
/// own loop would wait for a silent client for ever.
pub async fn converse<Answer: Future<Output = Response>>(
    mut stream: TcpStream,
    answer: impl Fn(Request<Incoming>) -> Answer,
) {
    let _ = stream.set_nodelay(true);
    let service = service_fn(|request: Request<Incoming>| {
        // Not the path or the query, which may hold a token or a message.
        let (method, started) = (request.method().clone(), std::time::Instant::now());
        answer(request).map(move |response| {
            let (status, ms) = (response.status().as_u16(), started.elapsed().as_millis());
            tracing::debug!(%method, status, ms, "HTTP request");
            Ok::<_, Infallible>(response)
        })
    });
    let served = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_PATIENCE)
        .max_buf_size(MAX_HEAD_BYTES)
        .serve_connection(TokioIo::new(&mut stream), service)
        .await;
    if let Err(error) = served {
        tracing::debug!(%error, "a connection broke");
    }
    // Closing with input unread resets the connection, and the client would lose its refusal.
    let part = async {
        stream.shutdown().await?;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    let _ = tokio::time::timeout(LINGER, part).await;
}
