//! A fast path for text deltas. Most differ from the event before them only in their text, and so
//! need no parsing.

use memchr::memmem;

use crate::wire::json::Json;

/// The longest event that becomes a template, since a stream keeps it for minutes.
const MAX_LEN: usize = 1024;

/// The bytes of the last text delta, with its text cut out, to match later events against.
#[derive(Debug, Default)]
pub struct DeltaTemplate {
    around: Vec<u8>,
    /// Where the text stood. `None` while there is no template.
    gap: Option<usize>,
}

impl DeltaTemplate {
    /// Makes `frame` the template if it only added the text `added`. Otherwise there is none.
    pub fn learn(&mut self, frame: &[u8], added: Option<&str>) {
        self.gap = added.and_then(|text| self.store_without(frame, text));
    }

    /// Gives the offset of `text` in `frame`, if it stands there exactly once and unescaped.
    fn store_without(&mut self, frame: &[u8], text: &str) -> Option<usize> {
        if text.is_empty() || frame.len() > MAX_LEN {
            return None;
        }

        let quoted = format!("\"{text}\"");
        let start = memmem::find(frame, quoted.as_bytes())?;
        self.around.clear();
        self.around.extend(frame[..start].iter().chain(&frame[start + quoted.len()..]));
        (memmem::rfind(frame, quoted.as_bytes()) == Some(start)).then_some(start)
    }

    /// The text of `frame`, if it differs from the template in nothing else.
    pub fn match_text<'f>(&self, frame: &'f [u8]) -> Option<Json<'f>> {
        let (before, after) = self.around.split_at(self.gap?);
        let string = str::from_utf8(frame.strip_prefix(before)?.strip_suffix(after)?).ok()?;
        Json::parse(string).filter(|it| it.text_len() > 0 && it.raw().len() == string.len())
    }
}
