//! What a run gives each known agent. The agents are scripts of the same names, and the test makes
//! their calls. `agents::set_ups` checks that the real ones do as these assume.

use std::fs;

use super::{AGENT, Run, install};
use crate::support::*;

/// A run whose agent's calls are meant for `upstream`.
struct SetUp {
    run: Run,
    upstream: ScriptedUpstream,
}

fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

impl SetUp {
    /// `MEANT` stands for the upstream's origin, and `OTHER` for a closed port, where the SDKs'
    /// variables lead too.
    async fn start(files: &[(&str, &str)], flags: &str, agent: &str) -> Self {
        let (upstream, home) = (upstream([Api::Chat.answer("hi", true)]), Home::new());
        let other = "http://127.0.0.1:1";
        let fill = |text: &str| {
            text.replace("MEANT", &format!("http://{}", upstream.address)).replace("OTHER", other)
        };
        let filled: Vec<_> = files.iter().map(|(name, text)| (*name, fill(text))).collect();
        let files: Vec<_> = filled.iter().map(|(name, text)| (*name, text.as_str())).collect();
        let script = format!(
            r#"case "$*" in *"login status") echo Logged in using ChatGPT; exit;; esac
            echo "ARGUMENTS=$*"; {AGENT}"#
        );
        let path = install(&home, &files, &script);
        let variables =
            [("PATH", &*path), ("OPENAI_API_BASE", other), ("ANTHROPIC_BASE_URL", other)];
        let agent = shell_words::split(&fill(agent)).unwrap();
        let agent: Vec<_> = agent.iter().map(String::as_str).collect();
        Self { run: Run::of_command(&home, &variables, flags, &agent).await, upstream }
    }

    fn arguments(&self) -> &str {
        &self.run.environment["ARGUMENTS"]
    }

    /// The word that follows the last `lead` in its arguments.
    fn argument_after(&self, lead: &str) -> &str {
        self.arguments().rsplit_once(lead).unwrap().1.split(' ').next().unwrap().trim_matches('"')
    }

    /// A call below `base`, which holds `/v1`, gets to `path` and is metered.
    async fn check_call(self, base: &str, path: &str) {
        let call = client().post(format!("{base}/chat/completions"));
        assert_eq!(call.body(Api::Chat.prompt("hello", true).to_string()).ask().await.status, 200);
        assert_eq!(self.upstream.received()[0].target, format!("{path}/chat/completions"));
        assert_eq!(self.run.end(Some(0)).await.2["cost_usd"], "0.003");
    }

    /// As the hook inside the agent would.
    async fn ask_as_hook(&self, question: &str, subject: &str) -> Answer {
        client().post(format!("{}/{question}", self.hook())).body(subject.to_owned()).ask().await
    }

