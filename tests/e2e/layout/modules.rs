//! Reads a crate's source into modules, each with the names it declares and the paths it writes.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, ImplItem, Item, Meta, UseTree};

/// The segments of a path. A module is known by its segments from the crate's root.
pub type Segments = Vec<String>;

#[derive(Default)]
pub struct Module {
    /// Relative to `src/`. An inline module has its parent's.
    pub file: String,
    /// Whether it is built only for tests.
    pub is_test: bool,
    /// The functions, types and constants that it declares.
    pub items: BTreeSet<String>,
    /// What each `use` binds; a glob binds `*`. One inside a function counts for the module.
    pub bindings: Vec<(String, Segments)>,
    pub mentions: Vec<Mention>,
    /// Whether it derives `Serialize` or `Deserialize`, tests aside.
    pub derives_serde: bool,
}

/// A path as the source has it.
pub struct Mention {
    pub path: Segments,
    /// Only in a `use` can the last segment be a module.
    pub is_use: bool,
    pub is_test: bool,
}

/// Every module that `main.rs` reaches. `read` gives a file's text, if there is such a file.
pub fn load(read: &dyn Fn(&str) -> Option<String>) -> BTreeMap<Segments, Module> {
    let mut reader = Reader { read, modules: BTreeMap::new(), at: Vec::new(), is_test: false };
    reader.read_file(&["main.rs".into()]);
    reader.modules
}

struct Reader<'a> {
    read: &'a dyn Fn(&str) -> Option<String>,
    modules: BTreeMap<Segments, Module>,
    /// The module being read.
    at: Segments,
    is_test: bool,
}

impl Reader<'_> {
    fn module(&mut self) -> &mut Module {
        self.modules.get_mut(&self.at).unwrap()
    }

    fn begin_module(&mut self, file: String) {
        let module = Module { file, is_test: self.is_test, ..Module::default() };
        self.modules.insert(self.at.clone(), module);
    }

    fn read_file(&mut self, candidates: &[String]) {
        let found = candidates.iter().find_map(|file| Some((file, (self.read)(file)?)));
        let (file, text) = found.unwrap_or_else(|| panic!("none of {candidates:?} exists"));
        let syntax = syn::parse_file(&text).unwrap_or_else(|error| panic!("{file}: {error}"));
        self.under(&syntax.attrs, |reader| {
            reader.begin_module(file.clone());
            reader.visit_file(&syntax);
        });
    }

    /// Reads something that carries these attributes, which may make it test code.
    fn under(&mut self, attributes: &[Attribute], read: impl FnOnce(&mut Self)) {
        let was_test = self.is_test;
        self.is_test |= attributes.iter().any(is_cfg_test);
        read(self);
        self.is_test = was_test;
    }

    fn mention(&mut self, path: Segments, is_use: bool) {
        // A lone word in code is a variable or something already imported.
        if is_use || path.len() > 1 {
            let mention = Mention { path, is_use, is_test: self.is_test };
            self.module().mentions.push(mention);
        }
    }

    fn read_use(&mut self, mut path: Segments, tree: &UseTree) {
        let (last, rename) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.read_use(path, &step.tree);
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.read_use(path.clone(), tree);
                }
                return;
            }
            UseTree::Name(leaf) => (leaf.ident.to_string(), None),
            UseTree::Rename(leaf) => (leaf.ident.to_string(), Some(leaf.rename.to_string())),
            UseTree::Glob(_) => ("self".into(), Some("*".into())),
        };
        if last != "self" || path.is_empty() {
            path.push(last);
        }
        let name = rename.unwrap_or_else(|| path[path.len() - 1].clone());
        self.module().bindings.push((name, path.clone()));
        self.mention(path, true);
    }

    /// syn leaves the inside of macros and attributes unparsed, so paths are found by shape.
    fn read_tokens(&mut self, tokens: TokenStream) {
        let mut path = Segments::new();
        let mut colons = 0;
        for token in tokens {
            match token {
                TokenTree::Punct(mark) if mark.as_char() == ':' => {
                    colons += 1;
                    continue;
                }
                TokenTree::Ident(word) => {
                    if colons != 2 {
                        self.mention(std::mem::take(&mut path), false);
                    }
                    path.push(word.to_string());
                }
                TokenTree::Group(group) => {
                    if path == ["derive"] {
                        self.read_derive(group.stream());
                    }
                    self.mention(std::mem::take(&mut path), false);
                    self.read_tokens(group.stream());
                }
                _ => self.mention(std::mem::take(&mut path), false),
            }
            colons = 0;
        }
        self.mention(path, false);
    }

    fn read_derive(&mut self, traits: TokenStream) {
        let mut words = traits.into_iter().map(|token| token.to_string());
        if !self.is_test && words.any(|word| word == "Serialize" || word == "Deserialize") {
            self.module().derives_serde = true;
        }
    }
}

impl Visit<'_> for Reader<'_> {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, name) = match item {
            Item::Const(item) => (&item.attrs, Some(&item.ident)),
            Item::Enum(item) => (&item.attrs, Some(&item.ident)),
            Item::Fn(item) => (&item.attrs, Some(&item.sig.ident)),
            Item::Static(item) => (&item.attrs, Some(&item.ident)),
            Item::Struct(item) => (&item.attrs, Some(&item.ident)),
            Item::Trait(item) => (&item.attrs, Some(&item.ident)),
            Item::Type(item) => (&item.attrs, Some(&item.ident)),
            Item::Macro(item) => (&item.attrs, item.ident.as_ref()),
            Item::Impl(item) => (&item.attrs, None),
            Item::Mod(item) => (&item.attrs, None),
            Item::Use(item) => (&item.attrs, None),
            _ => (&Vec::new(), None),
        };
        self.module().items.extend(name.map(ToString::to_string));
        self.under(attributes, |reader| visit::visit_item(reader, item));
    }

    fn visit_impl_item(&mut self, item: &ImplItem) {
        let attributes = if let ImplItem::Fn(method) = item { &method.attrs[..] } else { &[] };
        self.under(attributes, |reader| visit::visit_impl_item(reader, item));
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        let parent_file = self.module().file.clone();
        self.at.push(item.ident.to_string());
        if let Some((_, items)) = &item.content {
            self.begin_module(parent_file);
            for item in items {
                self.visit_item(item);
            }
        } else {
            let stem = self.at.join("/");
            self.read_file(&[format!("{stem}.rs"), format!("{stem}/mod.rs")]);
        }
        self.at.pop();
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        if item.leading_colon.is_none() {
            self.read_use(Segments::new(), &item.tree);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.leading_colon.is_none() {
            self.mention(path.segments.iter().map(|step| step.ident.to_string()).collect(), false);
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.read_tokens(call.tokens.clone());
    }

    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        if list.path.is_ident("derive") {
            self.read_derive(list.tokens.clone());
        }
        self.read_tokens(list.tokens.clone());
    }

    /// `pub(in crate::a)` names a module without importing it.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn is_cfg_test(attribute: &Attribute) -> bool {
    let Meta::List(list) = &attribute.meta else {
        return false;
    };
    let condition = list.tokens.to_string().replace(' ', "");
    list.path.is_ident("cfg") && (condition == "test" || condition.starts_with("all(test,"))
}
