//! A running gateway.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};

use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};
use tokio::time::timeout;

use super::{Api, Ask, Home, PATIENCE, eventually};

pub struct Gateway {
    pub home: Home,
    pub address: String,
    pub banner: String,
    log: PathBuf,
    child: Child,
    client: Client,
}

impl Gateway {
    pub(super) async fn start(home: Home, command: &mut Command) -> Self {
        let log = home.path(&format!("{}.log", uuid::Uuid::new_v4()));
        let mut child =
            command.stdout(Stdio::piped()).stderr(File::create(&log).unwrap()).spawn().unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        let mut banner = String::new();
        while !banner.contains("export") {
            let read = timeout(PATIENCE, stdout.read_line(&mut banner)).await.unwrap().unwrap();
            assert!(read > 0, "it did not start: {}", fs::read_to_string(&log).unwrap());
        }
        let address = banner.rsplit_once("://").unwrap().1.trim().to_owned();
        let client = Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .redirect(reqwest::redirect::Policy::none());
        Self {
            home,
            address,
            banner,
            log,
            child,
            client: client.read_timeout(PATIENCE).build().unwrap(),
        }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("http://{}{path}", self.address))
    }

    pub fn get(&self, path: &str) -> RequestBuilder {
        self.request(Method::GET, path)
    }

    /// A POST in no session of its own.
    pub fn post(&self, path: &str, body: impl Into<reqwest::Body>) -> RequestBuilder {
        self.request(Method::POST, path).header("content-type", "application/json").body(body)
    }

    /// A call in session `s`.
    pub fn call(&self, api: Api, body: &Value) -> RequestBuilder {
        self.post(api.path(), body.to_string()).header("x-steadygate-session", "s")
    }

    pub fn hello(&self, api: Api, streamed: bool) -> RequestBuilder {
        self.call(api, &api.prompt("hello", streamed))
    }

    /// A call in session `s` that also caps it.
    pub fn capped(&self, api: Api, streamed: bool, usd: &str) -> RequestBuilder {
        self.hello(api, streamed).header("x-steadygate-budget-usd", usd)
    }

    /// Sets the cap of session `s`.
    pub fn put_budget(&self, usd: impl Into<Value>) -> RequestBuilder {
        self.request(Method::PUT, "/admin/api/sessions/s/budget")
            .body(json!({"usd": usd.into()}).to_string())
    }

    /// A connection on which `start` has been sent, as it is.
    pub async fn raw(&self, start: &str) -> TcpStream {
        let mut socket = TcpStream::connect(&self.address).await.unwrap();
        socket.write_all(start.as_bytes()).await.unwrap();
        socket
    }

    pub fn pid(&self) -> u32 {
        self.child.id().unwrap()
    }

    /// The totals of session `s`.
    pub async fn session(&self) -> Value {
        self.get("/admin/api/sessions/s").ask().await.json()
    }

    /// The records of session `s`.
    pub async fn records(&self) -> Vec<Value> {
        let listing = self.get("/admin/api/sessions/s/requests?limit=1000").ask().await.json();
        listing["requests"].as_array().cloned().unwrap_or_default()
    }

    /// The last of them, once there is one.
    pub async fn record(&self) -> Value {
        eventually("a record", async || !self.records().await.is_empty()).await;
        self.records().await.pop().unwrap()
    }

    pub async fn readiness(&self) -> Value {
        let answer = self.get("/readyz").ask().await;
        assert_eq!(answer.status, 200);
        answer.json()
    }

    /// The value of a series, written as `/metrics` has it but without the prefix.
    pub async fn metric(&self, series: &str) -> Option<String> {
        let (text, start) =
            (self.get("/metrics").ask().await.body, format!("steadygate_{series} "));
        text.lines().find_map(|line| line.strip_prefix(&start).map(str::to_owned))
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub async fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.pid());
        assert!(Command::new("sh").args(["-c", &kill]).status().await.unwrap().success());
    }

    pub async fn exit(&mut self) -> ExitStatus {
        timeout(PATIENCE, self.child.wait()).await.unwrap().unwrap()
    }

    pub async fn stop(&mut self) {
        self.signal("TERM").await;
        assert!(self.exit().await.success(), "{}", self.log());
    }

    /// `kill -9`
    pub async fn kill(&mut self) {
        self.child.kill().await.unwrap();
    }
}
