//! A topology as nodes and edges: who can start, cancel or stop whom. It depends on the topology
//! alone, so it stays the same while a run grows.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use serde::Serialize;

use crate::plan::{Condition, Plan};
use crate::{State, Topology, kind};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Graph {
    /// `start`, then the producers in their order, then `stop` if the run has a condition for it.
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Node {
    pub name: String,
    /// The kind of producer, or `start` or `stop`.
    pub kind: String,
    /// Its index among the producers, and so in `State::tallies`.
    pub producer: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Edge {
    /// Indexes into `nodes`.
    pub from: usize,
    pub to: usize,
    pub kind: EdgeKind,
    /// Its index among the triggers, and so in `State::fired`.
    pub trigger: Option<usize>,
    pub label: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EdgeKind {
    Starts,
    Cancels,
    Stops,
}

impl State {
    pub fn graph(&self) -> Graph {
        Graph::of(&self.plan)
    }
}

impl Topology {
    pub fn graph(&self) -> Graph {
        Graph::of(&self.plan)
    }
}

impl Graph {
    fn of(plan: &Plan) -> Self {
        let fixed = |name: &str| Node { name: name.into(), kind: name.into(), producer: None };
        let producers = plan.spec.producers.iter().enumerate();
        let producers = producers.map(|(index, it)| Node {
            name: it.name.clone(),
            kind: it.kind.clone(),
            producer: Some(index),
        });
        let mut graph = Self {
            nodes: [fixed("start")].into_iter().chain(producers).collect(),
            edges: Vec::new(),
        };
        let sources = Sources::of(plan);
        let opening: BTreeSet<usize> =
            plan.opening.iter().map(|route| route.producers[0] + 1).collect();
        graph.join(&BTreeSet::from([0]), opening, EdgeKind::Starts, None, "");
        for (index, trigger) in plan.triggers.iter().enumerate() {
            let from = sources.behind(&trigger.condition);
            for (kind, to) in
                [(EdgeKind::Starts, &trigger.route.producers), (EdgeKind::Cancels, &trigger.cancel)]
            {
                graph.join(
                    &from,
                    to.iter().map(|producer| producer + 1),
                    kind,
                    Some(index),
                    &trigger.name,
                );
            }
        }
        if let Some(stop) = &plan.stop {
            graph.nodes.push(fixed("stop"));
            graph.join(
                &sources.behind(stop),
                [graph.nodes.len() - 1],
                EdgeKind::Stops,
                None,
                &stop.after.join(", "),
            );
        }
        graph
    }

    fn join(
        &mut self,
        from: &BTreeSet<usize>,
        to: impl IntoIterator<Item = usize>,
        kind: EdgeKind,
        trigger: Option<usize>,
        label: &str,
    ) {
        for to in to {
            self.edges.extend(from.iter().map(|&from| Edge {
                from,
                to,
                kind,
                trigger,
                label: label.into(),
            }));
        }
    }

    pub fn mermaid(&self) -> String {
        let mut text = String::from("flowchart LR\n");
        for (index, node) in self.nodes.iter().enumerate() {
            let (open, close) = if node.producer.is_some() { ("[", "]") } else { ("((", "))") };
            let _ = writeln!(text, "    n{index}{open}\"{}\"{close}", node.label());
        }
        for edge in &self.edges {
            let arrow = if edge.kind == EdgeKind::Cancels { "-.->" } else { "-->" };
            let label =
                Some(edge.label()).filter(|it| !it.is_empty()).map(|it| format!("|\"{it}\"|"));
            let _ = writeln!(
                text,
                "    n{} {arrow}{} n{}",
                edge.from,
                label.unwrap_or_default(),
                edge.to
            );
        }
        text
    }

    pub fn dot(&self) -> String {
        let mut text = String::from("digraph topology {\n    rankdir=LR;\n");
        for (index, node) in self.nodes.iter().enumerate() {
            let shape = if node.producer.is_some() { "box" } else { "circle" };
            let _ = writeln!(text, "    n{index} [label=\"{}\", shape={shape}];", node.label());
        }
        for edge in &self.edges {
            let style = if edge.kind == EdgeKind::Cancels { ", style=dashed" } else { "" };
            let _ = writeln!(
                text,
                "    n{} -> n{} [label=\"{}\"{style}];",
                edge.from,
                edge.to,
                edge.label()
            );
        }
        text + "}\n"
    }
}

impl Node {
    fn label(&self) -> String {
        plain(&if self.producer.is_some() {
            format!("{} ({})", self.name, self.kind)
        } else {
            self.name.clone()
        })
    }
}

impl Edge {
    fn label(&self) -> String {
        plain(&if self.kind == EdgeKind::Cancels {
            format!("{} cancels", self.label)
        } else {
            self.label.clone()
        })
    }
}

/// A kind of event may hold any character, and must stay text in both languages.
fn plain(label: &str) -> String {
    label.replace(|c: char| !c.is_alphanumeric() && !" _-.,:()".contains(c), "_")
}

/// Which nodes can emit which kinds.
struct Sources<'a> {
    plan: &'a Plan,
    declared: HashMap<&'a str, Vec<usize>>,
    /// Those that declare nothing, and may emit anything.
    open: Vec<usize>,
}

impl<'a> Sources<'a> {
    fn of(plan: &'a Plan) -> Self {
        let mut sources =
            Self { plan, declared: HashMap::from([("run_started", vec![0])]), open: Vec::new() };
        for (producer, node) in plan.spec.producers.iter().zip(1..) {
            let streams: &[&str] = if producer.effect == crate::Effect::Model {
                &[kind::DELTA, kind::USAGE]
            } else {
                &[]
            };
            let asks = (producer.kind == "human").then_some(kind::QUESTION);
            let emitted = producer.emits.iter().flatten().map(String::as_str);
            for kind in emitted.chain(kind::OF_INSTANCES).chain(streams.iter().copied()).chain(asks)
            {
                sources.declared.entry(kind).or_default().push(node);
            }
            sources.open.extend(producer.emits.is_none().then_some(node));
        }
        sources
    }

    /// The nodes whose events can make a condition hold.
    fn behind(&self, condition: &Condition) -> BTreeSet<usize> {
        if !condition.from.is_empty() {
            return condition
                .from
                .iter()
                .filter_map(|name| Some(self.plan.producers.get_index_of(name)? + 1))
                .collect();
        }
        if !condition.after.is_empty() {
            return condition
                .after
                .iter()
                .flat_map(|kind| self.declared.get(&**kind).unwrap_or(&self.open))
                .copied()
                .collect();
        }
        let views = condition.reads.views.iter().map(|view| &self.plan.views[*view].condition);
        let through_views: BTreeSet<usize> = views.flat_map(|view| self.behind(view)).collect();
        if through_views.is_empty() {
            (1..=self.plan.producers.len()).collect()
        } else {
            through_views
        }
    }
}
