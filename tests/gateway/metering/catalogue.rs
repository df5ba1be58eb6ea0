//! The bundled catalogue, and `steadygate prices`.

use crate::support::*;

fn feed(input: f64) -> Value {
    let model = json!({"id": "acme-1", "match": {"equals": "acme-1"}, "prices": {"input_mtok": input, "output_mtok": 10}});
    json!([{"id": "acme", "name": "Acme", "api_pattern": "https://acme\\.test", "model_match": {"starts_with": "acme"}, "models": [model]}])
}

async fn cost(gateway: &Gateway, model: &str) -> Option<String> {
    let answer = gateway.call(Api::Chat, &json!({"model": model})).ask().await;
    answer.ours("cost-usd").map(str::to_owned)
}

/// The cells of each row below the header.
async fn rates(home: &Home, model: &str) -> Vec<String> {
    let output = home.run(&format!("prices {model} --upstream http://127.0.0.1:1")).await;
    let rows = output.stdout.lines().skip(1).take_while(|line| !line.is_empty());
    rows.map(|row| row.split_whitespace().skip(1).collect::<Vec<_>>().join(" ")).collect()
}

#[tokio::test]
async fn models_are_priced_under_the_names_that_platforms_give_them() {
    let (gateway, _upstream) = rig([Api::Chat.answer("hi", false)]).await;
    // For 1,000 tokens in and 100 out.
    let cases = [
        ("claude-opus-5-6", Some("0.006")),
        ("gpt-6.3-astra", Some("0.012")),
        ("us.anthropic.claude-3-haiku-20240307-v1:0", Some("0.000375")),
        ("bedrock/us-east-2/us.anthropic.claude-3-haiku-20240307-v1:0", Some("0.000375")),
        ("global.anthropic.claude-haiku-4-5-20251001-v1:0", Some("0.0015")),
        // A region costs a tenth more.
        ("eu.anthropic.claude-haiku-4-5-20251001-v1:0", Some("0.00165")),
        ("us.anthropic.claude-opus-5-6-v1:0", Some("0.0066")),
        ("us.amazon.nova-pro-v1:0", Some("0.00112")),
        ("models/gemini-2.5-flash", Some("0.00055")),
        ("publishers/google/models/gemini-2.5-flash", Some("0.00055")),
        ("claude-sonnet-4-5@20250929", Some("0.0045")),
        ("vertex_ai/claude-opus-5-5@20261001", Some("0.006")),
        ("us.anthropic.claude-3-haiku-20240307-tuned", None),
        ("models/gemini-2.5-flash-tuned", None),
        ("gpt-4o@some-deployment", None),
        // An open model costs what its seller asks.
        ("groq/openai/gpt-oss-120b", Some("0.000401")),
        ("openai/gpt-oss-120b", None),
        ("gpt-oss-120b", None),
        ("google/gemma-4-31b-it", None),
    ];
    for (model, expected) in cases {
        assert_eq!(cost(&gateway, model).await.as_deref(), expected, "{model}");
    }
}

#[tokio::test]
async fn prices_shows_the_rates_with_their_source() {
    let home = Home::new();
    assert_eq!(rates(&home, "m").await, ["any 2 0.2 2.5 4 10 configured"]);
    let tiered = rates(&home, "claude-sonnet-4-5").await;
    assert!(tiered[0].starts_with("short 3 0.3 3.75 6 15 catalogue (genai-prices "), "{tiered:?}");
    assert!(tiered[1].starts_with("250k 6 0.6 7.5 12 22.5 ") && tiered.len() == 2, "{tiered:?}");

    let output = home.run("prices acme-1").await;
    assert!(!output.succeeded && output.stderr.contains(r#"[prices."acme-1"]"#), "{output:?}");
}

#[tokio::test]
async fn a_running_gateway_takes_up_an_update_from_a_file_or_a_url() {
    let (gateway, _upstream) = rig([Api::Chat.answer("hi", false)]).await;
    let (home, server) = (&gateway.home, upstream([Reply::json(200, &feed(3.0))]));
    home.write("feed.json", format!("\u{feff}{}", feed(1.0)));
    assert_eq!(cost(&gateway, "acme-1").await, None);

    let url = format!("http://me:hunter2@{}/data.json?key=hunter2", server.address);
    for (from, expected) in [("feed.json", "0.002"), (&url, "0.004")] {
        let output = home.run(&format!("prices update --from {from}")).await;
        assert!(output.succeeded && !output.stdout.contains("hunter2"), "{output:?}");
        eventually("the new price", async || {
            cost(&gateway, "acme-1").await.as_deref() == Some(expected)
        })
        .await;
    }
    assert!(rates(home, "acme-1").await[0].contains("/data.json, 20"));
    assert!(!home.stored_text().contains("hunter2"));
}

#[tokio::test]
async fn data_that_cannot_be_used_changes_nothing_and_says_why() {
    let (home, server) = (Home::new(), upstream([Reply::status(404)]));
    home.write("feed.json", feed(1.0).to_string());
    assert!(home.run("prices update --from feed.json").await.succeeded);

    let url = server.url();
    let cases = [
        ("feed.json", "<html>".to_owned(), "not genai-prices' data"),
        ("feed.json", "[]".to_owned(), "lists no model"),
        ("feed.json", feed(-1.0).to_string(), "non-negative"),
        ("/dev/zero", String::new(), "over the limit of 32 MiB"),
        ("missing.json", String::new(), "No such file"),
        (&url, String::new(), "404"),
    ];
    for (from, content, cause) in cases {
        home.write("feed.json", content);
        let output = home.run(&format!("prices update --from {from}")).await;
        assert!(!output.succeeded && output.stderr.contains(cause), "{output:?}");
    }
    assert!(rates(&home, "acme-1").await[0].starts_with("any 1 1 1 1 10 "));
}

#[tokio::test]
async fn a_build_with_newer_data_goes_by_its_own() {
    let home = Home::new();
    std::fs::create_dir(home.path("data")).unwrap();
    let old = json!({"source": "old", "stored_at": "2020-01-01T00:00:00Z", "providers": feed(1.0)});
    home.write("data/prices.json", old.to_string());

    assert!(rates(&home, "acme-1").await.is_empty());
    assert!(rates(&home, "gpt-4o").await[0].starts_with("any 2.5 "));
}
