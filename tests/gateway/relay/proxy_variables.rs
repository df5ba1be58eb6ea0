//! The way to an upstream through HTTP and SOCKS proxies, all of them on loopback.

use std::net::SocketAddr;

use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::TcpStream;

use crate::relay::tls::listen;
use crate::support::*;

async fn start(variables: &[(&str, &str)], url: &str) -> Gateway {
    let home = Home::with_config("retry.max_attempts = 2");
    let mut command = home.command();
    command.env_remove("NO_PROXY").envs(variables.iter().copied());
    home.start(command.args(["--upstream", url])).await
}

/// It wants the user `me`, and leads `upstream.test:81` alone to `upstream`.
async fn socks_proxy(upstream: SocketAddr) -> SocketAddr {
    listen(move |mut client| async move {
        let steps: [(&[u8], &[u8]); 3] = [
            (b"\x05\x01\x02", b"\x05\x02"),
            (b"\x01\x02me\x02pw", b"\x01\x00"),
            (b"\x05\x01\x00\x03\x0dupstream.test\x00\x51", b"\x05\x00\x00\x01\0\0\0\0\0\0"),
        ];
        for (expected, reply) in steps {
            let mut read = vec![0; expected.len()];
            if client.read_exact(&mut read).await.is_err() || read != expected {
                return;
            }
            client.write_all(reply).await.unwrap();
        }
        let _ =
            copy_bidirectional(&mut client, &mut TcpStream::connect(upstream).await.unwrap()).await;
    })
    .await
}

#[tokio::test]
async fn loopback_is_reached_directly_and_other_hosts_through_the_proxy() {
    let (proxy, direct) = (upstream([Reply::status(502)]), healthy_upstream());
    let variables = [("HTTP_PROXY", &*format!("http://{}", proxy.address))];
    for host in ["127.0.0.1", "localhost"] {
        let gateway = start(&variables, &format!("http://{host}:{}", direct.address.port())).await;
        assert_eq!(gateway.hello(Api::Chat, false).ask().await.status, 200);
    }
    assert!(proxy.received().is_empty());

    let gateway = start(&variables, "http://upstream.test").await;
    assert_eq!(
        (gateway.hello(Api::Chat, false).ask().await.status, proxy.received().len()),
        (502, 2)
    );
}

/// An unusable proxy is refused only where it would be used, which shows the choice without a connection.
#[tokio::test]
async fn the_variables_are_read_as_curl_reads_them_and_an_unusable_proxy_is_refused_at_the_start() {
    let socks4 = ("ALL_PROXY", "socks4://me:SECRET@127.0.0.1:1");
    let cases: [(&[(&str, &str)], _, _); 9] = [
        (&[socks4], "http://192.0.2.1", Some("ALL_PROXY")),
        (&[("https_proxy", "ftp://SECRET")], "https://api.test", Some("https_proxy")),
        (&[socks4, ("NO_PROXY", "*")], "http://192.0.2.1", None),
        (&[socks4, ("NO_PROXY", "a.test, 192.0.2.0/24")], "http://192.0.2.1", None),
        (&[socks4, ("NO_PROXY", "api.test")], "http://eu.api.test", None),
        (
            &[socks4, ("NO_PROXY", "*"), ("no_proxy", "other.test")],
            "http://api.test",
            Some("ALL_PROXY"),
        ),
        (&[socks4, ("HTTP_PROXY", "127.0.0.1:1")], "http://api.test", None),
        (&[socks4, ("HTTP_PROXY", "")], "http://api.test", Some("SOCKS4")),
        (&[socks4], "http://[::1]:9", None),
    ];
    for (variables, url, problem) in cases {
        let home = Home::on_sqlite("");
        let mut check = home.command();
        check.env_remove("NO_PROXY").envs(variables.iter().copied()).args([
            "check",
            "--upstream",
            url,
        ]);
        let output = Home::finish(&mut check).await;
        assert_eq!(output.succeeded, problem.is_none(), "{variables:?} {output:?}");
        assert!(
            output.stderr.contains(problem.unwrap_or_default())
                && !output.stderr.contains("SECRET")
        );
    }
}

#[tokio::test]
async fn a_socks5_proxy_is_used_and_blamed_for_its_own_failures() {
    let upstream = healthy_upstream();
    let proxy = socks_proxy(upstream.address).await;
    for scheme in ["socks5h", "socks5"] {
        let gateway = start(
            &[("ALL_PROXY", &format!("{scheme}://me:pw@{proxy}"))],
            "http://upstream.test:81/v1",
        )
        .await;
        assert_eq!(
            gateway.hello(Api::Chat, true).ask().await.body,
            Api::Chat.answer_body("hi", true)
        );
    }
    let gateway =
        start(&[("ALL_PROXY", &format!("socks5h://me:XX@{proxy}"))], "http://upstream.test:81/v1")
            .await;
    let message = gateway.hello(Api::Chat, true).ask().await.message();
    assert!(
        message.contains("SOCKS") && message.contains("the proxy") && !message.contains("XX"),
        "{message}"
    );
}

#[tokio::test]
async fn a_proxy_that_denies_or_is_away_is_named_to_the_client_and_in_the_log() {
    let denying = upstream([Reply::status(407)]);
    let cases = [
        (format!("http://me:SECRET@{}", denying.address), "407"),
        ("http://127.0.0.1:1".to_owned(), "127.0.0.1:1: Connection refused"),
    ];
    for (proxy, words) in cases {
        for url in ["http://upstream.test", "https://upstream.test"] {
            let gateway = start(&[("ALL_PROXY", &proxy)], url).await;
            let answer = gateway.hello(Api::Chat, false).ask().await;
            assert_eq!(answer.refusal(), (502, "upstream_unreachable".into()));
            assert!(
                answer.message().contains(words) && answer.message().contains("the proxy"),
                "{answer:?}"
            );
            eventually("the log", async || gateway.log().contains(words)).await;
            assert!(!(gateway.log() + &answer.body).contains("SECRET"));
        }
    }
}

#[tokio::test]
async fn headers_of_the_hop_before_stay_behind() {
    let upstream = upstream([Api::Chat.answer("hi", false)]);
    let home = Home::new();
    let gateway = home
        .start(home.command().args(["--listen", "0.0.0.0:0", "--upstream", &upstream.url()]))
        .await;
    let earlier = [
        "cf-ray",
        "cf-connecting-ip",
        "cf-access-client-secret",
        "cdn-loop",
        "x-forwarded-for",
        "x-forwarded-proto",
        "forwarded",
        "via",
    ];
    let call = earlier
        .iter()
        .fold(gateway.hello(Api::Chat, false), |call, name| call.header(*name, "earlier"));

    call.header("cf-aig-authorization", "mine").ask().await;
    gateway.hello(Api::Chat, false).header("cf-access-client-secret", "mine").ask().await;

    let received = upstream.received();
    assert!(received[0].headers.iter().all(|(_, value)| value != "earlier"), "{received:?}");
    assert_eq!(received[0].header("cf-aig-authorization"), Some("mine"));
    assert_eq!(received[1].header("cf-access-client-secret"), Some("mine"));
}
