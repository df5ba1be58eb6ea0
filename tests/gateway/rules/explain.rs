//! `steadygate explain`

use crate::support::talk::*;
use crate::support::*;

#[tokio::test]
async fn it_shows_the_rules_the_deciding_words_and_the_very_bytes_that_the_gateway_sends() {
    let rejected = tool_call("submit_outcome", json!({}), "").failing("Error: HTTP 400").alone();
    let beats = [
        human("Delete the old log files."),
        says("I found 3 log files. Shall I delete them?"),
        human("yes"),
        rejected,
    ];
    for api in Api::ALL {
        let (gateway, upstream) = rig([api.answer("hi", false)]).await;
        let body = request(api, &entries(api, &beats), false);
        gateway.call(api, &body).ask().await;
        gateway.home.write("request.json", format!("\u{feff}{body}"));

        assert_eq!(
            gateway.home.run("explain --body request.json").await.stdout,
            upstream.received()[0].body
        );

        let said = gateway.home.run("explain request.json").await.stdout;
        for part in [
            "cleanup: fires",
            "confirmation: fires",
            "rejected-outcome: fires",
            r#""400" is the error's status"#,
            "[Note: this request is a file cleanup",
        ] {
            assert!(said.contains(part), "{part} in {said}");
        }
    }
}

#[tokio::test]
async fn it_takes_words_from_a_file_or_as_an_argument() {
    let home = Home::with_config("rules.cleanup.mode = \"observe\"");
    home.write("line.txt", "Delete the old log files.\r\n");
    let cases: [(&[&str], &str); 5] = [
        (&["--after", "Shall I delete them?", "yes"], "confirmation: fires"),
        (&["yes please"], "confirmation: does not fire\n    the message answers no proposal"),
        (&["line.txt"], "cleanup: would fire, but only observes"),
        (&["Remove the unused import in server.ts"], "cleanup: does not fire\n    \""),
        (&["--after", "Shall I delete them?", "yes, go ahead"], "confirmation: fires\n    \""),
    ];
    for (args, expected) in cases {
        let output = Home::finish(home.command().arg("explain").args(args)).await;
        assert!(output.stdout.contains(expected), "{output:?}");
    }
}

#[tokio::test]
async fn what_it_cannot_read_is_an_error() {
    let home = Home::new();
    let cases = [
        ("", "empty"),
        (r#"{"messages": [}"#, "column"),
        (r#"{"model": "m"}"#, "no conversation"),
        (r#"[{"role": "user"}]"#, "a list"),
        ("```json\n{\"messages\": [{\"role\": \"user\", \"content\": \"hi\"}]}\n```", "in front"),
    ];
    for (content, cause) in cases {
        home.write("input", content);
        let output = home.run("explain input").await;
        assert!(!output.succeeded && output.stderr.contains(cause), "{output:?}");
    }
    assert!(home.run("explain missing.json").await.stderr.contains("cannot read missing.json"));
    assert!(home.run("explain --after Ok? yes.txt").await.stderr.contains("cannot read yes.txt"));
}
