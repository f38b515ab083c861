//! The inputs by which a seat's topology takes its briefing.

use serde_json::{Value, json};
use substrate_bus::{Spec, Topology};

use crate::models::CacheLifetime;

pub(crate) const BRIEFING: &str = "briefing";
/// The input that takes the briefing as messages.
pub(in crate::driver) const CONVERSATION: &str = "seat_conversation";
/// The input that says how long a model's prompt is cached.
pub(in crate::driver) const CACHE: &str = "cache";
/// The inputs that name a coding agent's session, and say what that has missed.
pub(in crate::driver) const SESSION: &str = "session";
pub(crate) const MISSED: &str = "missed";

/// The images and PDFs for a coding agent or a command, and the entries whose files its session has
/// missed.
pub(in crate::driver) const MEDIA: &str = "media";
pub(in crate::driver) const MISSED_MEDIA: &str = "missed_media";

/// Lets the topology of a coding agent take the inputs of a session.
pub(in crate::driver) fn add_session(file: &mut Value) {
    pass_on(file, SESSION, json!(""));
    pass_on(file, MISSED, json!(""));
    pass_on(file, MISSED_MEDIA, json!([]));
    pass_on(file, CACHE, json!(CacheLifetime::default()));
}

/// Gives an input of the run to the producer that starts it.
pub(in crate::driver) fn pass_on(file: &mut Value, name: &str, default: Value) {
    file["input"][name] = default;
    file["start"][0]["input"][name] = format!("{{{{ run.input.{name} }}}}").into();
}

/// Gives the briefing as messages to each model that takes the text input `input` as its `briefing`.
pub(in crate::driver) fn with_conversation(spec: &Spec, input: &str) -> Spec {
    let (mut spec, wanted) = (spec.clone(), format!("{{{{run.input.{input}}}}}"));
    let models = spec.producers.iter_mut().filter(|producer| producer.kind == "model");
    for briefing in models.filter_map(|model| model.settings.get_mut("briefing")) {
        if briefing.as_str().is_some_and(|it| it.split_whitespace().collect::<String>() == wanted) {
            *briefing = format!("{{{{ run.input.{CONVERSATION} }}}}").into();
        }
    }
    spec
}

/// The input that takes the briefing: the one of that name, or else the first that takes text.
pub(crate) fn briefing_input(topology: &Topology) -> Option<&str> {
    let names = topology.input_names();
    let default = |name: &str| topology.spec().input.get(name);
    let named = names.iter().find(|name| **name == BRIEFING);
    let required = names.iter().find(|name| default(name).is_none());
    // A recorded spec has its keys sorted, so the longest example is the best sign of the task.
    let length = |name: &&&str| default(name).and_then(Value::as_str).map(str::len);
    let wordiest = names.iter().filter(|name| length(name).is_some()).max_by_key(length);
    // What Python reads of the input can't be told from outside.
    let for_python = topology.spec().python.as_ref().map(|_| BRIEFING);
    for_python.or(named.or(required).or(wordiest).copied())
}
