//! What a graph is made of, and how it stands at one moment.

use crate::replay::sign::Sign;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shape {
    pub nodes: Vec<Node>,
    /// The plan's edges, and then those that the record has shown.
    pub edges: Vec<Edge>,
    /// How many of `edges` are the plan's.
    pub planned: usize,
    /// Where the plan can't tell who will start a node, a likely edge. It places, but is not drawn.
    pub guesses: Vec<Edge>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// Escaped.
    pub name: String,
    /// What sort of thing it is, in a word.
    pub sort: String,
    /// It stands for the run's opening, and has no instances.
    pub is_start: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
}

/// How one node's instances stand.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct InstanceCounts {
    /// The node's own sign.
    pub sign: Sign,
    /// Only the signs that occur.
    pub counts: Vec<(Sign, usize)>,
    pub tokens: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Moment {
    pub nodes: Vec<InstanceCounts>,
    /// For each edge, whether it has been taken.
    pub taken: Vec<bool>,
    /// The edge that was taken last. The shape need not have it.
    pub last: Option<Edge>,
    /// The node to keep in view.
    pub current: Option<usize>,
    /// The node that the user has picked.
    pub chosen: Option<usize>,
}
