//! `steadygate why`

use std::io::{self, Write};

use crate::capture::CaptureFolder;
use crate::cli::CliError;
use crate::cli::store::with_store;
use crate::config::Config;
use crate::reports::{self, SessionStory};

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
    format: StoryFormat,
}

/// The output format of a session's story.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum StoryFormat {
    Text,
    Json,
}

pub async fn why(args: &WhyArgs, config: &Config) -> Result<(), CliError> {
    with_store(config, async |store| {
        let session =
            reports::find_session(store, args.session.trim(), args.owner.as_deref()).await?;
        let story =
            reports::why(store, session.with_default_cap(config.budget.default_cap())).await?;

        let text = match args.format {
            StoryFormat::Json => serde_json::to_string_pretty(&story).map_err(io::Error::other)?,
            StoryFormat::Text => story_text(&with_capture_hint(story, config)),
        };
        Ok(writeln!(io::stdout(), "{text}")?)
    })
    .await
}

pub fn story_text(story: &SessionStory) -> String {
    let session = &story.facts.session;
    let next = if story.next.is_empty() {
        "nothing needs doing.".to_owned()
    } else {
        story.next.join("\n      ")
    };
    format!(
        "Session {} of {}\n\n{}\n\nNext: {next}",
        session.id,
        session.owner,
        story.story.join("\n\n")
    )
}

fn with_capture_hint(mut story: SessionStory, config: &Config) -> SessionStory {
    let captures = CaptureFolder::in_data_dir(&config.data_dir);
    if let Some(call) = story.facts.last_call.as_ref().filter(|call| captures.has(&call.id)) {
        story.next.retain(|step| step != reports::CAPTURE_ADVICE);
        story.next.push(format!("To read its last call, run `steadygate show {}`.", call.id));
    }
    story
}
