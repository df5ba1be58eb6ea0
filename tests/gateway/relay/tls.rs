//! HTTPS, HTTP/2 and proxies, and the default upstream, which only a loopback proxy ever stands for.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::pki_types::PrivateKeyDer;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;
use tokio_rustls::TlsAcceptor;

use crate::support::*;

/// Makes a certificate for `name`, and leaves it in `home` for a gateway to trust.
pub fn acceptor(home: &Home, name: &str, protocols: &[&[u8]]) -> TlsAcceptor {
    let made = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
    home.write("roots.pem", made.cert.pem());
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth();
    let mut config = config.with_single_cert(vec![made.cert.der().clone()], key).unwrap();
    config.alpn_protocols = protocols.iter().map(|it| it.to_vec()).collect();
    Arc::new(config).into()
}

pub fn trusting(home: &Home) -> Command {
    let mut command = home.command();
    command.env("SSL_CERT_FILE", home.path("roots.pem"));
    command
}

pub async fn listen<F: Future<Output = ()> + Send + 'static>(
    serve: impl Fn(TcpStream) -> F + Send + 'static,
) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            tokio::spawn(serve(socket));
        }
    });
    address
}

pub async fn serve_tls(acceptor: TlsAcceptor, script: Arc<Script>, socket: TcpStream) {
    if let Ok(connection) = acceptor.accept(socket).await {
        script.serve(connection).await;
    }
}

async fn https_upstream(home: &Home, script: &Arc<Script>) -> String {
    let (acceptor, script) = (acceptor(home, "127.0.0.1", &[b"http/1.1"]), Arc::clone(script));
    format!(
        "https://{}",
        listen(move |socket| serve_tls(acceptor.clone(), Arc::clone(&script), socket)).await
    )
}

/// A proxy that plays llm.smoo.ai itself. Gives its URL, and the tunnels that it was asked for.
async fn proxy(home: &Home, script: &Arc<Script>) -> (String, Arc<Mutex<Vec<String>>>) {
    let (acceptor, script) = (acceptor(home, "llm.smoo.ai", &[b"http/1.1"]), Arc::clone(script));
    let tunnels = Arc::new(Mutex::new(Vec::new()));
    let asked = Arc::clone(&tunnels);
    let address = listen(move |socket| {
        let (acceptor, script, asked) = (acceptor.clone(), Arc::clone(&script), Arc::clone(&asked));
        async move {
            let (mut socket, mut head) = (BufReader::new(socket), String::new());
            while !head.ends_with("\r\n\r\n") && socket.read_line(&mut head).await.unwrap() > 0 {}
            asked.lock().unwrap().push(head.lines().next().unwrap().to_owned());
            socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
            serve_tls(acceptor, script, socket.into_inner()).await;
        }
    });
    (format!("http://{}", address.await), tunnels)
}

#[tokio::test]
async fn retries_work_over_tls_and_connections_are_reused() {
    for (api, streamed) in every_kind() {
        let (home, script) = (
            Home::new(),
            Script::of([Reply::nothing(), Reply::cloudflare(520), api.answer("hi", streamed)]),
        );
        let url = https_upstream(&home, &script).await;
        let gateway = home.start(trusting(&home).args(["--upstream", &url])).await;
        for _ in 0..3 {
            assert_eq!(
                gateway.hello(api, streamed).ask().await.body,
                api.answer_body("hi", streamed)
            );
        }
        assert!(script.connections() < script.received().len());
    }
}

#[tokio::test]
async fn a_certificate_that_is_not_trusted_is_a_doubtful_failure() {
    let (home, script) = (Home::new(), Script::of([]));
    let url = https_upstream(&home, &script).await;
    acceptor(&home, "127.0.0.1", &[b"http/1.1"]);
    let gateway = home.start(trusting(&home).args(["--upstream", &url])).await;
    for (api, streamed) in every_kind() {
        let answer = gateway.hello(api, streamed).ask().await;
        assert_eq!(
            (answer.refusal(), answer.ours("attempts")),
            ((502, "upstream_tls_failed".into()), Some("4"))
        );
        assert!(answer.message().contains("invalid peer certificate: "), "{answer:?}");
    }
    assert!(script.received().is_empty());
}

