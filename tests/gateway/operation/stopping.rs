//! SIGTERM and Ctrl-C.

use tokio::net::TcpStream;

use crate::support::*;

#[tokio::test]
async fn streams_in_flight_finish_while_new_connections_are_refused() {
    for (api, signal) in Api::ALL.into_iter().zip(["TERM", "INT", "TERM"]) {
        let slow = Reply::stream()
            .send(api.opening() + &api.delta("hi"))
            .pause(millis(1500))
            .send(api.ending("hi"));
        let (mut gateway, _upstream) = rig([slow]).await;
        let _idle = gateway.raw("").await;
        let (response, start) = gateway.hello(api, true).read_until("hi\"").await;

        gateway.signal(signal).await;

        eventually("the listener's close", async || {
            TcpStream::connect(&gateway.address).await.is_err()
        })
        .await;
        assert_eq!(start + &response.text().await.unwrap(), api.answer_body("hi", true));
        assert!(gateway.exit().await.success());
        assert_eq!(gateway.home.spend("--session s").await["cost_usd"], "0.003");
    }
}

#[tokio::test]
async fn a_connection_whose_stream_began_before_the_stop_takes_one_more_call() {
    let api = Api::Chat;
    let slow = Reply::stream().send(api.opening() + &api.delta("hi")).pause(millis(1000));
    let (mut gateway, _upstream) =
        rig([slow.send(api.ending("hi")), api.answer("hi", false)]).await;
    let (response, _) = gateway.hello(api, true).read_until("hi\"").await;

    gateway.signal("TERM").await;
    response.text().await.unwrap();

    // The listener has closed, so only the same connection can carry it.
    assert_eq!(gateway.hello(api, false).ask().await.status, 200);
    assert!(gateway.exit().await.success());
}

#[tokio::test]
async fn during_the_drain_delay_it_is_not_ready_but_still_serves() {
    let (mut gateway, _upstream) =
        rig_with(r#"timeouts.drain_delay = "1h""#, [Api::Chat.answer("hi", false)]).await;

    gateway.signal("TERM").await;

    eventually("unreadiness", async || gateway.get("/readyz").ask().await.status == 503).await;
    assert_eq!(gateway.get("/healthz").ask().await.status, 200);
    assert_eq!(
        gateway.hello(Api::Chat, false).header("connection", "close").ask().await.status,
        200
    );
    gateway.stop().await;
}

#[tokio::test]
async fn calls_that_outlast_the_shutdown_or_a_second_signal_end_in_an_error_and_are_recorded() {
    for (api, config) in Api::ALL.into_iter().zip([
        r#"timeouts.shutdown = "200ms""#,
        "",
        r#"timeouts.shutdown = "0s""#,
    ]) {
        let begun = Reply::stream().send(api.opening() + &api.delta("begun")).hang();
        let (mut gateway, upstream) = rig_with(config, [begun, Reply::nothing().hang()]).await;
        let streaming = tokio::spawn(gateway.hello(api, true).ask());
        eventually("the first call", async || upstream.received().len() == 1).await;
        let waiting = tokio::spawn(gateway.hello(api, false).ask());
        eventually("the second call", async || upstream.received().len() == 2).await;

        gateway.signal("TERM").await;
        if config.is_empty() {
            eventually("the drain", async || gateway.log().contains("stopping")).await;
            gateway.signal("INT").await;
        }

        assert_eq!(streaming.await.unwrap().broken().1["code"], "gateway_stopping");
        assert_eq!(waiting.await.unwrap().refusal(), (503, "gateway_stopping".into()));
        assert!(gateway.exit().await.success());
        let records = gateway.home.serve(&upstream.url()).await.records().await;
        assert_eq!([&records[0]["outcome"], &records[1]["outcome"]], ["interrupted"; 2]);
        assert_eq!(records[0]["estimated"], true);
    }
}
