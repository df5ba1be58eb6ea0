//! The file, variables and flags, as `check` shows them.

use crate::support::*;

const EXAMPLE: &str = include_str!("../../../config/steadygate.toml");

async fn check(file: impl AsRef<[u8]>) -> Output {
    let home = Home::new();
    home.write("my.toml", file);
    let made = rcgen::generate_simple_self_signed([]).unwrap();
    home.write("cert.pem", made.cert.pem());
    home.write("key.pem", made.signing_key.serialize_pem());
    let variables = [("BACKUP_KEY", "sk-1"), ("CF_CLIENT_SECRET", "cf-secret")];
    Home::finish(home.bare_command().envs(variables).args([
        "check",
        "--config",
        "my.toml",
        "--data-dir",
        "/data",
    ]))
    .await
}

async fn effective(file: impl AsRef<[u8]>) -> toml::Table {
    let output = check(file).await;
    assert!(output.succeeded, "{output:?}");
    output.stdout.parse().unwrap()
}

#[tokio::test]
async fn the_example_holds_the_defaults_and_its_comments_are_valid_settings() {
    assert_eq!(effective(EXAMPLE).await, effective("").await);

    let is_setting =
        |line: &&str| line.starts_with('[') || line.split_whitespace().nth(1) == Some("=");
    let lines =
        EXAMPLE.lines().map(|line| line.strip_prefix("# ").filter(is_setting).unwrap_or(line));
    let uncommented = lines.collect::<Vec<_>>().join("\n");
    let all = effective(uncommented).await;
    assert_eq!(all["prices"]["deepseek-v4-flash"]["input"].as_str(), Some("$0.14"));
    assert_eq!(effective(all.to_string()).await, all, "what `check` prints loads again");
}

#[tokio::test]
async fn the_forms_that_people_type_all_mean_the_same() {
    let plain = "listen = \"127.0.0.1:80\"\n[[upstreams]]\nurl = \"http://127.0.0.1:9/v1\"\n[timeouts]\nidle = \"90s\"\n\
        [limits]\nevent = \"1MiB\"\n[prices.m]\ninput = 5\noutput = 1\n";
    let expected = effective(plain).await;
    let mut forms =
        vec![format!("\u{feff}{plain}").into_bytes(), plain.replace('\n', "\r\n").into_bytes()];
    forms.push(format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect());
    let spellings: [(&str, &[&str]); 5] = [
        ("/v1", &["/v1/", "", "/", "/v1 "]),
        ("= 5", &["= 5.0", "= \"$5.00\"", "= \"5\""]),
        ("90s", &["1m30s", "1.5m", "90 seconds", "90S"]),
        ("\"1MiB\"", &["\"1 mib\"", "\"1024KiB\"", "1048576"]),
        ("\"127.0.0.1:80\"", &["80", "\":80\"", "\"localhost:80\"", "\"http://127.0.0.1:80/\""]),
    ];
    for (usual, others) in spellings {
        forms.extend(others.iter().map(|other| plain.replace(usual, other).into_bytes()));
    }
    for form in forms {
        assert_eq!(effective(&form).await, expected, "{}", String::from_utf8_lossy(&form));
    }
}

