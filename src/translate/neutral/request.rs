//! A request in no dialect. It borrows its text from the client's body.

use strum::{EnumString, IntoStaticStr, VariantArray};

use super::content::Content;
use super::history::{AssistantPart, NeutralHistory};
use super::tools::{Tool, ToolName, ToolTable, Tools};
use super::untranslatable::{DroppedFields, Untranslatable};
use crate::translate::envelope;
use crate::translate::json::{Escaped, JsonNode, object};
use crate::wire::Json;

const COMPACTION_PROMPT: &str = "The conversation above is about to be replaced by your summary of \
    it. Write that summary now, and call no tool. Give all that is needed to go on with the work: \
    what the user asked for and ruled out, what has been done and found, which files and commands \
    matter, and what is left to do.";

/// All that a request asks for, as far as it can cross between dialects.
#[derive(Debug, Default)]
pub struct NeutralRequest<'a> {
    pub history: NeutralHistory<'a>,
    pub tools: Tools<'a>,
    /// Made of `tools` by [`Self::finish`].
    pub tool_table: ToolTable,
    pub tool_choice: Option<ToolChoice>,
    pub allows_one_call_only: bool,
    pub format: Option<OutputFormat<'a>>,
    pub effort: Option<Effort>,
    pub output_limit: Option<u64>,
    pub temperature: Json<'a>,
    pub top_p: Json<'a>,
    /// The stop sequences, and the client's name for that field.
    pub stop: Option<(&'static str, Vec<Json<'a>>)>,
    pub cache_key: Json<'a>,
    pub streamed: bool,
    /// Whether a chat client wants the usage at the end of its stream.
    pub wants_usage: bool,
    pub compaction: Option<Compaction>,
    pub dropped: DroppedFields,
    /// The provider whose reasoning is kept.
    origin: &'a str,
}

/// Whether the model must call a tool, and which.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ToolChoice {
    Auto,
    None,
    Any,
    Only(ToolName),
}

/// The JSON that an answer must be.
#[derive(Clone, Copy, Debug)]
pub enum OutputFormat<'a> {
    AnyObject,
    Schema { schema: Json<'a>, name: Json<'a>, description: Json<'a>, is_strict: bool },
}

/// How much the model is to reason.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

/// The two ways in which a client asks for its history to be summarised.
#[derive(Clone, Debug)]
pub enum Compaction {
    /// By a last item in an ordinary request.
    Triggered,
    /// On a route of its own, whose answer repeats the user's texts.
    OnOwnRoute { user_texts: Vec<Escaped<'static>> },
}

impl<'a> NeutralRequest<'a> {
    /// An empty request for the provider that envelopes call `origin`.
    pub fn for_origin(origin: &'a str) -> Self {
        Self { origin, ..Self::default() }
    }

    /// Adds earlier reasoning if its `envelope` is from this provider, and otherwise drops the `field`.
    pub fn add_reasoning(&mut self, field: &str, text: Escaped<'a>, envelope: Json<'a>) {
        match envelope::open(envelope, self.origin) {
            Some(state) => self.history.add_assistant(AssistantPart::Reasoning { text, state }),
            None => self.dropped.add(field),
        }
    }

    pub fn add_call(&mut self, id: Json<'a>, tool: ToolName, arguments: Escaped<'a>) {
        self.tools.reveal(tool.clone());
        self.history.add_call(id, tool, arguments);
    }

    pub fn set_effort(&mut self, field: &str, effort: Json<'_>) {
        match effort.text().and_then(|name| name.parse().ok()) {
            Some(effort) => self.effort = Some(effort),
            None => self.dropped.add_if_set(field, effort),
        }
    }

    /// `sequences` is one string, or a list of them.
    pub fn set_stop(&mut self, field: &'static str, sequences: Json<'a>) {
        let mut list = Vec::from_iter(sequences.is_string().then_some(sequences));
        sequences.for_each_item(|sequence| list.push(sequence));
        self.stop = (!list.is_empty()).then_some((field, list));
    }

    /// Settles what depends on the whole request, once that has been read.
    pub fn finish(&mut self) -> Result<(), Untranslatable> {
        if self.compaction.is_some() {
            self.history.add_user(Content::plain(COMPACTION_PROMPT));
            self.tool_choice = Some(ToolChoice::None);
            self.format = None;
        }
        self.history.finish();
        if let Some(ToolChoice::Only(tool)) = &self.tool_choice {
            self.tools.reveal(tool.clone());
        }
        self.tool_table = self.tools.table();

        let offered = self.tools.offered();
        let can_obey = match &self.tool_choice {
            Some(ToolChoice::Only(tool)) => offered.iter().any(|it| it.name.name == tool.name),
            Some(ToolChoice::Any) => !offered.is_empty(),
            _ => true,
        };
        if !can_obey {
            return Err(Untranslatable::new(
                "tool_choice",
                "demands a tool that cannot be offered",
            ));
        }

        // Providers reject a choice without tools to choose from.
        if offered.is_empty() {
            self.tool_choice = None;
            self.allows_one_call_only = false;
        }
        Ok(())
    }

    pub fn stop_sequences(&self) -> JsonNode<'a> {
        let sequences = self.stop.iter().flat_map(|(_, sequences)| sequences);
        JsonNode::some(sequences.map(|sequence| (*sequence).into()).collect())
    }

    pub fn forces_a_call(&self) -> bool {
        matches!(self.tool_choice, Some(ToolChoice::Any | ToolChoice::Only(_)))
    }

    /// The tools to offer, each with the name to send.
    pub fn named_tools(&self) -> impl Iterator<Item = (String, &Tool<'a>)> {
        self.tools.offered().into_iter().map(|it| (self.tool_table.sent_name(&it.name), it))
    }
}

impl ToolChoice {
    /// Of the words that both of OpenAI's APIs use.
    pub fn of_word(word: &str) -> Option<Self> {
        match word {
            "auto" => Some(Self::Auto),
            "none" => Some(Self::None),
            "required" | "any" => Some(Self::Any),
            _ => None,
        }
    }
}

impl<'a> OutputFormat<'a> {
    /// Of a bare schema. It is not strict, since OpenAI would then reject any optional property.
    pub fn of_schema(schema: Json<'a>) -> Self {
        Self::Schema {
            schema,
            name: Json::default(),
            description: Json::default(),
            is_strict: false,
        }
    }

    /// The schema with its name, as both of OpenAI's APIs take it. `None` if there is none.
    pub fn openai_details(self) -> Option<JsonNode<'a>> {
        let Self::Schema { schema, name, description, is_strict } = self else { return None };
        Some(object! {
            "name": if name.is_string() { name.word() } else { "output" },
            "description": description.is_string().then_some(description),
            "strict": is_strict,
            "schema": schema,
        })
    }

    /// Reads the format of one of OpenAI's APIs. `details` is the object that holds the schema.
    pub fn of_openai(
        field: &str,
        kind: Json<'_>,
        details: Json<'a>,
    ) -> Result<Option<Self>, Untranslatable> {
        let [schema, name, description, strict] =
            details.fields(["schema", "name", "description", "strict"]);
        match kind.word() {
            "" | "text" => Ok(None),
            "json_object" => Ok(Some(Self::AnyObject)),
            "json_schema" => {
                Ok(Some(Self::Schema { schema, name, description, is_strict: strict.is_true() }))
            }
            _ => Err(Untranslatable::no_counterpart(field)),
        }
    }
}

impl Effort {
    pub fn name(self) -> &'static str {
        self.into()
    }
}
