//! The URL, TLS and the schema.

use super::*;

#[tokio::test]
async fn a_bad_url_is_explained_and_no_password_is_shown() {
    let cases = [
        ("mysql://u:SECRET@127.0.0.1/d", "expected postgres://"),
        ("postgres://u:12/SECRET@127.0.0.1/d", "percent-encoded"),
        ("postgres://u:SECRET@127.0.0.1/d?ssl_mode=require", "unknown parameter"),
        ("postgres://u:SECRET@127.0.0.1/d?sslmode=yes", "verify-full"),
    ];
    let home = Home::on_sqlite("");
    for (url, expected) in cases {
        let output = home.run(&format!("check --database-url {url}")).await;
        assert!(
            output.stderr.contains(expected) && output.stderr.contains("STEADYGATE_DATABASE_URL"),
            "{output:?}"
        );
        assert!(!output.succeeded && !output.stderr.contains("SECRET"), "{output:?}");
    }
    let printed =
        home.run("check --database-url postgres://u:SECRET@127.0.0.1/d?password=SECRET").await;
    assert!(
        printed.stdout.contains("postgres://u:***@127.0.0.1/d")
            && !printed.stdout.contains("SECRET")
    );
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn a_wrong_password_stops_a_first_start_and_leaves_the_folder_single() {
    let postgres = Postgres::start().await;
    let mut home = Home::in_fleet(&postgres.url().replace("db-secret", "WRONG"), "");
    let output = home.run("--upstream http://127.0.0.1:1").await;
    assert!(
        !output.succeeded && output.stderr.contains("password authentication failed"),
        "{output:?}"
    );
    assert!(!output.stderr.contains("WRONG"));
    home.database = None;
    home.keys("create alice").await;
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn tls_is_used_and_verified() {
    let (postgres, upstream) = (Postgres::start().await, healthy_upstream());
    let [ours, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    postgres.act("stop").await;
    postgres.write("server.crt", &ours.cert.pem());
    postgres.write("server.key", &ours.signing_key.serialize_pem());
    postgres.write("extra.conf", "ssl = on");
    postgres.write("pg_hba.conf", "hostssl all all 127.0.0.1/32 scram-sha-256");
    postgres.act("start").await;
    let home =
        Home::in_fleet(&format!("{}?sslmode=verify-full&sslrootcert=root.pem", postgres.url()), "");

    home.write("root.pem", other.cert.pem());
    let output = home.run("--upstream http://127.0.0.1:1").await;
    assert!(!output.succeeded && output.stderr.contains("certificate"), "{output:?}");

    home.write("root.pem", ours.cert.pem());
    let mut node = home.serve(&upstream.url()).await;
    status(&node, "").await;
    node.stop().await;
    assert_eq!(postgres.number("SELECT count(*) FROM requests").await, 1, "a stop ships");
    assert!(!(node.log() + &node.banner + &home.stored_text()).contains("db-secret"));
}

#[tokio::test]
#[ignore = "needs Postgres: run tests/postgres/run"]
async fn it_works_on_a_newer_schema_and_for_a_user_who_may_only_read() {
    let (postgres, mut nodes, upstream) = pair("").await;
    let newer = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time) VALUES (9999, 'newer', true, '', 0);
        ALTER TABLE requests ADD COLUMN newer bigint NOT NULL DEFAULT 1; ALTER TABLE keys ADD COLUMN newer text;
        CREATE USER reader PASSWORD 'db-secret' IN ROLE pg_read_all_data";
    status(&nodes[0], "").await;
    assert_eq!(nodes[0].records().await.len(), 1);
    postgres.execute(newer).await;
    nodes[1].stop().await;
    nodes[1] = nodes[1].home.serve(&upstream.url()).await;

    for (node, calls) in nodes.iter().zip([2, 3]) {
        status(node, "").await;
        assert_eq!(node.records().await.len(), calls);
    }
    let reader = Home::in_fleet(&postgres.url().replace("steadygate:", "reader:"), "");
    assert_eq!(reader.spend("--session s").await["requests"], 3);
}
