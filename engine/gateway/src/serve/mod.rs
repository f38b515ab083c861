//! The HTTP server behind invite URLs. It keeps nothing that matters in memory, so it can be killed
//! and started again at any moment, and it tells someone without an invite nothing.

pub(crate) mod address;
mod feed;
mod guest;
mod inviter;
mod page;
mod parts;
mod rate_limit;
mod request;
mod response;
mod routes;
mod seat_api;
mod steps;

use std::convert::Infallible;
use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use substrate_kernel::Problem;
use substrate_turns::Space;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use self::guest::Admission;
pub use self::inviter::Inviter;
use self::routes::Site;
use crate::project::Project;
use crate::room_mcp::RoomServer;
use substrate_server::{http, mcp};

const MAX_CONNECTIONS: usize = 10_000;

pub struct Server {
    listener: TcpListener,
    url: String,
    site: Arc<Site>,
    _published: Vec<File>,
}

impl Server {
    /// Must be called within a runtime. `base_url` is where a tunnel or proxy makes it appear.
    pub fn bind(
        space: Space,
        project: Arc<dyn Project>,
        listen: &str,
        base_url: Option<&str>,
        gives_control: bool,
    ) -> Result<Self, Problem> {
        let base_url = base_url.map(address::base_url).transpose()?;
        let (listener, bound) = http::listen(listen)?;
        let url = base_url.clone().unwrap_or_else(|| address::url_of(bound));
        // A space on a read-only disk can still be served.
        let _published = address::publish(&space, &url);

        // The secret in the path does what a list of hosts would.
        let mcp = mcp::OverHttp::new(Arc::new(RoomServer::Invited), request::MAX_BODY_BYTES);
        let site = Arc::new(Site {
            space,
            project,
            gives_control,
            base_url,
            admission: Admission::default(),
            mcp,
        });
        Ok(Self { listener, url, site, _published })
    }

    /// What invite URLs begin with.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn address(&self) -> std::net::SocketAddr {
        self.listener.local_addr().expect("it was known when the socket was bound")
    }

    /// Serves until the future is dropped, which also closes every connection.
    pub async fn run(self) -> Infallible {
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                Some(_) = connections.join_next() => {}
                accepted = self.listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                    Ok((stream, _)) => _ = connections.spawn(converse(self.site.clone(), stream)),
                    // Most likely there are no descriptors left, until some connection ends.
                    Err(error) => {
                        tracing::warn!(%error, "could not accept a connection");
                        tokio::time::sleep(Duration::from_millis(50)).await;
                    }
                },
            }
        }
    }
}

async fn converse(site: Arc<Site>, stream: TcpStream) {
    http::converse(stream, |request| Box::pin(routes::answer(&site, request))).await;
}
