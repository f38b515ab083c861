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
        1 => Standing {
            sign: Sign::Running,
            counts: vec![(Sign::Running, 2), (Sign::Done, 5)],
            tokens: 1_200,
        },
        2 => Standing { sign: Sign::Done, counts: vec![(Sign::Done, 1)], tokens: 0 },
        _ => Standing::default(),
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
            assert_eq!(graph.undrawn(), 0, "{pictures}");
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
    assert_eq!((&graph.shown, graph.undrawn()), (&places, 0), "{after}");
    assert_eq!([&before, &after].map(|it| it.matches(['▶', '▼', '▲']).count()), [1, 4], "{after}");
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
        let (_, _, drawing) = graph.laid_out.unwrap();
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