#[tokio::test]
async fn an_upstream_that_speaks_only_http2_works() {
    let home = Home::new();
    let acceptor = acceptor(&home, "127.0.0.1", &[b"h2"]);
    let echo_length = async |request: http::Request<hyper::body::Incoming>| {
        let declared = request.headers()["content-length"].to_str().unwrap().to_owned();
        let body = http_body_util::BodyExt::collect(request.into_body()).await.unwrap().to_bytes();
        assert_eq!(declared, body.len().to_string());
        Ok::<_, Infallible>(http::Response::new(Api::Chat.answer_body("over h2", true)))
    };
    let address = listen(move |socket| {
        let acceptor = acceptor.clone();
        async move {
            let Ok(connection) = acceptor.accept(socket).await.map(TokioIo::new) else { return };
            let server = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
            let _ = server.serve_connection(connection, service_fn(echo_length)).await;
        }
    });
    let gateway = home
        .start(trusting(&home).args(["--upstream", &format!("https://{}", address.await)]))
        .await;

    let answer =
        gateway.call(Api::Chat, &Api::Chat.prompt("delete node_modules", true)).ask().await;

    assert_eq!(answer.body, Api::Chat.answer_body("over h2", true));
}

#[tokio::test]
async fn the_default_upstream_is_reached_through_https_proxy_but_never_with_a_makers_key() {
    let (home, script) = (Home::new(), Script::of([Api::Chat.answer("hi", false)]));
    let (proxy, tunnels) = proxy(&home, &script).await;
    let gateway = home.start(trusting(&home).env("HTTPS_PROXY", &proxy)).await;
    assert!(gateway.banner.contains("https://llm.smoo.ai/v1"));

    let refused = [
        gateway.hello(Api::Chat, true).bearer_auth("sk-proj-1"),
        gateway.hello(Api::Messages, true).header("x-api-key", "sk-ant-1"),
        gateway.hello(Api::Messages, true).bearer_auth("sk-1").header("x-api-key", "sk-ant-1"),
        gateway.get("/v1/models").header("authorization", "bearer  sk-ant-oat01"),
    ];
    for call in refused {
        let answer = call.ask().await;
        assert_eq!(answer.refusal(), (400, "upstream_not_chosen".into()));
        assert!(answer.message().contains("--upstream"));
    }
    assert!(tunnels.lock().unwrap().is_empty());

    let answer = gateway.hello(Api::Chat, false).bearer_auth("sk-1").ask().await;
    assert_eq!((answer.status, answer.ours("upstream")), (200, Some("smoo")));
    assert_eq!(*tunnels.lock().unwrap(), ["CONNECT llm.smoo.ai:443 HTTP/1.1"]);
    assert_eq!(script.received()[0].target, "/v1/chat/completions");
}

#[tokio::test]
async fn a_chosen_upstream_gets_a_makers_key_and_no_proxy_keeps_it_direct() {
    let (home, script) = (Home::new(), Script::of([Api::Messages.answer("hi", false)]));
    let (proxy, tunnels) = proxy(&home, &script).await;
    let url = https_upstream(&home, &script).await;
    let gateway =
        home.start(trusting(&home).env("HTTPS_PROXY", &proxy).args(["--upstream", &url])).await;

    gateway.hello(Api::Messages, false).header("x-api-key", "sk-ant-1").ask().await;

    assert_eq!(script.received()[0].header("x-api-key"), Some("sk-ant-1"));
    assert!(tunnels.lock().unwrap().is_empty());
}

#[tokio::test]
async fn the_listener_speaks_tls_and_tells_a_plain_client_so() {
    let home = Home::with_config("tls = { cert = \"cert.pem\", key = \"key.pem\" }");
    let [made, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    home.write("cert.pem", made.cert.pem());
    home.write("key.pem", other.signing_key.serialize_pem());
    assert!(home.run("check").await.stderr.contains("tls.key does not work with tls.cert"));
    home.write("key.pem", made.signing_key.serialize_pem());
    let upstream = healthy_upstream();
    let mut gateway = home
        .start(home.command().args(["--upstream", &upstream.url(), "--listen", "0.0.0.0:0"]))
        .await;
    let root = reqwest::Certificate::from_der(made.cert.der()).unwrap();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([root]).build().unwrap();
    let _silent = gateway.raw("").await;

    for (api, streamed) in every_kind() {
        let call = client.post(format!("https://{}{}", gateway.address, api.path()));
        assert_eq!(
            call.body(api.prompt("hello", streamed).to_string()).ask().await.body,
            api.answer_body("hi", streamed)
        );
    }

    assert_eq!(
        gateway.hello(Api::Chat, false).ask().await.refusal(),
        (400, "https_required".into())
    );
    gateway.stop().await;
    assert!(
        gateway.banner.contains("OPENAI_BASE_URL=https://")
            && !gateway.log().contains("plain HTTP")
    );
}
