//! A request to a media route, whose body is JSON or a form.

use std::borrow::Cow;
use std::ops::Range;

use bytes::Bytes;

use super::form::{self, FormField};
use super::route::{MediaKind, MediaRoute};
use crate::text::start_of;
use crate::wire::json::{self, Json};
use crate::wire::request::{MAX_MODEL_LEN, RequestedUsage, can_choose_model, may_list_models};
use crate::wire::usage::{Quantity, estimate_tokens};

/// Speech is seldom stored in less than 32 kbit/s, so a length worked out by this is rather too long.
const AUDIO_BYTES_A_SECOND: usize = 4000;

/// The most that each is billed as, by a model that has tokens.
const TOKENS_AN_IMAGE: u32 = 8000;
const TOKENS_A_SECOND: u32 = 20;
const TOKENS_A_CHARACTER: u32 = 2;

/// OpenAI's moderation, which is also what a request without a model gets.
const FREE_MODERATION: [&str; 2] = ["omni-moderation", "text-moderation"];

/// What is known of a request to a media route, with its body.
#[derive(Debug)]
pub struct MediaRequest {
    pub route: &'static MediaRoute,
    /// Empty if the request names none.
    pub model: String,
    pub is_form: bool,
    pub streamed: bool,
    /// A field that may let the upstream use another model.
    pub open_field: Option<String>,
    /// What it will be billed for, as far as the request shows.
    pub quantity: Quantity,
    body: Bytes,
    model_at: Option<Range<usize>>,
}

impl MediaRequest {
    /// `None` unless the body is a JSON object or a form, and leaves no doubt about its model and its size.
    pub fn read(route: &'static MediaRoute, content_type: &str, body: &Bytes) -> Option<Self> {
        let (fields, is_form) = match form::boundary(content_type) {
            Some(boundary) => {
                (form::fields(body, boundary)?.iter().map(Field::of_form).collect(), true)
            }
            None => (Field::all_in_json(str::from_utf8(body).ok()?)?, false),
        };
        let find = |name| fields.iter().find(|field| field.name == name);
        let text = |name| find(name).map(|field| field.text(is_form)).unwrap_or_default();
        let is_repeated =
            |name| fields.iter().filter(|field| field.name.eq_ignore_ascii_case(name)).count() > 1;
        if ["model", "n", "input"].into_iter().any(is_repeated) {
            return None;
        }

        let count = |len: usize| u32::try_from(len).unwrap_or(u32::MAX);
        let quantity = match route.kind {
            MediaKind::Images => Quantity::Images(match text("n").trim() {
                "" => 1,
                number => Json::unchecked(number).count()?.max(1),
            }),
            MediaKind::Speech => Quantity::Characters(count(text("input").chars().count())),
            MediaKind::Transcription => {
                Quantity::Seconds(count(body.len().div_ceil(AUDIO_BYTES_A_SECOND)))
            }
            MediaKind::Moderation | MediaKind::Rerank => Quantity::Queries(1),
        };
        let open_field = fields.iter().find(|it| it.name != "model" && can_choose_model(&it.name));
        Some(Self {
            route,
            model: start_of(&text("model"), MAX_MODEL_LEN).to_owned(),
            is_form,
            streamed: text("stream").eq_ignore_ascii_case("true") || text("stream_format") == "sse",
            open_field: open_field.map(|field| start_of(&field.name, MAX_MODEL_LEN).to_owned()),
            quantity,
            model_at: find("model").map(|field| {
                let start = field.raw.as_ptr().addr() - body.as_ptr().addr();
                start..start + field.raw.len()
            }),
            body: body.clone(),
        })
    }

    pub fn names_other_models(&self) -> bool {
        may_list_models(&self.model)
    }

    pub fn is_free(&self) -> bool {
        let is_free =
            |name: &&str| self.model.rsplit('/').next().is_some_and(|it| it.starts_with(name));
        self.route.kind == MediaKind::Moderation
            && (self.model.is_empty() || FREE_MODERATION.iter().any(is_free))
    }

    pub fn requested_usage(&self) -> RequestedUsage {
        let of_text = estimate_tokens(self.body.len());
        let (input_tokens, output) = match self.quantity {
            Quantity::Images(_) => (TOKENS_AN_IMAGE.into(), TOKENS_AN_IMAGE),
            Quantity::Characters(count) => (of_text, count.saturating_mul(TOKENS_A_CHARACTER)),
            Quantity::Seconds(count) => (
                u64::from(count) * u64::from(TOKENS_A_SECOND),
                count.saturating_mul(TOKENS_A_SECOND),
            ),
            Quantity::Queries(_) => (of_text, 0),
        };
        RequestedUsage {
            input_tokens,
            output_limit: Some(output),
            answers: if let Quantity::Images(count) = self.quantity { count } else { 1 },
            quantity: Some(self.quantity),
            ..RequestedUsage::default()
        }
    }

    /// The body, with `model` in place of its own.
    pub fn pieces(&self, model: &str) -> Vec<Bytes> {
        let Some(at) = self.model_at.clone().filter(|_| model != self.model) else {
            return vec![self.body.clone()];
        };
        let name =
            if self.is_form { model.to_owned() } else { serde_json::json!(model).to_string() };
        vec![self.body.slice(..at.start), name.into(), self.body.slice(at.end..)]
    }
}

/// A member of a JSON object that is not null, or a field of a form.
struct Field<'a> {
    name: String,
    /// As it stands in the body.
    raw: &'a [u8],
}

impl<'a> Field<'a> {
    fn of_form(field: &FormField<'a>) -> Self {
        Self { name: field.name.to_owned(), raw: field.value }
    }

    fn all_in_json(document: &'a str) -> Option<Vec<Self>> {
        let object = Json::parse(document)
            .filter(|it| it.is_object() && json::has_distinct_keys(it.raw()))?;
        let mut fields = Vec::new();
        object.for_each_member(|name, value| {
            if !value.is_null_or_absent() {
                fields.push(Self { name: name.to_owned(), raw: value.raw().as_bytes() });
            }
        });
        Some(fields)
    }

    /// A string's text, or any other value as it is written.
    fn text(&self, is_form: bool) -> Cow<'a, str> {
        match String::from_utf8_lossy(self.raw) {
            Cow::Borrowed(raw) if !is_form => Json::unchecked(raw).text().unwrap_or(raw.into()),
            raw => raw,
        }
    }
}
