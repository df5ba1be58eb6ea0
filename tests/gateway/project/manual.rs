//! The manual, against the binary.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex::Regex;

use crate::support::*;

const REFERENCE: &str = include_str!("../../../docs/configuration.md");

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

fn pages() -> String {
    let docs = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap();
    let docs = docs.map(|page| format!("docs/{}", page.unwrap().file_name().display()));
    docs.filter(|page| Path::new(page).extension().is_some_and(|it| it == "md"))
        .chain(["README.md".to_owned()])
        .map(|page| read(&page))
        .collect()
}

fn found(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|it| it[1].to_owned()).collect()
}

/// The part of the reference under a heading that holds `words`.
fn section(words: &str) -> &'static str {
    let is_it = |part: &&str| part.lines().next().unwrap().contains(words);
    REFERENCE.split("\n#").find(is_it).unwrap_or_else(|| panic!("no heading has {words}"))
}

#[tokio::test]
async fn every_example_of_a_configuration_loads() {
    let home = Home::on_sqlite("");
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    home.write("cert.pem", made.cert.pem());
    home.write("key.pem", made.signing_key.serialize_pem());
    let mut examples = found(r"(?s)```toml\n(.*?)```", &pages());
    // That one is Codex's own.
    examples.retain(|example| !example.contains("model_provider"));
    examples.extend(
        ["config", "deploy/compose", "deploy/kubernetes"]
            .map(|folder| read(&format!("{folder}/steadygate.toml"))),
    );
    assert!(examples.len() >= 8);
    for example in examples {
        home.write("config.toml", &example);
        let keys = found(r#"["{]([A-Z_]+_(?:KEY|ID|SECRET))["}]"#, &example)
            .into_iter()
            .map(|name| (name, KEY));
        let output = Home::finish(home.command().arg("check").envs(keys)).await;
        assert!(output.succeeded, "{example}\n{}", output.stderr);
    }
}

#[tokio::test]
async fn the_commands_flags_and_variables_are_those_of_the_binary() {
    let (home, pages) = (Home::on_sqlite(""), pages());
    let help = home.run("--help").await.stdout;
    let mut commands = found(r"(?m)^  ([a-z]+)  ", &help);
    commands.remove("help");
    assert_eq!(found(r"(?m)^\| `steadygate \[?([a-z]+)", section("Commands")), commands);
    let settings = help.split_once("Settings:").unwrap().1.split_once("Examples:").unwrap().0;
    assert_eq!(found(r"(?m)^\| `(--[a-z-]+)", section("Flags")), found(r"(--[a-z-]+) <", settings));
    assert_eq!(
        found(r"(?m)^\| `--.*`(STEADYGATE_\w+)`", section("Flags")),
        found(r"(STEADYGATE_\w+)=?\]?", settings)
    );

    let subcommands = ["create", "update", "rotate", "revoke", "forget", "list"]
        .map(|verb| format!("keys {verb}"));
    for command in commands.into_iter().chain(subcommands) {
        let flags =
            found(r"(?m)^ +(--[a-z-]+)", &home.run(&format!("{command} --help")).await.stdout);
        for flag in flags {
            assert!(pages.contains(&format!("`{flag}")), "{command} {flag} is in no page");
        }
    }
}

/// The binary lists what is allowed wherever it meets an unknown key.
#[tokio::test]
async fn the_settings_are_those_of_the_binary() {
    let home = Home::on_sqlite("");
    let allowed = async |table: &str| {
        home.write("config.toml", format!("{table}\nunknown_key = 1"));
        let problem = home.run("check").await.stderr;
        found(
            r"`([a-z_0-9]+)`",
            problem.split_once("expected").unwrap_or_else(|| panic!("{problem}")).1,
        )
    };
    let listed = |heading| {
        let first_cells = found(r"(?m)^\| (`[^|]+)\|", section(heading));
        found(r"`([a-z_.0-9]+)`", &first_cells.into_iter().collect::<String>())
    };
    let tables = [
        "[[upstreams]]",
        "[models.\"NAME\"]",
        "[retry]",
        "[[retry.rules]]",
        "[timeouts]",
        "[limits]",
        "[tls]",
        "[prices.\"MODEL\"]",
        "[access]",
        "[capture]",
    ];
    for table in tables {
        assert_eq!(listed(table), allowed(table).await, "{table}");
    }
    let mut dotted = BTreeSet::new();
    for table in ["budget", "alerts", "retention"] {
        dotted.extend(
            allowed(&format!("[{table}]")).await.iter().map(|key| format!("{table}.{key}")),
        );
    }
    assert_eq!(listed("[budget]"), dotted);
    for key in allowed("").await {
        assert!(
            [format!("`{key}`"), format!("[{key}")].iter().any(|it| REFERENCE.contains(it)),
            "{key}"
        );
    }
}

#[tokio::test]
async fn the_metrics_are_those_of_the_binary() {
    let gateway = crate::operation::metrics::busy(Home::new()).await;
    let listed =
        found(r"(?m)^\| (`[^|]+)\|", read("docs/monitoring.md").split("## Spans").next().unwrap());
    let mut listed = found(r"`([a-z_]+)`", &listed.into_iter().collect::<String>());
    listed.retain(|name| {
        gateway.home.database.is_some()
            || !["database_reachable", "refused_records"].contains(&&**name)
    });
    assert_eq!(
        listed,
        found(r"# TYPE steadygate_(\w+)", &gateway.get("/metrics").ask().await.body)
    );
}
