//! Imports go one way, by the table in `docs/architecture.md`.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// By folder, its row from the top.
fn rows() -> HashMap<String, usize> {
    let table = include_str!("../../docs/architecture.md")
        .lines()
        .skip_while(|line| !line.starts_with("| Folder"));
    let (name, mut rows) = (Regex::new(r"`(\w+)(/|\.rs)`").unwrap(), HashMap::new());
    for (row, line) in table.take_while(|line| line.starts_with('|')).enumerate() {
        let folders = line.split('|').nth(1).unwrap();
        rows.extend(name.captures_iter(folders).map(|found| (found[1].to_owned(), row)));
    }
    rows
}

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => {
            Vec::from_iter(path.extension().filter(|it| *it == "rs").map(|_| path.to_owned()))
        }
    }
}

#[test]
fn no_folder_imports_from_a_row_above_its_own() {
    let (rows, root) = (rows(), Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let (import, mut imports) = (Regex::new(r"\bcrate::(\{[^}]*\}|\w+)").unwrap(), 0);
    for path in sources(&root).into_iter().filter(|path| !path.ends_with("tests.rs")) {
        let top = path.strip_prefix(&root).unwrap().iter().next().unwrap();
        let folder = top.to_str().unwrap().trim_end_matches(".rs");
        if matches!(folder, "lib" | "main" | "internals") {
            continue;
        }
        let own = rows.get(folder).unwrap_or_else(|| panic!("the table lacks {folder}"));
        let source = fs::read_to_string(&path).unwrap();
        for found in import.captures_iter(&source) {
            for (name, row) in found[1]
                .split(|c: char| !c.is_alphanumeric())
                .filter_map(|name| rows.get_key_value(name))
            {
                assert!(row >= own, "{} imports from {name}", path.display());
                imports += 1;
            }
        }
    }
    assert!(imports > 100);
}
