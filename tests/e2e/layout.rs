//! The source keeps the import rules of `src/README.md`.

use std::fs;
use std::path::{Path, PathBuf};

const SHARED: [&str; 5] = ["error", "json", "limits", "pattern", "text"];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let found = paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    found.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

#[test]
fn each_folder_imports_only_what_the_map_allows() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let map = fs::read_to_string(src.join("README.md")).unwrap();
    let import = regex_lite::Regex::new(r"crate::(\w+)").unwrap();
    for path in sources(&src) {
        let Some((folder, _)) = path.strip_prefix(&src).unwrap().to_str().unwrap().split_once('/')
        else {
            continue;
        };
        let row = map.lines().find(|line| line.starts_with(&format!("| `{folder}/` |"))).unwrap();
        let allowed = row.split('|').nth(3).unwrap();
        for found in import.captures_iter(&fs::read_to_string(&path).unwrap()) {
            let name = &found[1];
            let is_shared = SHARED.contains(&name) && !["terminal", "sys"].contains(&folder);
            assert!(
                name == folder || is_shared || allowed.contains(name),
                "{path:?} imports {name}"
            );
        }
    }
}
