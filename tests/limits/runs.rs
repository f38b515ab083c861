//! Topologies that are too large or run away. A run that is stopped leaves a record that replays.

use serde_json::{Value, json};
use substrate_test_support::mock_model::{Server, text as says};
use substrate_test_support::text;

use crate::case::{Case, MIB};

impl Case {
    #[track_caller]
    fn refuses_topology(&self, topology: Value, cause: &str, cure: &str) {
        self.write("t.yaml", topology.to_string());
        self.refuses(&["run", "t.yaml"], cause, cure);
    }

    #[track_caller]
    fn stops(&self, topology: Value, cause: &str, cure: &str) {
        self.write("t.yaml", topology.to_string());
        self.fails(&["run", "t.yaml"], cause, cure);
        let runs = self.path().join(".substrate/runs");
        let run = runs.read_dir().unwrap().flatten().find(|it| it.path().is_dir()).unwrap();
        self.json(&["replay", run.file_name().to_str().unwrap(), "--level", "1"]);
        std::fs::remove_dir_all(runs).unwrap();
    }
}

fn alone(producer: Value) -> Value {
    json!({"producers": {"p": producer}, "start": "p"})
}

fn emitting(data: &str) -> Value {
    alone(json!({"emit": {"kind": "k", "data": data}}))
}

fn printing(script: &str) -> Value {
    alone(json!({"command": ["sh", "-c", script]}))
}

fn with(mut topology: Value, key: &str, value: Value) -> Value {
    topology[key] = value;
    topology
}

#[test]
fn composed() {
    let case = Case::of("Composed topologies", "256, and 8 deep");
    let cause = "256 composed topologies, 8 deep";
    case.refuses_topology(alone(json!({"topology": "t.yaml"})), cause, "recurse with a trigger");
    case.write("inner.yaml", emitting("x").to_string());
    let wide = |count| {
        let inner =
            (0..count).map(|number| (format!("p{number}"), json!({"topology": "inner.yaml"})));
        let start: Vec<_> = (0..count).map(|number| format!("p{number}")).collect();
        json!({"producers": inner.collect::<Value>(), "start": start})
    };
    case.refuses_topology(wide(257), cause, "`each`");
    case.write("t.yaml", wide(256).to_string());
    case.json(&["topology", "check", "t.yaml"]);
}

#[test]
fn names() {
    let case = Case::of(
        "The name of a producer, view, trigger or bus; an event's kind",
        "64 characters; 128 bytes",
    );
    let (name, kind) = ("n".repeat(65), "k".repeat(129));
    for topology in [
        json!({"producers": {&name: {"emit": {"kind": "k"}}}, "start": name}),
        with(emitting("x"), "views", json!({&name: {"count": "k"}})),
        with(emitting("x"), "triggers", json!([{"name": name, "after": "k", "cancel": "p"}])),
    ] {
        case.refuses_topology(topology, "name", "64");
    }
    case.refuses_topology(alone(json!({"emit": {"kind": kind}})), "128 bytes", "another kind");
    case.write("t.yaml", emitting("x").to_string());
    case.refuses(&["run", "t.yaml", "--bus", &name], "name", "64");
    case.stops(printing(&format!("echo '{}'", json!({"kind": kind}))), "128 bytes", "Mend");
}

