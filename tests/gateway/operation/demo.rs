//! `steadygate demo`

use crate::support::*;

#[tokio::test]
async fn it_plays_both_sides_touches_nothing_of_the_users_and_exits_without_a_terminal() {
    let home = Home::on_sqlite("not TOML");
    std::fs::create_dir(home.path("tmp")).unwrap();
    let mut demo = home.command();
    demo.env("TMPDIR", home.path("tmp"))
        .env_remove("NO_PROXY")
        .env("STEADYGATE_DATABASE_URL", "postgres://127.0.0.1:1");
    let output =
        tokio::time::timeout(PATIENCE * 2, demo.arg("demo").output()).await.unwrap().unwrap();

    assert!(output.status.success(), "{output:?}");
    let printed = String::from_utf8(output.stdout).unwrap();
    let printed = regex::Regex::new("  +").unwrap().replace_all(&printed, " | ");
    let expected = [
        "The upstream is simulated",
        "fix-flaky-test | died of a 524, call 3 | finished in 8 calls, $0.",
        "stuck-in-a-loop | still going after 25 calls | capped at $0.500 after ",
        "Runs finished | 1 of 4 | 4 of 4",
        "Failures absorbed | 0 of 3 | 6 of 6",
        "Notes added | 0 | 2",
        "Stopped by a budget | 0 runs | 1 run",
        "Spend at list prices | unknown | $0.",
        "$ steadygate why stuck-in-a-loop",
        "x-steadygate-budget-usd. The agent repeated a tool call",
    ];
    for line in expected {
        assert!(printed.contains(line), "no {line:?} in {printed}");
    }
    assert!(!home.path("data").exists() && home.path("tmp").read_dir().unwrap().next().is_none());
}
