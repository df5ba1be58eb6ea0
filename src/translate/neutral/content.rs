//! What a user's message or a tool's output holds.

use crate::translate::json::Escaped;
use crate::wire::Json;

/// One part of a user's message, or of a tool's output.
#[derive(Debug)]
pub enum Content<'a> {
    Text(Escaped<'a>),
    /// A system message in mid-conversation. It stays in its place, or it would spoil the cache.
    Instruction(Escaped<'a>),
    Image {
        source: MediaSource<'a>,
        detail: Json<'a>,
    },
    Document {
        source: MediaSource<'a>,
        name: Json<'a>,
    },
}

/// Where the bytes of an image or a document are.
#[derive(Debug)]
pub enum MediaSource<'a> {
    Url(Escaped<'a>),
    Base64 { media_type: Escaped<'a>, data: Escaped<'a> },
}

impl<'a> Content<'a> {
    pub fn text_of(value: Json<'a>) -> Self {
        Self::Text(Escaped::of(value))
    }

    pub fn plain(text: &str) -> Self {
        Self::Text(Escaped::plain(text))
    }

    /// OpenAI's APIs demand a name for a file, and tell its kind by the ending.
    pub fn file_name(name: Json<'_>) -> Escaped<'_> {
        if name.word().contains('.') { Escaped::of(name) } else { Escaped::plain("document.pdf") }
    }

    pub fn text(&self) -> Option<&Escaped<'a>> {
        match self {
            Self::Text(text) | Self::Instruction(text) => Some(text),
            Self::Image { .. } | Self::Document { .. } => None,
        }
    }

    pub fn is_media(&self) -> bool {
        self.text().is_none()
    }

    pub fn is_blank(&self) -> bool {
        self.text().is_some_and(Escaped::is_blank)
    }
}

impl<'a> MediaSource<'a> {
    pub fn of_url(url: Json<'a>) -> Self {
        match Escaped::split_data_url(url) {
            Some((media_type, data)) => Self::Base64 { media_type, data },
            None => Self::Url(Escaped::of(url)),
        }
    }

    /// Of a `file_data`, which is a `data:` URL, or a PDF in bare base64.
    pub fn of_file_data(file: Json<'a>) -> Self {
        match Self::of_url(file) {
            Self::Url(data) => Self::Base64 { media_type: Escaped::plain("application/pdf"), data },
            source @ Self::Base64 { .. } => source,
        }
    }

    pub fn to_url(&self) -> Escaped<'_> {
        match self {
            Self::Url(url) => url.borrowed(),
            Self::Base64 { media_type, data } => {
                let [scheme, encoding] = ["data:", ";base64,"].map(Escaped::plain);
                Escaped::concat(&[&scheme, media_type, &encoding, data])
            }
        }
    }
}
