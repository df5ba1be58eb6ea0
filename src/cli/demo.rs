//! `steadygate demo`

mod plays;
mod stage;
mod table;

use std::io::{self, IsTerminal, Write};
use std::net::{Ipv4Addr, SocketAddr};

use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use plays::Scenario;
use stage::DemoRig;
use tokio_util::sync::CancellationToken;

use super::node::{self, Node};
use super::{CliError, serve};
use crate::access::{Audience, secret};
use crate::admin::{self, AdminSources};
use crate::config::{Config, Overrides};
use crate::gateway;
use crate::ledger::queries;
use crate::ledger::{Key, Ledger, Store, Tags};
use crate::money::Usd;
use crate::units::ConfigDuration;
use crate::upstream::UpstreamSettings;

const NOTICE: &str = "This is the demo: the calls were real, but their upstream was simulated, and no money was spent.";

/// Of the settings it takes only `--listen`, so that it touches nothing of the user's.
pub async fn run(overrides: &Overrides) -> Result<(), CliError> {
    let (folder, stage) =
        (tempfile::Builder::new().prefix("steadygate-demo-").tempdir()?, DemoRig::start()?);
    let mut config = Config { data_dir: folder.path().to_owned(), ..Config::default() };
    config.upstreams.push(UpstreamSettings::of_demo(stage.url().parse().map_err(CliError::Usage)?));
    config.timeouts.shutdown = ConfigDuration::secs(0);
    let listener = node::listen(overrides.listen()?.unwrap_or((Ipv4Addr::LOCALHOST, 0).into()))?;
    let address = listener.local_addr()?;
    let node = Node::start(&config, address, Audience::Forwarding, None).await?;

    let (is_over, draining) = (CancellationToken::new(), CancellationToken::new());
    let stop = stream::select(
        serve::stop_signals()?,
        stream::once(is_over.cancelled()).chain(stream::pending()),
    );
    let routes =
        admin::routes(AdminSources { notice: Some(NOTICE), ..node.admin(draining.clone()) });
    let serving = gateway::serve(listener, routes, node.gateway.clone(), stop, draining.clone());
    let showing = async {
        let shown = draining
            .run_until_cancelled(show(&stage, serve::reachable(address), &node.ledger))
            .await;
        if !matches!(shown, Some(Ok(true))) {
            is_over.cancel();
        }
        shown
    };
    let ((), shown) = tokio::join!(serving, Box::pin(showing));
    node.stop().await?;
    shown.transpose().map(drop)
}

/// True if the dashboard is to stay up.
async fn show(stage: &DemoRig, gateway: SocketAddr, ledger: &Ledger) -> Result<bool, CliError> {
    let (plays, mut out) = (plays::all(), io::stdout());
    writeln!(
        out,
        "The upstream is simulated: it runs on this machine, fails by a script, and makes up its token counts.\n\
        No key is needed, and nothing leaves this machine. The agents are scripted too, and do not retry.\n\n\
        Playing {} agent runs directly against it …",
        plays.len()
    )?;
    let directly = stage.play(&plays, stage.address(), &vec!["none".to_owned(); plays.len()]).await;
    writeln!(out, "Playing them again through steadygate, with the same failures …\n")?;
    let keys = make_keys(&plays, &ledger.read().await?).await?;
    let through = stage.play(&plays, gateway, &keys).await;
    writeln!(
        out,
        "{}\n",
        table::side_by_side(&plays, &directly, &through, &ledger.read().await?).await?
    )?;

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

/// A secret for each play, of its owner's key.
async fn make_keys(plays: &[Scenario], store: &Store) -> Result<Vec<String>, CliError> {
    let (salt, mut edit, mut secrets) =
        (store.salt().await?, queries::edit_keys(&store).await?, Vec::new());
    for play in plays {
        let (name, team) = play.owner;
        let key = Key {
            name: name.to_owned(),
            budget_usd: Some(Usd::from_nanos(5_000_000_000)),
            tags: Tags::from([("team".to_owned(), team.to_owned())]),
            created_at: Timestamp::now(),
            ..Key::default()
        };
        let secret = secret::generate()?;
        edit.save(&key).await?;
        edit.replace_secret(name, &secret::hash(&salt, secret.as_bytes()), Timestamp::MAX).await?;
        secrets.push(secret);
    }
    edit.commit().await?;
    Ok(secrets)
}
