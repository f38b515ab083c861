use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ratatui::buffer::Buffer;
use substrate_themes::Theme;

use super::*;
use crate::replay::index::Sign;

/// From chains such as `start a b, b a`.
fn shape(chains: &str) -> Shape {
    let mut shape = Shape::default();
    for chain in chains.split(',') {
        let mut node = |name: &str| {
            shape.nodes.iter().position(|node| node.name == name).unwrap_or_else(|| {
                shape.nodes.push(Node {
                    name: name.into(),
                    sort: "model".into(),
                    is_start: name == "start",
                });
                shape.nodes.len() - 1
            })
        };
        let nodes: Vec<usize> = chain.split_whitespace().map(&mut node).collect();
        shape.edges.extend(nodes.windows(2).map(|pair| Edge { from: pair[0], to: pair[1] }));
    }
    shape.planned = shape.edges.len();
    shape
}

fn picture(graph: &mut Graph, shape: &Shape, (width, height): (u16, u16)) -> String {
    let standing = |node: usize| match node % 3 {
        1 => InstanceCounts {
            sign: Sign::Running,
            counts: vec![(Sign::Running, 2), (Sign::Done, 5)],
            tokens: 1_200,
        },
        2 => InstanceCounts { sign: Sign::Done, counts: vec![(Sign::Done, 1)], tokens: 0 },
        _ => InstanceCounts::default(),
    };
    let nodes = (0..shape.nodes.len()).map(standing).collect();
    let moment = Moment { nodes, taken: vec![true; shape.edges.len()], ..Moment::default() };
    let area = Rect::new(0, 0, width, graph.fit(shape, Size::new(width, height)));
    let mut buffer = Buffer::empty(area);
    thread_local!(static THEME: Theme = Theme::default());
    THEME.with(|theme| graph.draw(&mut buffer, area, &moment, theme));
    let row = |row: Rect| row.positions().map(|at| buffer[at].symbol()).collect::<String>();
    area.rows().map(|it| row(it).trim_end().to_owned() + "\n").collect()
}

#[test]
fn common_shapes_read_clearly_in_panes_of_every_size() {
    let shapes = [
        "start pro con judge pro",
        "start planner planner solver merge, planner merge merge",
        "start reader-1 judge, start reader-2 judge, start reader-3 judge",
        "start try check try, check stronger check, check person",
        "start a c, start b d, a d, b c, c e, d e",
        "chair builder critic scout chair",
    ];
    let mut pictures = String::new();
    for chains in shapes {
        for size in [(78, 24), (78, 6), (28, 10)] {
            let mut graph = Graph::default();
            pictures +=
                &format!("{chains} {size:?}\n{}\n", picture(&mut graph, &shape(chains), size));
            assert_eq!(graph.remark(), None, "{pictures}");
        }
    }
    insta::assert_snapshot!(pictures);
}

#[test]
fn an_edge_that_the_record_reveals_moves_no_node() {
    let mut shape = shape("start a, b, c");
    shape.guesses = vec![Edge { from: 1, to: 2 }, Edge { from: 2, to: 3 }];
    let mut graph = Graph::default();
    let before = picture(&mut graph, &shape, (78, 12));
    let places = graph.shown.clone();
    shape.edges.extend([(1, 2), (2, 3), (3, 1)].map(|(from, to)| Edge { from, to }));
    let after = picture(&mut graph, &shape, (78, 12));
    assert_eq!((&graph.shown, graph.remark()), (&places, None), "{after}");
    assert_eq!([&before, &after].map(|it| it.matches(['▶', '▼', '▲']).count()), [1, 4], "{after}");
}

/// Forty nodes and a hundred edges.
fn web() -> Shape {
    let chain = (0..40).map(|n| format!("n{n}")).collect::<Vec<_>>().join(" ");
    let across = (0..61).map(|n| format!(", n{} n{}", n * n % 37, (n * 7 + 3) % 40));
    shape(&(chain + &across.collect::<String>()))
}

#[test]
fn a_graph_too_tangled_to_read_shows_one_node_with_its_neighbours() {
    let complete: Vec<_> = (0..64).map(|n| format!("n{} n{}", n / 8, n % 8)).collect();
    let mut pictures = String::new();
    for shape in [web(), shape(&complete.join(","))] {
        for size in [(78, 16), (78, 6), (28, 6)] {
            let mut graph = Graph::default();
            pictures += &format!("{size:?}\n{}\n", picture(&mut graph, &shape, size));
            assert!(graph.remark().is_some_and(|it| it.ends_with("with its neighbours")));
            assert!(
                graph.shown.iter().all(|(node, at)| graph.node_at(at.as_position()) == Some(*node))
            );
        }
    }
    insta::assert_snapshot!(pictures);
}

#[test]
fn neighbours_fit_a_pane_of_any_size() {
    for size in
        [0, 1, 3, 11, 53, 54, 200].map(|width| [0, 1, 2, 8, 60].map(|it| (width, it))).concat()
    {
        assert!(picture(&mut Graph::default(), &web(), size).lines().count() <= size.1.into());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 48, ..Default::default() })]

    #[test]
    fn lines_avoid_nodes_and_merge_only_at_a_common_end(
        pairs in prop::collection::btree_set((0..8, 0..8), 1..12),
        size in (0u16..90, 0u16..26),
    ) {
        let chains: Vec<String> = pairs.iter().map(|(from, to)| format!("n{from} n{to}")).collect();
        let shape = shape(&chains.join(","));
        let mut graph = Graph::default();
        picture(&mut graph, &shape, size);
        let Some((_, _, Layout::Whole(drawing))) = graph.laid_out else { return Ok(()) };
        let lines = shape.edges.iter().zip(&drawing.paths);
        let cells: Vec<_> = lines.flat_map(|(edge, path)| path.links().map(move |cell| (edge, cell))).collect();
        for (edge, (at, links)) in &cells {
            prop_assert!(!drawing.places.iter().any(|place| place.contains(*at)));
            for (other, (_, theirs)) in cells.iter().filter(|it| it.1.0 == *at) {
                let cross = links | theirs == 0b1111 && matches!(links, 0b0101 | 0b1010);
                prop_assert!(cross || edge.from == other.from || edge.to == other.to);
            }
        }
    }
}
