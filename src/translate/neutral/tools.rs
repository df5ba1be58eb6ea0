//! The tools of a request. Upstream each is a plain function with a short, flat name.

use std::collections::{HashMap, HashSet};

use super::untranslatable::Untranslatable;
use crate::digest;
use crate::translate::call_ids::is_plain;
use crate::translate::json::{Escaped, JsonNode, object};
use crate::wire::Json;

/// OpenAI's limit, which is the lowest.
const MAX_NAME_LEN: usize = 64;

/// Bounds on memory, since each tool of a namespace has a copy of that name.
const MAX_CLIENTS_NAME_LEN: usize = 256;
const MAX_TOOLS: usize = 10_000;

/// Each level of a schema is read again, and OpenAI takes none so deep as strict.
const MAX_STRICT_DEPTH: usize = 16;

/// A tool's name as the client knows it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ToolName {
    pub namespace: Option<String>,
    pub name: String,
}

/// The form in which the client expects a tool's calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CallForm {
    #[default]
    Function,
    /// It takes raw text, which the model is asked to put in the argument `input`.
    Custom,
    /// The client's own search for more tools.
    Search,
}

/// A tool that the client runs.
#[derive(Debug, Default)]
pub struct Tool<'a> {
    pub name: ToolName,
    pub kind: CallForm,
    pub description: Escaped<'a>,
    pub schema: Json<'a>,
    pub is_strict: bool,
    /// It is offered only once a search has found it.
    pub is_deferred: bool,
}

/// All the tools that a request names.
#[derive(Debug, Default)]
pub struct Tools<'a> {
    declared: Vec<Tool<'a>>,
    /// The deferred ones that the history has found or called, in that order.
    revealed: Vec<ToolName>,
    /// The provider would have searched the deferred ones, so now the model needs them all.
    pub offers_deferred: bool,
}

/// Leads from the names that an upstream is given to the client's tools, and back.
#[derive(Debug, Default)]
pub struct ToolTable {
    by_sent_name: HashMap<String, (ToolName, CallForm)>,
    sent_names: HashMap<ToolName, String>,
    /// Of tools in a namespace. `None` where several have the same name.
    by_bare_name: HashMap<String, Option<String>>,
}

impl ToolName {
    pub fn of(name: Json<'_>) -> Self {
        Self::within(Json::default(), name)
    }

    pub fn within(namespace: Json<'_>, name: Json<'_>) -> Self {
        Self {
            namespace: namespace.name().filter(|it| !it.is_empty()).map(Into::into),
            name: name.name().unwrap_or_default().into_owned(),
        }
    }

    /// `NAMESPACE__NAME`, or a part of that and a hash where it is unfit or `is_taken`.
    fn flattened(&self, is_taken: impl Fn(&str) -> bool) -> String {
        let flat = match &self.namespace {
            Some(namespace) => format!("{namespace}__{}", self.name),
            None => self.name.clone(),
        };
        if is_plain(&flat) && flat.len() <= MAX_NAME_LEN && !is_taken(&flat) {
            return flat;
        }

        let parts = [self.namespace.as_deref().unwrap_or_default(), &self.name];
        let hash = format!("_{:08x}", digest::stable(&parts.map(str::as_bytes)) >> 32);
        let plain = flat.chars().map(|it| if it.is_ascii_alphanumeric() { it } else { '_' });
        plain.take(MAX_NAME_LEN - hash.len()).chain(hash.chars()).collect()
    }
}

impl<'a> Tool<'a> {
    /// A tool that takes raw text. A function cannot enforce its `grammar`, so the model is shown it.
    pub fn custom(name: ToolName, description: Json<'a>, grammar: Json<'a>) -> Self {
        let mut texts = vec![Escaped::of(description)];
        if grammar.is_string() {
            texts.extend([
                Escaped::plain("`input` must follow this grammar:"),
                Escaped::of(grammar),
            ]);
        }
        let description = Escaped::paragraphs(&texts).to_static();
        Self { name, kind: CallForm::Custom, description, ..Self::default() }
    }

