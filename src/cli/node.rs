//! Builds a gateway from the configuration, for `serve`, `run` and `demo`, and shuts it down.

use std::net::SocketAddr;
use std::sync::Arc;

use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::CliError;
use super::prices::StoredPrices;
use crate::access::{Access, AdminTokens, Audience};
use crate::admin::AdminSources;
use crate::alerts::{AlertSender, Alerts};
use crate::budget::Budgets;
use crate::capture::{Capture, CaptureFolder, CaptureWriter, CapturedCalls};
use crate::config::{Config, TOKEN_VARIABLES, secret};
use crate::gateway::{AgentRun, GatewayHandle, GatewaySetup};
use crate::ledger::{Ledger, queries};
use crate::manage::forget::ForgetWatcher;
use crate::pricing::{Catalogue, Pricing};
use crate::telemetry::Telemetry;
use crate::upstream::{SetupError, Upstreams};

/// A fleet of agents connects all at once; the kernel lowers this to its own maximum.
const BACKLOG: u32 = 4096;

/// One running gateway, with its ledger, budgets, telemetry and background tasks.
pub struct Node {
    pub gateway: GatewayHandle,
    access: Arc<Access>,
    pub budgets: Arc<Budgets>,
    pub ledger: Ledger,
    pub telemetry: Arc<Telemetry>,
    alerts: Alerts,
    alert_sender: AlertSender,
    capture: Capture,
    capture_writer: CaptureWriter,
    pruning: Option<AbortOnDropHandle<()>>,
    catalogue: Catalogue,
    /// Those that no reload concerns.
    tasks: [AbortOnDropHandle<()>; 3],
}

impl Node {
    pub async fn start(
        config: &Config,
        address: SocketAddr,
        audience: Audience,
        run: Option<Arc<AgentRun>>,
    ) -> Result<Self, CliError> {
        // With a handler for SIGXFSZ, a file size limit gives a write error and does not kill us.
        drop(signal(SignalKind::from_raw(signal_hook::consts::SIGXFSZ))?);

        let ledger = Ledger::open(config.store(), address).await?;
        let (alerts, alert_sender) = Alerts::start(ledger.clone());
        let access =
            Arc::new(Access::new(address, AdminTokens::new(TOKEN_VARIABLES.map(secret)), &ledger));

        let mut stored_prices = StoredPrices::in_folder(&config.data_dir);
        let catalogue = stored_prices.open_catalogue()?;
        let setup = set_up(
            config,
            access.for_audience(audience, &config.access),
            &ledger,
            &alerts,
            &catalogue,
        )
        .await?;

        let budgets = Budgets::new(config.budget.clone(), ledger.clone(), alerts.clone());
        let telemetry = Arc::new(Telemetry::from_environment());
        let (capture, capture_writer) = Capture::start(config.capture, &config.data_dir);
        let gateway = GatewayHandle::new(
            setup,
            Arc::clone(&budgets),
            ledger.clone(),
            Arc::clone(&telemetry),
            capture.clone(),
            run,
        );

        let forgetting = ForgetWatcher::start(ledger.clone(), config.data_dir.clone()).await;
        let pruning = start_pruning(config, &ledger);
        let tasks = [
            tokio::spawn(stored_prices.watch(catalogue.clone())),
            tokio::spawn(Arc::clone(&budgets).keep_leases()),
            tokio::spawn(forgetting.run()),
        ];

        Ok(Self {
            gateway,
            access,
            budgets,
            ledger,
            telemetry,
            alerts,
            alert_sender,
            capture,
            capture_writer,
            pruning,
            catalogue,
            tasks: tasks.map(AbortOnDropHandle::new),
        })
    }

    pub fn admin(&self, draining: CancellationToken) -> AdminSources {
        let gateway = self.gateway.clone();
        let listener = self.gateway.clone();
        let examples = self.gateway.clone();
        let routing = self.gateway.clone();
        AdminSources {
            access: Arc::clone(&self.access),
            budgets: Arc::clone(&self.budgets),
            ledger: self.ledger.clone(),
            telemetry: Arc::clone(&self.telemetry),
            upstreams: Box::new(move || gateway.upstream_statuses()),
            example_call: Box::new(move || examples.example_call()),
            draining,
            has_tls: Box::new(move || listener.has_tls()),
            forwards_credentials: Box::new(move || routing.forwards_credentials()),
            notice: None,
        }
    }

    /// Calls in flight end under the old configuration. On an error, nothing has changed.
    pub async fn reconfigure(
        &mut self,
        config: &Config,
        audience: Audience,
    ) -> Result<(), CliError> {
        let access = self.access.for_audience(audience, &config.access);
        let setup = set_up(config, access, &self.ledger, &self.alerts, &self.catalogue).await?;

        self.gateway.reconfigure(setup);
        self.budgets.configure(config.budget.clone());
        self.capture.configure(config.capture);
        self.pruning = start_pruning(config, &self.ledger);
        Ok(())
    }

    /// Stops the background tasks and closes the ledger. Call it once the gateway has stopped
    /// serving.
    pub async fn stop(self) -> Result<(), CliError> {
        for task in self.pruning.into_iter().chain(self.tasks) {
            task.abort();
            let _ = task.await;
        }
        tokio::join!(
            self.alert_sender.finish(),
            self.telemetry.close(),
            self.capture_writer.finish()
        );

        match self.ledger.close().await {
            0 => Ok(()),
            lost => Err(CliError::LostRecords(lost)),
        }
    }
}

/// Builds the reloadable part of the gateway. It points `alerts` at the webhook last, when nothing
/// else can fail.
async fn set_up(
    config: &Config,
    access: Access,
    ledger: &Ledger,
    alerts: &Alerts,
    catalogue: &Catalogue,
) -> Result<GatewaySetup, CliError> {
    let lists = queries::price_lists(&ledger.local_store()).await?;
    let setup = GatewaySetup {
        access,
        rules: config.rules.clone(),
        pricing: Pricing::new(config.prices.clone(), lists, catalogue.clone()),
        upstreams: Upstreams::new(
            config.upstreams_config(),
            &ledger.answered_addresses().await?,
            alerts,
            ledger,
        )?,
        tls: config.tls.load()?,
    };

    alerts.send_to(config.alerts.webhook().map_err(|cause| SetupError::Https(cause.to_string()))?);
    Ok(setup)
}

fn start_pruning(config: &Config, ledger: &Ledger) -> Option<AbortOnDropHandle<()>> {
    Some(AbortOnDropHandle::new(tokio::spawn(ledger.keep_pruned(config.retention.requests?))))
}

/// What is captured and where, unless capture is off.
pub fn capture_notice(config: &Config) -> Option<String> {
    let calls = match config.capture.calls {
        CapturedCalls::Off => return None,
        CapturedCalls::Failed => "failed calls",
        CapturedCalls::All => "all calls",
    };
    let folder = CaptureFolder::in_data_dir(&config.data_dir);
    Some(format!("the prompts and answers of {calls} are kept in {}", folder.path().display()))
}

/// Raises the limit on open files, since each stream takes two. On failure the old limit stays.
pub fn raise_open_file_limit() {
    let _ = rlimit::increase_nofile_limit(u64::MAX);
}

pub fn listen(address: SocketAddr) -> Result<TcpListener, CliError> {
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    bind().map_err(|cause| CliError::Listen { address, cause })
}
