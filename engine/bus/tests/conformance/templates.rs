//! No template aborts the process: each gives its value, fails its run, or is refused at load.

use serde_json::{Value, json};
use substrate_bus::{Registry, Status, Topology};

use crate::bench::{Bench, parsed};

fn emitting(template: &str) -> String {
    json!({"producers": {"p": {"emit": {"kind": "k", "data": template}}}, "start": "p"}).to_string()
}

/// Its result, or why it failed. The run is replayed too, on this thread's small stack.
async fn outcome(template: &str) -> Result<Value, String> {
    let input = json!({"rows": [{"k": "a", "n": 1}, {"k": "b", "n": 2}, {"k": "a", "n": 3}]});
    let outcome = Bench::new().run(&parsed(&emitting(template)), input).await.outcome;
    if outcome.status == Status::Completed { Ok(outcome.result) } else { Err(outcome.reason) }
}

/// Assigns `step` to `ns.x` so many times, and then prints `end`.
fn stepping(first: &str, step: &str, times: usize, end: &str) -> String {
    format!(
        "{{% set ns = namespace(x={first}) %}}{{% for i in range({times}) %}}\
         {{% set ns.x = {step} %}}{{% endfor %}}{{{{ {end} }}}}"
    )
}

#[tokio::test]
async fn ordinary_uses_of_set_work() {
    let cases = [
        (stepping("0", "ns.x + i", 20_000, "ns.x"), "199990000"),
        (stepping("[]", "ns.x + [i]", 1000, "ns.x | sum"), "499500"),
        (stepping("''", "ns.x ~ i", 4, "ns.x"), "0123"),
        (stepping("{}", "{i: (i, input.rows[i])}", 2, "ns.x[1][1].k"), "b"),
        ("{% set ns = namespace() %}{% set ns.a, ns.b = 1, 2 %}{{ ns.a }}{{ ns.b }}".into(), "12"),
        ("{% set ns = namespace() %}{% set ns.a | upper %}a{% endset %}{{ ns.a }}".into(), "A"),
        ("{% set gone = input.gone %}{{ gone | default('none') }}".into(), "none"),
        (
            "{% if input.rows %}{% set a = 1 %}{% else %}{% set a = 2 %}{% endif %}{{ a }}".into(),
            "1",
        ),
        ("{% with a = [1] * 2, b = 2 * 3 %}{{ a | join }}{{ b }}{% endwith %}".into(), "116"),
        (
            "{% set groups = input.rows | groupby('k') %}{% for group in groups if group.list %}\
             {% set outer = loop %}{% for row in group.list %}{{ outer.index }}{{ group.grouper }}\
             {% endfor %}{% endfor %}"
                .into(),
            "1a1a2b",
        ),
        ("{{ '%s %s' | format(*[1, 2]) }} {{ [1] | tojson(indent=1) }}".into(), "1 2 [\n 1\n]"),
    ];
    for (template, text) in cases {
        assert_eq!(outcome(&template).await, Ok(text.into()), "{template}");
    }
}

