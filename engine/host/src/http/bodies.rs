//! Moves the JSON of requests and replies a piece at a time, so that an artifact is never held whole.

use std::io::{self, Read, Seek, Write};

use crate::request::check_size;
use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use hyper::body::Incoming;
use substrate_kernel::Problem;
use tempfile::SpooledData;

const PIECE_BYTES: usize = 256 << 10;

pub async fn receive<W: Write>(body: Incoming, mut into: W) -> Result<W, Problem> {
    let (mut pieces, mut bytes) = (Body::new(body).into_data_stream(), 0);
    while let Some(piece) = pieces.next().await {
        let piece = piece.map_err(|error| {
            let message = format!("The request's body did not arrive whole: {error}.");
            Problem::usage("bad_request", message, "Send it again.")
        })?;
        bytes += piece.len() as u64;
        check_size(bytes)?;
        into.write_all(&piece).map_err(unspooled)?;
    }
    Ok(into)
}

pub fn send(json: SpooledData) -> Result<Response, Problem> {
    let mut file = match json {
        SpooledData::InMemory(json) => return Ok(json.into_inner().into_response()),
        SpooledData::OnDisk(file) => file,
    };
    let length = file.rewind().and_then(|()| file.metadata()).map_err(unspooled)?.len();
    let pieces = std::iter::from_fn(move || {
        let mut piece = Vec::with_capacity(PIECE_BYTES);
        let read = (&file).take(PIECE_BYTES as u64).read_to_end(&mut piece);
        read.map(|length| (length > 0).then_some(piece)).transpose()
    });
    let body = Body::from_stream(futures::stream::iter(pieces));
    Ok(([(header::CONTENT_LENGTH, length)], body).into_response())
}

fn unspooled(error: io::Error) -> Problem {
    let message = format!("The host could not keep the artifact in its state folder: {error}.");
    Problem::failed("io", message, "Check that folder's permissions and free space.")
}
