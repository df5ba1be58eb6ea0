//! Real nginx in front of gateways, with the configuration in `deploy/`.

use tokio::process::{Child, Command};

use super::{Home, eventually};

/// `listen` is the directive's value, which starts with the address, and may go on with others.
pub async fn start(home: &Home, listen: &str, nodes: [&str; 2]) -> Child {
    let site = include_str!("../../deploy/compose/nginx.conf")
        .replace("listen 7171", &format!("listen {listen}"))
        .replace("node-1:7171", nodes[0])
        .replace("node-2:7171", nodes[1]);
    let paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|it| format!("{it}_temp_path .;"))
        .concat();
    let config = format!(
        "daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {paths} {site} }}"
    );
    home.write("nginx.conf", config);

    let mut nginx = Command::new("nginx");
    nginx.args(["-e", "nginx.log", "-c", "nginx.conf", "-p"]).arg(home.path(""));
    let nginx = nginx.kill_on_drop(true).spawn().unwrap();
    let address = listen.split(' ').next().unwrap();
    eventually("nginx", async || tokio::net::TcpStream::connect(address).await.is_ok()).await;
    nginx
}
