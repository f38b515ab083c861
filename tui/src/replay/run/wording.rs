//! Payloads, views and costs as parts of the inspector, and as words for a row.

use serde_json::Value;
use substrate_bus::{Data, Fold, Result, Spec, State, Timeline, explain, kind};
use substrate_text::shortened;
use substrate_themes::Role;

use crate::figures::{grouped, spell};
use crate::fit::tail;
use crate::replay::index::Seq;
use crate::replay::source::Part;

/// Of a stream, this much is shown on each side of the cursor.
const STREAM_BYTES: usize = 8 << 10;
const RECENT_ITEMS: usize = 12;

/// Why anything in the run can happen.
pub fn rules(spec: &Spec) -> Vec<Part> {
    let mut opening: Vec<&str> = spec.start.iter().map(|launch| launch.producer.as_str()).collect();
    opening.dedup();
    let mut parts =
        vec![Part::Text(Role::Strong, format!("The run opens with {}.", opening.join(", ")))];
    for trigger in &spec.triggers {
        let deeds = [("starts", &trigger.start), ("cancels", &trigger.cancel)];
        let deeds = deeds.iter().filter(|deed| !deed.1.is_empty());
        let deeds: Vec<String> =
            deeds.map(|(verb, names)| format!("{verb} {}", names.join(", "))).collect();
        let condition = explain::condition(&trigger.after, &trigger.from, trigger.when.as_deref());
        parts.push(Part::Text(Role::Text, format!("`{}` {}", trigger.name, deeds.join(" and "))));
        parts.push(Part::Detail(Role::Muted, condition));
    }
    let stop = spec.stop.has_condition().then(|| explain::stop_condition(&spec.stop));
    parts.push(Part::Text(
        Role::Text,
        format!("It stops {}.", stop.as_deref().unwrap_or("when nothing is left to do")),
    ));
    parts
}

pub fn views(timeline: &Timeline, state: &State) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    for (name, view) in state.views() {
        let mut about = format!("{:?}", view.fold).to_lowercase();
        about.extend(
            view.changed.map(|seq| format!(" of {}, changed at {seq}", grouped(view.count))),
        );
        let role = if view.changed == Some(state.seq) { Role::TitleFocused } else { Role::Strong };
        parts.push(Part::Text(role, format!("{name} ({about})")));
        if view.fold != Fold::Collect {
            parts.push(Part::Field("=".into(), view.json()));
            continue;
        }
        let items = timeline.recent(state, name, RECENT_ITEMS)?.into_iter().rev();
        parts.extend(items.map(|(seq, item)| Part::Link(seq as Seq, shortened(&flat(&item), 160))));
        let earlier = view.count.saturating_sub(RECENT_ITEMS as u64);
        parts.extend(
            (earlier > 0)
                .then(|| Part::Detail(Role::Faint, format!("and {} earlier", grouped(earlier)))),
        );
    }
    if parts.is_empty() {
        parts.push(Part::Text(Role::Faint, "This topology has no views.".into()));
    }
    Ok(parts)
}

/// How long the run took, and what each producer used.
pub fn costs(state: &State) -> Vec<Part> {
    let tokens = |usage: substrate_kernel::Usage| match usage.total() {
        0 => String::new(),
        total => format!(", {} tokens, {}", grouped(total), usage.cost()),
    };
    let events = grouped(state.seq - state.first + 1);
    let whole = format!("{}, {events} events{}", spell(state.elapsed), tokens(state.usage));
    let used =
        state.spec().producers.iter().zip(&state.tallies).filter(|(_, tally)| tally.started > 0);
    let each = used.take(40).map(|(producer, tally)| {
        let text = format!("{} ×{}{}", producer.name, grouped(tally.started), tokens(tally.usage));
        Part::Detail(Role::Muted, text)
    });
    [Part::Text(Role::Text, whole)].into_iter().chain(each).collect()
}

/// Adds a `delta` event's text to what came before it, which it may replace. Text that is only
/// withdrawn stays, as a coding agent withdraws its words at each call.
pub fn add_piece(text: &mut String, delta: &Data) {
    #[derive(serde::Deserialize)]
    struct Delta {
        text: String,
        #[serde(default)]
        retract: bool,
    }
    match delta.parse() {
        Some(Delta { text: piece, retract: true }) if piece.is_empty() => text.push('\n'),
        Some(Delta { text: piece, retract: true }) => *text = piece,
        Some(Delta { text: piece, .. }) => text.push_str(&piece),
        None => {}
    }
}

pub fn stream(arrived: &str, coming: &str) -> Part {
    let coming = &coming[..coming.floor_char_boundary(STREAM_BYTES)];
    Part::Stream(tail(arrived, STREAM_BYTES).into(), coming.into())
}

pub fn is_conventional(kind: &str) -> bool {
    [kind::ANSWER, kind::QUESTION, kind::TEXT, kind::USAGE].contains(&kind)
}

fn size(data: &Data) -> String {
    match data.size() {
        bytes @ ..1_000_000 => format!("{} kB", bytes / 1_000),
        bytes => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

/// A large payload stays on disk until the user asks for it.
pub fn fields(data: &Data) -> Result<Vec<Part>> {
    if data.is_stored() {
        return Ok(vec![Part::Text(
            Role::Accent,
            format!("It holds {}. Enter opens it.", size(data)),
        )]);
    }
    Ok(match data.value()? {
        Value::Object(members) => {
            members.into_iter().map(|(name, value)| Part::Field(name, value)).collect()
        }
        other => vec![Part::Field("=".into(), other)],
    })
}

/// The text first, and then whatever does not just repeat it.
pub fn said(fields: Vec<Part>) -> Vec<Part> {
    let mut parts = Vec::new();
    for part in fields {
        match part {
            Part::Field(name, Value::String(text)) if name == "text" => {
                parts.insert(0, Part::Markdown(text))
            }
            Part::Field(name, value) if name == "message" && value.get("role").is_some() => {}
            Part::Field(name, value)
                if name == "tool_calls" && value == Value::Array(Vec::new()) => {}
            other => parts.push(other),
        }
    }
    parts
}

pub fn summary(data: &Data) -> String {
    if data.is_stored() {
        return format!("({})", size(data));
    }
    shortened(&flat(&data.value().unwrap_or_default()), 200)
}

/// An object's text, or else its members with the short ones first.
fn flat(value: &Value) -> String {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let Value::Object(members) = value else { return plain(value) };
    if let Some(text) = value["text"].as_str().or(value["output"].as_str()) {
        return text.into();
    }
    let mut members: Vec<String> =
        members.iter().take(12).map(|(name, value)| format!("{name}={}", plain(value))).collect();
    members.sort_by_key(|member| member.len() > 24);
    members.join(" ")
}
