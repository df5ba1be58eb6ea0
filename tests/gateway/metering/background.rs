//! `background: true`: charged at its ceiling until it is seen finished, and then metered once.

use crate::support::*;

const API: Api = Api::Responses;
const FETCH: &str = "/v1/responses/same";

fn unfinished(status: &str) -> Reply {
    Reply::json(
        200,
        &json!({"id": "same", "model": "m", "status": status, "output": [], "usage": null}),
    )
}

/// Its ceiling is a dollar.
fn request(streamed: bool) -> Value {
    json!({"model": "m", "background": true, "stream": streamed, "max_output_tokens": 100_000})
}

#[tokio::test]
async fn it_is_metered_once_by_whichever_fetch_sees_it_finished() {
    let finished = || API.answer("hi", false);
    for (last_fetch, reply) in
        [(FETCH, finished()), ("/v1/responses/same?stream=true", API.answer("hi", true))]
    {
        let replies = [unfinished("queued"), unfinished("in_progress"), reply, finished()];
        let (gateway, _upstream) = rig_with("budget.session_usd = 1", replies).await;

        let queued = gateway.call(API, &request(false)).ask().await;
        assert_eq!((&queued.json()["status"], queued.ours("cost-usd")), (&json!("queued"), None));
        assert_eq!(gateway.get(FETCH).ask().await.json()["status"], "in_progress");
        assert_eq!(
            gateway.call(API, &request(false)).ask().await.refusal(),
            (402, "budget_exceeded".into())
        );

        assert!(gateway.get(last_fetch).ask().await.body.contains("completed"));
        gateway.get(FETCH).ask().await;

        let session = gateway.session().await;
        assert_eq!(
            json!([session["cost_usd"], session["estimated_requests"]]),
            json!(["0.003", 0])
        );
        assert_eq!(gateway.hello(API, false).ask().await.status, 200);
    }
}

#[tokio::test]
async fn a_stream_that_its_client_leaves_runs_on_too() {
    let begun = Reply::stream().send(API.opening() + &API.delta("first")).hang();
    let (gateway, upstream) = rig([begun, API.answer("hi", false)]).await;
    drop(gateway.call(API, &request(true)).read_until("first").await);
    eventually("the client's leaving", async || upstream.open_connections() == 0).await;

    let cancel = gateway.post("/v1/responses/same/cancel", "").ask().await;

    let record = gateway.record().await;
    assert_eq!(
        json!([cancel.status, record["cost_usd"], record["estimated"]]),
        json!([200, "0.003", false])
    );
}

#[tokio::test]
async fn one_that_is_never_seen_finished_stays_at_its_ceiling() {
    for is_killed in [false, true] {
        let (mut gateway, upstream) = rig([unfinished("queued")]).await;
        gateway.call(API, &request(false)).ask().await;
        if is_killed {
            gateway.kill().await;
        } else {
            gateway.stop().await;
        }

        let gateway = gateway.home.serve(&upstream.url()).await;

        let record = gateway.record().await;
        assert_eq!(
            json!([record["tokens"]["output"], record["estimated_because"]]),
            json!([100_000, "background"])
        );
        assert_eq!(gateway.capped(API, false, "1").ask().await.status, 402);
    }
}
