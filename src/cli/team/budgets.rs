//! `steadygate budgets`

use serde_json::json;

use super::{FormatFlag, spend_cell};
use crate::cli::store::open_store;
use crate::cli::{CliError, examples, print_stderr};
use crate::config::Config;
use crate::ledger::{BudgetSummary, ChangeSource, Period, Store, queries};
use crate::manage::budgets::{self, parse_tag};
use crate::reports::{brief, plain_table};
use crate::units::Cap;

const HEADER: [&str; 6] = ["tag", "period (UTC)", "spend", "budget", "left", "until"];

/// The subcommands of `steadygate budgets`.
#[derive(Debug, clap::Subcommand)]
pub enum BudgetsCommand {
    /// Cap what all calls with a tag may spend together in a period
    #[command(after_help = examples::BUDGETS_SET)]
    Set {
        #[arg(value_name = "NAME=VALUE", value_parser = parse_tag)]
        tag: String,
        usd: Cap,
        /// The budget's period, in UTC [default for a new budget: month]
        #[arg(long, ignore_case = true)]
        period: Option<Period>,
    },
    /// Remove a tag's budget
    #[command(after_help = examples::BUDGETS_REMOVE)]
    Remove {
        #[arg(value_name = "NAME=VALUE", value_parser = parse_tag)]
        tag: String,
    },
    /// Show the tags' budgets, and their spend in this period
    #[command(after_help = examples::BUDGETS_LIST)]
    List(FormatFlag),
}

pub async fn run(command: BudgetsCommand, config: &Config) -> Result<(), CliError> {
    let store = match command {
        BudgetsCommand::Set { .. } => config.store().create().await?,
        _ => open_store(config).await?,
    };
    let result = run_on(&store, command, config).await;
    store.close().await;
    result
}

async fn run_on(store: &Store, command: BudgetsCommand, config: &Config) -> Result<(), CliError> {
    match command {
        BudgetsCommand::Set { tag, usd: Cap(usd), period } => {
            let set = budgets::set(store, &tag, usd, period, ChangeSource::Cli).await?;
            print_stderr(&format_args!(
                "{tag} may spend ${usd} a {}, and has spent {} {}. The budget is in {}.",
                <&str>::from(set.budget.period),
                spend_cell(set.spend_usd, set.unpriced_requests),
                set.budget.period.current(),
                config.store()
            ));
        }
        BudgetsCommand::Remove { tag } => {
            budgets::remove(store, &tag, ChangeSource::Cli).await?;
            print_stderr(&format_args!("the budget of {tag} is removed"));
        }
        BudgetsCommand::List(format) => {
            let budgets = queries::tag_budgets(store).await?;
            format.print(&json!({"budgets": budgets}), || {
                if budgets.is_empty() {
                    return "No tag has a budget. `steadygate budgets set team=NAME USD` gives it one.".to_owned();
                }
                plain_table(&HEADER, budgets.iter().map(cells), |column| (2..=4).contains(&column))
            })?;
        }
    }
    Ok(())
}

fn cells(summary: &BudgetSummary) -> Vec<String> {
    let BudgetSummary { budget, spend_usd, left_usd, unpriced_requests, until } = summary;
    vec![
        budget.subject.name().to_owned(),
        <&str>::from(budget.period).to_owned(),
        spend_cell(*spend_usd, *unpriced_requests),
        format!("${}", budget.budget_usd),
        brief(*left_usd),
        until.to_string(),
    ]
}
