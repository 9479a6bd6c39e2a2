//! A layout, to and from a snapshot.

use crate::server::reactor::HarnessId;
use crate::server::snapshot;
use crate::session::layout::Node;
use crate::session::{Axis, Layout, Shelf, Shelved};

pub fn save_layout(layout: &Layout<HarnessId>) -> snapshot::Layout {
    fn add(share: usize, node: &Node<HarnessId>, nodes: &mut Vec<(usize, snapshot::Node)>) {
        let (axis, parts) = match node {
            Node::Region(window) => return nodes.push((share, snapshot::Node::Region(window.0))),
            Node::Split(axis, parts) => (axis, parts),
        };
        let side_by_side = *axis == Axis::SideBySide;
        nodes.push((share, snapshot::Node::Split { side_by_side, parts: parts.len() }));
        for (share, part) in parts {
            add(*share, part, nodes);
        }
    }
    let mut nodes = Vec::new();
    add(1, &layout.root, &mut nodes);
    let covered = layout.covered.iter().map(|(top, under)| (top.0, under.0)).collect();
    snapshot::Layout { nodes, focus: layout.focus.0, zoomed: layout.zoomed, covered }
}

pub fn restore_layout(saved: snapshot::Layout) -> Option<Layout<HarnessId>> {
    type Nodes = std::vec::IntoIter<(usize, snapshot::Node)>;
    fn take(nodes: &mut Nodes) -> Option<(usize, Node<HarnessId>)> {
        Some(match nodes.next()? {
            (share, snapshot::Node::Region(window)) => (share, Node::Region(HarnessId(window))),
            (share, snapshot::Node::Split { side_by_side, parts }) => {
                let axis = if side_by_side { Axis::SideBySide } else { Axis::Stacked };
                (share, Node::Split(axis, (0..parts).map(|_| take(nodes)).collect::<Option<_>>()?))
            }
        })
    }
    let (_, root) = take(&mut saved.nodes.into_iter())?;
    let covered =
        saved.covered.into_iter().map(|(top, under)| (HarnessId(top), HarnessId(under))).collect();
    Some(Layout { root, focus: HarnessId(saved.focus), zoomed: saved.zoomed, covered })
}

pub fn save_shelf(shelf: &Shelf<HarnessId>) -> snapshot::Shelf {
    let save =
        |it: &Shelved<_>| (save_layout(&it.layout), it.number, it.title.clone(), it.autosaves);
    snapshot::Shelf { all: shelf.all.iter().map(save).collect(), current: shelf.current }
}

pub fn restore_shelf(saved: snapshot::Shelf) -> Shelf<HarnessId> {
    let restore = |(layout, number, title, autosaves)| {
        Some(Shelved { number, title, layout: restore_layout(layout)?, autosaves })
    };
    Shelf { all: saved.all.into_iter().filter_map(restore).collect(), current: saved.current }
}
