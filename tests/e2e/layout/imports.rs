//! Resolves the paths that modules write into imports of one file by another.
//!
//! A path imports the file that declares its item, and any file that re-exports the item on
//! the way. It does not import the modules that it merely passes through.

use std::collections::{BTreeMap, BTreeSet};

use super::modules::{Module, Segments};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Import {
    pub from: String,
    pub to: String,
    /// The path as `from` writes it.
    pub path: String,
    pub is_test: bool,
}

impl Import {
    /// Where the two files part ways: their shared folder (empty or ending in a slash), and the
    /// entry of it that holds each. An entry that is a folder ends in a slash.
    pub fn fork(&self) -> (String, &str, &str) {
        let mut shared = String::new();
        for (from, to) in self.from.split_inclusive('/').zip(self.to.split_inclusive('/')) {
            if from != to {
                return (shared, from, to);
            }
            shared += from;
        }
        unreachable!("{} imports itself", self.from)
    }
}

impl std::fmt::Display for Import {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} imports {} (`{}`)", self.from, self.to, self.path)
    }
}

pub fn resolve(modules: &BTreeMap<Segments, Module>) -> BTreeSet<Import> {
    let mut imports = BTreeSet::new();
    for (at, module) in modules {
        for mention in &module.mentions {
            let mut resolver = Resolver { modules, open: Vec::new() };
            let found = resolver.path(at, &mention.path, mention.is_use);
            for target in found.holders.iter().chain(&found.module) {
                let (from, to) = (module.file.clone(), modules[target].file.clone());
                if from != to {
                    let path = mention.path.join("::");
                    imports.insert(Import { from, to, path, is_test: mention.is_test });
                }
            }
        }
    }
    imports
}

/// What a path leads to. It is empty for a path into another crate.
#[derive(Default)]
struct Found {
    /// The module that the path names, if it names one.
    module: Option<Segments>,
    /// The modules that declare or re-export what it names.
    holders: Vec<Segments>,
}

impl Found {
    fn is_empty(&self) -> bool {
        self.module.is_none() && self.holders.is_empty()
    }

    fn add(&mut self, other: Found) {
        self.module = self.module.take().or(other.module);
        self.holders.extend(other.holders);
    }
}

struct Resolver<'a> {
    modules: &'a BTreeMap<Segments, Module>,
    /// The look-ups under way, since globs and `use a::a` lead back to themselves.
    open: Vec<(Segments, String)>,
}

impl Resolver<'_> {
    fn path(&mut self, from: &Segments, path: &[String], is_use: bool) -> Found {
        let mut at = from.clone();
        for (index, name) in path.iter().enumerate() {
            match name.as_str() {
                "crate" => at.clear(),
                "super" => at.truncate(at.len().saturating_sub(1)),
                "self" => {}
                _ => {
                    let mut found = self.name(&at, name);
                    let is_last = index + 1 == path.len();
                    if is_last && !is_use {
                        found.module = None;
                    }
                    if !is_last && let Some(module) = found.module {
                        at = module;
                        continue;
                    }
                    // A macro may have declared it, or it comes from another crate.
                    if found.is_empty() && index > 0 {
                        found.holders.push(at);
                    }
                    return found;
                }
            }
        }
        Found { module: Some(at), holders: Vec::new() }
    }

    /// What a name means inside a module.
    fn name(&mut self, at: &Segments, name: &str) -> Found {
        let mut found = Found::default();
        let child = [&at[..], &[name.to_owned()]].concat();
        if self.modules.contains_key(&child) {
            found.module = Some(child);
        }
        let module = &self.modules[at];
        // Beside both `mod run` and `fn run`, `use super::run` is taken to mean the module.
        if found.module.is_none() && module.items.contains(name) {
            found.holders.push(at.clone());
        }
        let look_up = (at.clone(), name.to_owned());
        if self.open.contains(&look_up) {
            return found;
        }
        self.open.push(look_up);
        for (_, path) in module.bindings.iter().filter(|(bound, _)| bound == name) {
            found.holders.push(at.clone());
            found.add(self.path(at, path, true));
        }
        if found.is_empty() {
            found = self.through_globs(at, name);
        }
        self.open.pop();
        found
    }

    fn through_globs(&mut self, at: &Segments, name: &str) -> Found {
        let look_up = (at.clone(), "*".to_owned());
        if self.open.contains(&look_up) {
            return Found::default();
        }
        let mut found = Found::default();
        self.open.push(look_up);
        for (_, path) in self.modules[at].bindings.iter().filter(|(bound, _)| bound == "*") {
            if let Some(source) = self.path(at, path, true).module {
                found.add(self.name(&source, name));
            }
        }
        self.open.pop();
        if !found.is_empty() {
            found.holders.push(at.clone());
        }
        found
    }
}
