//! `run --score-command`, `run --capture`, and a run that is stopped in a loop.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::Run;
use crate::support::talk::*;
use crate::support::*;

#[tokio::test]
async fn the_score_is_the_number_that_its_command_prints_or_else_its_success() {
    let (home, upstream) = (Home::new(), healthy_upstream());
    let cases = [
        ("true", Ok(1.0)),
        ("echo 3 tests failed; exit 1", Ok(0.0)),
        (r"printf 'testing\n 0.75\r\n\n'; exit 1", Ok(0.75)),
        (r#"echo "${#STEADYGATE_SESSION}""#, Ok(16.0)),
        ("echo Score: -0.2", Ok(-0.2)),
        ("echo 0,2", Err("expected a plain number")),
        ("echo nan", Err("expected a number")),
        ("no-such-program", Err("could not run it")),
    ];
    for (script, expected) in cases {
        let args = format!("--upstream {} --score-command ./score", upstream.url());
        home.write("score", format!("#!/bin/sh\n{script}"));
        fs::set_permissions(home.path("score"), fs::Permissions::from_mode(0o755)).unwrap();

        let run = Run::start(&home, &[], &args).await;
        run.hello(Api::Chat).await;
        let (status, stderr, report) = run.end(Some(0)).await;
        match expected {
            Ok(score) => assert_eq!(
                (status, &report["score"]),
                (Some(0), &json!(score)),
                "{script}: {stderr}"
            ),
            Err(problem) => {
                assert_eq!((status, &report["score"]), (Some(1), &Value::Null), "{script}");
                assert!(stderr.contains(problem), "{stderr}");
            }
        }
    }
}

#[tokio::test]
async fn a_run_says_that_it_captures_and_that_a_loop_stopped_it() {
    let (api, upstream) = (Api::Chat, upstream([Reply::status(400)]));
    let home = Home::with_config("rules.loop.stop_after = 3");
    let run =
        Run::start(&home, &[], &format!("--upstream {} --capture failed", upstream.url())).await;
    let rejected = run.hello(api).await;
    run.call(api, &request(api, &entries(api, &vec![shell("make").alone(); 3]), false)).ask().await;
    let (_, stderr, report) = run.end(Some(1)).await;

    assert!(stderr.contains("capture is on") && stderr.contains("stopped in a loop"), "{stderr}");
    assert_eq!(report["ended"], "loop_detected");
    assert!(home.run(&format!("show {}", rejected.ours("request-id").unwrap())).await.succeeded);
}
