//! Gives each connection a thread of its own.
//!
//! Tool calls block, and most are over sooner than handing them to another thread would be.

use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, getrlimit, setrlimit};

const MAX_CONNECTIONS: usize = 1024;
const IDLE_LIMIT: Duration = Duration::from_secs(60);
const PAUSE: Duration = Duration::from_millis(10);

pub fn accept(listener: &TcpListener, router: &Router) {
    // Each environment and connection holds a few descriptors, and the usual soft limit is 1,024.
    let mut files = getrlimit(Resource::Nofile);
    files.current = files.current.max(Some(files.maximum.unwrap_or(u64::MAX).min(65_536)));
    let _ = setrlimit(Resource::Nofile, files);

    let open = Arc::new(());
    loop {
        let has_room = Arc::strong_count(&open) <= MAX_CONNECTIONS;
        let Some(Ok((stream, _))) = has_room.then(|| listener.accept()) else {
            std::thread::sleep(PAUSE);
            continue;
        };
        let (router, open) = (router.clone(), Arc::clone(&open));
        // A connection that fails, or gets no thread, is closed, and its client tries again.
        let _ = std::thread::Builder::new().spawn(move || drop((serve(stream, router), open)));
    }
}

fn serve(stream: TcpStream, router: Router) -> std::io::Result<()> {
    stream.set_nodelay(true)?;
    stream.set_nonblocking(true)?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let stream = TokioIo::new(tokio::net::TcpStream::from_std(stream)?);
        let mut http = hyper::server::conn::http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(IDLE_LIMIT);
        http.serve_connection(stream, TowerToHyperService::new(router))
            .await
            .map_err(std::io::Error::other)
    })
}
