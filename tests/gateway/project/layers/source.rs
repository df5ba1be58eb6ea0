//! The library's modules, parsed, without their tests.

use std::collections::BTreeMap;
use std::fs;

use syn::visit::{self, Visit};
use syn::{Item, ItemMod, ItemUse, Type, UseTree, Visibility};

/// From the crate's root, as in `["ledger", "store"]`.
pub type ModulePath = Vec<String>;

pub struct Source(BTreeMap<ModulePath, Module>);

/// What one file declares and names. Paths are as written.
#[derive(Default)]
struct Module {
    children: Vec<String>,
    types: Vec<String>,
    inherent_impls: Vec<String>,
    /// What each `use` brings into scope, by name.
    aliases: BTreeMap<String, Vec<String>>,
    paths: Vec<Vec<String>>,
}

impl Source {
    pub fn read() -> Self {
        let mut modules = BTreeMap::new();
        let mut pending = vec![ModulePath::new()];
        while let Some(path) = pending.pop() {
            let stem = if path.is_empty() { "lib".to_owned() } else { path.join("/") };
            let text = fs::read_to_string(format!("src/{stem}.rs")).unwrap();
            let mut module = Module::default();
            module.visit_file(&syn::parse_file(&text).unwrap());

            // `internals` only opens the library to tests and benchmarks.
            let children = module.children.iter().filter(|child| *child != "internals");
            pending.extend(children.map(|child| joined(&path, child)));
            modules.insert(path, module);
        }
        Self(modules)
    }

    /// Pairs of a module and another that defines something that it names.
    pub fn imports(&self) -> Vec<(ModulePath, ModulePath)> {
        let mut imports = Vec::new();
        for (from, module) in self.0.iter().filter(|(path, _)| !path.is_empty()) {
            let targets = module.paths.iter().filter_map(|path| self.resolve(from, path));
            let others = targets.filter(|to| to != from && !to.is_empty());
            imports.extend(others.map(|to| (from.clone(), to)));
        }
        imports
    }

    pub fn types(&self) -> impl Iterator<Item = (&ModulePath, &String)> {
        self.0.iter().flat_map(|(path, module)| module.types.iter().map(move |name| (path, name)))
    }

    pub fn impls(&self) -> impl Iterator<Item = (&ModulePath, &String)> {
        let modules = self.0.iter();
        modules.flat_map(|(path, module)| module.inherent_impls.iter().map(move |it| (path, it)))
    }

    /// The module that defines what `path` names, through any re-exports. `None` for another crate.
    fn resolve(&self, from: &ModulePath, path: &[String]) -> Option<ModulePath> {
        let mut at = from.clone();
        for (index, segment) in path.iter().enumerate() {
            let module = self.0.get(&at)?;
            match segment.as_str() {
                "crate" => at.clear(),
                "super" => drop(at.pop()),
                "self" => {}
                _ if module.children.contains(segment) => at.push(segment.clone()),
                _ if index == 0 => return None,
                _ => {
                    return match module.aliases.get(segment) {
                        Some(alias) => self.resolve(&at, &[alias, &path[index + 1..]].concat()),
                        None => Some(at),
                    };
                }
            }
        }
        Some(at)
    }
}

impl Module {
    fn add_use(&mut self, prefix: &[String], tree: &UseTree, is_reexport: bool) {
        let (name, alias) = match tree {
            UseTree::Path(path) => {
                return self.add_use(&joined(prefix, &path.ident), &path.tree, is_reexport);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|item| self.add_use(prefix, item, is_reexport));
            }
            UseTree::Glob(_) => return self.paths.push(prefix.to_vec()),
            UseTree::Name(name) => (&name.ident, &name.ident),
            UseTree::Rename(rename) => (&rename.ident, &rename.rename),
        };
        self.aliases.insert(alias.to_string(), joined(prefix, name));
        if !is_reexport {
            self.paths.push(joined(prefix, name));
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Struct(it) => self.types.push(it.ident.to_string()),
            Item::Enum(it) => self.types.push(it.ident.to_string()),
            Item::Trait(it) => self.types.push(it.ident.to_string()),
            Item::Type(it) => self.types.push(it.ident.to_string()),
            Item::Impl(it) if it.trait_.is_none() => {
                if let Type::Path(of) = &*it.self_ty {
                    self.inherent_impls.push(of.path.segments.last().unwrap().ident.to_string());
                }
            }
            _ => {}
        }
        visit::visit_item(self, item);
    }

    fn visit_item_mod(&mut self, item: &ItemMod) {
        let is_for_tests = item.attrs.iter().any(|attribute| {
            attribute.meta.require_list().is_ok_and(|list| list.tokens.to_string() == "test")
        });
        if !is_for_tests && item.content.is_none() {
            self.children.push(item.ident.to_string());
        }
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_use(&[], &item.tree, !matches!(item.vis, Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.paths.push(path.segments.iter().map(|it| it.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    // `pub(in crate::x)` imports nothing.
    fn visit_visibility(&mut self, _: &Visibility) {}
}

fn joined(path: &[String], name: &impl ToString) -> Vec<String> {
    [path, &[name.to_string()]].concat()
}
