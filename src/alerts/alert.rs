//! What an alert says.

use serde::Serialize;
use serde_json::{Value, json};

use crate::money::Usd;

/// An event that the webhook is told of.
#[derive(Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Alert {
    Budget(BudgetAlert),
    BreakerOpened { upstream: String },
    BreakerClosed { upstream: String },
}

/// The alert that spend has reached a percentage of a budget.
#[derive(Debug, Default, Serialize)]
pub struct BudgetAlert {
    /// For a key's budget, its name. `None` for a tag's.
    pub owner: Option<String>,
    pub session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    /// The day, week or month of the budget of a key or a tag.
    pub period: Option<String>,
    pub percent: u8,
    pub spend_usd: Usd,
    pub budget_usd: Usd,
}

impl Alert {
    /// The key by which duplicates are found. The same in every process and after a restart.
    pub(super) fn id(&self) -> String {
        let id = match self {
            Self::Budget(BudgetAlert {
                owner, session, tag, period, percent, budget_usd, ..
            }) => {
                json!([owner.as_ref().or(tag.as_ref()), session, period, budget_usd, percent])
            }
            Self::BreakerOpened { upstream } | Self::BreakerClosed { upstream } => {
                json!(["breaker", upstream])
            }
        };
        id.to_string()
    }

    pub(super) fn body(&self) -> Value {
        let mut body = json!(self);
        // Slack would take a session named `<!channel>` for a mention.
        let text = self.text().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        body["text"] = format!("steadygate: {text}").into();
        body
    }

    fn text(&self) -> String {
        match self {
            Self::BreakerOpened { upstream } => {
                format!("the breaker of upstream {upstream} is open: it keeps failing.")
            }
            Self::BreakerClosed { upstream } => {
                format!("the breaker of upstream {upstream} is closed: it answers again.")
            }
            Self::Budget(BudgetAlert {
                owner,
                session,
                tag,
                period,
                percent,
                spend_usd,
                budget_usd,
            }) => {
                let owner = owner.as_deref().unwrap_or_default();
                let subject = match (session, tag) {
                    (Some(id), _) => format!("session {id} (owner {owner})"),
                    (None, Some(tag)) => format!("tag {tag}"),
                    (None, None) => format!("key {owner}"),
                };
                let period = period.as_ref().map(|it| format!(" for {it}")).unwrap_or_default();
                let effect = if *percent < 100 { "" } else { " Its calls are refused." };
                let spend = spend_usd.brief();
                format!(
                    "{subject} has reached {percent}% of its budget{period}: {spend} of ${budget_usd}.{effect}"
                )
            }
        }
    }
}
