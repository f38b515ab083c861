//! The routes under an invite URL. Most are the room tools, by another name.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::request::Parts;
use axum::http::{Method, Request};
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use serde_json::{Map, Value};
use substrate_kernel::Problem;
use substrate_turns::export::{self, Format};
use substrate_turns::parameter::flag;
use substrate_turns::{HOLDS_SECRET, OnSecret, Seat, Space};
use tokio::sync::Semaphore;

use super::guest::{Admission, Guest};
use super::request::{self, ResponseFormat};
use super::response::{self, HTML, TEXT};
use super::{page, parts, seat_api};
use crate::invite::{Invite, NO_INVITE, Token, no_invite};
use crate::project::Project;
use crate::room_api::arguments::{Arguments, bad};
use crate::room_api::table::{Call, Effect, TOOLS, Tool};
use crate::room_api::transport::Transport;
use crate::room_api::{RoomApi, attachments};

/// How often a held request looks whether its invite is still good.
const RECHECK: Duration = Duration::from_secs(1);
/// How much of an export is sent at a time.
const CHUNK_BYTES: usize = 64 << 10;
/// Where a browser gets a page of its own.
const PAGE_ROUTES: [&str; 5] = ["", "wait", "form", "diff", "steps"];
/// So that strangers can't fill the memory with forms.
static UNINVITED_FORMS: Semaphore = Semaphore::const_new(4);

/// What every request shares.
pub struct Site {
    pub space: Space,
    pub project: Arc<dyn Project>,
    pub base_url: Option<String>,
    /// Every invite may do the acts that need `--control`.
    pub gives_control: bool,
    pub admission: Admission,
    pub mcp: substrate_server::mcp::OverHttp,
}

pub async fn answer(site: &Site, request: Request<Incoming>) -> Response {
    let (head, body) = request.into_parts();
    let (format, method) = (request::response_format(&head.headers), head.method.clone());
    let place = request::place(head.uri.path());
    let route = place.as_ref().map_or("", |(_, route)| route.trim_end_matches('/')).to_owned();
    let is_page = format == ResponseFormat::Html && PAGE_ROUTES.contains(&route.as_str());
    let invited = place
        .ok_or_else(no_invite)
        .and_then(|(token, _)| Ok((Invite::find(&site.space, &token)?, token)));

    let mut form = Bytes::new();
    let outcome = async {
        let mut body = Body::new(body);
        // Whatever goes wrong, a browser gets back what it posted.
        if is_page && method == Method::POST {
            let _one_of_few =
                if invited.is_err() { Some(UNINVITED_FORMS.acquire().await) } else { None };
            form = request::body(body).await?;
            body = form.clone().into();
        }
        let (invite, token) = invited?;
        let is_costly = ["diff", "steps"].contains(&route.as_str());
        let reads_page = method == Method::GET && (is_page && !is_costly || route == "live");
        admit(site, &invite, token, &route, reads_page, Request::from_parts(head, body)).await
    };
    let outcome = outcome.await;
    response::guarded(outcome.unwrap_or_else(|problem| {
        let page = is_page || format == ResponseFormat::Html && problem.code == NO_INVITE;
        let page = page.then(|| page::unavailable(&problem, &form));
        let failure = response::failure(problem, format, method == Method::GET);
        page.map(|page| (failure.status(), page).into_response()).unwrap_or(failure)
    }))
}

async fn admit(
    site: &Site,
    invite: &Invite,
    token: Token,
    route: &str,
    reads_page: bool,
    request: Request<Body>,
) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    let base = invite.base_url.as_ref().or(site.base_url.as_ref());
    let url = base.cloned().unwrap_or_else(|| request::origin(&head.headers)) + &token.path();
    let transport = match (route, request::response_format(&head.headers)) {
        ("mcp", _) => Transport::InvitedTools(url),
        (_, ResponseFormat::Json) => Transport::Json,
        _ => Transport::Urls(url),
    };
    let room_api = RoomApi {
        space: site.space.clone(),
        project: site.project.clone(),
        name: invite.seat.clone(),
        has_control: invite.control || site.gives_control,
        invite: Some((invite.room.clone(), token.clone())),
        transport,
        on_secret: OnSecret::Blank,
    };
    let check = || Invite::find(&site.space, &token);
    let until_revoked = async {
        loop {
            tokio::time::sleep(RECHECK).await;
            check()?;
        }
    };
    let outcome = match site.admission.admit(room_api.clone(), invite, token.clone(), reads_page) {
        Ok(guest) => tokio::select! {
            outcome = follow(site, guest, route, head, body) => outcome,
            revoked = until_revoked => revoked,
        },
        Err(problem) => Err(problem),
    };
    // Nothing that happened after the invite ended may be told.
    check().and(outcome).map_err(|problem| room_api.explain(problem))
}