    fn hook(&self) -> String {
        let script = fs::read_to_string(self.argument_after("--extension ")).unwrap();
        script.split_once(r#""hook":""#).unwrap().1.split('"').next().unwrap().to_owned()
    }
}

fn read_json(file: &str) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

#[tokio::test]
async fn claude_gets_one_settings_file_with_the_base_url_that_ranked_highest() {
    const MEANT: &str = r#"{"env": {"ANTHROPIC_BASE_URL": "MEANT/own"}}"#;
    const OTHER: &str = r#"{"env": {"ANTHROPIC_BASE_URL": "OTHER"}}"#;
    let in_worktree = [
        (".git", "gitdir: main/.git/worktrees/task\n"),
        (".claude/settings.local.json", OTHER),
        ("main/.claude/settings.local.json", MEANT),
    ];
    let cases: [(&[_], _); 5] = [
        (&[(".claude.json", MEANT)], "claude -p"),
        (&[(".claude.json", OTHER), (".claude/settings.local.json", MEANT)], "nice -n 5 claude -p"),
        (&[(".claude/settings.json", OTHER), ("own.json", MEANT)], "claude --settings own.json -p"),
        (&in_worktree, "claude -p"),
        (&[], "env ANTHROPIC_BASE_URL=MEANT/own claude -p"),
    ];
    for (files, agent) in cases {
        let set_up = SetUp::start(files, "--budget 5", agent).await;
        let file = set_up.argument_after("--settings ");
        assert_eq!(set_up.arguments(), format!("--settings {file} -p"));
        let base = read_json(file)["env"]["ANTHROPIC_BASE_URL"].as_str().unwrap().to_owned();
        let call = client()
            .post(base + "/v1/messages/count_tokens")
            .body(Api::Messages.prompt("hello", false).to_string());
        assert_eq!(call.ask().await.status, 200);
        assert_eq!(set_up.upstream.received()[0].target, "/own/v1/messages/count_tokens");
        set_up.run.end(Some(0)).await;
    }
}

#[tokio::test]
async fn claudes_own_settings_keep_their_meaning_and_their_keys_stay_off_the_command_line() {
    let own = r#"{"env": {"ANTHROPIC_API_KEY": "secret"}, "permissions": {"deny": ["Read(/keys)", "Read(//etc)", "Bash(/bin/rm)"]}}"#;
    let set_up =
        SetUp::start(&[("team/own.json", own)], "", "claude --settings=team/own.json").await;
    let file = set_up.argument_after("--settings ").to_owned();
    let keys =
        format!("Read(/{}/keys)", set_up.run.home.path("team").canonicalize().unwrap().display());
    assert_eq!(
        read_json(&file)["permissions"]["deny"],
        json!([keys, "Read(//etc)", "Bash(/bin/rm)"])
    );
    assert_eq!(read_json(&file)["env"]["ANTHROPIC_API_KEY"], "secret");
    assert!(!set_up.arguments().contains("secret"));

    set_up.run.end(Some(0)).await;
    assert!(!fs::exists(file).unwrap());
}

#[tokio::test]
async fn codex_gets_the_last_word_on_each_base_url_and_its_login_keeps_its_host() {
    let provider = "model_providers.own.base_url=";
    let chatgpt = "chatgpt_base_url = 'MEANT/own/'";
    let in_keyring = format!("{chatgpt}\ncli_auth_credentials_store = 'keyring'");
    let login = (".codex/auth.json", r#"{"OPENAI_API_KEY": null, "tokens": {}}"#);
    let cases: [(&[_], _, _, _); 5] = [
        (
            &[(".codex/work.config.toml", "model_providers.own.base_url = 'MEANT/own'")],
            "codex exec -pwork",
            provider,
            "/own",
        ),
        (&[], "npx @openai/codex exec -c openai_base_url=MEANT/own", "openai_base_url=", "/own"),
        (&[(".codex/config.toml", chatgpt), login], "codex", "openai_base_url=", "/own/codex"),
        (&[(".codex/config.toml", &in_keyring)], "codex", "openai_base_url=", "/own/codex"),
        (
            &[login],
            "env CODEX_API_KEY=dummy OPENAI_BASE_URL=MEANT/own codex exec",
            "openai_base_url=",
            "/own",
        ),
    ];
    for (files, agent, setting, path) in cases {
        let set_up = SetUp::start(files, "--budget 5", agent).await;
        let base = set_up.argument_after(setting).to_owned();
        set_up.check_call(&base, path).await;
    }
}

#[tokio::test]
async fn qwen_gets_the_base_url_of_its_flag_its_dotenv_or_its_model() {
    let dotenv = (".qwen/.env", "ORIGIN=MEANT\nOPENAI_BASE_URL=\"MEANT/in-file\" # mine");
    for (agent, path) in
        [("qwen", "/in-file"), ("qwen --openai-base-url MEANT/in-flag", "/in-flag")]
    {
        let set_up = SetUp::start(&[dotenv], "--budget 5", agent).await;
        assert_eq!(set_up.arguments(), "");
        let base = set_up.run.environment["OPENAI_BASE_URL"].clone();
        set_up.check_call(&base, path).await;
    }

    let models = r#"{"modelProviders": {"openai": [{"id": "m", "baseUrl": "$ORIGIN/own"}]}}"#;
    let set_up =
        SetUp::start(&[dotenv, (".qwen/settings.json", models)], "--budget 5", "qwen").await;
    let settings = read_json(&set_up.run.environment["QWEN_CODE_SYSTEM_SETTINGS_PATH"]);
    set_up
        .check_call(settings["modelProviders"]["openai"][0]["baseUrl"].as_str().unwrap(), "/own")
        .await;
}

#[tokio::test]
async fn aider_gets_its_last_dotenv_with_every_base_url_changed() {
    let dotenv = (".env", "KEPT=1\nOPENAI_API_BASE=OTHER\nGROQ_API_BASE=MEANT/groq");
    let config = (".aider.conf.yml", "set-env: [XAI_API_BASE=MEANT/xai, A=b]");
    for (variable, path) in
        [("OPENAI_BASE_URL", "/own"), ("GROQ_API_BASE", "/groq"), ("XAI_API_BASE", "/xai")]
    {
        let set_up =
            SetUp::start(&[dotenv, config], "--budget 5", "aider --openai-api-base MEANT/own")
                .await;
        let file = fs::read_to_string(set_up.argument_after("--env-file ")).unwrap();
        assert!(
            file.starts_with("KEPT=1\n") && file.contains(r#"AIDER_SET_ENV='["A=b"]'"#),
            "{file}"
        );
        let base =
            file.rsplit_once(&format!("{variable}='")).unwrap().1.split('\'').next().unwrap();
        set_up.check_call(base, path).await;
    }
}

#[tokio::test]
async fn opencode_and_cline_load_the_hook_beside_what_they_loaded_before() {
    let agent = r#"env OPENCODE_CONFIG_CONTENT='{"plugin": ["mine"], "model": "a/b",}' opencode"#;
    let opencode = SetUp::start(&[], "--budget 5", agent).await.run;
    let config: Value =
        serde_json::from_str(&opencode.environment["OPENCODE_CONFIG_CONTENT"]).unwrap();
    assert_eq!(json!([config["model"], config["plugin"][0]]), json!(["a/b", "mine"]));
    let cline = SetUp::start(&[], "--budget 5", "env BUN_OPTIONS=--smol cline").await.run;
    let preload = cline.environment["BUN_OPTIONS"].strip_prefix("--smol --preload=");

    for script in [config["plugin"][1].as_str(), preload] {
        assert!(fs::read_to_string(script.unwrap()).unwrap().contains("globalThis.fetch = "));
    }
    tokio::join!(opencode.end(Some(0)), cline.end(Some(0)));
}

#[tokio::test]
async fn the_hook_gets_a_way_to_any_base_url_but_only_with_the_runs_pass() {
    let set_up = SetUp::start(&[], "--budget 5", "pi").await;
    let base = format!("http://{}/own", set_up.upstream.address);
    let stranger = client().post(format!("{}0/extra_base", set_up.hook())).body(base.clone());
    assert_eq!(stranger.ask().await.status, 404);
    assert_eq!(set_up.ask_as_hook("extra_base", "no URL").await.status, 403);

    let extra_base = set_up.ask_as_hook("extra_base", &base).await.body;
    assert_eq!(set_up.ask_as_hook("extra_base", &base).await.body, extra_base);
    set_up.check_call(&extra_base, "/own").await;
}

#[tokio::test]
async fn a_call_that_the_hook_cannot_catch_is_refused_only_under_a_budget() {
    for (flags, status, line) in
        [("--budget 5", 403, "a call was refused"), ("", 200, "may go round")]
    {
        let set_up = SetUp::start(&[], flags, "pi").await;
        assert_eq!(set_up.ask_as_hook("unmetered", "google").await.status, status);
        let (_, said, _) = set_up.run.end(Some(0)).await;
        assert!(said.contains(line) && said.contains("provider google"), "{said}");
    }
}
