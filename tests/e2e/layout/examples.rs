//! The layout's checks, tried on small sources.

use std::collections::{BTreeMap, BTreeSet};

use super::modules::{self, Module, Segments};
use super::{breaches, cycles, imports};

/// A crate in which every file is empty but for its `mod` lines and these additions.
fn small_crate(additions: &[(&str, &str)]) -> BTreeMap<Segments, Module> {
    let files = BTreeMap::from([
        ("main.rs", "mod a; mod ab; mod b; mod text;"),
        ("a/mod.rs", "mod one; mod two; mod x; mod y;"),
        ("a/one.rs", ""),
        ("a/two.rs", ""),
        ("a/x/mod.rs", "mod deep;"),
        ("a/x/deep.rs", ""),
        ("a/y/mod.rs", ""),
        ("ab/mod.rs", ""),
        ("b/mod.rs", "mod leaf;"),
        ("b/leaf.rs", ""),
        ("text.rs", ""),
    ]);
    modules::load(&|file| {
        let added = additions.iter().find(|(name, _)| *name == file).map_or("", |(_, text)| text);
        Some(format!("{}\n{added}", files.get(file)?))
    })
}

/// The files that the first of these imports, with spaces between them.
fn imported(additions: &[(&str, &str)]) -> String {
    let imports = imports::resolve(&small_crate(additions));
    let own = imports.iter().filter(|import| import.from == additions[0].0);
    let files: BTreeSet<&str> = own.map(|import| import.to.as_str()).collect();
    Vec::from_iter(files).join(" ")
}

#[test]
fn every_form_of_path_is_resolved() {
    for (file, source, expected) in [
        ("a/one.rs", "use crate::{b, text};", "b/mod.rs text.rs"),
        (
            "a/one.rs",
            "use crate::{b::{self, leaf::{A, B}}, text::*};",
            "b/leaf.rs b/mod.rs text.rs",
        ),
        ("a/one.rs", "use super::Thing;", "a/mod.rs"),
        ("a/one.rs", "use super::two::Thing as Other;", "a/two.rs"),
        ("a/x/deep.rs", "use super::super::two::Thing;", "a/two.rs"),
        ("a/one.rs", "use super::super::b::leaf::Thing;", "b/leaf.rs"),
        ("a/one.rs", "mod inner { use super::super::two::Thing; }", "a/two.rs"),
        ("a/mod.rs", "use self::one::Thing;", "a/one.rs"),
        ("a/mod.rs", "pub use x::deep::Thing;", "a/x/deep.rs"),
        ("a/mod.rs", "fn f() { two::Thing::new(); }", "a/two.rs"),
        ("a/one.rs", "fn f() { crate::text::cut(1); }", "text.rs"),
        ("a/one.rs", "fn f() { use crate::text::cut; }", "text.rs"),
        ("a/one.rs", "struct S(Vec<crate::b::Thing>);", "b/mod.rs"),
        ("a/one.rs", "impl super::Thing {}", "a/mod.rs"),
        ("a/one.rs", "fn f() { m!([S { to: crate::text::cut(1) }]); }", "text.rs"),
        ("a/one.rs", "macro_rules! m { () => { $crate::text::cut(1) } }", "text.rs"),
        ("a/one.rs", "use crate::b as c; fn f() { c::leaf::g(); }", "b/leaf.rs b/mod.rs"),
        ("a/one.rs", "use super::*; fn f() { two::g(); }", "a/mod.rs a/two.rs"),
    ] {
        assert_eq!(imported(&[(file, source)]), expected, "{source}");
    }
}

#[test]
fn a_module_and_a_function_of_one_name_are_told_apart() {
    let parent = ("a/mod.rs", "pub fn two() {}");
    assert_eq!(imported(&[("a/one.rs", "use super::two;"), parent]), "a/two.rs");
    assert_eq!(imported(&[("a/one.rs", "fn f() { super::two(); }"), parent]), "a/mod.rs");
}

#[test]
fn a_re_export_is_followed_to_its_source() {
    for re_export in ["pub use crate::text::cut;", "pub use crate::text::*;"] {
        let user = ("a/one.rs", "use crate::b::cut;");
        let files = [user, ("b/mod.rs", re_export), ("text.rs", "pub fn cut() {}")];
        assert_eq!(imported(&files), "b/mod.rs text.rs", "{re_export}");
    }
}

