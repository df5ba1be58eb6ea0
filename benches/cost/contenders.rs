//! The gateways, each pinned to cores and in front of one upstream.

use std::cell::Cell;
use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use tokio::process::{Child, Command};

use crate::answers::{model, nanodollars};
use crate::family::usage;
use crate::loads::Load;
use crate::support::{Api, Home, closed_port, millis};
use crate::upstream::Upstream;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    None,
    Nginx,
    Steadygate,
    /// Another build of steadygate, to compare with this one.
    Baseline,
    TensorZero,
    LiteLlm,
}

pub struct Contender {
    pub kind: Kind,
    pub calls: Cell<u32>,
    load: Load,
    /// What stands for `/v1`.
    base: String,
    client: reqwest::Client,
    home: Home,
    process: Option<Child>,
}

const SYSTEM_ROOTS: &str = "/etc/ssl/certs/ca-certificates.crt";

/// The wheel's own way to start the gateway that it embeds, which takes any free port.
const START_TENSORZERO: &str = "import pathlib, signal, tensorzero
gateway = tensorzero._start_http_gateway(config_file='peer.toml', clickhouse_url=None, postgres_url=None, valkey_url=None, async_setup=False)
pathlib.Path('url').write_text(gateway.base_url)
signal.pause()";

impl Kind {
    pub const ALL: [Self; 6] = [
        Self::None,
        Self::Nginx,
        Self::Steadygate,
        Self::Baseline,
        Self::TensorZero,
        Self::LiteLlm,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::None => "no gateway",
            Self::Nginx => "nginx",
            Self::Steadygate => "steadygate",
            Self::Baseline => "baseline",
            Self::TensorZero => "TensorZero",
            Self::LiteLlm => "LiteLLM",
        }
    }

    pub fn is_a_peer(self) -> bool {
        matches!(self, Self::TensorZero | Self::LiteLlm)
    }

    pub fn is_installed(self) -> bool {
        match self {
            Self::None | Self::Nginx | Self::Steadygate => true,
            Self::Baseline => std::env::var_os("STEADYGATE_BASELINE").is_some(),
            Self::TensorZero | Self::LiteLlm => peers().join("bin/litellm").exists(),
        }
    }

    pub fn is_steadygate(self) -> bool {
        matches!(self, Self::Steadygate | Self::Baseline)
    }

    /// One of the peers takes calls only in chat, and neither gets the largest.
    pub fn can_take(self, load: Load) -> bool {
        let is_refused = self == Self::TensorZero && load.client() != Api::Chat;
        !(is_refused || (self.is_a_peer() && load == Load::Tenfold))
    }

    /// Those that only copy bytes get a translated call in the upstream's own dialect.
    pub fn version_of(self, load: Load) -> Load {
        match (self, load) {
            (Self::None | Self::Nginx, Load::Translated(_)) => Load::Agent(Api::Chat),
            _ => load,
        }
    }

    pub fn streams_to_hold(self) -> u32 {
        if self.is_a_peer() { 200 } else { 1000 }
    }

    /// Writes its configuration, and gives its command line.
    fn prepare(self, home: &Home, load: Load, upstream: &Upstream, port: u16) -> Vec<String> {
        let (url, peer) =
            (upstream.url(), |program| peers().join("bin").join(program).display().to_string());
        let model = model(load.upstream());
        let line: &[&str] = match self {
            Self::None => &[],
            Self::Nginx => {
                let paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
                    .map(|it| format!("{it}_temp_path .;"))
                    .concat();
                let config = format!(
                    "user root; daemon off; master_process off; pid nginx.pid; events {{ worker_connections 4096; }}
                    http {{ access_log off; {paths} client_body_buffer_size 4m; client_max_body_size 0; keepalive_requests 1000000000;
                        upstream it {{ server {}; keepalive 64; keepalive_requests 1000000000; }}
                        server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass https://it; proxy_buffering off;
                            proxy_ssl_protocols TLSv1.2 TLSv1.3;
                            proxy_http_version 1.1; proxy_set_header Connection \"\"; }} }} }}",
                    upstream.address
                );
                home.write("nginx.conf", config);
                &["nginx", "-e", "nginx.log", "-c", "nginx.conf", "-p", "."]
            }
            Self::Steadygate | Self::Baseline => {
                let only_chat =
                    if let Load::Translated(_) = load { ", dialects = ['chat']" } else { "" };
                home.write("config.toml", format!("upstreams = [{{ url = '{url}'{only_chat} }}]"));
                &[
                    &std::env::var("STEADYGATE_BASELINE")
                        .ok()
                        .filter(|_| self == Self::Baseline)
                        .unwrap_or(env!("CARGO_BIN_EXE_steadygate").into()),
                    "--config=config.toml",
                    "--data-dir=data",
                    &format!("--listen={port}"),
                ]
            }
            Self::TensorZero => {
                let provider = format!(
                    "type = 'openai', model_name = '{model}', api_base = '{url}', api_key_location = 'none'"
                );
                let config = "gateway = { observability.enabled = false, disable_pseudonymous_usage_analytics = true }";
                home.write("peer.toml", format!("{config}\nmodels.m = {{ routing = ['it'], providers.it = {{ {provider} }} }}"));
                &[&peer("python"), "-c", START_TENSORZERO]
            }
            Self::LiteLlm => {
                // Under the second provider it translates to chat, and under `openai` it does not.
                let (provider, url) = match load {
                    Load::Agent(Api::Messages) => ("anthropic", url.trim_end_matches("/v1")),
                    Load::Translated(_) => ("cerebras", &*url),
                    _ => ("openai", &*url),
                };
                let model = format!(
                    "{{model_name: {model}, litellm_params: {{model: {provider}/{model}, api_base: '{url}', api_key: none}}}}"
                );
                home.write("peer.yaml", format!("model_list: [{model}]\ngeneral_settings: {{master_key: sk-bench-0123456789abcdef}}"));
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
    pub async fn start(kind: Kind, load: Load, upstream: &Upstream, cores: &str) -> Self {
        let (home, port) = (Home::on_sqlite(""), closed_port().local_addr().unwrap().port());
        let line = kind.prepare(&home, load, upstream, port);
        let roots = &upstream.certificate;
        // With the system's, which a real gateway holds too.
        let system_roots = std::fs::read_to_string(SYSTEM_ROOTS).unwrap_or_default();
        home.write("roots.pem", system_roots + roots);
        let process = (!line.is_empty()).then(|| {
            let (mut command, log) =
                (Command::new("taskset"), File::create(home.path("log")).unwrap());
            command
                .env_clear()
                .env("PATH", "/usr/local/bin:/usr/bin:/bin:/usr/sbin")
                .env("HOME", home.path(""));
            command
                .env("SSL_CERT_FILE", home.path("roots.pem"))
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
                return Self { kind, calls: Cell::new(0), load, base, client, home, process };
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
        if self.kind == Kind::TensorZero {
            let text = str::from_utf8(&body).unwrap();
            body = text.replace(model(api), "tensorzero::model_name::m").into();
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
                nanodollars(self.load.upstream(), &total["tokens"])
            );
            assert_eq!(total["tokens"]["output"], self.calls.get() * 200);
            assert_eq!(total["estimated_requests"], 0);
        }
    }
}

/// The Python environment that has them.
fn peers() -> PathBuf {
    std::env::var_os("STEADYGATE_PEERS").unwrap_or_default().into()
}
