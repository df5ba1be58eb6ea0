//! Set-ups whose calls a run cannot be sure of catching. The agents are scripts of the same names.

use super::install;
use crate::support::*;

const BEDROCK: &str = "env CLAUDE_CODE_USE_BEDROCK=1 claude";

async fn run(home: &Home, files: &[(&str, &str)], flags: &str, agent: &str) -> Output {
    let mut command = home.command();
    command.env("PATH", install(home, files, "echo started")).arg("run");
    command.args(["--upstream", "http://127.0.0.1:1"]).args(flags.split_whitespace()).arg("--");
    Home::finish(command.args(shell_words::split(agent).unwrap())).await
}

fn assert_refused(output: &Output, cause: &str) {
    let Output { succeeded, stdout, stderr } = output;
    assert!(!succeeded && stdout.is_empty() && stderr.lines().count() == 1, "{output:?}");
    assert!(
        stderr.contains(cause) && stderr.ends_with(", or run without a budget.\n"),
        "{cause}: {stderr}"
    );
}

async fn check_each_is_refused(cases: &[(&str, &str)]) {
    let home = Home::new();
    for (agent, cause) in cases {
        assert_refused(&run(&home, &[], "--budget 5", agent).await, cause);
    }
}

#[tokio::test]
async fn under_a_budget_a_provider_that_cannot_be_metered_is_refused() {
    check_each_is_refused(&[
        (BEDROCK, "CLAUDE_CODE_USE_BEDROCK"),
        (r#"claude --settings '{"env": {"CLAUDE_CODE_USE_VERTEX": 1}}'"#, "CLAUDE_CODE_USE_VERTEX"),
        ("codex -c model_provider=amazon-bedrock", "provider amazon-bedrock"),
        ("codex exec --oss", "--local-provider"),
        ("opencode run -m google/gemini", "provider google"),
        ("pi --provider google --model gemini", "provider google"),
        ("pi --model amazon-bedrock/claude", "provider amazon-bedrock"),
        ("qwen --auth-type qwen-oauth", "provider qwen-oauth"),
        ("cline -P vertex", "provider vertex"),
        ("aider --model gemini/gemini-pro", "provider gemini"),
        ("aider --model sonnet --weak-model=flash", "provider gemini"),
        ("aider --alias gpt-fast:bedrock/m --model gpt-fast", "provider bedrock"),
        ("env GEMINI_API_KEY=dummy aider", "provider gemini"),
    ])
    .await;
}

#[tokio::test]
async fn under_a_budget_an_agent_out_of_the_runs_reach_is_refused() {
    check_each_is_refused(&[
        ("claude --bg hello", "`--bg`"),
        ("codex --remote=ws://127.0.0.1:1", "`--remote`"),
        ("opencode run --attach http://127.0.0.1:1", "`--attach`"),
        ("opencode run --pure", "`--pure`"),
        ("qwen --sandbox", "sandbox"),
        ("cline --zen hello", "`--zen`"),
        ("sh -c 'cd . && timeout 5 claude -p hello'", "claude is started by `sh`"),
        ("sudo -u nobody codex", "codex is started by `sudo`"),
        ("op run -- claude", "claude is started by `op`"),
        ("uv run --directory other aider", "aider is started by `uv`"),
        ("npx -c 'codex exec hello'", "codex is started by `npx`"),
        ("env -i pi", "pi is started by `env -i`"),
        ("npm exec opencode-ai run", "opencode is started by `npm exec`"),
        ("npx -y @qwen-code/qwen-code@latest --auth-type gemini", "provider gemini"),
        ("uvx --python 3.12 --from aider-chat aider --model ollama/m", "provider ollama"),
        ("python3 -m aider --model azure/m", "provider azure"),
    ])
    .await;
}

#[tokio::test]
async fn under_a_budget_such_a_set_up_is_found_in_the_agents_files_and_no_secret_is_shown() {
    for (agent, file, content, cause) in [
        (
            "claude",
            ".claude.json",
            r#"{"env": {"CLAUDE_CODE_USE_BEDROCK": "secret"}}"#,
            "USE_BEDROCK",
        ),
        (
            "claude",
            ".claude/remote-settings.json",
            r#"{"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1/secret"}}"#,
            "remote-settings.json",
        ),
        ("codex -p work", ".codex/work.config.toml", "model_provider = 'a.b'", "has a dot"),
        (
            "codex",
            ".codex/config.toml",
            "openai_base_url = 'http://me:secret@127.0.0.1:1'",
            "password",
        ),
        ("qwen", ".qwen/.env", "GEMINI_API_KEY=secret\nGEMINI_MODEL=m", "provider gemini"),
        (
            "cline",
            ".cline/data/settings/providers.json",
            r#"{"lastUsedProvider": "bedrock"}"#,
            "provider bedrock",
        ),
        ("aider", ".aider.conf.yml", "model: 'vertex_ai/m' # mine", "provider vertex_ai"),
        ("aider", ".env", "AIDER_MODEL=gemini", "provider gemini"),
        (
            "aider",
            ".aider.model.settings.yml",
            "- {name: m, extra_params: {api_base: secret}}",
            "api_base: URL",
        ),
    ] {
        let output = run(&Home::new(), &[(file, content)], "--budget 5", agent).await;
        assert_refused(&output, cause);
        assert!(!output.stderr.contains("secret"), "{output:?}");
    }
}

#[tokio::test]
async fn a_default_cap_and_a_sessions_stored_cap_are_budgets_too() {
    let by_default = Home::with_config("budget.session_usd = 5");
    assert_refused(&run(&by_default, &[], "", BEDROCK).await, "BEDROCK");

    let home = Home::new();
    assert_eq!(run(&home, &[], "--session night --budget 5", "claude").await.stdout, "started\n");
    assert_refused(&run(&home, &[], "--session night", BEDROCK).await, "BEDROCK");

    // A start that is refused leaves no cap behind.
    assert_refused(&run(&home, &[], "--session day --budget 5", BEDROCK).await, "BEDROCK");
    assert_eq!(run(&home, &[], "--session day", BEDROCK).await.stdout, "started\n");
}

#[tokio::test]
async fn without_a_budget_it_starts_and_one_line_says_what_may_go_round() {
    let output = run(&Home::new(), &[], "", &format!("{BEDROCK} --bg")).await;
    let warnings: Vec<_> =
        output.stderr.lines().filter(|line| line.contains("may go round")).collect();
    assert_eq!((&*output.stdout, warnings.len()), ("started\n", 1));
    assert!(warnings[0].contains("BEDROCK") && warnings[0].contains("--bg"), "{output:?}");
}

#[tokio::test]
async fn what_only_looks_like_a_bypass_starts_under_a_budget() {
    let home = Home::new();
    for agent in [
        "env CLAUDE_CODE_USE_BEDROCK=0 claude",
        "claude -p -- --bg",
        "env GEMINI_API_KEY=dummy OPENAI_API_KEY=dummy aider",
        "aider --model deepseek",
        "opencode run -m openrouter/google/gemini",
        "pi.py --provider google",
        "sh -c 'echo started claude'",
        "timeout 5 echo started codex --cloud",
    ] {
        let output = run(&home, &[], "--budget 5", agent).await;
        assert!(
            output.stdout.starts_with("started") && !output.stderr.contains("round"),
            "{agent}: {output:?}"
        );
    }
}
