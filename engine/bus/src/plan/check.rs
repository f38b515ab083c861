//! The mistakes that show only in a topology as a whole, such as waiting for an event that nothing
//! can emit.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::types;
use crate::kind::{self, ALWAYS_ALLOWED};
use crate::spec::Receiving;
use crate::{Fold, Mistake, ProducerSpec, Spec, View};

/// A record's topology is held to these too, since a plan finds its parts by name.
pub(super) fn names(spec: &Spec) -> Result<(), Mistake> {
    once_each("producers", spec.producers.iter().map(|producer| &producer.name))?;
    once_each("views", spec.views.iter().map(|view| &view.name))?;
    once_each("triggers", spec.triggers.iter().map(|trigger| &trigger.name))
}

pub(crate) fn whole(spec: &Spec) -> Result<(), Mistake> {
    if spec.start.is_empty()
        && !spec.triggers.iter().any(|it| it.after.iter().any(|kind| kind == "run_started"))
    {
        return Err(Mistake::new("nothing starts", "List the opening set, as in `start: [NAME]`.")
            .at("start"));
    }
    for producer in &spec.producers {
        self::producer(producer)
            .map_err(|mistake| mistake.at(format!("producers.{}", producer.name)))?;
    }
    for (kind, declared) in &spec.events {
        types::unambiguous(declared).map_err(|mistake| mistake.at(format!("events.{kind}")))?;
    }
    let kinds = Kinds::of(spec);
    for view in &spec.views {
        let place = format!("views.{}", view.name);
        kinds.exist(&view.kinds).map_err(|mistake| mistake.at(&place))?;
        misspelt(view, spec).map_err(|mistake| mistake.at(&place))?;
        if view.kinds.iter().any(|it| it == kind::DELTA) {
            let hint = "A trigger with `after: delta` sees the text so far as `event.text`.";
            return Err(
                Mistake::new("streamed text may be withdrawn, so no view takes it", hint).at(place)
            );
        }
        if view.fold == Fold::Fold && view.value.is_none() {
            let hint = r#"Add one, as in `value: "{{ view + event.data.n }}"`."#;
            return Err(Mistake::new("a fold needs a `value`", hint).at(place));
        }
    }
    for (index, trigger) in spec.triggers.iter().enumerate() {
        let place = format!("triggers[{index}]");
        kinds.exist(&trigger.after).map_err(|mistake| mistake.at(format!("{place}.after")))?;
        if trigger.after.is_empty()
            && trigger.from.is_empty()
            && trigger.when.is_none()
            && !trigger.rust
        {
            return Err(Mistake::new("it has no condition", "Add `after` or `when`.").at(place));
        }
        if trigger.start.is_empty() && trigger.cancel.is_empty() {
            return Err(Mistake::new("it does nothing", "Add `start` or `cancel`.").at(place));
        }
    }
    for kind in spec.events.keys() {
        kinds
            .exist(std::slice::from_ref(kind))
            .map_err(|mistake| mistake.at(format!("events.{kind}")))?;
    }
    kinds.exist(&spec.stop.after).map_err(|mistake| mistake.at("stop.after"))
}

/// A command may emit any kind. But when every such producer waits on this very view, and the view
/// names a kind one letter away from a declared one, that is a slip.
fn misspelt(view: &View, spec: &Spec) -> Result<(), Mistake> {
    let declared = || spec.producers.iter().flat_map(|it| it.emits.iter().flatten());
    let near = |typed: &String| {
        let plain = typed.len() >= 5 && !typed.contains(|c: char| c.is_ascii_digit());
        let is_near = |known: &&String| plain && strsim::osa_distance(typed, known) == 1;
        declared().all(|known| known != typed).then(|| declared().find(is_near)).flatten()
    };
    let Some((typed, meant)) = view.kinds.iter().find_map(|typed| Some((typed, near(typed)?)))
    else {
        return Ok(());
    };
    let read = format!("views.{}", view.name);
    let unguarded = spec
        .triggers
        .iter()
        .filter(|it| !it.when.as_ref().is_some_and(|when| when.contains(&read)));
    let mut starts =
        spec.start.iter().map(|it| &it.producer).chain(unguarded.flat_map(|it| &it.start));
    if starts.any(|name| spec.producers.iter().any(|it| it.name == *name && it.emits.is_none())) {
        return Ok(());
    }
    let hint =
        format!("Did you mean `{meant}`? If not, list `{typed}` under its producer's `emits`.");
    Err(Mistake::new(format!("no producer emits `{typed}`"), hint))
}

