//! Where a space is served, so that an invite can name a URL that works.

use std::fs::{self, File};
use std::net::SocketAddr;

use reqwest::Url;
use substrate_durable::{self as durable, Access};
use substrate_kernel::Problem;
use substrate_server::http::is_loopback;
use substrate_text::OrLog;
use substrate_turns::Space;

pub const DEFAULT_LISTEN: &str = "127.0.0.1:8484";
const SERVERS: &str = "servers";

/// A base URL as someone typed it, without its last slash.
pub fn base_url(typed: &str) -> Result<String, Problem> {
    let is_base = |url: &Url| {
        matches!(url.scheme(), "http" | "https") && url.query().or(url.fragment()).is_none()
    };
    let url = Url::parse(typed.trim()).ok().filter(is_base).ok_or_else(|| {
        let hint = "Give the address of your tunnel or proxy, such as https://rooms.example.org.";
        Problem::usage("bad_url", format!("`{typed}` is not a base URL."), hint)
    })?;
    Ok(url.as_str().trim_end_matches('/').into())
}

/// Nobody can connect to `0.0.0.0` from elsewhere, so the machine's name stands in for it.
pub fn url_of(address: SocketAddr) -> String {
    if !address.ip().is_unspecified() {
        return format!("http://{address}");
    }
    format!("http://{}:{}", rustix::system::uname().nodename().to_string_lossy(), address.port())
}

/// Makes `url` known for as long as the result is kept. A server that is killed loses its lock.
/// Whoever has the project can find it in `local/`, and this user also after `git clean`.
pub fn publish(space: &Space, url: &str) -> Vec<File> {
    let name = format!("{:016x}", rand::random::<u64>());
    let folders = [space.make_local(SERVERS), space.make_in_state(SERVERS)].into_iter().flatten();
    let write = |path: std::path::PathBuf| {
        durable::replace_locked(&path, url.as_bytes(), Access::Private).ok()
    };
    folders.map(|folder| folder.join(&name)).filter_map(write).collect()
}

/// Of several servers, one that others can reach.
pub fn of_running_server(space: &Space) -> Option<String> {
    let folders = [space.local(SERVERS)].into_iter().chain(space.in_state(SERVERS));
    let running = folders.flat_map(|folder| durable::finished_files(&folder)).filter_map(|item| {
        let file = File::open(item.path()).ok()?;
        if file.try_lock_shared().is_ok() {
            fs::remove_file(item.path()).or_log("remove a dead server's address");
            return None;
        }
        std::io::read_to_string(file).ok()
    });
    running.min_by_key(|url| is_loopback(url))
}
