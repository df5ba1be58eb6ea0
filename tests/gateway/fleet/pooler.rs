//! Nodes behind a real PgBouncer in transaction mode.

use futures_util::future::join_all;
use tokio::process::{Child, Command};

use super::*;

/// Two connections serve all clients in turn, so none keeps its own from one message to the next.
async fn pgbouncer(home: &Home, postgres: &Postgres, port: u16) -> Child {
    let settings = format!(
        "[databases]\n* = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
        listen_port = {port}\nunix_socket_dir =\nauth_type = plain\nauth_file = users\n\
        pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n",
        postgres.port()
    );
    home.write("pgbouncer.ini", settings);
    home.write("users", r#""steadygate" "db-secret""#);

    let mut command = Command::new("pgbouncer");
    if rustix::process::getuid().is_root() {
        let readable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
        std::fs::set_permissions(home.path(""), readable).unwrap();
        command.args(["--user", "nobody"]);
    }
    command.args(["--quiet", "pgbouncer.ini"]).current_dir(home.path(""));
    let child = command.kill_on_drop(true).spawn().unwrap();
    let listens = async || tokio::net::TcpStream::connect(("127.0.0.1", port)).await.is_ok();
    eventually("PgBouncer", listens).await;
    child
}

#[tokio::test]
#[ignore = "needs Postgres and PgBouncer: run tests/postgres/run"]
async fn a_fleet_migrates_ships_and_reports_through_a_pooler() {
    let (postgres, upstream) = (Postgres::start().await, upstream([Api::Chat.answer("hi", false)]));
    let (folder, socket) = (Home::on_sqlite(""), closed_port());
    socket.set_reuseaddr(true).unwrap();
    let port = socket.local_addr().unwrap().port();
    let _pooler = pgbouncer(&folder, &postgres, port).await;

    let nodes: [_; 3] = nodes(&Postgres::url_at(port), "", &upstream).await;
    let laptop = Home::in_fleet(&Postgres::url_at(port), "");
    let key = laptop.keys("create alice --budget 0.09").await;
    let calls = nodes.iter().map(async |node| while status(node, &key).await == 200 {});
    join_all(calls).await;
    settle(&nodes).await;

    let answered = i64::try_from(upstream.received().len()).unwrap();
    assert!(answered >= 30);
    let total = laptop.spend("--by key").await["total"].take();
    assert_eq!(nanos(&total["cost_usd"]), answered * 3_000_000);
    for node in &nodes {
        assert_eq!(node.readiness().await["status"], "ready");
        assert!(!node.log().contains("out of reach"), "{}", node.log());
    }
    assert_eq!(
        postgres.number("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'").await,
        0
    );
}
