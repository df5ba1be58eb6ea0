//! Connections to an upstream: every way of framing an answer, and reuse.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::future::join_all;
use http::Method;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::Barrier;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::relay::tls::listen;
use crate::support::*;

/// Gives `false` if the peer closed instead.
async fn skip_head(socket: &mut BufReader<TcpStream>) -> bool {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") && socket.read_line(&mut head).await.unwrap_or(0) > 0 {}
    !head.is_empty()
}

/// Before an upstream that gives `answer` to each request's head, in writes of `write_len` bytes.
/// Also counts the connections.
async fn before_raw(
    answer: &'static str,
    write_len: usize,
    closes: bool,
) -> (Gateway, Arc<AtomicUsize>) {
    let connections = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&connections);
    let address = listen(move |socket| {
        count.fetch_add(1, Ordering::Relaxed);
        async move {
            socket.set_nodelay(true).unwrap();
            let mut socket = BufReader::new(socket);
            while skip_head(&mut socket).await {
                for part in answer.as_bytes().chunks(write_len) {
                    sleep(millis(1)).await;
                    let _ = socket.write_all(part).await;
                }
                if closes {
                    break;
                }
            }
        }
    });
    let home = Home::with_config("retry.max_attempts = 1");
    (home.serve(&format!("http://{}", address.await)).await, connections)
}

#[tokio::test]
async fn every_framing_is_read_however_it_is_split_and_a_connection_is_kept_only_when_that_is_safe()
{
    let cases = [
        ("HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nhello", false, 1),
        (
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\n\r\n2;signature=0123456789abcdef0123456789abcdef\r\nhe\r\n03\r\nllo\r\n0\r\nx-sum: 1\r\n\r\n",
            false,
            1,
        ),
        (
            "HTTP/1.1 200 OK\r\ncontent-length: 2\r\ntransfer-encoding: chunked\r\n\r\n5\r\nhello\r\n0\r\n\r\n",
            false,
            1,
        ),
        (
            "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200\r\ncontent-length: 5\r\n\r\nhello",
            false,
            1,
        ),
        ("HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 5\r\n\r\nhello", false, 2),
        ("HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nhello, and more", false, 2),
        ("HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nhello", true, 2),
        ("HTTP/1.0 200 OK\r\n\r\nhello", true, 2),
    ];
    for (answer, closes, needed) in cases {
        for write_len in [1, usize::MAX] {
            let (gateway, connections) = before_raw(answer, write_len, closes).await;
            for _ in 0..2 {
                let got = gateway.get("/file").ask().await;
                assert_eq!((got.status, &got.body[..]), (200, "hello"), "{answer}");
                sleep(millis(100)).await;
            }
            assert_eq!(connections.load(Ordering::Relaxed), needed, "{answer}");
        }
    }
}

#[tokio::test]
async fn an_answer_without_a_body_ends_at_its_head() {
    let cases = [
        (Method::HEAD, "HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\n", 200),
        (Method::POST, "HTTP/1.1 204 No Content\r\n\r\n", 204),
        (Method::GET, "HTTP/1.1 304 Not Modified\r\n\r\n", 304),
        (
            "PURGE".parse().unwrap(),
            "HTTP/1.1 302 Found\r\nlocation: /\r\ncontent-length: 0\r\n\r\n",
            302,
        ),
    ];
    for (method, answer, status) in cases {
        let (gateway, connections) = before_raw(answer, usize::MAX, false).await;
        for _ in 0..2 {
            let mut client = gateway
                .raw(&format!(
                    "{method} /file HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n"
                ))
                .await;
            let mut got = String::new();
            client.read_to_string(&mut got).await.unwrap();
            assert!(
                got.starts_with(&format!("HTTP/1.1 {status}")) && got.ends_with("\r\n\r\n"),
                "{got}"
            );
        }
        assert_eq!(connections.load(Ordering::Relaxed), 1, "{answer}");
    }
}

#[tokio::test]
async fn an_answer_that_breaks_its_framing_never_looks_whole() {
    for answer in [
        "HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nhello",
        "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n5\r\nhello\r\n",
        "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nhello\r\n0\r\n\r\n",
        "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\nzz\r\nhello\r\n0\r\n\r\n",
        "HTTP/1.1 200 OK\r\ncontent-length: 5\r\ncontent-length: 4\r\n\r\nhello",
        "HTTP/1.0 200 OK\r\ntransfer-encoding: chunked\r\n\r\n5\r\nhello\r\n",
        "HTTP/1.1 200 OK\r\ntransfer-encoding: gzip, chunked\r\n\r\n5\r\nhello\r\n0\r\n\r\n",
        "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n5\r\nhello\r\n\r\n\r\n",
        "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\nfffffffffffffffff\r\nhello",
        "HTTP/1.1 200 OK\r\ncontent-length: +5\r\n\r\nhello",
        "HTTP/1.1 101 Switching Protocols\r\n\r\nhello",
        "HTTP/1.1 200 OK\r\ncontent-le",
        "SSH-2.0-OpenSSH\r\n",
    ] {
        let (gateway, _) = before_raw(answer, usize::MAX, true).await;
        if let Ok(response) = gateway.get("/file").send().await {
            assert!(response.status() == 502 || response.bytes().await.is_err(), "{answer}");
        }
    }
}