fn once_each<'a>(
    section: &str,
    mut names: impl Iterator<Item = &'a String>,
) -> Result<(), Mistake> {
    let mut seen = HashSet::new();
    match names.find(|name| !seen.insert(*name)) {
        Some(name) => {
            Err(Mistake::new(format!("two are named `{name}`"), "Rename one.").at(section))
        }
        None => Ok(()),
    }
}

fn producer(producer: &ProducerSpec) -> Result<(), Mistake> {
    if ["runtime", "user", "system"].contains(&&*producer.name) {
        return Err(Mistake::new("the bus uses this name itself", "Choose another."));
    }
    if producer.at_once == Some(0) {
        return Err(Mistake::new("it could never run", "Allow at least 1.").at("at_once"));
    }
    producer.input.iter().try_for_each(types::unambiguous).map_err(|it| it.at("input"))?;
    for topic in producer.follows.iter().flatten() {
        let cause = match producer.receiving() {
            Receiving::Never(_) => {
                Some(format!("a producer of the kind `{}` reads no messages", producer.kind))
            }
            Receiving::AtItsStart if ["stream", "progress"].contains(&&**topic) => {
                Some(format!("a model reads its messages as it starts, and `{topic}` keeps none"))
            }
            _ => None,
        };
        let hint = "Take `follows` out, and start it with a trigger that passes what it needs.";
        cause.map_or(Ok(()), |cause| Err(Mistake::new(cause, hint).at("follows")))?;
        let parsed = topic.parse::<substrate_kernel::Topic>();
        parsed.map_err(|error| {
            Mistake::new(error.to_string(), "Name it in one word.").at("follows")
        })?;
    }
    let mut emitted = producer.emits.iter().flatten().filter(|it| *it != kind::MESSAGE);
    match emitted.find_map(|kind| flaw_in_kind(kind)) {
        Some(flaw) => Err(Mistake::new(flaw, "Give the event another kind.")),
        None => Ok(()),
    }
}

/// Why no producer may emit this kind.
pub(crate) fn flaw_in_kind(kind: &str) -> Option<String> {
    if kind::is_reserved(kind) {
        Some(format!("only the scheduler writes `{kind}` events"))
    } else if kind.is_empty() || kind.len() > 128 || kind.contains(char::is_control) {
        Some("a kind is 1 to 128 bytes, without control characters".into())
    } else {
        None
    }
}

struct Kinds<'a> {
    declared: BTreeSet<&'a str>,
    /// Whether a producer that declares nothing can be started.
    open: bool,
}

impl<'a> Kinds<'a> {
    /// A producer that only a misspelt trigger starts must not excuse that trigger, so this follows
    /// what can start from the opening set.
    fn of(spec: &'a Spec) -> Self {
        let emitted =
            spec.producers.iter().flat_map(|it| it.emits.iter().flatten()).map(String::as_str);
        let given = kind::OF_INSTANCES.into_iter().chain(ALWAYS_ALLOWED).chain(["run_started"]);
        let declared: BTreeSet<&str> = emitted.chain(given).collect();
        let by_name: HashMap<&str, &ProducerSpec> =
            spec.producers.iter().map(|it| (&*it.name, it)).collect();
        let can_fire = spec.triggers.iter().filter(|trigger| {
            trigger.after.is_empty() || trigger.after.iter().any(|kind| declared.contains(&**kind))
        });
        let mut started =
            spec.start.iter().map(|it| &it.producer).chain(can_fire.flat_map(|it| &it.start));
        let open = started.any(|name| by_name.get(&**name).is_some_and(|it| it.emits.is_none()));
        Self { declared, open }
    }

    fn exist(&self, kinds: &[String]) -> Result<(), Mistake> {
        let missing = |kind: &&String| {
            !self.declared.contains(kind.as_str()) && (!self.open || kind::is_reserved(kind))
        };
        let Some(kind) = kinds.iter().find(missing) else { return Ok(()) };
        let mistake = Mistake::unknown("event", kind, self.declared.iter().copied());
        Err(Mistake { message: format!("no producer emits `{kind}`"), ..mistake })
    }
}