#[test]
fn event() {
    let case =
        Case::of("An event, an input or a printed line", "64 MiB, 100 levels").with_heap(512);
    case.stops(printing("cat /dev/zero"), "more than 67108864 bytes", "file");
    case.stops(emitting("{{ ['x' * 1000000] * 68 }}"), "67108864", "Mend");
    let deep = format!(r#"{{"kind": "k", "data": {}{}}}"#, "[".repeat(102), "]".repeat(102));
    case.stops(printing(&format!("echo '{deep}'")), "100 levels", "Mend");
    let deeper = json!([{"after": "k", "start": "p", "input": {"deeper": "{{ event.input }}"}}]);
    case.stops(with(emitting("x"), "triggers", deeper), "100 levels", "Mend");
}

#[test]
fn expression() {
    let case = Case::of("An expression", "1,000,000 steps; `range` up to 100,000");
    let nested = "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}";
    case.stops(emitting(nested), "limit of 1000000 steps", "Mend");
    case.stops(emitting("{{ range(100001) | length }}"), "range", "Mend");
}

#[test]
fn values() {
    let case = Case::of(
        "A list or map that an expression builds; the indent of `tojson`",
        "64 MiB written out, 100 levels; 16",
    );
    let wrapping = "{% set ns = namespace(x=1) %}\
        {% for i in range(99999) %}{% set ns.x = [ns.x] %}{% endfor %}";
    case.stops(emitting(wrapping), "100 levels", "Mend");
    case.stops(emitting("{{ (['x' * 999] * 99999999) | join }}"), "67108864", "Mend");
    case.stops(emitting("{{ [1] | tojson(indent=99999999999) }}"), "limit of 16", "Mend");
}

#[test]
fn naming_tags() {
    let case = Case::of("Tokens in the `set`, `with` and `for` tags of one text", "10,000");
    let slicing = format!("{{% set a = input %}}{}", "{% set a = a[:] %}".repeat(50_000));
    case.refuses_topology(emitting(&slicing), "10000 tokens", "Split it");
}

#[test]
fn operators() {
    let case = Case::of("Operators in one expression; `elif` branches in one text", "500");
    for link in [".a", "|abs", "+1", "[0]", "()", " or 1", " if 1", " is odd"] {
        let chain = format!("{{{{ input{} }}}}", link.repeat(100_000));
        for source in [format!("Text {chain}"), chain] {
            case.refuses_topology(emitting(&source), "500 operators", "Split it");
        }
    }
    let branches = |count| format!("{{% if 0 %}}{}{{% endif %}}", "{% elif 0 %}".repeat(count));
    case.refuses_topology(emitting(&branches(50_000)), "500 operators", "Split it");
    for most in [format!("{{{{ 1{} }}}}", "+1".repeat(500)), branches(500)] {
        case.write("t.yaml", emitting(&most).to_string());
        case.json(&["run", "t.yaml"]);
    }
}

#[test]
fn unfinished_launches() {
    let case = Case::of("Unfinished launches", "250,000");
    let fan_out = json!([{"after": "started", "start": "p", "each": "range(90000)"}]);
    case.stops(
        with(emitting("x"), "triggers", fan_out),
        "250000 launches were unfinished",
        "launch less",
    );
}

#[test]
fn mailboxes() {
    let case = Case::of("Messages that wait in mailboxes; an instance's key", "10,000; 128 bytes");
    let message = json!({"target": {"actor": "later"}, "payload": {"data": 1}});
    let flood = json!({
        "producers": {"p": {"emit": {"kind": "message", "data": message}}, "later": {"command": ["true"], "follows": []}},
        "start": {"producer": "p", "each": "range(10001)"},
        "triggers": [{"after": "cancelled", "start": "later"}],
    });
    case.stops(flood, "10000 messages", "Mend");
    let start = json!({"producer": "p", "key": "k".repeat(129)});
    case.refuses_topology(with(emitting("x"), "start", start), "128 bytes", "Give a word");
}

#[test]
fn streamed_text() {
    let case = Case::of("Streamed text that a trigger sees", "16 MiB");
    case.write(
        "delta",
        format!("{}\n", json!({"kind": "delta", "data": {"text": "x".repeat(MIB)}})),
    );
    let script = r#"for n in $(seq 17); do cat delta; done; echo '{"kind": "done"}'"#;
    let stop = json!({"after": "done", "result": "{{ event.text | length }}"});
    case.write("t.yaml", with(printing(script), "stop", stop).to_string());
    let ran = case.json(&["run", "t.yaml"]);
    assert_eq!(ran["result"], 16 * MIB);
    assert_eq!(case.read(text(&ran["record"])).matches(r#""kind":"delta""#).count(), 17);
}

/// The defaults take minutes to reach, so they are read from a record, and lower ones are passed.
#[test]
fn budgets() {
    let case = Case::of(
        "A run's budgets",
        "By default 5,000,000 events; 200 model calls; 5,000,000 tokens; 10,000 side effects; 24 hours; 2 GiB",
    );
    let server = Server::start(|_| says("Again."));
    let again = |topology| with(topology, "triggers", json!([{"after": "finished", "start": "p"}]));
    let model = again(alone(json!({"model": "openai/m", "base_url": server.url, "prompt": "Go."})));
    let budgets = [
        ("max_events", json!(5_000_000), json!(5000), printing("yes")),
        ("max_calls", json!(200), json!(3), model.clone()),
        ("max_tokens", json!(5_000_000), json!(50), model),
        ("max_effects", json!(10_000), json!(3), again(printing("true"))),
        ("max_time", json!("1day"), json!("50ms"), printing("sleep 600")),
        ("max_bytes", json!(2_u64 << 30), json!(100_000), printing("yes")),
    ];
    for (key, _, low, topology) in &budgets {
        case.stops(
            with(topology.clone(), "stop", json!({*key: low})),
            &format!("`stop.{key}`"),
            "raise that budget",
        );
    }
    case.write("t.yaml", emitting("x").to_string());
    let record = case.read(text(&case.json(&["run", "t.yaml"])["record"]));
    let first: Value = serde_json::from_str(record.lines().next().unwrap()).unwrap();
    for (key, default, ..) in budgets {
        assert_eq!(first["event"]["data"]["topology"]["stop"][key], default, "{key}");
    }
}
