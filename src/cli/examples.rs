//! What `--help` shows below each command.

pub const ALL: &str = "Examples:
  steadygate demo
  steadygate --upstream https://api.openai.com
  steadygate run --budget 5 -- claude -p \"fix the failing test\"
  steadygate spend --by model
  steadygate sessions --trouble --since 12h";

pub const SERVE: &str = "Examples:
  steadygate serve --upstream https://api.openai.com
  steadygate serve --config team.toml --listen 0.0.0.0:7171";

pub const DEMO: &str = "Example:
  steadygate demo --listen 127.0.0.1:7171";

pub const RUN: &str = "Examples:
  steadygate run --budget 5 -- claude -p \"fix the failing test\"
  steadygate run --upstream http://127.0.0.1:8080 --model local -- codex exec \"fix the failing test\"
  steadygate run --session task-42 --tag suite=swe --report 42.json -- python agent.py
  steadygate run --gateway https://llm.example.com --budget 5 -- claude";

pub const SPEND: &str = "Examples:
  steadygate spend --session task-42 --format line
  steadygate spend --by day,model --since 7d
  steadygate spend --by tag:team --month 2026-11 --tz UTC --format csv
  steadygate spend --requests --key alice --since today";

pub const SESSIONS: &str = "Examples:
  steadygate sessions --trouble --since 12h
  steadygate sessions --tag suite=swe --sort cost --format csv";

pub const WHY: &str = "Examples:
  steadygate why task-42
  steadygate why task-42 --owner alice --format json";

pub const COMPARE: &str = "Examples:
  steadygate compare --by rule:cleanup
  steadygate compare --by model --tag suite=swe --since 7d";

pub const SHOW: &str = "Examples:
  steadygate show 01a2acf6-c9fe-7251-aed6-1a6303389037
  steadygate show --body 01a2acf6-c9fe-7251-aed6-1a6303389037 > request.json";

pub const KEYS: &str = "Examples:
  steadygate keys create alice --budget 50 --tag team=infra
  steadygate keys list";

pub const KEYS_CREATE: &str = "Examples:
  steadygate keys create alice --budget 50 --tag team=infra
  steadygate keys create ci --budget 5 --period day --models 'gpt-*' --expires 90d";

pub const KEYS_UPDATE: &str = "Examples:
  steadygate keys update alice --budget 80
  steadygate keys update ci --rpm none --expires never --tag team=";

pub const KEYS_ROTATE: &str = "Example:
  steadygate keys rotate alice --grace 24h";

pub const KEYS_REVOKE: &str = "Example:
  steadygate keys revoke alice";

pub const KEYS_LIST: &str = "Example:
  steadygate keys list --format json";

pub const KEYS_FORGET: &str = "Example:
  steadygate keys forget alice";

pub const BUDGETS: &str = "Examples:
  steadygate budgets set team=infra 500 --period month
  steadygate budgets list";

pub const BUDGETS_SET: &str = "Examples:
  steadygate budgets set team=infra 500
  steadygate budgets set suite=nightly 40 --period week";

pub const BUDGETS_REMOVE: &str = "Example:
  steadygate budgets remove team=infra";

pub const BUDGETS_LIST: &str = "Example:
  steadygate budgets list --format json";

pub const CHANGES: &str = "Example:
  steadygate changes --kind key --limit 20";

pub const REPRICE: &str = "Examples:
  steadygate reprice --month 2026-11 --tz UTC
  steadygate reprice --since 7d --model my-model --apply";

pub const RECONCILE: &str = "Examples:
  steadygate reconcile spend_logs.csv
  steadygate reconcile cost.csv --of-upstream openai --format json";

pub const HEALTH: &str = "Example:
  steadygate health --listen 127.0.0.1:7171";

pub const PRICES: &str = "Examples:
  steadygate prices claude-sonnet-4-5
  steadygate prices update";

pub const PRICES_UPDATE: &str = "Examples:
  steadygate prices update
  steadygate prices update --from data.json";

pub const EXPLAIN: &str = "Examples:
  steadygate explain request.json
  steadygate explain \"delete the old logs, but keep today's\"
  steadygate explain --after \"Shall I delete them?\" \"yes, go ahead\"";

pub const CHECK: &str = "Example:
  steadygate check --config team.toml";

pub const COMPLETIONS: &str = "Examples:
  steadygate completions bash > ~/.local/share/bash-completion/completions/steadygate
  steadygate completions fish > ~/.config/fish/completions/steadygate.fish";
