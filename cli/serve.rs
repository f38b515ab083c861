//! Letting others in by URL: `substrate serve` and `substrate invite`.

use clap::Subcommand;
use serde_json::json;
use substrate_gateway::{DEFAULT_EXPIRY, DEFAULT_LISTEN, Invitation, Server, is_loopback};
use substrate_kernel::Problem;
use substrate_turns::{parse_duration, parse_name};

use crate::context::{self, Context};
use crate::output::{self, Outcome};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Serve the rooms here to those who have an invite
    #[command(after_help = "It prints its base URL, then runs until it is stopped.

Examples:
  substrate serve
  substrate serve --base-url https://rooms.example.org    behind a tunnel or proxy, which adds TLS")]
    Serve {
        /// The address and port; port 0 picks a free one
        #[arg(long, value_name = "ADDRESS", default_value = DEFAULT_LISTEN)]
        listen: String,
        /// Where a tunnel or proxy makes this server appear
        #[arg(long, value_name = "U")]
        base_url: Option<String>,
    },
    /// Make a secret URL for one seat in one room
    #[command(after_help = "Whoever has the URL has the seat. It is shown only once.

Examples:
  substrate invite api critic
  substrate invite api critic --base-url https://rooms.example.org --expires 2h
  substrate invite api critic --revoke")]
    Invite {
        /// The room
        room: String,
        /// A seat of that room, or its moderator
        seat: String,
        /// What the URL begins with [default: that of the running server]
        #[arg(long, value_name = "U")]
        base_url: Option<String>,
        /// How long it works [default: 7d]
        #[arg(long, value_name = "D")]
        expires: Option<String>,
        /// End every invite to this seat instead
        #[arg(long, conflicts_with_all = ["base_url", "expires"])]
        revoke: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Serve { listen, base_url } => serve(context, &listen, base_url.as_deref()),
            Self::Invite { room, seat, revoke: true, .. } => revoke(context, &room, &seat),
            Self::Invite { room, seat, base_url, expires, .. } => {
                let expiry = expires.as_deref().map_or(Ok(DEFAULT_EXPIRY), parse_duration)?;
                if expiry.is_zero() {
                    let hint = "Give a length such as 2h or 30d.";
                    return Err(Problem::usage(
                        "bad_duration",
                        "The invite would never work.",
                        hint,
                    ));
                }
                let (space, seat) = (context.space()?, parse_name(&seat)?);
                show(
                    context,
                    &substrate_gateway::invite(&space, &room, &seat, base_url.as_deref(), expiry)?,
                )
            }
        }
    }
}

fn serve(context: &Context, listen: &str, base_url: Option<&str>) -> Outcome {
    let space = context.space()?;
    substrate_gateway::allow_many_open_files();
    context::runtime()?.block_on(async {
        let server = Server::bind(space, listen, base_url)?;
        let (url, address) = (server.url(), server.address());
        if context.json {
            output::json(&json!({ "url": url, "address": address }))?;
        } else {
            output::line(url)?;
            output::note(format!(
                "Listening on {address}. `substrate invite ROOM SEAT` lets someone in."
            ));
            if !address.ip().is_loopback() {
                output::note("This is plain HTTP, which others on the network can read.");
            }
        }
        match server.run().await {}
    })
}

/// The URL stands alone on standard output, so that a script can take it.
fn show(context: &Context, invitation: &Invitation) -> Outcome {
    if context.json {
        return output::json(invitation);
    }
    let Invitation { room, seat, url, expires, served, .. } = invitation;
    output::line(url)?;
    let until = expires.0.format("%Y-%m-%d %H:%M UTC");
    output::note(format!("Whoever has this URL is {seat} in {room}, until {until}."));
    if !served {
        output::note("It works once `substrate serve` is running.");
    }
    if is_loopback(url) {
        output::note("It works on this machine only. For others, use a tunnel and `--base-url`.");
    }
    Ok(())
}

fn revoke(context: &Context, room: &str, seat: &str) -> Outcome {
    let seat = parse_name(seat)?;
    let revoked = substrate_gateway::revoke(&context.space()?, room, &seat)?;
    match revoked {
        _ if context.json => {
            output::json(&json!({ "room": room, "seat": seat, "revoked": revoked }))
        }
        0 => output::line(format!("{seat} had no invite.")),
        1 => output::line(format!("Revoked the invite of {seat}.")),
        _ => output::line(format!("Revoked the {revoked} invites of {seat}.")),
    }
}