#[tokio::test]
async fn a_refusal_is_heard_from_an_upstream_that_does_not_read_the_request() {
    let address = listen(async |socket| {
        let mut socket = BufReader::new(socket);
        skip_head(&mut socket).await;
        let _ = socket.write_all(b"HTTP/1.1 413 Too Large\r\ncontent-length: 2\r\n\r\nno").await;
        std::future::pending::<()>().await;
    });
    let gateway = Home::new().serve(&format!("http://{}", address.await)).await;
    for _ in 0..2 {
        let answer = gateway.post("/file", vec![0; 40 << 20]).ask().await;
        assert_eq!((answer.status, &answer.body[..]), (413, "no"));
    }
}

#[tokio::test]
async fn no_call_is_sent_on_any_of_many_connections_that_the_upstream_has_closed() {
    let (all_here, closing) = (Arc::new(Barrier::new(300)), CancellationToken::new());
    let closed = closing.clone();
    let address = listen(move |socket| {
        let (all_here, closed) = (Arc::clone(&all_here), closed.clone());
        async move {
            let mut socket = BufReader::new(socket);
            skip_head(&mut socket).await;
            closed.run_until_cancelled(all_here.wait()).await;
            socket.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").await.unwrap();
            closed.cancelled().await;
        }
    });
    let gateway = Home::new().serve(&format!("http://{}", address.await)).await;
    join_all((0..300).map(|_| gateway.get("/file").ask())).await;
    closing.cancel();
    sleep(millis(500)).await;

    assert_eq!(gateway.post("/file", "").ask().await.status, 204);
}

#[tokio::test]
async fn what_a_client_sends_is_never_taken_for_a_fault_of_the_upstream() {
    let (gateway, upstream) = rig([Reply::status(401)]).await;
    let pasted = http::HeaderValue::from_bytes("Bearer sk-abc…".as_bytes()).unwrap();
    assert_eq!(
        gateway.hello(Api::Chat, false).header("authorization", pasted).ask().await.status,
        401
    );
    let long = gateway.get(&format!("/{}", "a".repeat(20_000))).ask().await;
    assert_eq!(long.refusal(), (414, "url_too_long".into()));
    assert_eq!(upstream.received().len(), 1);
}

#[tokio::test]
async fn a_proxy_for_plain_http_gets_the_whole_url_and_its_own_credential() {
    let (home, proxy) = (Home::new(), upstream([Api::Chat.answer("hi", false)]));
    let mut command = home.command();
    command.env("HTTP_PROXY", format!("http://me:pw@{}", proxy.address));
    let gateway = home.start(command.args(["--upstream", "http://llm.test:81/v1?v=2"])).await;

    gateway.hello(Api::Chat, false).ask().await;

    let sent = &proxy.received()[0];
    assert_eq!(sent.target, "http://llm.test:81/v1/chat/completions?v=2");
    assert_eq!(sent.header("host"), Some("llm.test:81"));
    assert_eq!(sent.header("proxy-authorization"), Some("Basic bWU6cHc="));
}

/// It answers the first request on each connection, and then does `with_second` once another is on its way.
async fn before_closing<F: Future<Output = ()> + Send + 'static>(
    with_second: impl Fn(TcpStream) -> F + Copy + Send + 'static,
) -> Gateway {
    let address = listen(move |socket| async move {
        let (mut socket, body) = (BufReader::new(socket), Api::Chat.answer_body("hi", false));
        skip_request(&mut socket).await;
        let answer = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        socket.write_all(answer.as_bytes()).await.unwrap();
        socket.get_ref().peek(&mut [0]).await.unwrap();
        with_second(socket.into_inner()).await;
    });
    let gateway = Home::new().serve(&format!("http://{}", address.await)).await;
    gateway.hello(Api::Chat, false).ask().await;
    gateway
}

async fn skip_request(socket: &mut BufReader<TcpStream>) {
    skip_head(socket).await;
    let mut body = vec![0; Api::Chat.prompt("hello", false).to_string().len()];
    socket.read_exact(&mut body).await.unwrap();
}

#[tokio::test]
async fn a_pooled_connection_that_closes_without_taking_the_request_costs_nothing() {
    let cases = [
        (before_closing(async |socket| drop(socket)).await, "0"),
        // Its close was on the way, and the request then meets a reset.
        (before_closing(async |mut socket: TcpStream| socket.shutdown().await.unwrap()).await, "0"),
        (
            before_closing(async |socket| skip_request(&mut BufReader::new(socket)).await).await,
            "0.002",
        ),
    ];
    for (gateway, possibly_billed) in cases {
        assert_eq!(gateway.hello(Api::Chat, false).ask().await.status, 200);
        assert_eq!(gateway.record().await["possibly_billed_usd"], possibly_billed);
    }
}

#[tokio::test]
async fn a_port_that_speaks_another_protocol_is_named_and_costs_nothing() {
    let (gateway, _) = before_raw("SSH-2.0-OpenSSH\r\n", usize::MAX, false).await;
    let answer = gateway.hello(Api::Chat, false).ask().await;
    assert!(answer.message().contains("not HTTP"), "{answer:?}");
    assert_eq!(gateway.record().await["possibly_billed_usd"], "0");
}
