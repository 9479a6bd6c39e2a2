//! The table in `src/README.md` of what each folder may import.
//!
//! It is the table whose last column is "May import". A row begins with a folder, such as
//! `server/`, or a top-level file. Its last cell is a list, split at commas, semicolons and
//! "and", in which backticks and a name's closing slash are optional:
//!
//! | Entry | Allows |
//! |---|---|
//! | `sys`, or `sys alone` | That top-level module or, in a subfolder's row, that sibling |
//! | `server from daemon.rs` | The same, for one file of the folder |
//! | `nothing`, or `as server/` | Nothing more |
//!
//! Every top-level folder needs a row, and so does a subfolder once a sibling has one. A
//! subfolder is also held to its parent's row, which it narrows if it names a top-level module.
//! The sentence "All but `a/` and `b/` may also use `c` and `d`." names the shared modules,
//! which are all that a top-level file with no row may import.

use std::collections::{BTreeMap, BTreeSet};

use super::imports::Import;
use super::modules::{Module, Segments};

pub struct Table {
    rows: BTreeMap<String, Vec<Entry>>,
    shared: Vec<String>,
    without_shared: Vec<String>,
}

struct Entry {
    name: String,
    only_from: Option<String>,
}

impl Table {
    pub fn parse(readme: &str) -> Self {
        let lines = readme.lines().skip_while(|line| !line.ends_with("| May import |"));
        let mut rows = BTreeMap::new();
        for line in lines.skip(2).take_while(|line| line.starts_with('|')) {
            let line = line.replace('`', "").replace(" and ", ", ");
            let cells: Vec<&str> = line.trim_matches('|').split('|').map(str::trim).collect();
            let entries = cells[cells.len() - 1].split([',', ';']).filter_map(Entry::parse);
            rows.insert(cells[0].to_owned(), entries.collect());
        }
        assert!(!rows.is_empty(), "the map has no table whose last column is \"May import\"");

        let prose = readme.replace('\n', " ");
        let sentence = regex_lite::Regex::new(r"All but ([^.]*) may also use ([^.]*)\.").unwrap();
        let found = sentence.captures(&prose).expect("the map lacks \"All but … may also use ….\"");
        Self { rows, shared: quoted(&found[2]), without_shared: quoted(&found[1]) }
    }

    /// Folders that lack a row, and rows or entries that name nothing in the source.
    pub fn mismatches(&self, modules: &BTreeMap<Segments, Module>) -> BTreeSet<String> {
        let mut problems = BTreeSet::new();
        for module in modules.values().filter(|module| !module.is_test) {
            for (end, _) in module.file.match_indices('/') {
                let folder = &module.file[..=end];
                let is_sibling = |row: &String| parent(row) == parent(folder);
                let needs_row = parent(folder).is_empty() || self.rows.keys().any(is_sibling);
                if needs_row && !self.rows.contains_key(folder) {
                    problems.insert(format!("{folder} has no row"));
                }
            }
        }
        let exists = |start: &str| modules.values().any(|module| module.file.starts_with(start));
        for (row, entries) in &self.rows {
            if !exists(row) {
                problems.insert(format!("{row} has a row, but does not exist"));
            }
            for Entry { name, .. } in entries {
                let is_top_level = modules.contains_key(std::slice::from_ref(name));
                if !is_top_level && !exists(&format!("{}{name}/", parent(row))) {
                    problems.insert(format!("the row of {row} names {name}, which does not exist"));
                }
            }
        }
        problems
    }

    pub fn allows(&self, import: &Import, modules: &BTreeMap<Segments, Module>) -> bool {
        let (shared, from, to) = import.fork();
        let name = module_name(to);
        let row = format!("{shared}{from}");
        if !shared.is_empty() {
            let is_ruled = to.ends_with('/') && self.rows.contains_key(&row);
            return !is_ruled || self.lists(&row, name, &import.from);
        }
        let has = |names: &[String], name: &str| names.iter().any(|listed| listed == name);
        if has(&self.shared, name) && !has(&self.without_shared, module_name(from)) {
            return true;
        }
        let is_top_level = |entry: &Entry| modules.contains_key(std::slice::from_ref(&entry.name));
        let mut narrowing = self.rows.iter().filter(|(folder, entries)| {
            import.from.starts_with(*folder) && entries.iter().any(is_top_level)
        });
        self.lists(&row, name, &import.from)
            && narrowing.all(|(folder, _)| self.lists(folder, name, &import.from))
    }

    fn lists(&self, row: &str, name: &str, importer: &str) -> bool {
        let is_importer = |file: &String| importer == format!("{row}{file}");
        let mut entries = self.rows.get(row).into_iter().flatten();
        entries.any(|entry| entry.name == name && entry.only_from.as_ref().is_none_or(is_importer))
    }
}

impl Entry {
    fn parse(text: &str) -> Option<Self> {
        let (name, only_from) = match text.split_whitespace().collect::<Vec<_>>()[..] {
            ["nothing"] | ["as", _] => return None,
            [name] | [name, "alone"] => (name, None),
            [name, "from", file] => (name, Some(file.to_owned())),
            _ => panic!("cannot read {text:?} in the map; tests/e2e/layout/table.rs has the forms"),
        };
        Some(Self { name: module_name(name).to_owned(), only_from })
    }
}

/// `a` for `a/` or `a.rs`.
fn module_name(entry: &str) -> &str {
    entry.trim_end_matches('/').trim_end_matches(".rs")
}

/// `a/` for `a/b/`, and nothing for `a/`.
fn parent(folder: &str) -> &str {
    let end = folder.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1);
    &folder[..end]
}

/// The modules that a phrase names in backticks.
fn quoted(phrase: &str) -> Vec<String> {
    phrase.split('`').skip(1).step_by(2).map(|name| module_name(name).to_owned()).collect()
}
