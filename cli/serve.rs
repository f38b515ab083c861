//! Letting others in by URL: `substrate serve` and `substrate invite`.

use std::sync::Arc;

use clap::Subcommand;
use serde_json::json;
use substrate_gateway::{DEFAULT_EXPIRY, DEFAULT_LISTEN, Grant, Invitation, Server, is_loopback};
use substrate_kernel::Problem;
use substrate_turns::{Name, parse_duration, parse_name};

use crate::context::{self, Context};
use crate::output::{self, Outcome};
use crate::served_project::ServedProject;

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
        /// Treat every moderator's invite as one made with --control
        #[arg(long)]
        control: bool,
    },
    /// Make a secret URL for one seat in one room
    #[command(after_help = "Whoever has the URL has the seat. It is shown only once.

Examples:
  substrate invite api critic
  substrate invite api critic --base-url https://rooms.example.org --expires 2h
  substrate invite api chair --control
  substrate invite api --watch
  substrate invite api critic --revoke")]
    Invite {
        /// The room
        room: String,
        /// A seat of that room, or its moderator
        #[arg(required_unless_present = "watch")]
        seat: Option<String>,
        /// Make a link that only reads; it needs no seat
        #[arg(long)]
        watch: bool,
        /// Let the moderator also allow an agent's request, attempt, adopt and commit
        #[arg(long, conflicts_with = "watch")]
        control: bool,
        /// What the URL begins with [default: that of the running server]
        #[arg(long, value_name = "U")]
        base_url: Option<String>,
        /// How long it works [default: 7d]
        #[arg(long, value_name = "D")]
        expires: Option<String>,
        /// End every invite to this seat instead, or with --watch every link that only reads
        #[arg(long, conflicts_with_all = ["base_url", "expires", "control"])]
        revoke: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Serve { listen, base_url, control } => {
                serve(context, &listen, base_url.as_deref(), control)
            }
            Self::Invite { room, seat, watch, control, base_url, expires, revoke: revokes } => {
                let seat = seat.as_deref().map(parse_name).transpose()?;
                let grant = match seat.clone() {
                    Some(seat) if control => Grant::Control(seat),
                    Some(seat) if !watch => Grant::Seat(seat),
                    seat => Grant::Watch(seat),
                };
                if revokes {
                    return revoke(context, &room, seat, &grant);
                }
                let expiry = expires.as_deref().map_or(Ok(DEFAULT_EXPIRY), parse_duration)?;
                if expiry.is_zero() {
                    let hint = "Give a length such as 2h or 30d.";
                    return Err(Problem::usage(
                        "bad_duration",
                        "The invite would never work.",
                        hint,
                    ));
                }
                let space = context.space()?;
                show(
                    context,
                    &substrate_gateway::invite(&space, &room, grant, base_url.as_deref(), expiry)?,
                )
            }
        }
    }
}

fn serve(context: &Context, listen: &str, base_url: Option<&str>, control: bool) -> Outcome {
    let space = context.space()?;
    substrate_gateway::allow_many_open_files();
    context::runtime()?.block_on(async {
        let server = Server::bind(space, Arc::new(ServedProject), listen, base_url, control)?;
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
    let Invitation { room, seat, watch, control, url, expires, served, .. } = invitation;
    output::line(url)?;
    let until = expires.0.format("%Y-%m-%d %H:%M UTC");
    output::note(match seat {
        Some(seat) if !watch => format!("Whoever has this URL is {seat} in {room}, until {until}."),
        _ => format!("Whoever has this URL can read {room}, until {until}."),
    });
    if *control {
        output::note("They can also allow what agents ask for, and change this project's files.");
    }
    if !served {
        output::note("It works once `substrate serve` is running.");
    }
    if is_loopback(url) {
        output::note("It works on this machine only. For others, use a tunnel and `--base-url`.");
    }
    Ok(())
}

fn revoke(context: &Context, room: &str, seat: Option<Name>, grant: &Grant) -> Outcome {
    let revoked = substrate_gateway::revoke(&context.space()?, room, grant)?;
    if context.json {
        return output::json(&json!({ "room": room, "seat": seat, "revoked": revoked }));
    }
    let owner = seat.as_ref().map_or(room, Name::as_str);
    let what = if matches!(grant, Grant::Watch(_)) { "read-only link" } else { "invite" };
    output::line(match revoked {
        0 => format!("{owner} had no {what}."),
        1 => format!("Revoked the {what} of {owner}."),
        _ => format!("Revoked the {revoked} {what}s of {owner}."),
    })
}
