//! The shape of the source: imports go one way, names are unique, and methods stay by their type.

mod source;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use regex::Regex;
use source::{ModulePath, Source};

/// By top-level folder, its row from the top of the table in `docs/architecture.md`.
fn rows() -> BTreeMap<String, usize> {
    let doc = fs::read_to_string("docs/architecture.md").unwrap();
    let table = doc.lines().skip_while(|line| !line.starts_with("| Folder"));
    let name = Regex::new(r"`(\w+)(/|\.rs)`").unwrap();

    let mut rows = BTreeMap::new();
    for (row, line) in table.take_while(|line| line.starts_with('|')).enumerate() {
        let folders = line.split('|').nth(1).unwrap();
        rows.extend(name.captures_iter(folders).map(|found| (found[1].to_owned(), row)));
    }
    rows
}

#[test]
fn no_folder_imports_from_a_row_above_its_own() {
    let rows = rows();
    let row = |module: &ModulePath| {
        *rows.get(&module[0]).unwrap_or_else(|| panic!("the table lacks {}", module[0]))
    };

    let imports = Source::read().imports();
    assert!(imports.len() > 1000);
    for (from, to) in imports {
        assert!(row(&from) <= row(&to), "{} imports {}", from.join("::"), to.join("::"));
    }
}

/// A subfolder counts as one file of its folder. A folder's root file declares its files, so it
/// may both use them and define what they share.
#[test]
fn the_files_of_a_folder_import_each_other_in_no_circle() {
    let mut edges = BTreeSet::new();
    for (from, to) in Source::read().imports() {
        if let Some(fork) = from.iter().zip(&to).position(|(a, b)| a != b) {
            edges.insert((from[..=fork].join("::"), to[..=fork].join("::")));
        }
    }
    assert!(edges.len() > 300);

    let in_a_circle: Vec<_> = edges.iter().filter(|(from, to)| leads(&edges, to, from)).collect();
    let lines = in_a_circle.iter().map(|(from, to)| format!("{from} -> {to}"));
    assert!(in_a_circle.is_empty(), "{}", lines.collect::<Vec<_>>().join("\n"));
}

fn leads(edges: &BTreeSet<(String, String)>, start: &str, goal: &str) -> bool {
    let mut seen = BTreeSet::from([start]);
    let mut pending = vec![start];
    while let Some(node) = pending.pop() {
        let next = edges.iter().filter(|(from, _)| from == node).map(|(_, to)| to.as_str());
        pending.extend(next.filter(|to| seen.insert(to)));
    }
    seen.contains(goal)
}

#[test]
fn no_two_types_have_one_name() {
    let source = Source::read();
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for (module, name) in source.types() {
        places.entry(name).or_default().push(module.join("::"));
    }
    assert!(places.len() > 300);

    places.retain(|_, modules| modules.len() > 1);
    assert!(places.is_empty(), "{places:#?}");
}

#[test]
fn a_types_methods_are_in_its_file_or_in_that_files_folder() {
    let source = Source::read();
    let homes: BTreeMap<_, _> = source.types().map(|(module, name)| (name, module)).collect();
    assert!(source.impls().count() > 100);

    let strays: Vec<_> = source
        .impls()
        .filter(|(module, name)| homes.get(name).is_some_and(|home| !module.starts_with(home)))
        .map(|(module, name)| format!("{name} in {}", module.join("::")))
        .collect();
    assert!(strays.is_empty(), "{strays:#?}");
}
