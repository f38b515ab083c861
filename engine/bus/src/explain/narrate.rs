//! One event as one line of English. Nothing here loads a large payload.

use substrate_kernel::{Message, Payload};
use substrate_text::shortened;

use crate::{Body, Data, Event, Spent, Stop, kind};

const WIDTH: usize = 100;

/// A sentence without its full stop, such as `reviewer/2 answered "Looks right."`.
pub fn narrate(event: &Event) -> String {
    let (who, gist) = (event.subject(), gist(event));
    let cause = event.cause.unwrap_or_default();
    match &event.body {
        Body::RunStarted(header) => format!("run {} of {gist} began", header.run),
        Body::Trigger(_) => format!("trigger `{gist}` fired on event {cause}"),
        Body::Started(started) => {
            match started.input.as_ref().map(data).filter(|input| input != "{}") {
                Some(input) => format!("{who} started with {input}"),
                None => format!("{who} started"),
            }
        }
        Body::Emitted { kind, .. } => match &**kind {
            kind::DELTA => format!("{who} streamed {gist}"),
            kind::ANSWER => format!("{who} answered {gist}"),
            kind::QUESTION => format!("{who} asked {gist}"),
            kind::TEXT => format!("{who} printed {gist}"),
            kind::USAGE => format!("{who} used {gist}"),
            _ => format!("{who} emitted {kind} {gist}"),
        },
        Body::Message(message) => format!("{who} told {} {}", message.target, payload(message)),
        Body::Refused(refused) => {
            format!("a `{}` event of {who} was refused: {}", refused.kind, refused.message)
        }
        Body::Finished => format!("{who} finished"),
        Body::Failed(failure) => format!("{who} failed: {}", shortened(&failure.message, 600)),
        Body::Cancelled(_) => format!("{who} was cancelled"),
        Body::Interrupted(_) => format!("{who} was interrupted, and is not run again"),
        Body::Paused(_) => format!("the run paused: {gist}"),
        Body::Resumed => "the run was resumed".into(),
        Body::Stopping(_) => format!("the run is ending: {gist}"),
        Body::RunEnded(ended) => {
            format!("the run ended, {}: {}", ended.status, shortened(&ended.reason, 600))
        }
    }
}

/// What a table shows beside an event's sender and kind.
pub fn gist(event: &Event) -> String {
    match &event.body {
        Body::RunStarted(header) => match &header.made_by {
            Some(maker) => format!("{} ({maker})", header.topology.name),
            None => header.topology.name.clone(),
        },
        Body::Trigger(fired) => fired.name.to_string(),
        Body::Started(_) | Body::Cancelled(_) | Body::Interrupted(_) => event.subject().to_string(),
        Body::Emitted { kind, data } if **kind == *kind::USAGE => {
            let Spent { usage, .. } = data.parse().unwrap_or_default();
            let (about, total) = (usage.about(), usage.total());
            let cost = usage.cost_usd.map(|_| format!(", {}", usage.cost())).unwrap_or_default();
            format!("{about}{total} tokens ({} in, {} out){cost}", usage.input, usage.output)
        }
        Body::Emitted { kind, data: said } => {
            let speaks = [kind::DELTA, kind::ANSWER, kind::QUESTION, kind::TEXT].contains(&&**kind);
            let text = (speaks && !said.is_stored()).then(|| said.text()).flatten();
            text.filter(|text| !text.is_empty()).map_or_else(|| data(said), |text| quoted(&text))
        }
        Body::Message(message) => format!("to {}: {}", message.target, payload(message)),
        Body::Refused(refused) => {
            shortened(&format!("{}: {}", refused.kind, refused.message), WIDTH)
        }
        Body::Finished | Body::Resumed => String::new(),
        Body::Failed(failure) => shortened(&failure.message, WIDTH),
        Body::Paused(paused) => shortened(&paused.reason, WIDTH),
        Body::Stopping(stopping) => shortened(&stopping.reason, 2 * WIDTH),
        Body::RunEnded(ended) => shortened(&format!("{}: {}", ended.status, ended.reason), WIDTH),
    }
}

/// Such as ``after `answer` from judge when `views.votes > 2` ``.
pub fn condition(after: &[String], from: &[String], when: Option<&str>) -> String {
    let parts = [
        (!after.is_empty()).then(|| format!("after `{}`", after.join("` or `"))),
        (!from.is_empty()).then(|| format!("from {}", from.join(" or "))),
        when.map(|when| format!("when `{}`", shortened(when, 2 * WIDTH))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

pub fn stop_condition(stop: &Stop) -> String {
    condition(&stop.after, &stop.from, stop.when.as_deref())
}

fn data(data: &Data) -> String {
    if data.is_stored() {
        return format!("({} bytes, stored beside the record)", data.size());
    }
    shortened(data.json().unwrap_or_default(), WIDTH)
}

fn payload(message: &Message) -> String {
    match &message.payload {
        Payload::Chat(chat) => quoted(&chat.text()),
        Payload::Data(value) => shortened(&value.to_string(), WIDTH),
        Payload::ToolCall(call) => format!("a call of {}", shortened(&call.name, WIDTH)),
        Payload::ToolResult(result) => quoted(&result.output),
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", shortened(text, WIDTH))
}