#[tokio::test]
async fn a_namespace_keeps_a_copy_and_so_never_itself() {
    let cases = [
        (stepping("1", "ns", 2, "ns | tojson"), r#"{"x": {"x": {"x": 1}}}"#),
        (stepping("1", "ns | items", 1, "ns | tojson"), r#"{"x": [["x", 1]]}"#),
        (stepping("[1]", "ns.x[0:][0:] | reverse", 5000, "ns.x"), "[1]"),
        (stepping("{'a': 1}", "ns.x | chain({})", 5000, "ns.x.a"), "1"),
        (
            "{% set ns = namespace() %}{% set ns.x | default(ns, true) %}{% endset %}{{ ns | tojson }}"
                .into(),
            r#"{"x": {}}"#,
        ),
    ];
    for (template, text) in cases {
        assert_eq!(outcome(&template).await, Ok(text.into()), "{template}");
    }
}

#[tokio::test]
async fn a_value_that_is_too_deep_or_too_large_fails_its_run() {
    let (deep, large) = ("limit of 100 levels", "limit of 67108864 bytes");
    let text = "{% set a = 'x' * 1000000 %}";
    let cases = [
        (stepping("1", "[ns.x]", 50_000, "1"), deep),
        (stepping("1", "ns", 50_000, "ns == ns.x"), deep),
        (stepping("[1]", "ns.x | batch(1)", 50_000, "ns.x"), deep),
        (format!("{{% set a = 1 %}}{}", "{% set a = a, %}".repeat(1500)), deep),
        (format!("{{{{ 'a' | map({}'list') }}}}", "'map', ".repeat(1990)), deep),
        (format!("{text}{}{{{{ a }}}}", "{% set a = [a, a] %}".repeat(60)), large),
        (format!("{text}{}{{{{ a }}}}", "{% set a = dict(a=a, b=a) %}".repeat(60)), large),
        (format!("{text}{{{{ ([a] * 100000000) | join }}}}"), large),
        (format!("{text}{{{{ [1] | batch(100000, a) | string }}}}"), large),
        (format!("{text}{{{{ ('%(a)s' * 100000) | format(a=a) }}}}"), large),
        (format!("{{{{ ['{}'] * 100000000 ~ '' }}}}", "x".repeat(100_000)), large),
        (
            format!(
                "{text}{{% set ns = namespace() %}}{{% set all = [ns] * 100000 %}}\
                 {{% set ns.a = a %}}{{{{ all }}}}"
            ),
            large,
        ),
        ("{{ [[1]] | tojson(indent=1000000000000) }}".into(), "limit of 16"),
        ("{% for a in [1] %}{{ loop.cycle(*[]) }}{% endfor %}".into(), "can't compute it"),
    ];
    for (template, cause) in cases {
        let reason = outcome(&template).await.unwrap_err();
        assert!(reason.contains(cause), "{template:.200}: {reason}");
    }
}

#[tokio::test]
async fn the_deepest_code_within_the_limits_runs_on_any_thread() {
    let chained = |link: &str, each, tags| {
        let sets = format!("{{% set a = a{} %}}", link.repeat(each)).repeat(tags);
        format!("{{% set a = [1] %}}{sets}{{{{ a | first }}}}{{{{ a == [1] }}}}")
    };
    for template in [chained("[:]", 490, 6), chained("|reverse", 490, 10)] {
        assert_eq!(outcome(&template).await, Ok("1True".into()));
    }
    for (first, link) in [
        ("[]", "a + a"),
        ("[1]", "a * 999"),
        ("[1]", "[a] | map('zip', a) | first"),
        ("[1]", "[a, a] | sum(start=[])"),
    ] {
        let sets = format!("{{% set a = ({link})[999:] %}}").repeat(100);
        let template = format!("{{% set a = {first} %}}{sets}{{{{ a | list }}}}");
        assert_eq!(outcome(&template).await, Ok("[]".into()));
    }
    let nested = format!("{}1{}{}", "(".repeat(73), "+1".repeat(420), ")".repeat(73));
    let branches = "{% elif 0 %}".repeat(500);
    let template = format!("{{% if 0 %}}{branches}{{% else %}}{{{{ {nested} }}}}{{% endif %}}");
    assert_eq!(outcome(&template).await, Ok("421".into()));
    assert!(
        Topology::parse(&emitting(&format!("{{{{ {}", "[".repeat(400))), &Registry::new()).is_err()
    );
}

#[test]
fn what_could_recurse_is_refused_with_a_cure() {
    let cases = [
        ("{% macro m(a) %}{{ m([a]) }}{% endmacro %}{{ m(1) }}", "`macro`", "`for` loop"),
        ("{% for a in [1] recursive %}{{ loop([[a]]) }}{% endfor %}", "`recursive`", "trigger"),
        ("{% include 'text' %}", "`include`", "stands alone"),
        ("{% block a %}{{ self.a() }}{% endblock %}", "`block`", "stands alone"),
        ("{{ 'a' | map(*['map'] * 100000) }}", "`map`", "Write them out"),
        ("{% for a in [1] %}{{ loop.cycle() }}{% endfor %}", "`cycle`", "values"),
        ("{{ debug() }}", "no variable `debug`", "input"),
        ("{% if input | lenght %}{% endif %}", "no filter `lenght`", "`length`"),
        ("{{ input is defnied }}", "no test `defnied`", "`defined`"),
        ("{{ inptu[1:] }}", "no variable `inptu`", "`input`"),
    ];
    for (template, cause, cure) in cases {
        let mistake = Topology::parse(&emitting(template), &Registry::new()).unwrap_err();
        assert!(mistake.message.contains(cause) && mistake.hint.contains(cure), "{mistake:?}");
    }
}

/// Emits `k` again and again, into a view `v`.
fn feeding(view: Value, trigger_input: Value) -> String {
    json!({
        "producers": {"p": {"emit": {"kind": "k", "data": "x".repeat(10_000)}}},
        "views": {"v": view},
        "start": "p",
        "triggers": [{"after": "k", "start": "p", "input": trigger_input}],
        "stop": {"max_events": 4000},
    })
    .to_string()
}

#[tokio::test]
async fn what_feeds_on_itself_across_events_stops_at_a_limit() {
    let cases = [
        (json!({"collect": "k", "value": "{{ [view, event.data] }}"}), json!(1), "67108864 bytes"),
        (json!({"collect": "k", "value": "{{ view[-1:] }}"}), json!(1), "100 levels"),
        (json!({"fold": "k", "value": ["{{ view }}"]}), json!(1), "100 levels"),
        (json!({"collect": "k"}), json!("{{ [event.input, event.input, views.v] }}"), "67108864"),
    ];
    for (view, input, cause) in cases {
        let outcome = Bench::new().yaml(&feeding(view, input)).await.outcome;
        assert!(outcome.status == Status::Failed && outcome.reason.contains(cause), "{outcome:?}");
    }
}

#[tokio::test]
async fn a_view_larger_than_an_event_can_be_read() {
    let text = r#"
producers: {p: {emit: {kind: k, data: {text: "{{ 'x' * 60000 }}"}}}}
views: {all: {collect: k, value: {text: "{{ 'x' * 1000000 }}"}}}
start: {producer: p, each: range(70)}
stop: {result: "{{ (views.all + [{'text': ''}]) | map(attribute='text') | list | length }}"}"#;
    assert_eq!(Bench::new().yaml(text).await.outcome.result, 71);
}

#[tokio::test]
async fn a_trigger_that_reads_a_slice_of_a_view_waits_for_that_view() {
    let text = r#"
producers:
  p: {emit: [{kind: vote, data: 1}, {kind: other}, {kind: other}]}
  q: {emit: {kind: never, when: "false"}}
views: {votes: {collect: vote}}
start: p
triggers: [{when: "views.votes[-1:] == [1]", start: q}]"#;
    assert_eq!(Bench::new().yaml(text).await.of("trigger").len(), 1);
}
