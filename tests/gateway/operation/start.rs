//! Starting, and failing to.

use crate::support::*;

fn assert_one_sentence(output: &Output, parts: &[&str]) {
    assert!(!output.succeeded && output.stdout.is_empty(), "{output:?}");
    assert_eq!(output.stderr.lines().count(), 1, "{output:?}");
    assert!(parts.iter().all(|part| output.stderr.contains(part)), "{output:?}");
}

#[tokio::test]
async fn it_needs_no_file_and_prints_the_line_to_paste() {
    let (home, upstream) = (Home::new(), healthy_upstream());
    let origin = format!("http://{}", upstream.address);
    let gateway = home
        .start(home.bare_command().args(["serve", "--listen", "0", "--upstream", &origin]))
        .await;

    let address = &gateway.address;
    for part in [
        &format!("OPENAI_BASE_URL=http://{address}/v1"),
        &format!("ANTHROPIC_BASE_URL=http://{address}"),
        &upstream.url(),
    ] {
        assert!(gateway.banner.contains(part), "{}", gateway.banner);
    }
    let store =
        gateway.banner.lines().find_map(|line| line.trim().strip_prefix("store")).unwrap().trim();
    assert!(
        std::fs::canonicalize(store).unwrap().starts_with(home.path("").canonicalize().unwrap())
    );
    assert_eq!(gateway.hello(Api::Chat, true).ask().await.status, 200);
}

#[tokio::test]
async fn a_port_in_use_gets_one_sentence() {
    let (gateway, upstream) = rig([]).await;
    let output = gateway
        .home
        .run(&format!("--listen {} --upstream {}", gateway.address, upstream.url()))
        .await;
    assert_one_sentence(&output, &[&gateway.address, "in use", "--listen"]);
}

#[tokio::test]
async fn a_data_folder_that_cannot_be_written_gets_one_sentence() {
    let output = Home::new().run("--data-dir config.toml/data --upstream http://127.0.0.1:1").await;
    assert_one_sentence(&output, &["config.toml/data", "cannot write", "--data-dir"]);
}

#[tokio::test]
async fn a_file_that_is_no_store_is_named_and_left_alone() {
    let home = Home::on_sqlite("");
    std::fs::create_dir(home.path("data")).unwrap();
    home.write("data/steadygate.db", "someone's notes, ".repeat(100));
    for command in ["serve", "spend"] {
        let output = home.run(&format!("{command} --upstream http://127.0.0.1:1")).await;
        assert_one_sentence(&output, &["steadygate.db", "not a database"]);
    }
    assert!(home.stored_text().contains(&"someone's notes, ".repeat(100)));
}
