//! `--help` and completions.

use crate::support::*;

const COMMANDS: [&str; 14] = [
    "",
    "serve",
    "demo",
    "run",
    "spend",
    "check",
    "explain",
    "completions",
    "keys",
    "keys create",
    "keys update",
    "keys rotate",
    "keys revoke",
    "keys list",
];

#[tokio::test]
async fn each_command_has_an_example_that_it_takes() {
    let home = Home::new();
    for command in COMMANDS {
        let help = home.run(&format!("{command} --help")).await.stdout;
        let examples: Vec<&str> =
            help.lines().filter_map(|line| line.strip_prefix("  steadygate ")).collect();
        assert!(
            !examples.is_empty() && examples.iter().all(|it| it.starts_with(command)),
            "{help}"
        );
        for example in examples
            .into_iter()
            .filter(|it| !it.starts_with("completions") && !it.starts_with("demo"))
        {
            // A configuration file is read only once the arguments have been accepted.
            let mut run = home.bare_command();
            let output = Home::finish(
                run.env("STEADYGATE_CONFIG", "missing").args(shell_words::split(example).unwrap()),
            )
            .await;
            assert!(
                output.stderr.contains("cannot read the configuration file"),
                "{example}: {output:?}"
            );
        }
    }
}

#[tokio::test]
async fn completions_know_the_commands_and_need_no_configuration() {
    let home = Home::with_config("not TOML");
    for shell in ["bash", "zsh", "fish"] {
        let script = home.run(&format!("completions {shell}")).await.stdout;
        assert!(["rotate", "grace", "since"].iter().all(|word| script.contains(word)), "{shell}");
    }
}
