//! The ways in which a request can choose a model, besides its `model`.

use crate::wire::json::{self, Json};

/// A model's name is cut to this length.
pub const MAX_MODEL_LEN: usize = 256;

/// Routers keep adding fields, so any name with one of these words counts.
const CHOOSING_WORDS: [&str; 8] =
    ["model", "models", "deployment", "engine", "fallback", "fallbacks", "preset", "router"];

/// These hold a router's settings, or further fields, or send the call elsewhere.
const CHOOSING_NAMES: [&str; 9] = [
    "api_base",
    "azure",
    "base_url",
    "custom_llm_provider",
    "extra_body",
    "litellm_params",
    "prompt_id",
    "user_config",
    "x-portkey-config",
];

/// What a body says of models, besides its `model`.
#[derive(Debug, Default)]
pub struct ModelChoices {
    /// The first member that may let the upstream use any model.
    pub open_field: Option<String>,
    /// The models that its tools run, such as an advisor.
    pub of_tools: Vec<String>,
}

impl ModelChoices {
    /// Nothing, for a body that is not a JSON object.
    pub fn of(body: &[u8]) -> Self {
        let mut choices = Self::default();
        let document = str::from_utf8(body).ok();
        let Some(object) = document.and_then(Json::parse).filter(|it| it.is_object()) else {
            return choices;
        };
        if !json::has_distinct_keys(object.raw()) {
            choices.open_field = Some("a repeated top-level key".to_owned());
            return choices;
        }

        object.for_each_member(|name, value| {
            if name.eq_ignore_ascii_case("tools") {
                value.for_each_item(|tool| {
                    choices.of_tools.extend(tool.get("model").name().map(Into::into));
                });
            } else if name != "model" && !value.is_null_or_absent() && can_choose_model(name) {
                choices.open_field.get_or_insert_with(|| format!("the field {name:?}"));
            }
        });
        choices
    }
}

/// Whether a member, a parameter or a header of this name may choose the model.
pub fn can_choose_model(name: &str) -> bool {
    [name.to_lowercase(), in_snake_case(name)].iter().any(|name| {
        let mut words = name.split(|letter: char| !letter.is_alphabetic());
        CHOOSING_NAMES.contains(&&**name) || words.any(|word| CHOOSING_WORDS.contains(&word))
    })
}

/// Whether a `model` may be a list: it has a comma, or so many bytes that its end was not read.
pub fn may_list_models(model: &str) -> bool {
    model.contains(',') || model.len() + char::MAX.len_utf8() > MAX_MODEL_LEN
}

fn in_snake_case(name: &str) -> String {
    let mut snake = String::with_capacity(name.len());
    let mut follows_lowercase = false;
    for letter in name.chars() {
        if follows_lowercase && letter.is_uppercase() {
            snake.push('_');
        }
        follows_lowercase = letter.is_lowercase();
        snake.extend(letter.to_lowercase());
    }
    snake
}
