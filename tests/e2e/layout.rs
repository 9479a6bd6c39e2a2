//! The source keeps the rules of `src/README.md`. `layout/table.rs` says how its table is read.

mod cycles;
mod examples;
mod imports;
mod modules;
mod table;

use std::collections::BTreeMap;
use std::path::Path;

use modules::{Module, Segments};
use table::Table;

fn read_source(file: &str) -> Option<String> {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(file)).ok()
}

/// Each way in which the modules depart from the table in this map.
fn breaches(map: &str, modules: &BTreeMap<Segments, Module>) -> Vec<String> {
    let table = Table::parse(map);
    let mut problems = Vec::from_iter(table.mismatches(modules));
    let mut forbidden = Vec::from_iter(imports::resolve(modules));
    forbidden.retain(|import| !table.allows(import, modules));
    forbidden.dedup_by_key(|import| (import.from.clone(), import.to.clone()));
    problems.extend(forbidden.iter().map(ToString::to_string));
    problems
}

#[test]
fn each_folder_imports_only_what_the_map_allows() {
    let problems = breaches(&read_source("README.md").unwrap(), &modules::load(&read_source));
    assert!(problems.is_empty(), "src/README.md does not allow this:\n{}", problems.join("\n"));
}
