//! Gives each connection a thread of its own.
//!
//! Tool calls block, and most are over sooner than handing them to another thread would be.

use std::io;
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use super::api::Api;
use substrate_server::http;
use substrate_text::OrLog;

const MAX_CONNECTIONS: usize = 1024;
const PAUSE: Duration = Duration::from_millis(10);

pub(super) fn accept(listener: &TcpListener, api: Api) {
    let api = Arc::new(api);
    loop {
        // Each open connection holds one more reference.
        let has_room = Arc::strong_count(&api) <= MAX_CONNECTIONS;
        let Some(Ok((stream, _))) = has_room.then(|| listener.accept()) else {
            std::thread::sleep(PAUSE);
            continue;
        };
        let api = Arc::clone(&api);
        // A connection that fails, or gets no thread, is closed, and its client tries again.
        std::thread::Builder::new()
            .spawn(move || serve(stream, &api))
            .or_log("start a connection's thread");
    }
}

fn serve(stream: TcpStream, api: &Api) -> io::Result<()> {
    stream.set_nonblocking(true)?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let stream = tokio::net::TcpStream::from_std(stream)?;
        http::converse(stream, |request| api.answer(request)).await;
        Ok(())
    })
}
