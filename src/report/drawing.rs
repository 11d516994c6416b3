//! Where a drawing of a graph has its boxes and edges.
//!
//! Laying out thousands of nodes at once takes minutes, and gives edges that nobody can follow. So a
//! graph is drawn in sections of consecutive nodes, and a node of an earlier section is repeated
//! where it is read.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;
use std::ops::Range;

use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::Point;
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use serde::Serialize;

const SECTION_NODES: usize = 60;
/// A node with more inputs is drawn with edges from these alone. The page lists them all.
const MOST_EDGES: usize = 8;
/// The size of a box, as `graph.js` draws it.
const BOX: [f64; 2] = [168.0, 52.0];
/// The layout leaves wide gaps between rows. It is given taller boxes, and its result is squashed.
const SQUASH: f64 = 0.55;

#[derive(Default, Serialize)]
pub(super) struct Section {
    /// Each node's number, the centre of its box, and whether it is a repeat.
    boxes: Vec<(usize, i32, i32, bool)>,
    /// SVG paths.
    edges: Vec<String>,
}

/// The sections for these `nodes`. `sources` has, for every node, the earlier ones that it reads.
pub(super) fn sections(nodes: Range<usize>, sources: &[BTreeSet<usize>]) -> Vec<Section> {
    let starts = nodes.clone().step_by(SECTION_NODES);
    starts.map(|start| Section::new(start..nodes.end.min(start + SECTION_NODES), sources)).collect()
}

impl Section {
    fn new(nodes: Range<usize>, sources: &[BTreeSet<usize>]) -> Self {
        let direction = Orientation::TopToBottom;
        let (mut graph, mut handles) = (VisualGraph::new(direction), HashMap::new());
        let drawn = |node: usize| sources[node].iter().copied().take(MOST_EDGES);
        let all: BTreeSet<usize> = nodes.clone().flat_map(drawn).chain(nodes.clone()).collect();
        for &node in &all {
            let size = Point::new(BOX[0], BOX[1] / SQUASH);
            let element =
                Element::create(ShapeKind::new_box(""), StyleAttr::simple(), direction, size);
            handles.insert(node, graph.add_node(element));
        }
        for node in nodes.clone() {
            drawn(node).for_each(|source| {
                graph.add_edge(Arrow::simple(""), handles[&source], handles[&node])
            });
        }
        let mut section = Self::default();
        graph.do_it(false, false, false, &mut section);
        for node in all {
            let (x, y) = squashed(graph.pos(handles[&node]).center());
            section.boxes.push((node, x, y, !nodes.contains(&node)));
        }
        section
    }
}

fn squashed(point: Point) -> (i32, i32) {
    (point.x as i32, (point.y * SQUASH) as i32)
}

/// Of all that the library draws, only the edges are kept.
impl RenderBackend for Section {
    /// The first pair is a point and the control point after it. The others have theirs before.
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _: bool,
        _: (bool, bool),
        _: &StyleAttr,
        _: Option<String>,
        _: &str,
    ) {
        let mut text = String::new();
        for (i, point) in path.iter().flat_map(|&(first, second)| [first, second]).enumerate() {
            let (x, y) = squashed(point);
            let command = match i {
                0 => 'M',
                1 => 'C',
                4 => 'S',
                _ => ' ',
            };
            write!(text, "{command}{x} {y}").expect("a string takes all text");
        }
        self.edges.push(text);
    }

    fn draw_rect(
        &mut self,
        _: Point,
        _: Point,
        _: &StyleAttr,
        _: Option<String>,
        _: Option<ClipHandle>,
    ) {
    }

    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_text(&mut self, _: Point, _: &str, _: &StyleAttr) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}
