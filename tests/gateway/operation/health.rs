//! `steadygate health`, and `GET /`.

use crate::support::*;

#[tokio::test]
async fn health_tells_whether_a_gateway_serves_with_tls_or_without() {
    let upstream = healthy_upstream();
    for config in ["", "tls.cert = \"cert.pem\"\ntls.key = \"key.pem\""] {
        let home = Home::on_sqlite(config);
        let made = rcgen::generate_simple_self_signed(["llm.example.com".to_owned()]).unwrap();
        home.write("cert.pem", made.cert.pem());
        home.write("key.pem", made.signing_key.serialize_pem());
        let mut gateway = home.serve(&upstream.url()).await;
        let listen = gateway.address.replace("127.0.0.1", "0.0.0.0");
        let health = async || {
            Home::finish(home.bare_command().arg("health").env("STEADYGATE_LISTEN", &listen)).await
        };

        assert!(health().await.succeeded, "{config}");
        gateway.stop().await;
        let output = health().await;
        assert!(!output.succeeded && output.stderr.contains("no gateway answers"), "{output:?}");
    }
}

#[tokio::test]
async fn the_root_and_the_banner_say_how_to_use_it() {
    let upstream = upstream([Reply::status(404)]);
    let gateway = rig_keyed("", &upstream).await;

    let root = gateway.get("/").ask().await;

    assert!(
        root.status == 200 && root.body.contains("steadygate") && root.body.contains("/admin/")
    );
    assert!(gateway.banner.contains("gateway key"), "{}", gateway.banner);
    assert_eq!(upstream.received().len(), 0);
}
