//! The loads: which calls are made, and how they are answered.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, stream};
use memchr::memmem;

use crate::answers::{self, CACHED, NUMBER};
use crate::requests;
use crate::support::{Api, millis};

/// In each event's text, by which the events that arrived are counted.
const WORD: &str = "tok~";

/// In a paced event, this becomes the time at which it is sent.
const SENT_AT: &str = "@@@@@@@@@@";

static START: LazyLock<Instant> = LazyLock::new(Instant::now);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Load {
    Small,
    /// The same, but no call has a session that the gateway has seen.
    Strangers,
    Agent(Api),
    /// The same, but the upstream speaks only chat.
    Translated(Api),
    /// An agent's call in chat, at ten times the size.
    Tenfold,
    Paced,
}

/// A text with places for a call's own number, and for its count of cached tokens.
pub struct Template {
    text: Bytes,
    numbers: Vec<usize>,
    counts: Vec<usize>,
}

impl Load {
    pub const ALL: [Self; 9] = [
        Self::Small,
        Self::Strangers,
        Self::Agent(Api::Chat),
        Self::Agent(Api::Messages),
        Self::Agent(Api::Responses),
        Self::Paced,
        Self::Tenfold,
        Self::Translated(Api::Messages),
        Self::Translated(Api::Responses),
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Small => "small",
            Self::Strangers => "strangers",
            Self::Agent(Api::Chat) => "chat",
            Self::Agent(Api::Messages) => "messages",
            Self::Agent(Api::Responses) => "responses",
            Self::Translated(Api::Messages) => "messages-to-chat",
            Self::Translated(_) => "responses-to-chat",
            Self::Tenfold => "tenfold",
            Self::Paced => "paced",
        }
    }

    pub fn client(self) -> Api {
        if let Self::Agent(api) | Self::Translated(api) = self { api } else { Api::Chat }
    }

    pub fn upstream(self) -> Api {
        if let Self::Agent(api) = self { api } else { Api::Chat }
    }

    pub fn connections(self) -> usize {
        if self == Self::Paced { 50 } else { 16 }
    }

    pub fn gets_note(self) -> bool {
        matches!(self, Self::Agent(_) | Self::Translated(_) | Self::Tenfold)
    }

    pub fn request(self) -> Template {
        let mut body = match self {
            Self::Small | Self::Strangers => requests::question(false),
            Self::Paced => requests::question(true),
            Self::Agent(api) | Self::Translated(api) => requests::conversation(api, 200_000),
            Self::Tenfold => requests::conversation(Api::Chat, 2_000_000),
        };
        body["model"] = answers::model(self.upstream()).into();
        Template::new(&body.to_string())
    }

    /// Gives the chunks of the answer to the call of a number.
    pub fn answers(self) -> impl Fn(u32) -> BoxStream<'static, Bytes> + Send + Sync + use<> {
        let word = |number: usize| match self {
            Self::Paced => format!("{WORD}{SENT_AT} "),
            _ => format!("{WORD}{number}{}", if number % 10 == 9 { "\n" } else { " " }),
        };
        let words: Vec<String> = (0..self.words()).map(word).collect();
        let chunks = match self {
            Self::Small | Self::Strangers => vec![answers::whole(&words.concat())],
            Self::Paced => answers::events(Api::Chat, &words, &[]),
            _ => {
                let (text, command) = words.split_at(words.len() / 2);
                answers::events(self.upstream(), text, command)
            }
        };

        let chunks: Vec<Template> = chunks.iter().map(|it| Template::new(it)).collect();
        move |number| {
            let chunks: Vec<Bytes> = chunks.iter().map(|it| it.fill(number)).collect();
            let chunks = stream::iter(chunks);
            if self == Self::Paced { chunks.then(pace).boxed() } else { chunks.boxed() }
        }
    }

    pub fn is_whole(self, answer: &[u8]) -> bool {
        let words = memmem::find_iter(answer, WORD).count();
        let ending = match (self, self.client()) {
            (Self::Small | Self::Strangers, _) => "}",
            (_, Api::Chat) => "[DONE]",
            (_, Api::Messages) => "message_stop",
            (_, Api::Responses) => "response.completed",
        };
        // A Responses stream says everything again as it closes.
        let has_words =
            words == self.words() || (self.client() == Api::Responses && words > self.words());
        has_words && memmem::rfind(answer, ending.as_bytes()).is_some()
    }

    fn words(self) -> usize {
        match self {
            Self::Small | Self::Strangers => 40,
            Self::Paced => 100,
            Self::Agent(_) | Self::Translated(_) => 200,
            Self::Tenfold => 2000,
        }
    }
}

impl Template {
    pub fn new(text: &str) -> Self {
        let places = |of: &str| text.match_indices(of).map(|(at, _)| at + 1).collect();
        Self {
            text: text.to_owned().into(),
            numbers: text.match_indices(NUMBER).map(|(at, _)| at).collect(),
            counts: places(&format!(":{CACHED}")),
        }
    }

    pub fn fill(&self, number: u32) -> Bytes {
        if self.numbers.is_empty() && self.counts.is_empty() {
            return self.text.clone();
        }
        // Scrambled, since real ids come in no order.
        let number = number.wrapping_mul(2_654_435_761);
        let count = CACHED + i64::from(number % 1800);
        let mut text = self.text.to_vec();
        for (places, value) in
            [(&self.numbers, format!("{number:010}")), (&self.counts, count.to_string())]
        {
            for at in places {
                text[*at..at + value.len()].copy_from_slice(value.as_bytes());
            }
        }
        text.into()
    }
}

async fn pace(event: Bytes) -> Bytes {
    let Some(at) = memmem::find(&event, SENT_AT.as_bytes()) else { return event };
    tokio::time::sleep(millis(10)).await;
    let now = format!("{:010}", START.elapsed().as_micros());
    [&event[..at], now.as_bytes(), &event[at + SENT_AT.len()..]].concat().into()
}

/// How long ago each paced event in `chunk` was sent.
pub fn delays(chunk: &[u8]) -> impl Iterator<Item = Duration> {
    let now = START.elapsed();
    memmem::find_iter(chunk, WORD).filter_map(move |at| {
        let sent_at = chunk[at + WORD.len()..].get(..SENT_AT.len())?;
        now.checked_sub(Duration::from_micros(str::from_utf8(sent_at).ok()?.parse().ok()?))
    })
}
