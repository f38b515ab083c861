//! The host's token, and the file in which this user's own programs find it.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use axum::http::{HeaderMap, header};
use sha2::{Digest, Sha256};
use substrate_durable::{self as durable, Access};
use substrate_kernel::{Class, Problem};
use substrate_text::OrLog;

const VARIABLE: &str = "SUBSTRATE_HOST_TOKEN";
const SHORTEST: usize = 16;

pub struct Token(String);

/// Removes the file when dropped.
pub struct Published(PathBuf);

impl Token {
    pub fn given_or_new() -> Result<Self, Problem> {
        let token = given().unwrap_or_else(|| hex::encode(rand::random::<[u8; 32]>()));
        if token.len() < SHORTEST || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            let message =
                format!("{VARIABLE} needs {SHORTEST} or more ASCII characters, and no space.");
            return Err(Problem::usage(
                "bad_token",
                message,
                "Make one with `openssl rand -hex 32`.",
            ));
        }
        Ok(Self(token))
    }

    pub fn publish(&self, port: u16) -> Result<Published, Problem> {
        let write = || {
            let folder = folder().ok_or(io::Error::other("there is no home folder"))?;
            DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
            let path = folder.join(port.to_string());
            durable::replace(&path, self.0.as_bytes(), Access::Private)?;
            Ok(Published(path))
        };
        write().map_err(|error: io::Error| {
            let hint = "Set XDG_STATE_HOME to a folder that you can write to.";
            Problem::failed("io", format!("Could not save the host's token: {error}."), hint)
        })
    }

    pub fn check(&self, headers: &HeaderMap) -> Result<(), Problem> {
        let value = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        let bearer = value
            .and_then(|it| it.split_once(' '))
            .filter(|it| it.0.eq_ignore_ascii_case("bearer"));
        // Comparing hashes keeps the time taken from saying how much of a guess was right.
        if bearer.is_some_and(|(_, token)| Sha256::digest(token) == Sha256::digest(&self.0)) {
            return Ok(());
        }
        let hint = format!(
            "Send `Authorization: Bearer TOKEN`. The token is the host's {VARIABLE}, or else in \
             ~/.local/state/substrate/host-tokens/PORT on its machine."
        );
        Err(Problem::new(Class::Refused, "unauthorized", "The token is missing or wrong.", hint))
    }
}

impl Drop for Published {
    fn drop(&mut self) {
        std::fs::remove_file(&self.0).or_log("remove the token's file");
    }
}

pub fn given() -> Option<String> {
    std::env::var(VARIABLE)
        .ok()
        .map(|token| token.trim().into())
        .filter(|it: &String| !it.is_empty())
}

/// The token of the host on a port of this machine.
pub fn of_local(port: u16) -> Option<String> {
    std::fs::read_to_string(folder()?.join(port.to_string())).ok()
}

fn folder() -> Option<PathBuf> {
    Some(substrate_text::folders::state()?.join("host-tokens"))
}
