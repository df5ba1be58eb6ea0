//! A rolling restart behind real nginx, with the configuration in `deploy/`.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::*;

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn a_rolling_restart_behind_nginx_fails_no_call() {
    let postgres = Postgres::start().await;
    let upstream = ScriptedUpstream::start(Script::by(|request| {
        let api = Api::of_target(&request.target).unwrap();
        let slow = Reply::stream()
            .send(api.opening() + &api.delta("hi"))
            .pause(millis(400))
            .send(api.ending("hi"));
        if request.json()["stream"] == true { slow } else { api.answer("hi", false) }
    }))
    .unwrap();
    let ports = [(); 3].map(|()| closed_port());
    let [front, addresses @ ..] = ports.each_ref().map(|port| {
        port.set_reuseaddr(true).unwrap();
        port.local_addr().unwrap().to_string()
    });
    let start = async |home: &Home, address: &str| {
        home.start(home.command().args(["--upstream", &upstream.url(), "--listen", address])).await
    };
    let homes =
        [(); 2].map(|()| Home::in_fleet(&postgres.url(), "timeouts.drain_delay = \"100ms\""));
    let mut nodes = [start(&homes[0], &addresses[0]).await, start(&homes[1], &addresses[1]).await];

    let _nginx = nginx::start(&homes[0], &front, [&addresses[0], &addresses[1]]).await;

    let (answered, is_over) = (AtomicUsize::new(0), AtomicBool::new(false));
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let load = futures_util::future::join_all(every_kind().chain(every_kind()).map(
        async |(api, streamed)| {
            while !is_over.load(Ordering::Relaxed) {
                let call =
                    client.post(format!("http://{front}/s/s{}", api.path())).bearer_auth("mine");
                let answer = call.body(api.prompt("hello", streamed).to_string()).ask().await;
                let log = || std::fs::read_to_string(homes[0].path("nginx.log")).unwrap();
                assert_eq!(
                    (answer.status, answer.body),
                    (200, api.answer_body("hi", streamed)),
                    "{}",
                    log()
                );
                answered.fetch_add(1, Ordering::Relaxed);
            }
        },
    ));
    let restarts = async {
        for index in [0, 1, 0, 1] {
            let is_in_use = async || nodes[index].log().matches(" ok ").count() > 30;
            eventually("nginx to use the node", is_in_use).await;
            eventually("nginx to use the other", async || nodes[1 - index].log().contains(" ok "))
                .await;
            nodes[index].stop().await;
            nodes[index] = start(&homes[index], &addresses[index]).await;
        }
        is_over.store(true, Ordering::Relaxed);
    };
    tokio::join!(load, restarts);

    settle(&nodes).await;
    assert_eq!(nodes[0].session().await["requests"], answered.into_inner());
}
