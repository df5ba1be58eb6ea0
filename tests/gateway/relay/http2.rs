//! Upstreams that speak HTTP/2: only that, or HTTP/1.1 too.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::future::join_all;
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::sync::{Barrier, Notify};
use tokio::time::{sleep, timeout};

use crate::relay::tls::{acceptor, listen, serve_tls, trusting};
use crate::support::*;

/// It takes `max_streams` calls on a connection, and answers none until `together` are waiting.
async fn before_http2(
    max_streams: u32,
    together: usize,
    go_away: Arc<Notify>,
) -> (Gateway, Arc<AtomicUsize>) {
    let home = Home::with_config("retry.max_attempts = 1");
    let (acceptor, all_here) =
        (acceptor(&home, "127.0.0.1", &[b"h2"]), Arc::new(Barrier::new(together)));
    let connections = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&connections);
    let address = listen(move |socket| {
        let (acceptor, all_here, go_away) = (acceptor.clone(), all_here.clone(), go_away.clone());
        let count = Arc::clone(&count);
        let answer = service_fn(move |request: http::Request<_>| {
            let all_here = Arc::clone(&all_here);
            async move {
                if request.uri().path() == "/together" {
                    all_here.wait().await;
                }
                Ok::<_, Infallible>(http::Response::new("hello".to_owned()))
            }
        });
        async move {
            let mut server = http2::Builder::new(TokioExecutor::new());
            let Ok(socket) = acceptor.accept(socket).await.map(TokioIo::new) else { return };
            count.fetch_add(1, Ordering::Relaxed);
            let mut connection = Box::pin(
                server.max_concurrent_streams(max_streams).serve_connection(socket, answer),
            );
            tokio::select! {
                _ = &mut connection => return,
                () = go_away.notified() => connection.as_mut().graceful_shutdown(),
            }
            let _ = connection.await;
        }
    });
    let url = format!("https://{}", address.await);
    (home.start(trusting(&home).args(["--upstream", &url])).await, connections)
}

#[tokio::test]
async fn calls_share_an_http2_connection_until_it_is_told_to_go_away() {
    let go_away = Arc::new(Notify::new());
    let (gateway, connections) = before_http2(100, 20, Arc::clone(&go_away)).await;
    assert_eq!(gateway.get("/alone").ask().await.body, "hello");
    let answers = join_all((0..20).map(|_| gateway.get("/together").ask())).await;
    assert!(answers.iter().all(|answer| answer.body == "hello"));
    assert_eq!(connections.load(Ordering::Relaxed), 1);

    go_away.notify_one();
    sleep(millis(200)).await;
    assert_eq!(gateway.get("/alone").ask().await.body, "hello");
    assert_eq!(connections.load(Ordering::Relaxed), 2);
}

#[tokio::test]
async fn no_call_waits_for_room_on_an_http2_connection() {
    for (max_streams, together) in [(100, 130), (2, 9)] {
        let (gateway, _) = before_http2(max_streams, together, Arc::default()).await;
        gateway.get("/alone").ask().await;
        let answers = join_all((0..together).map(|_| gateway.get("/together").ask()));
        let answers = timeout(PATIENCE, answers).await.expect("some never reached the upstream");
        assert!(answers.iter().all(|answer| answer.body == "hello"));
    }
}

#[tokio::test]
async fn a_refused_stream_costs_nothing() {
    let (home, refusals) = (Home::new(), Arc::new(AtomicUsize::new(0)));
    let acceptor = acceptor(&home, "127.0.0.1", &[b"h2"]);
    let address = listen(move |socket| {
        let (acceptor, refusals) = (acceptor.clone(), Arc::clone(&refusals));
        async move {
            let Ok(socket) = acceptor.accept(socket).await else { return };
            let mut connection = h2::server::handshake(socket).await.unwrap();
            while let Some(Ok((_request, mut respond))) = connection.accept().await {
                if refusals.fetch_add(1, Ordering::Relaxed) < 3 {
                    respond.send_reset(h2::Reason::REFUSED_STREAM);
                } else {
                    let mut body = respond.send_response(http::Response::new(()), false).unwrap();
                    body.send_data(Api::Chat.answer_body("hi", false).into(), true).unwrap();
                }
            }
        }
    });
    let url = format!("https://{}", address.await);
    let gateway = home.start(trusting(&home).args(["--upstream", &url])).await;

    assert_eq!(gateway.hello(Api::Chat, false).ask().await.status, 200);

    assert_eq!(gateway.record().await["possibly_billed_usd"], "0");
}

#[tokio::test]
async fn http1_is_used_where_both_are_offered_or_neither_is() {
    for protocols in [&[&b"h2"[..], b"http/1.1"][..], &[]] {
        let (home, script) = (Home::new(), Script::of([Api::Chat.answer("hi", false)]));
        let acceptor = acceptor(&home, "127.0.0.1", protocols);
        let address =
            listen(move |socket| serve_tls(acceptor.clone(), Arc::clone(&script), socket));
        let url = format!("https://{}", address.await);
        let gateway = home.start(trusting(&home).args(["--upstream", &url])).await;
        assert_eq!(gateway.hello(Api::Chat, false).ask().await.ours("attempts"), Some("1"));
    }
}
