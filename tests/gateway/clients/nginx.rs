//! nginx with TLS in front of a server, under a path, with its default buffering and timeouts.

use std::fs;
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::process::Command;

use substrate_test_support::{Project, Running};

/// It takes over the socket on descriptor 3, so that the system can pick the port.
const START: &str = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 \
    -subj /CN=127.0.0.1 -keyout key.pem -out cert.pem 2>/dev/null && \
    NGINX='3;' PATH=$PATH:/usr/sbin exec nginx -p . -c nginx.conf -e error.log 3<&0 </dev/null";

pub struct Nginx {
    process: Running,
    pub url: String,
}

impl Nginx {
    pub fn before(project: &Project, server: &str) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        socket.set_nonblocking(true).unwrap();
        let (address, folder) = (socket.local_addr().unwrap(), project.path().join("nginx"));
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|module| format!("{module}_temp_path {module};"));
        let settings = format!(
            "daemon off; user root; pid nginx.pid; events {{}}
            http {{ access_log off; {} server {{
                listen {address} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
                location /rooms/ {{ proxy_pass {server}/; }}
            }} }}",
            temporary.concat()
        );
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("nginx.conf"), settings).unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", START]).current_dir(folder).stdin(OwnedFd::from(socket));
        Self { process: Running::start(&mut command), url: format!("https://{address}/rooms") }
    }
}

impl Drop for Nginx {
    /// Killing it would leave its worker behind.
    fn drop(&mut self) {
        if Command::new("kill").arg(self.process.0.id().to_string()).status().is_ok() {
            let _ = self.process.0.wait();
        }
    }
}
