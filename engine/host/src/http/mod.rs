//! The tool host's HTTP API: `POST /v1/OPERATION` for each operation in its table.

mod api;
mod bodies;
mod client;
mod connections;
mod openapi;
mod token;

use std::net::SocketAddr;

use substrate_kernel::Problem;
use substrate_server::http;
use tokio::sync::watch;

use self::api::Api;
pub use self::api::Backend;
pub use self::client::HostClient;
use self::token::Token;

/// Serves until the process ends. Dropping it withdraws its token's file.
pub struct HostServer {
    address: SocketAddr,
    clients: watch::Sender<()>,
    _token_file: token::Published,
}

impl HostServer {
    /// Must be called within a runtime.
    pub fn start(listen: &str, backend: Backend) -> Result<Self, Problem> {
        let (listener, address) = http::listen(listen)?;
        let listener = listener.into_std().expect("it was registered with this runtime");
        listener.set_nonblocking(false).expect("it is an open socket");
        http::allow_many_open_files();
        let token = Token::given_or_new()?;
        let _token_file = token.publish(address.port())?;
        let clients = watch::Sender::new(());
        let api = Api { backend, token, clients: clients.clone() };
        std::thread::spawn(move || connections::accept(&listener, api));
        Ok(Self { address, clients, _token_file })
    }

    /// Completes once no client holds `GET /attach` open.
    pub async fn unattached(&self) {
        self.clients.closed().await;
    }

    pub fn base_url(&self) -> String {
        format!("http://{}", self.address)
    }
}
