//! Finds imports that lead back to where they began.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::imports::Import;

/// For each file or folder, those that it imports, with one import to show for each.
type Graph<'a> = BTreeMap<String, BTreeMap<String, &'a Import>>;

/// Describes the cycles between files, then those between sibling folders. Tests do not count.
pub fn find(imports: &BTreeSet<Import>) -> Vec<String> {
    let mut files = Graph::new();
    let mut folders = Graph::new();
    for import in imports.iter().filter(|import| !import.is_test) {
        files.entry(import.from.clone()).or_default().insert(import.to.clone(), import);
        let (shared, from, to) = import.fork();
        if from.ends_with('/') && to.ends_with('/') {
            let imported = folders.entry(format!("{shared}{from}")).or_default();
            imported.insert(format!("{shared}{to}"), import);
        }
    }
    [describe(&files), describe(&folders)].concat()
}

/// Gives the shortest cycle through each import. All cycles would be too many to read.
fn describe(graph: &Graph) -> Vec<String> {
    let mut cycles = BTreeSet::new();
    for (from, imported) in graph {
        for mut cycle in imported.keys().filter_map(|to| shortest_way(graph, to, from)) {
            let first = (0..cycle.len()).min_by_key(|&index| cycle[index]).unwrap();
            cycle.rotate_left(first);
            cycle.push(cycle[0]);
            cycles.insert((cycle.len(), cycle));
        }
    }
    let mut descriptions = Vec::new();
    for (_, cycle) in cycles {
        let mut text = cycle.join(" -> ");
        for step in cycle.windows(2) {
            text += &format!("\n    {}", graph[step[0]][step[1]]);
        }
        descriptions.push(text);
    }
    descriptions
}

fn shortest_way<'a>(graph: &'a Graph, start: &'a str, end: &str) -> Option<Vec<&'a str>> {
    let mut seen = BTreeSet::from([start]);
    let mut ways = VecDeque::from([vec![start]]);
    while let Some(way) = ways.pop_front() {
        let last = way[way.len() - 1];
        if last == end {
            return Some(way);
        }
        for next in graph.get(last).into_iter().flat_map(BTreeMap::keys) {
            if seen.insert(next) {
                ways.push_back([&way[..], &[next]].concat());
            }
        }
    }
    None
}