    /// The arguments of a call that gave a custom tool this `input`.
    pub fn custom_arguments(input: Json<'_>) -> Escaped<'static> {
        Escaped::plain(&format!(r#"{{"input":"{}"}}"#, Escaped::of(input).as_str()))
    }

    pub fn description(&self) -> Option<&Escaped<'a>> {
        Some(&self.description).filter(|text| !text.is_empty())
    }

    /// Unlike Anthropic, OpenAI rejects a strict tool that has an optional property.
    pub fn is_strict_for_openai(&self) -> bool {
        self.is_strict && requires_all(self.schema, MAX_STRICT_DEPTH)
    }

    /// Its schema, which providers demand to be that of an object.
    pub fn parameters(&self) -> JsonNode<'a> {
        if self.kind == CallForm::Custom {
            let input = object! {"type": "string", "description": "The tool's raw input."};
            return object! {
                "type": "object",
                "properties": object! {"input": input},
                "required": vec!["input".into()],
            };
        }

        let [kind, properties] = self.schema.fields(["type", "properties"]);
        if kind.is_string() && properties.is_object() {
            return self.schema.into();
        }
        let properties = if properties.is_object() {
            properties.into()
        } else {
            object! {}
        };
        JsonNode::members_of(self.schema).with("type", "object").with("properties", properties)
    }
}

impl<'a> Tools<'a> {
    pub fn add(&mut self, tool: Tool<'a>) -> Result<(), Untranslatable> {
        let ToolName { namespace, name } = &tool.name;
        let name_len = namespace.as_ref().map_or(0, String::len) + name.len();
        if name_len > MAX_CLIENTS_NAME_LEN || self.declared.len() >= MAX_TOOLS {
            let problem = "is past the limit of 10,000 tools, or of 256 bytes for a name";
            return Err(Untranslatable::new("tools", problem));
        }
        self.declared.push(tool);
        Ok(())
    }

    pub fn reveal(&mut self, name: ToolName) {
        self.revealed.push(name);
    }

    /// What the model may call. Revealed tools come last, so that the start of the prompt stays.
    pub fn offered(&self) -> Vec<&Tool<'a>> {
        let by_name: HashMap<_, _> = self.declared.iter().map(|it| (&it.name, it)).collect();
        let at_once = self.declared.iter().filter(|it| !it.is_deferred || self.offers_deferred);
        let revealed = self.revealed.iter().filter_map(|name| by_name.get(name).copied());

        let mut seen = HashSet::new();
        at_once.chain(revealed).filter(|tool| seen.insert(&tool.name)).collect()
    }

    pub fn table(&self) -> ToolTable {
        let mut table = ToolTable::default();
        for Tool { name, kind, .. } in &self.declared {
            if table.sent_names.contains_key(name) {
                continue;
            }

            let sent = name.flattened(|flat| table.by_sent_name.contains_key(flat));
            if name.namespace.is_some() {
                let bare = table.by_bare_name.entry(name.name.clone());
                bare.and_modify(|it| *it = None).or_insert_with(|| Some(sent.clone()));
            }
            table.by_sent_name.insert(sent.clone(), (name.clone(), *kind));
            table.sent_names.insert(name.clone(), sent);
        }
        table
    }
}

impl ToolTable {
    pub fn is_empty(&self) -> bool {
        self.sent_names.is_empty()
    }

    /// The name to send. A history may name a tool that is gone, or leave out its namespace.
    pub fn sent_name(&self, tool: &ToolName) -> String {
        let by_bare_name = || self.by_bare_name.get(&tool.name)?.as_ref();
        let known = self.sent_names.get(tool);
        let known = known.or_else(|| by_bare_name().filter(|_| tool.namespace.is_none()));
        known.cloned().unwrap_or_else(|| tool.flattened(|_| false))
    }

    /// The tool that a model means. Prompts name tools without their namespace, and so do models.
    pub fn called(&self, name: &str) -> (ToolName, CallForm) {
        let by_bare_name = || self.by_sent_name.get(self.by_bare_name.get(name)?.as_ref()?);
        let unknown = || (ToolName { namespace: None, name: name.to_owned() }, CallForm::Function);
        self.by_sent_name.get(name).or_else(by_bare_name).cloned().unwrap_or_else(unknown)
    }
}

fn requires_all(schema: Json<'_>, depth: usize) -> bool {
    let Some(depth) = depth.checked_sub(1) else { return false };
    let [properties, required] = schema.fields(["properties", "required"]);

    let mut required_names = HashSet::new();
    required.for_each_item(|name| required_names.extend(name.name()));
    let mut holds = true;
    properties.for_each_member(|name, _| holds &= required_names.contains(name));

    let mut check = |inner: Json<'_>| {
        holds = holds && (!inner.is_object() || requires_all(inner, depth));
    };
    schema.for_each_member(|key, value| match key {
        "items" => check(value),
        "properties" | "$defs" | "definitions" => value.for_each_member(|_, inner| check(inner)),
        "anyOf" | "oneOf" | "allOf" => value.for_each_item(&mut check),
        _ => {}
    });
    holds
}