#[test]
fn what_only_looks_like_an_import_is_none() {
    for source in [
        "// crate::text::cut\n/* use crate::b; */",
        "/// See [`crate::text::cut`].\nfn f() {}",
        r#"fn f() { g("crate::text::cut"); m!("crate::b::Thing"); }"#,
        "use std::{fmt::Write, io}; fn f() { io::stdin(); }",
        "fn f(one: u8) { g(one); m!(two, x: y); }",
        "pub(in crate::a) fn f() {} pub(super) fn g() {}",
    ] {
        assert_eq!(imported(&[("a/mod.rs", source)]), "", "{source}");
    }
}

#[test]
fn cycles_of_files_and_of_folders_are_found() {
    let found = |additions: &[(&str, &str)]| -> Vec<String> {
        let cycles = cycles::find(&imports::resolve(&small_crate(additions)));
        cycles.iter().map(|cycle| cycle.lines().next().unwrap().to_owned()).collect()
    };
    let child = ("a/one.rs", "use super::Y;");
    let parent = ("a/mod.rs", "pub use one::X;");
    assert_eq!(found(&[child]), [""; 0]);
    assert_eq!(found(&[parent, child]), ["a/mod.rs -> a/one.rs -> a/mod.rs"]);
    assert_eq!(found(&[parent, ("a/one.rs", "#[cfg(test)] mod t { use crate::a::Y; }")]), [""; 0]);
    assert_eq!(
        found(&[parent, ("a/one.rs", "use super::two::Z;"), ("a/two.rs", "use super::Y;")]),
        ["a/mod.rs -> a/one.rs -> a/two.rs -> a/mod.rs"]
    );
    assert_eq!(
        found(&[("a/one.rs", "use crate::b::X;"), ("b/leaf.rs", "use crate::a::two::Y;")]),
        ["a/ -> b/ -> a/"]
    );
    assert_eq!(
        found(&[("a/x/deep.rs", "use crate::a::y::X;"), ("a/y/mod.rs", "use super::x::Y;")]),
        ["a/x/ -> a/y/ -> a/x/"]
    );
}

#[test]
fn serde_derives_are_seen_outside_tests() {
    for (source, expected) in [
        ("#[derive(Clone, Serialize)] struct S;", true),
        ("fn f() { #[derive(serde::Deserialize)] struct S; }", true),
        ("#[cfg_attr(unix, derive(Serialize))] struct S;", true),
        ("m! { #[derive(Serialize)] struct S; }", true),
        ("/// #[derive(Serialize)]\n#[derive(Clone)] struct S;", false),
        ("#[cfg(test)] mod tests { #[derive(Serialize)] struct S; }", false),
    ] {
        let modules = small_crate(&[("text.rs", source)]);
        assert_eq!(modules.values().any(|module| module.derives_serde), expected, "{source}");
    }
}

const MAP: &str = "\
| Folder | Its job | May import |
|---|---|---|
| `a/` | | ab, `b` from `one.rs` |
| `a/x/` | | `y/` |
| `a/y/` | | as `a/` |
| `ab/` | | nothing |
| `b/` | | ab |

All but `b/` may also use `text`.
";

#[test]
fn the_table_allows_whole_names_and_rules_siblings() {
    for (file, module, is_allowed) in [
        ("b/leaf.rs", "ab", true),
        ("b/leaf.rs", "a", false),
        ("a/one.rs", "b", true),
        ("a/two.rs", "b", false),
        ("a/two.rs", "text", true),
        ("b/leaf.rs", "text", false),
        ("text.rs", "ab", false),
        ("a/x/deep.rs", "ab", true),
        ("a/x/deep.rs", "b", false),
        ("a/x/deep.rs", "a::y", true),
        ("a/y/mod.rs", "a::x::deep", false),
        ("a/y/mod.rs", "a::one", true),
    ] {
        let modules = small_crate(&[(file, &format!("use crate::{module}::Thing;"))]);
        assert_eq!(breaches(MAP, &modules).is_empty(), is_allowed, "{file} imports {module}");
    }
    let narrowed = MAP.replace("| `y/` |", "| `y/`, b |");
    let modules = small_crate(&[("a/x/deep.rs", "use crate::ab::Thing;")]);
    assert_eq!(
        breaches(&narrowed, &modules),
        ["a/x/deep.rs imports ab/mod.rs (`crate::ab::Thing`)"]
    );
}

#[test]
fn the_table_must_match_the_folders() {
    for (old, new, problem) in [
        ("| `b/` | | ab |\n", "", "b/ has no row"),
        ("| `a/y/` | | as `a/` |\n", "", "a/y/ has no row"),
        ("| `b/` |", "| `c/` | | nothing |\n| `b/` |", "c/ has a row, but does not exist"),
        ("nothing", "c", "the row of ab/ names c, which does not exist"),
    ] {
        assert_eq!(breaches(&MAP.replace(old, new), &small_crate(&[])), [problem]);
    }
}