#[tokio::test]
async fn a_mistake_is_named_by_file_line_key_and_what_is_allowed() {
    let cases: [(&str, &[&str]); 22] = [
        (
            "[[upstreams]]\nurl = \"http://a\"\n[[upstreams]]\nurl = \"http://a/v2\"",
            &["my.toml:4", "upstreams[1].url", "`name`"],
        ),
        ("[budget]\nsession_usd = -1", &["my.toml:2", "budget.session_usd", "$5.00"]),
        ("[retention]\nrequests = \"3m\"", &["my.toml:2", "retention.requests", "6months"]),
        ("[alerts]\nwebhook = \"hooks.example\"", &["my.toml:2", "alerts.webhook", "https://"]),
        ("[tls]\ncert = \"my.toml\"", &["my.toml:1", "tls", "`key`"]),
        ("[tls]\ncert = \"my.toml\"\nkey = \"my.toml\"", &["tls.cert", "no certificate"]),
        (
            "[[upstreams]]\nurl = \"http://a\"\napi_key_env = \"KEY\"",
            &["upstream `a`", "KEY", "unset"],
        ),
        (
            "[[upstreams]]\nurl = \"http://a\"\nkey_header = \"api-key\"",
            &["my.toml:3", "key_header", "api_key_env"],
        ),
        (
            "[[upstreams]]\nurl = \"http://a\"\ndialects = [\"openai\"]",
            &["my.toml:3", "upstreams[0].dialects", "\"messages\""],
        ),
        ("[retry]\ncommit = \"whole\"", &["my.toml:2", "retry.commit", "`complete`"]),
        ("[retry]\nmax_atempts = 3", &["my.toml:2", "retry.max_atempts", "`max_attempts`"]),
        ("\r\n\r\n[retri]\r\n", &["my.toml:3", "retri", "`retry`"]),
        ("[retry]\nmax_attempts = 0", &["my.toml:2", "retry.max_attempts", "from 1"]),
        ("[timeouts]\n\nidle = 30", &["my.toml:3", "timeouts.idle", "unit"]),
        ("[timeouts]\nconnect = \"0s\"", &["my.toml:2", "timeouts.connect", "above zero"]),
        ("[timeouts]\nidle = 5m", &["my.toml:2", "idle", "quoted"]),
        ("[limits]\nrequest = \"big\"", &["my.toml:2", "limits.request", "64MiB"]),
        ("[rules.cleanup]\nmode = \"on\"", &["my.toml:2", "rules.cleanup.mode", "`inject`"]),
        ("[prices.m]\ninput = -1\noutput = 1", &["my.toml:2", "prices.m.input", "dollars"]),
        ("\n[prices.m]\ninput = 1", &["my.toml:2", "prices.m", "`output`"]),
        ("[prices.gpt-4.1]\ninput = 1\noutput = 1", &["my.toml:1", "prices.gpt-4.1", "quotes"]),
        ("[[upstreams]]\nurl = \"localhost:8080\"", &["my.toml:2", "upstreams[0].url", "http://"]),
    ];
    for (file, parts) in cases {
        let output = check(file).await;
        assert!(
            !output.succeeded && parts.iter().all(|part| output.stderr.contains(part)),
            "{output:?}"
        );
    }
    let missing =
        Home::new().run("serve --config nowhere.toml --upstream http://127.0.0.1:1").await;
    assert!(!missing.succeeded && missing.stderr.contains("nowhere.toml"));
}

#[tokio::test]
async fn a_flag_beats_a_variable_which_beats_the_file() {
    let home = Home::on_sqlite("listen = 1\n[[upstreams]]\nurl = \"http://127.0.0.1:1\"");
    for (variable, flag, port) in [("", "", 1), ("2", "", 2), ("2", "3", 3)] {
        let mut command = home.command();
        let url = |port: &str| {
            if port.is_empty() { String::new() } else { format!("http://127.0.0.1:{port}") }
        };
        command
            .arg("check")
            .env("STEADYGATE_LISTEN", variable)
            .env("STEADYGATE_UPSTREAM", url(variable));
        if !flag.is_empty() {
            command.args(["--listen", flag, "--upstream", &url(flag)]);
        }
        let printed = Home::finish(&mut command).await.stdout;
        assert_eq!(printed.matches(&format!("127.0.0.1:{port}")).count(), 2, "{printed}");
    }
}

#[tokio::test]
async fn a_relative_data_folder_is_beside_its_file() {
    let home = Home::new();
    std::fs::create_dir(home.path("etc")).unwrap();
    home.write("etc/a.toml", "data_dir = \"store\"");
    let printed =
        Home::finish(home.bare_command().args(["check", "--config", "etc/a.toml"])).await.stdout;
    assert!(printed.contains("etc/store\""), "{printed}");
}

#[tokio::test]
async fn secrets_are_masked_in_what_is_printed() {
    let home = Home::new();
    let masked = Home::finish(home.command().env("STEADYGATE_ADMIN_TOKEN", "SECRET").args([
        "check",
        "--upstream",
        "http://127.0.0.1:1?key=SECRET",
    ]))
    .await;
    assert!(masked.stdout.contains("STEADYGATE_ADMIN_TOKEN=***"));
    let refused = [
        home.run("check --upstream http://me:SECRET@127.0.0.1:1").await,
        check("[[upstreams]]\napi_key = \"SECRET\"").await,
        check("[[upstreams]]\napi_key = SECRET").await,
        check("database_url: \"postgres://me:SECRET@host/db?sslmode=require\"").await,
        check("aSECRETinBase64==").await,
        check("[[upstreams]]\nurl = \"http://a\"\nheaders = \"X-Token: SECRET\"").await,
check("[[upstreams]]\nurl = \"http://a\"\napi_key_env = \"sk-SECRET\"").await,
check("access.anonymous = true\n[[upstreams]]\nurl = \"http://a\"\napi_key_env = \"gsk_SECRET\"").await,
    ];
    assert!(refused.iter().all(|output| !output.succeeded));
    for output in refused.iter().chain([&masked]) {
        assert!(!format!("{output:?}").contains("SECRET"), "{output:?}");
    }
}
