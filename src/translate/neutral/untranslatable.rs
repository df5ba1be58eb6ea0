//! What does not cross: the fields that are left out, and those that rule translation out.

use crate::wire::Json;

const MAX_DROPPED_FIELDS: usize = 32;
const MAX_NAME_LEN: usize = 64;

/// Far more than a context window holds. It bounds the memory of a list of empty objects.
const MAX_LIST_LEN: usize = 100_000;

/// A part of a request that cannot cross, and without which the answer would differ.
#[derive(Debug, thiserror::Error)]
#[error("`{field}` {problem}")]
pub struct Untranslatable {
    field: String,
    problem: &'static str,
}

/// The names of what a request loses on its way, none of which changes the answer.
#[derive(Debug, Default)]
pub struct DroppedFields(Vec<String>);

impl Untranslatable {
    pub fn no_counterpart(field: &str) -> Self {
        Self::new(field, "has no counterpart there")
    }

    pub fn stored(field: &str) -> Self {
        Self::new(field, "refers to something that only its own provider can read")
    }

    pub fn hosted_tool(kind: &str) -> Self {
        Self::new(kind, "is a tool that only its own provider offers")
    }

    pub fn new(field: &str, problem: &'static str) -> Self {
        Self { field: as_name(field).to_owned(), problem }
    }
}

impl DroppedFields {
    pub fn add(&mut self, field: &str) {
        let name = as_name(field);
        if self.0.len() < MAX_DROPPED_FIELDS && !self.0.iter().any(|it| it == name) {
            self.0.push(name.to_owned());
        }
    }

    /// Adds `field` if the request has a `value` for it.
    pub fn add_if_set(&mut self, field: &str, value: Json<'_>) {
        if !value.is_null_or_absent() {
            self.add(field);
        }
    }

    pub fn into_sorted(mut self) -> Vec<String> {
        self.0.sort();
        self.0
    }
}

/// The named members of each object in the `list` under `field`. A missing list is empty.
pub fn objects<'a, const N: usize>(
    field: &str,
    list: Json<'a>,
    keys: [&str; N],
) -> Result<Vec<[Json<'a>; N]>, Untranslatable> {
    if list.is_null_or_absent() {
        return Ok(Vec::new());
    }
    list.objects(keys, MAX_LIST_LEN)
        .ok_or_else(|| Untranslatable::new(field, "is not a list of at most 100,000 objects"))
}

/// Names go into records, which must hold no text of a prompt.
fn as_name(field: &str) -> &str {
    let is_name = (1..=MAX_NAME_LEN).contains(&field.len())
        && field.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.:".contains(&byte));
    if is_name { field } else { "unknown" }
}
