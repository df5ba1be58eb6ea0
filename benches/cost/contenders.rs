//! The gateways, each pinned to cores and in front of one upstream.

use std::cell::Cell;
use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use tokio::process::{Child, Command};

use crate::family::usage;
use crate::loads::Load;
use crate::support::{Api, Home, closed_port, millis};
use crate::upstream::Upstream;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    None,
    Nginx,
    Steadygate,
    TensorZero,
    LiteLlm,
}

pub struct Contender {
    pub kind: Kind,
    pub calls: Cell<u32>,
    /// What stands for `/v1`.
    base: String,
    client: reqwest::Client,
    home: Home,
    process: Option<Child>,
}

/// The wheel's own way to start the gateway that it embeds, which takes any free port.
const START_TENSORZERO: &str = "import pathlib, signal, tensorzero
gateway = tensorzero._start_http_gateway(config_file='peer.toml', clickhouse_url=None, postgres_url=None, valkey_url=None, async_setup=False)
pathlib.Path('url').write_text(gateway.base_url)
signal.pause()";

impl Kind {
    pub const ALL: [Self; 5] =
        [Self::None, Self::Nginx, Self::Steadygate, Self::TensorZero, Self::LiteLlm];

    pub fn name(self) -> &'static str {
        match self {
            Self::None => "no gateway",
            Self::Nginx => "nginx",
            Self::Steadygate => "steadygate",
            Self::TensorZero => "TensorZero",
            Self::LiteLlm => "LiteLLM",
        }
    }

    pub fn is_a_peer(self) -> bool {
        matches!(self, Self::TensorZero | Self::LiteLlm)
    }

    pub fn is_installed(self) -> bool {
        !self.is_a_peer() || peers().join("bin/litellm").exists()
    }

    /// One of the peers takes calls only in chat.
    pub fn can_take(self, load: Load) -> bool {
        self != Self::TensorZero || load.client() == Api::Chat
    }

    /// Those that only copy bytes get a translated call in the upstream's own dialect.
    pub fn version_of(self, load: Load) -> Load {
        match (self, load) {
            (Self::None | Self::Nginx, Load::Translated(_)) => Load::Agent,
            _ => load,
        }
    }

    pub fn streams_to_hold(self) -> u32 {
        if self.is_a_peer() { 200 } else { 1000 }
    }

    /// Writes its configuration, and gives its command line.
    fn prepare(self, home: &Home, upstream: &Upstream, port: u16) -> Vec<String> {
        let (url, peer) =
            (upstream.url(), |program| peers().join("bin").join(program).display().to_string());
        let line: &[&str] = match self {
            Self::None => &[],
            Self::Nginx => {
                let paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
                    .map(|it| format!("{it}_temp_path .;"))
                    .concat();
                let config = format!(
                    "user root; daemon off; master_process off; pid nginx.pid; events {{ worker_connections 4096; }}
                    http {{ access_log off; {paths} client_body_buffer_size 1m; keepalive_requests 1000000000;
                        upstream it {{ server {}; keepalive 64; keepalive_requests 1000000000; }}
                        server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {}://it; proxy_buffering off;
                            proxy_http_version 1.1; proxy_set_header Connection \"\"; }} }} }}",
                    upstream.address,
 upstream.scheme()
                );
                home.write("nginx.conf", config);
                &["nginx", "-e", "nginx.log", "-c", "nginx.conf", "-p", "."]
            }
            Self::Steadygate => {
                let upstream = format!("upstreams = [{{ url = '{url}', dialects = ['chat'] }}]");
                home.write(
                    "config.toml",
                    format!("prices.m = {{ input = 2, output = 10 }}\n{upstream}"),
                );
                &[
                    env!("CARGO_BIN_EXE_steadygate"),
                    "--config=config.toml",
                    "--data-dir=data",
                    &format!("--listen={port}"),
                ]
            }
            Self::TensorZero => {
                let provider = format!(
                    "type = 'openai', model_name = 'm', api_base = '{url}', api_key_location = 'none'"
                );
                let config = "gateway = { observability.enabled = false, disable_pseudonymous_usage_analytics = true }";
                home.write("peer.toml", format!("{config}\nmodels.m = {{ routing = ['it'], providers.it = {{ {provider} }} }}"));
                &[&peer("python"), "-c", START_TENSORZERO]
            }
            Self::LiteLlm => {
                let model = format!(
                    "{{model_name: m, litellm_params: {{model: openai/m, api_base: '{url}', api_key: none}}}}"
                );
                // Under this provider it translates to chat, and under `openai` it does not.
                let chat_only = model
                    .replace("model_name: m", "model_name: chat-only")
                    .replace("openai/m", "cerebras/m");
                home.write("peer.yaml", format!("model_list: [{model}, {chat_only}]\ngeneral_settings: {{master_key: sk-bench-0123456789abcdef}}"));
                &[
                    &peer("litellm"),
                    "--config=peer.yaml",
                    "--host=127.0.0.1",
                    &format!("--port={port}"),
                ]
            }
        };
        line.iter().map(|word| (*word).to_owned()).collect()
    }
}

impl Contender {
    pub async fn start(kind: Kind, upstream: &Upstream, cores: &str) -> Self {
        let (home, port) = (Home::on_sqlite(""), closed_port().local_addr().unwrap().port());
        let line = kind.prepare(&home, upstream, port);
        let roots = upstream.certificate.as_deref().unwrap_or_default();
        home.write("roots.pem", roots);
        let process = (!line.is_empty()).then(|| {
            let (mut command, log) =
                (Command::new("taskset"), File::create(home.path("log")).unwrap());
            command
                .env_clear()
                .env("PATH", "/usr/local/bin:/usr/bin:/bin:/usr/sbin")
                .env("HOME", home.path(""));
            command
                .envs(
                    upstream
                        .certificate
                        .as_ref()
                        .map(|_| ("SSL_CERT_FILE", home.path("roots.pem"))),
                )
                .env("LITELLM_LOCAL_MODEL_COST_MAP", "True")
                .current_dir(home.path(""))
                .kill_on_drop(true);
            command
                .args(["-c", cores])
                .args(line)
                .stdout(log.try_clone().unwrap())
                .stderr(log)
                .spawn()
                .unwrap()
        });
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only(reqwest::Certificate::from_pem_bundle(roots.as_bytes()).unwrap())
            .pool_idle_timeout(Duration::from_secs(2))
            .build()
            .unwrap();
        for _ in 0..1200 {
            tokio::time::sleep(millis(100)).await;
            let base = match kind {
                Kind::None => upstream.url(),
                Kind::TensorZero => std::fs::read_to_string(home.path("url")).unwrap_or_default(),
                _ => format!("http://127.0.0.1:{port}/v1"),
            };
            let base = base.trim_end_matches('/').to_owned();
            let Ok(url) = reqwest::Url::parse(&base) else { continue };
            if tokio::net::TcpStream::connect(("127.0.0.1", url.port().unwrap())).await.is_ok() {
                return Self { kind, calls: Cell::new(0), base, client, home, process };
            }
        }
        panic!(
            "{} did not start: {}",
            kind.name(),
            std::fs::read_to_string(home.path("log")).unwrap()
        );
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().and_then(Child::id).unwrap_or_default()
    }

    pub fn cpu(&self) -> Duration {
        usage(self.pid()).cpu
    }

    pub fn call(
        &self,
        api: Api,
        mut body: Bytes,
        session: Option<usize>,
    ) -> reqwest::RequestBuilder {
        self.calls.set(self.calls.get() + 1);
        let other_name = match self.kind {
            Kind::TensorZero => Some("tensorzero::model_name::m"),
            Kind::LiteLlm if api != Api::Chat => Some("chat-only"),
            _ => None,
        };
        if let Some(name) = other_name {
            let renamed = format!(r#""model":"{name}""#);
            body = str::from_utf8(&body).unwrap().replace(r#""model":"m""#, &renamed).into();
        }
        let call = self
            .client
            .post(api.path().replace("/v1", &self.base))
            .bearer_auth("sk-bench-0123456789abcdef");
        let call = session
            .into_iter()
            .fold(call, |call, session| call.header("x-steadygate-session", session));
        call.header("content-type", "application/json").body(body)
    }

    /// Of the gateways here, only steadygate keeps records.
    pub async fn assert_all_metered(&self) {
        if self.kind == Kind::Steadygate {
            let total = &self.home.spend("--by model").await["total"];
            assert_eq!(total["requests"], self.calls.get());
            assert_eq!(
                crate::support::nanos(&total["cost_usd"]),
                i64::from(self.calls.get()) * 3_000_000
            );
        }
    }
}

/// The Python environment that has them.
fn peers() -> PathBuf {
    std::env::var_os("STEADYGATE_PEERS").unwrap_or_default().into()
}