async fn follow(
    site: &Site,
    mut guest: Guest,
    route: &str,
    mut head: Parts,
    body: Body,
) -> Result<Response, Problem> {
    let method = head.method.clone();
    if route == "mcp" {
        head.extensions.insert(guest.room_api.clone());
        let body = request::body(body).await?;
        return Ok(site.mcp.answer(Request::from_parts(head, Body::from(body))).await);
    }
    let mut given = request::fields(head.uri.query().unwrap_or_default().as_bytes())?;
    let format = request::response_format(&head.headers);
    match (method, route) {
        (Method::HEAD, _) => Ok(response::of_type(TEXT, "")),
        (Method::POST, "seat") => {
            let body = request::body_within(body, request::MAX_SEAT_BYTES).await?;
            seat_api::answer(&guest, request::json(&body)?).await
        }
        (Method::POST, "form") => page::submit(&guest, given, &request::body(body).await?).await,
        (Method::GET, "" | "wait" | "form") if format == ResponseFormat::Html => {
            page::show(&guest, &head.uri, given).await
        }
        (Method::GET, "attachment") if format == ResponseFormat::Html => {
            let arguments = Arguments::check(Call::Attachment.tool(), given)?;
            Ok(response::file(&attachments::read(&guest.seat, &arguments)?))
        }
        (Method::GET, "live") => page::next_update(&guest, given).await,
        (Method::GET, "diff") => page::show_diff(&guest, given),
        (Method::GET, "steps") => page::show_steps(&guest, given),
        (Method::GET, "") => {
            given.insert("timeout_seconds".into(), 0.into());
            call(guest, Call::Wait.tool(), given).await
        }
        (Method::GET, _) => {
            let tool = tool_at(route)?;
            if tool.effect == Effect::Changes {
                return Err(wrong_method("This route takes POST only."));
            }
            if tool.effect == Effect::Answers {
                check_intent(&guest, tool, &head, &mut given)?;
            }
            call(guest, tool, given).await
        }
        (Method::POST, _) => {
            let (tool, body) = (tool_at(route)?, request::body(body).await?);
            given.remove("confirm");
            if request::sends_json(&head.headers) && !body.is_empty() {
                let mut sent = request::json::<Map<_, _>>(&body)?.into_iter();
                sent.try_for_each(|(name, value)| request::add(&mut given, name, value))?;
            } else if !body.is_empty() || tool.call == Call::Say {
                let text = request::bare_text(&head.headers, &body, tool)?;
                request::add(&mut given, "text".into(), text.into())?;
            }
            // A script can be told, and can say yes. Whoever only fetches URLs is an agent.
            let allows = |it: Value| it == true || it.as_str().and_then(flag) == Some(true);
            let is_allowed = given.remove("allow_secret").is_some_and(allows);
            guest.room_api.on_secret = OnSecret::unless_allowed(is_allowed);
            call(guest, tool, given).await
        }
        _ => Err(wrong_method("Only GET and POST are served.")),
    }
}

fn tool_at(route: &str) -> Result<&'static Tool, Problem> {
    Tool::at(route).ok_or_else(|| {
        let routes: Vec<_> = TOOLS.iter().filter_map(|tool| tool.route).collect();
        let hint =
            format!("After the invite URL comes one of /{}, or nothing.", routes.join(", /"));
        Problem::usage("no_such_route", "There is no such route.", hint)
    })
}

fn wrong_method(message: &str) -> Problem {
    Problem::usage("wrong_method", message, "Send it as a POST.")
}

/// Crawlers and previews follow any link, so a GET acts only when its sender added something to
/// the URL that was printed: a text, an option, or a yes.
fn check_intent(
    guest: &Guest,
    tool: &Tool,
    head: &Parts,
    given: &mut Map<String, Value>,
) -> Result<(), Problem> {
    let confirmed =
        given.remove("confirm").is_some_and(|word| word.as_str().and_then(flag) == Some(true));
    let (missing, hint) = match tool.call {
        _ if request::is_prefetch(&head.headers) => {
            ("A prefetch never posts.", "Open the URL itself.")
        }
        Call::Pass | Call::Hand if !confirmed => {
            ("It was not confirmed.", "End the URL with confirm=yes.")
        }
        _ => return Ok(()),
    };
    // Whoever is told to confirm should first hear whether it can work.
    let floor = guest.room_api.describer(&guest.seat.status()?).floor();
    Err(Problem::usage("unconfirmed", format!("{missing} {floor}"), hint))
}

async fn call(
    guest: Guest,
    tool: &'static Tool,
    given: Map<String, Value>,
) -> Result<Response, Problem> {
    let outcome = match tool.call {
        Call::Export => return export(guest, &Arguments::check(tool, given)?),
        Call::Say if given.contains_key("part") || given.contains_key("of") => {
            parts::add(&guest, given).await
        }
        _ => guest.room_api.call(tool, given).await,
    };
    let reply = outcome.map_err(|problem| match &*problem.code {
        HOLDS_SECRET => {
            let hint = "It would go to every seat. Take it out, or add allow_secret=true.";
            Problem { hint: hint.into(), ..problem }
        }
        "unknown_argument" if guest.room_api.transport.is_urls() => {
            bad(problem.message, format!("{} In a text, write & as %26.", problem.hint))
        }
        _ => problem,
    })?;
    if let Some(file) = &reply.file {
        return Ok(response::file(file));
    }
    Ok(match guest.room_api.transport {
        Transport::Json => response::json(&reply.data),
        _ => response::of_type(TEXT, reply.text()),
    })
}

/// Streams the document. A failure halfway breaks the connection, so that it can't pass for whole.
fn export(guest: Guest, arguments: &Arguments) -> Result<Response, Problem> {
    let format = arguments.get("format").unwrap_or(Format::Md);
    let (sender, mut receiver) = tokio::sync::mpsc::channel::<Result<String, Problem>>(1);
    tokio::task::spawn_blocking(move || {
        let send_all = || {
            let mut chunk = String::new();
            for part in export::parts(&guest.seat, format, &|_| Ok(None))? {
                chunk += &part?;
                if chunk.len() > CHUNK_BYTES
                    && sender.blocking_send(Ok(std::mem::take(&mut chunk))).is_err()
                {
                    break;
                }
            }
            Ok(chunk)
        };
        let _ = sender.blocking_send(send_all());
    });
    let chunks = futures::stream::poll_fn(move |context| receiver.poll_recv(context));
    Ok(response::of_type(
        if format == Format::Html { HTML } else { TEXT },
        Body::from_stream(chunks),
    ))
}
