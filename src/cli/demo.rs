//! `steadygate demo`

mod rig;
mod scenarios;
mod table;

use std::collections::{BTreeSet, HashMap};
use std::io::{self, IsTerminal, Write};
use std::net::{Ipv4Addr, SocketAddr};

use futures_util::{StreamExt, stream};
use rig::DemoRig;
use scenarios::Scenario;
use tokio_util::sync::CancellationToken;

use super::node::{self, Node};
use super::reports::diagnosis_text;
use super::{CliError, serve};
use crate::access::Audience;
use crate::admin::{self, AdminSources};
use crate::config::{Config, Overrides};
use crate::gateway;
use crate::ledger::queries;
use crate::ledger::{ChangeSource, Key, Ledger, Store, Tags};
use crate::manage::keys::KeyManager;
use crate::money::Usd;
use crate::reports;
use crate::units::ConfigDuration;
use crate::upstream::UpstreamSettings;

const NOTICE: &str = "This is the demo: the calls were real, but their upstream was simulated, and no money was spent.";

/// Runs the demo. Of the settings it takes only `--listen`, so it touches none of the user's data.
pub async fn run(overrides: &Overrides) -> Result<(), CliError> {
    let folder = tempfile::Builder::new().prefix("steadygate-demo-").tempdir()?;
    let rig = DemoRig::start()?;
    let mut config = Config { data_dir: folder.path().to_owned(), ..Config::default() };
    config.upstreams.push(UpstreamSettings::of_demo(rig.url().parse().map_err(CliError::Message)?));
    config.timeouts.shutdown = ConfigDuration::secs(0);

    let listener = node::listen(overrides.listen()?.unwrap_or((Ipv4Addr::LOCALHOST, 0).into()))?;
    let address = listener.local_addr()?;
    let node = Box::pin(Node::start(&config, address, Audience::Forwarding, None)).await?;

    let finished = CancellationToken::new();
    let draining = CancellationToken::new();
    let stop = stream::select(
        serve::stop_signals()?,
        stream::once(finished.cancelled()).chain(stream::pending()),
    );
    let routes =
        admin::routes(AdminSources { notice: Some(NOTICE), ..node.admin(draining.clone()) });
    let serving = gateway::serve(listener, routes, node.gateway.clone(), stop, draining.clone());
    let comparing = async {
        let stays_up = draining
            .run_until_cancelled(compare(&rig, serve::reachable(address), &node.ledger))
            .await;
        if !matches!(stays_up, Some(Ok(true))) {
            finished.cancel();
        }
        stays_up
    };

    let ((), stays_up) = tokio::join!(serving, Box::pin(comparing));
    node.stop().await?;
    stays_up.transpose().map(drop)
}

/// Runs the scenarios directly and through the gateway, and prints the comparison. Returns whether
/// the dashboard should stay up.
async fn compare(rig: &DemoRig, gateway: SocketAddr, ledger: &Ledger) -> Result<bool, CliError> {
    let scenarios = scenarios::all();
    let mut out = io::stdout();
    writeln!(
        out,
        "The upstream is simulated: it runs on this machine, fails by a script, and makes up its token counts.\n\
        No key is needed, and nothing leaves this machine. The agents are scripted too, and do not retry.\n\n\
        Playing {} agent runs directly against it …",
        scenarios.len()
    )?;

    let directly =
        rig.run_all(&scenarios, rig.address(), &vec!["none".to_owned(); scenarios.len()]).await;

    writeln!(out, "Playing them again through steadygate, with the same failures …\n")?;
    let keys = make_keys(&scenarios, &ledger.synced_store().await?).await?;
    let through = rig.run_all(&scenarios, gateway, &keys).await;
    writeln!(
        out,
        "{}\n",
        table::side_by_side(&scenarios, &directly, &through, &ledger.synced_store().await?).await?
    )?;

    if let Some(stuck) = scenarios.iter().find(|scenario| scenario.is_stuck) {
        let store = ledger.synced_store().await?;
        let explained =
            reports::why(&store, queries::session(&store, stuck.session, stuck.owner.0).await?)
                .await?;
        writeln!(out, "$ steadygate why {}\n{}\n", stuck.session, diagnosis_text(&explained))?;
    }

    if out.is_terminal() {
        writeln!(
            out,
            "The dashboard has every call: http://{gateway}/admin/\nCtrl-C stops it, and removes the demo's store."
        )?;
    } else {
        writeln!(out, "On a terminal, the demo now leaves its dashboard up.")?;
    }
    Ok(out.is_terminal())
}

/// Creates the owners' keys, and returns one secret for each scenario.
async fn make_keys(scenarios: &[Scenario], store: &Store) -> Result<Vec<String>, CliError> {
    let keys = KeyManager { store, via: ChangeSource::Cli };
    let mut secrets = HashMap::new();
    for (name, team) in scenarios.iter().map(|it| it.owner).collect::<BTreeSet<_>>() {
        let set_terms = |key: &mut Key| {
            key.budget_usd = Some(Usd::from_nanos(5_000_000_000));
            key.tags = Tags::from([("team".to_owned(), team.to_owned())]);
            Ok(())
        };
        secrets.insert(name, keys.create(name, set_terms, |_| Ok(())).await?.secret);
    }
    Ok(scenarios.iter().filter_map(|it| secrets.get(it.owner.0).cloned()).collect())
}
