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

#[test]
fn imports_run_one_way() {
    let cycles = cycles::find(&imports::resolve(&modules::load(&read_source)));
    assert!(cycles.is_empty(), "{} cycles of imports:\n{}", cycles.len(), cycles.join("\n"));
}

/// The files and folders that hold what is sent, stored or handed over.
const FORMATS: &[&str] = &[
    "config/",
    "error.rs",
    "keeper/messages.rs",
    "protocol/",
    "server/snapshot/",
    "stored/record.rs",
    "terminal/block.rs",
    "terminal/image/saved.rs",
    "terminal/saved.rs",
    "workbench/results/record.rs",
    "workbench/suite/record.rs",
];

#[test]
fn only_sys_reads_proc() {
    let modules = modules::load(&read_source);
    let mut strays: Vec<&str> = modules.values().map(|module| module.file.as_str()).collect();
    strays.retain(|it| !it.starts_with("sys/") && read_source(it).unwrap().contains("\"/proc"));
    assert!(strays.is_empty(), "macOS has no /proc, so use `sys::inspect` in {strays:?}");
}

#[test]
fn only_formats_derive_serde() {
    let modules = modules::load(&read_source);
    let deriving = modules.values().filter(|module| module.derives_serde);
    let mut strays: Vec<&str> = deriving.map(|module| module.file.as_str()).collect();
    strays.retain(|file| !FORMATS.iter().any(|format| file.starts_with(format)));
    assert!(
        strays.is_empty(),
        "a live structure must be free to change, so convert it to a type in one of {FORMATS:?}; \
         serde is derived in:\n{}",
        strays.join("\n")
    );
}
