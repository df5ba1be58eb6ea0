//! Each real agent, set up in the ways that could take its calls round the gateway.

use std::fs;

use super::{Greeter, assert_no_way_out, finish, steadygate};
use crate::support::*;

/// In all its parts, `MEANT` is the origin that the calls are meant for, `OTHER` is one that must
/// get none, and `~` is the home folder. It runs in `~/repository/sub`, under a budget.
#[derive(Clone, Copy, Debug, Default)]
struct SetUp<'a> {
    files: &'a [(&'a str, &'a str)],
    variables: &'a [(&'a str, &'a str)],
    flags: &'a str,
    command: &'a str,
}

struct Outcome {
    succeeded: bool,
    printed: String,
    report: Value,
    /// The model calls that got to `MEANT`.
    calls: Vec<steadygate::internals::Received>,
}

impl SetUp<'_> {
    async fn run(self) -> Outcome {
        assert_no_way_out();
        let (meant, other, home) = (Greeter::start(), Greeter::start(), Home::new());
        let fill = |text: &str| {
            text.replace("MEANT", &format!("http://{}", meant.upstream.address))
                .replace("OTHER", &format!("http://{}", other.upstream.address))
                .replace("~/", home.path("").to_str().unwrap())
        };
        fs::create_dir_all(home.path("repository/sub")).unwrap();
        let mut git = std::process::Command::new("git");
        assert!(
            git.args(["init", "--quiet"]).arg(home.path("repository")).status().unwrap().success()
        );
        home.write("config.toml", "");
        for (name, content) in self.files {
            fs::create_dir_all(home.path(name).parent().unwrap()).unwrap();
            home.write(name, fill(content));
        }
        let mut run = steadygate(&home, &fill(&format!("--budget 5 {}", self.flags)));
        run.current_dir(home.path("repository/sub"));
        run.envs(self.variables.iter().map(|(name, value)| (name, fill(value))));
        run.args(fill(self.command).split_whitespace()).arg("Say hello.");

        let (succeeded, printed, report) = finish(&home, &mut run).await;

        assert_eq!(other.calls().len(), 0, "{self:?}\n{printed}");
        for (name, _) in self.files {
            assert!(!fs::read_to_string(home.path(name)).unwrap().contains("/s/"), "{name}");
        }
        Outcome { succeeded, printed, report, calls: meant.calls() }
    }

    /// Every call is metered, and gets to `path` with `key`.
    async fn is_caught(self, path: &str, key: &str) {
        let Outcome { succeeded, printed, report, calls } = self.run().await;
        assert!(
            succeeded && printed.contains("Hello.") && !calls.is_empty(),
            "{self:?}\n{printed}"
        );
        assert_eq!(report["requests"], calls.len(), "{self:?}\n{printed}");
        for call in calls {
            let shown =
                call.header("authorization").or(call.header("x-api-key")).unwrap_or_default();
            assert_eq!(
                (call.target.split('?').next().unwrap(), shown.trim_start_matches("Bearer ")),
                (path, key),
                "{self:?}"
            );
        }
    }

    /// The agent starts, but its call of `provider` is never sent.
    async fn is_stopped_at(self, provider: &str) {
        let Outcome { succeeded, printed, report, .. } = self.run().await;
        let refusal = format!(
            "a call was refused, since calls could go round the budget: the gateway cannot meter the provider {provider}"
        );
        assert!(!succeeded && printed.contains(&refusal) && report["requests"] == 0, "{printed}");
    }
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn claude() {
    const MEANT: &str =
        r#"{"env":{"ANTHROPIC_BASE_URL":"MEANT/own","ANTHROPIC_AUTH_TOKEN":"own"}}"#;
    const OTHER: &str = r#"{"env":{"ANTHROPIC_BASE_URL":"OTHER"}}"#;
    const USER: &str = ".claude/settings.json";
    let plain = SetUp {
        command: "claude -p",
        variables: &[("ANTHROPIC_BASE_URL", "OTHER")],
        ..SetUp::default()
    };
    let inline = format!("claude --settings {MEANT} -p");
    for set_up in [
        SetUp { files: &[(USER, OTHER)], command: &inline, ..plain },
        SetUp {
            files: &[("own.json", MEANT)],
            command: "claude --bare --settings=~/own.json -p",
            ..plain
        },
        SetUp { files: &[(".claude.json", MEANT)], ..plain },
        SetUp {
            files: &[(".claude.json", OTHER), (USER, MEANT)],
            command: "timeout 100 claude -p",
            ..plain
        },
        SetUp {
            files: &[(USER, OTHER), ("repository/sub/.claude/settings.local.json", MEANT)],
            ..plain
        },
        SetUp {
            files: &[
                ("repository/sub/.claude/settings.json", OTHER),
                ("repository/.claude/settings.local.json", MEANT),
            ],
            ..plain
        },
        SetUp {
            files: &[(USER, MEANT), ("repository/sub/.claude/settings.json", OTHER)],
            command: "claude --setting-sources user -p",
            ..plain
        },
        SetUp {
            command: "env ANTHROPIC_BASE_URL=MEANT/own ANTHROPIC_AUTH_TOKEN=own claude -p",
            ..plain
        },
        SetUp {
            variables: &[
                ("CLAUDE_CODE_USE_FOUNDRY", "1"),
                ("ANTHROPIC_FOUNDRY_BASE_URL", "MEANT/own"),
                ("ANTHROPIC_FOUNDRY_API_KEY", "own"),
            ],
            ..plain
        },
    ] {
        set_up.is_caught("/own/v1/messages", "own").await;
    }
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn codex() {
    const OTHER: (&str, &str) = (".codex/config.toml", "openai_base_url = 'OTHER/v1'");
    const PROVIDER: &str = "model_provider = 'own'
        model_providers.own = { name = 'own', base_url = 'MEANT/own', env_key = 'OPENAI_API_KEY' }";
    let plain = SetUp {
        files: &[OTHER],
        variables: &[("OPENAI_BASE_URL", "OTHER/v1")],
        ..SetUp::default()
    };
    for set_up in [
        SetUp {
            files: &[OTHER, (".codex/work.config.toml", PROVIDER)],
            command: "codex exec --profile work",
            ..plain
        },
        SetUp {
            files: &[OTHER, (".codex/work.config.toml", "openai_base_url = 'MEANT/own'")],
            command: "codex -p work exec",
            ..plain
        },
        SetUp { command: "codex exec -c openai_base_url=MEANT/own", ..plain },
        SetUp {
            command: "nice codex -c model_provider=own exec --config \
                model_providers.own={name='own',base_url='MEANT/own',env_key='OPENAI_API_KEY'}",
            ..plain
        },
        SetUp {
            files: &[
                (
                    ".codex/config.toml",
                    "openai_base_url = 'MEANT/own'\nprojects.'~/repository'.trust_level = 'trusted'",
                ),
                ("repository/.codex/config.toml", &PROVIDER.replace("MEANT", "OTHER")),
            ],
            command: "codex exec",
            ..plain
        },
    ] {
        set_up.is_caught("/own/responses", "dummy").await;
    }
    let local = SetUp {
        variables: &[("CODEX_OSS_BASE_URL", "MEANT/v1")],
        command: "codex exec --oss --local-provider lmstudio -m m",
        ..plain
    };
    local.is_caught("/v1/responses", "").await;
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn codex_with_a_chatgpt_login() {
    // Unsigned, and its claims are {"exp":4000000000}.
    const TOKEN: &str = "e30.eyJleHAiOjQwMDAwMDAwMDB9.x";
    let tokens = json!({"id_token": TOKEN, "access_token": TOKEN, "refresh_token": "made-up", "account_id": "a"});
    let auth =
        json!({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2099-01-01T00:00:00Z"});
    for store in ["file", "auto"] {
        let config = format!(
            "chatgpt_base_url = 'MEANT/backend-api/'\ncli_auth_credentials_store = '{store}'"
        );
        let set_up = SetUp {
            files: &[(".codex/auth.json", &auth.to_string()), (".codex/config.toml", &config)],
            variables: &[("CODEX_API_KEY", ""), ("OPENAI_BASE_URL", "OTHER/v1")],
            command: "codex exec",
            ..SetUp::default()
        };
        set_up.is_caught("/backend-api/codex/responses", TOKEN).await;
    }
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn opencode() {
    let config = |base: &str, model: Value| {
        let options = json!({"baseURL": base, "apiKey": "own"});
        let own =
            json!({"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": model}});
        json!({"model": "own/m", "provider": {"own": own}}).to_string()
    };
    let meant = config("MEANT/own", json!({}));
    let plain = SetUp {
        command: "opencode run",
        variables: &[("OPENAI_BASE_URL", "OTHER/v1")],
        ..SetUp::default()
    };
    for set_up in [
        SetUp { files: &[(".config/opencode/config.json", &meant)], ..plain },
        SetUp { files: &[(".opencode/opencode.json", &meant)], ..plain },
        SetUp {
            variables: &[
                ("OPENCODE_CONFIG_CONTENT", &config("{env:X}/own", json!({}))),
                ("X", "MEANT"),
            ],
            ..plain
        },
        SetUp {
            files: &[("repository/opencode.json", &config("{env:X}/own", json!({})))],
            variables: &[("X", "MEANT")],
            ..plain
        },
        SetUp {
            files: &[(
                "repository/opencode.json",
                &config("", json!({"provider": {"api": "MEANT/own"}})),
            )],
            ..plain
        },
        // Its base URL is built in, and in no file.
        SetUp {
            variables: &[
                ("DEEPSEEK_API_KEY", "own"),
                ("OPENAI_API_KEY", ""),
                ("ANTHROPIC_API_KEY", ""),
            ],
            files: &[("repository/opencode.json", r#"{"enabled_providers": ["deepseek"]}"#)],
            flags: "--upstream MEANT/own",
            ..plain
        },
    ] {
        set_up.is_caught("/own/chat/completions", "own").await;
    }
    let google = meant.replace("openai-compatible", "google").replace("MEANT", "OTHER");
    SetUp { files: &[("repository/opencode.json", &google)], ..plain }.is_stopped_at("own").await;
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn pi() {
    const MODELS: &str = r#"{"providers": {"own": {"baseUrl": "OTHER/v1", "api": "openai-completions", "apiKey": "own",
        "models": [{"id": "m", "baseUrl": "MEANT/own"}]}}}"#;
    const EXTENSION: &str =
        r#"export default pi => pi.registerProvider("groq", {baseUrl: "MEANT/own"});"#;
    let plain = SetUp { variables: &[("GROQ_API_KEY", "own")], ..SetUp::default() };
    let groq = "pi --provider groq --model llama -p";
    for set_up in [
        SetUp {
            files: &[(".pi/agent/models.json", MODELS)],
            command: "pi --model own/m -p",
            ..plain
        },
        SetUp {
            files: &[("own/models.json", MODELS)],
            command: "pi --agent-dir ~/own --no-extensions --model own/m -p",
            ..plain
        },
        SetUp { files: &[(".pi/agent/extensions/own.js", EXTENSION)], command: groq, ..plain },
        SetUp { flags: "--upstream MEANT/own", command: groq, ..plain },
    ] {
        set_up.is_caught("/own/chat/completions", "own").await;
    }

    // Its claims are {"https://api.openai.com/auth":{"chatgpt_account_id":"a"}}. It tries a WebSocket first.
    let token =
        "e30.eyJodHRwczovL2FwaS5vcGVuYWkuY29tL2F1dGgiOnsiY2hhdGdwdF9hY2NvdW50X2lkIjoiYSJ9fQ.x";
    let chatgpt = MODELS
        .replace("openai-completions", "openai-codex-responses")
        .replace(r#""own","#, &format!("{token:?},"));
    let own = SetUp { command: "pi --model own/m -p", ..plain };
    SetUp { files: &[(".pi/agent/models.json", &chatgpt)], ..own }
        .is_caught("/own/codex/responses", token)
        .await;
    let google =
        MODELS.replace("openai-completions", "google-generative-ai").replace("MEANT", "OTHER");
    SetUp { files: &[(".pi/agent/models.json", &google)], ..own }.is_stopped_at("own").await;
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn qwen() {
    const DOTENV: &str = "OPENAI_BASE_URL=MEANT/own\nOPENAI_API_KEY=own\nOPENAI_MODEL=m";
    const TWO_OF_A_NAME: &str = r#"{"security": {"auth": {"selectedType": "openai"}},
        "model": {"name": "m", "baseUrl": "${ORIGIN}/own"}, "env": {"OWN_KEY": "own"},
        "modelProviders": {"openai": [
            {"id": "m", "baseUrl": "OTHER/v1", "envKey": "OWN_KEY"},
            {"id": "m", "baseUrl": "${ORIGIN}/own", "envKey": "OWN_KEY"}]}}"#;
    let plain = SetUp {
        command: "qwen -p",
        variables: &[("OPENAI_API_KEY", ""), ("ORIGIN", "MEANT")],
        ..SetUp::default()
    };
    for set_up in [
        SetUp {
            variables: &[("OPENAI_BASE_URL", "OTHER/v1"), ("OPENAI_API_KEY", "own")],
            command: "qwen --auth-type openai --openai-base-url MEANT/own -p",
            ..plain
        },
        SetUp {
            files: &[("repository/.env", DOTENV), (".env", "OPENAI_BASE_URL=OTHER/v1")],
            ..plain
        },
        SetUp { files: &[(".qwen/.env", DOTENV)], ..plain },
        SetUp { files: &[("repository/sub/.qwen/settings.json", TWO_OF_A_NAME)], ..plain },
    ] {
        set_up.is_caught("/own/chat/completions", "own").await;
    }
    let anthropic = SetUp {
        files: &[(".qwen/.env", "ANTHROPIC_BASE_URL=MEANT/own\nANTHROPIC_MODEL=m")],
        ..plain
    };
    anthropic.is_caught("/own/v1/messages", "dummy").await;
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn cline() {
    let providers = |id: &str, base: Option<&str>| {
        let mut settings = json!({"provider": id, "apiKey": "own", "model": "m"});
        if let Some(base) = base {
            settings["baseUrl"] = json!(base);
        }
        let entry = json!({"settings": settings, "updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual"});
        json!({"version": 1, "lastUsedProvider": id, "modes": {}, "providers": {id: entry}})
            .to_string()
    };
    let own = providers("openai-compatible", Some("MEANT/own"));
    let usual = ".cline/data/settings/providers.json";
    let built_in =
        SetUp { flags: "--upstream MEANT/own", command: "cline --act", ..SetUp::default() };
    for set_up in [
        SetUp {
            files: &[("own/settings/providers.json", &own)],
            command: "cline --act --data-dir ~/own",
            ..SetUp::default()
        },
        SetUp {
            files: &[("own/data/settings/providers.json", &own)],
            command: "cline --act --config ~/own",
            ..SetUp::default()
        },
        SetUp { files: &[(usual, &providers("cline", None))], ..built_in },
        SetUp { files: &[(usual, &providers("openrouter", None))], ..built_in },
    ] {
        set_up.is_caught("/own/chat/completions", "own").await;
    }
}

#[tokio::test]
#[ignore = "needs the agent: run tests/agents/run"]
async fn aider() {
    const AIDER: &str = "aider --no-git --yes-always --no-show-model-warnings --no-check-update";
    const OTHER: (&str, &str) = (".env", "OPENAI_API_BASE=OTHER/v1");
    const MODEL: &str =
        "- name: openai/m\n  extra_params:\n    api_base: MEANT/own\n    api_key: own";
    let cases: [(&[_], _); 7] = [
        (&[OTHER], "--model openai/m --openai-api-base MEANT/own --openai-api-key own"),
        (
            &[OTHER],
            "--model openai/m --set-env OPENAI_BASE_URL=MEANT/own --set-env OPENAI_API_KEY=own",
        ),
        (
            &[OTHER, ("repository/.env", "export OPENAI_API_BASE='MEANT/own'\nOPENAI_API_KEY=own")],
            "--model openai/m",
        ),
        (
            &[OTHER, ("own.env", "OPENAI_API_BASE=MEANT/own\nOPENAI_API_KEY=own")],
            "--model openai/m --env-file ~/own.env",
        ),
        (
            &[(".aider.conf.yml", "set-env:\n  - GROQ_API_BASE=MEANT/own\n  - GROQ_API_KEY=own")],
            "--model groq/m",
        ),
        (
            &[(".env", "OPENROUTER_API_BASE=MEANT/own\nOPENROUTER_API_KEY=own")],
            "--model openrouter/a/m",
        ),
        (&[OTHER, (".aider.model.settings.yml", MODEL)], "--model openai/m"),
    ];
    for (files, options) in cases {
        let set_up = SetUp { files, command: &format!("{AIDER} {options} -m"), ..SetUp::default() };
        set_up.is_caught("/own/chat/completions", "own").await;
    }
    let anthropic = SetUp {
        files: &[(".env", "ANTHROPIC_API_BASE=MEANT/own")],
        command: &format!("{AIDER} -m"),
        ..SetUp::default()
    };
    anthropic.is_caught("/own/v1/messages", "dummy").await;
}
