//! The top-level members of a request that the gateway reads or edits.

use crate::wire::json::Json;

macro_rules! members {
    ($($key:ident),* $(,)?) => {
        const COUNT: usize = [$(stringify!($key)),*].len();

        /// The values of a request's top-level members, each of which may be absent.
        #[derive(Debug)]
        pub struct RequestMembers<'a> {
            $(pub $key: Json<'a>),*
        }

        impl<'a> RequestMembers<'a> {
            pub const KEYS: [&'static str; COUNT] = [$(stringify!($key)),*];

            /// From their values, in the order of [`Self::KEYS`].
            pub fn new([$($key),*]: [Json<'a>; COUNT]) -> Self {
                Self { $($key),* }
            }

            /// Absent unless `key` is one of [`Self::KEYS`].
            pub fn get(&self, key: &str) -> Json<'a> {
                match key {
                    $(stringify!($key) => self.$key,)*
                    _ => Json::default(),
                }
            }
        }
    };
}

members!(
    model,
    models,
    fallbacks,
    stream,
    stream_options,
    thinking,
    system,
    instructions,
    tools,
    mcp_servers,
    audio,
    n,
    best_of,
    prompt,
    max_tokens,
    max_completion_tokens,
    max_output_tokens,
    service_tier,
    speed,
    inference_geo,
    web_search_options,
    search_parameters,
    enable_search,
    background,
    conversation,
    previous_response_id,
    metadata,
    client_metadata,
    session_id,
    prompt_cache_key,
);
