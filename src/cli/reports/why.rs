//! `steadygate why`

use std::io::{self, Write};

use crate::capture::CaptureFolder;
use crate::cli::CliError;
use crate::cli::store::with_store;
use crate::config::Config;
use crate::reports::{self, SessionDiagnosis};

/// The arguments of `steadygate why`.
#[derive(Debug, clap::Args)]
pub struct WhyArgs {
    /// The session's id, as `steadygate sessions` lists it
    session: String,
    /// Whose it is, if several owners have a session of that id
    #[arg(long, visible_alias = "key")]
    owner: Option<String>,
    /// How to print it
    #[arg(long, default_value = "text", ignore_case = true)]
    format: WhyFormat,
}

/// The output format of a session's diagnosis.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum WhyFormat {
    Text,
    Json,
}

pub async fn why(args: &WhyArgs, config: &Config) -> Result<(), CliError> {
    with_store(config, async |store| {
        let session =
            reports::find_session(store, args.session.trim(), args.owner.as_deref()).await?;
        let diagnosis =
            reports::why(store, session.with_default_cap(config.budget.default_cap())).await?;

        let text = match args.format {
            WhyFormat::Json => {
                serde_json::to_string_pretty(&diagnosis).map_err(io::Error::other)?
            }
            WhyFormat::Text => diagnosis_text(&with_capture_hint(diagnosis, config)),
        };
        Ok(writeln!(io::stdout(), "{text}")?)
    })
    .await
}

pub fn diagnosis_text(diagnosis: &SessionDiagnosis) -> String {
    let session = &diagnosis.facts.session;
    let next = if diagnosis.next.is_empty() {
        "nothing needs doing.".to_owned()
    } else {
        diagnosis.next.join("\n      ")
    };
    format!(
        "Session {} of {}\n\n{}\n\nNext: {next}",
        session.id,
        session.owner,
        diagnosis.story.join("\n\n")
    )
}

fn with_capture_hint(mut diagnosis: SessionDiagnosis, config: &Config) -> SessionDiagnosis {
    let captures = CaptureFolder::in_data_dir(&config.data_dir);
    if let Some(call) = diagnosis.facts.last_call.as_ref().filter(|call| captures.has(&call.id)) {
        diagnosis.next.retain(|step| step != reports::CAPTURE_ADVICE);
        diagnosis.next.push(format!("To read its last call, run `steadygate show {}`.", call.id));
    }
    diagnosis
}
