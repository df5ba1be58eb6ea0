//! Most events of an answer are the one before them with other text. Those need no parsing.

use memchr::memmem;

use super::json::Json;

/// A stream keeps one for minutes.
const MAX_LEN: usize = 1024;

/// An event that did nothing but add text, without that text.
#[derive(Debug, Default)]
pub struct DeltaTemplate {
    around: Vec<u8>,
    /// Where the string stood. `None` while there is no such event.
    gap: Option<usize>,
}

impl DeltaTemplate {
    /// `added` is all that `frame` added, if it is such an event. It is of no use unless that
    /// stands in it just once, and as it is.
    pub fn cut(&mut self, frame: &[u8], added: Option<&str>) {
        self.gap =
            added.filter(|text| !text.is_empty() && frame.len() <= MAX_LEN).and_then(|text| {
                let quoted = format!("\"{text}\"");
                let start = memmem::find(frame, quoted.as_bytes())?;
                self.around.clear();
                self.around.extend(frame[..start].iter().chain(&frame[start + quoted.len()..]));
                (memmem::rfind(frame, quoted.as_bytes()) == Some(start)).then_some(start)
            });
    }

    /// The text of `frame`, if it differs in nothing else.
    pub fn fit<'f>(&self, frame: &'f [u8]) -> Option<Json<'f>> {
        let (before, after) = self.around.split_at(self.gap?);
        let string = str::from_utf8(frame.strip_prefix(before)?.strip_suffix(after)?).ok()?;
        Json::parse(string).filter(|it| it.text_len() > 0 && it.raw().len() == string.len())
    }
}
