//! Finds the fields of a `multipart/form-data` body, as slices of it.
//!
//! It is strict on purpose: a body that an upstream's parser could split in another way is not read.

use memchr::memmem;

const MAX_FIELDS: usize = 1000;
const MAX_HEADERS: usize = 8;

/// One part of a form.
#[derive(Debug, PartialEq, Eq)]
pub struct FormField<'a> {
    pub name: &'a str,
    pub value: &'a [u8],
}

/// The boundary, if `content_type` is that of a form and has no other parameter than a charset.
pub fn boundary(content_type: &str) -> Option<&str> {
    let mut parts = content_type.split(';').map(str::trim);
    parts.next().filter(|kind| kind.eq_ignore_ascii_case("multipart/form-data"))?;
    let mut parameters = parts.filter(|it| !it.eq_ignore_ascii_case("charset=utf-8"));
    let boundary = parameters.next()?.strip_prefix("boundary=")?.trim_matches('"');
    let is_plain = !boundary.is_empty() && !boundary.contains(['"', '\\']);
    (is_plain && parameters.next().is_none()).then_some(boundary)
}

/// `None` unless every occurrence of the boundary stands on a line of its own, between CRLFs.
pub fn fields<'a>(body: &'a [u8], boundary: &str) -> Option<Vec<FormField<'a>>> {
    let delimiter = format!("--{boundary}");
    let mut rest = body.trim_ascii_start().strip_prefix(delimiter.as_bytes())?;
    let mut fields = Vec::new();
    while let Some(end) = memmem::find(rest, delimiter.as_bytes()) {
        if fields.len() == MAX_FIELDS {
            return None;
        }
        fields.push(field(rest[..end].strip_prefix(b"\r\n")?.strip_suffix(b"\r\n")?)?);
        rest = &rest[end + delimiter.len()..];
    }
    (rest.trim_ascii_end() == b"--").then_some(fields)
}

fn field(part: &[u8]) -> Option<FormField<'_>> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let httparse::Status::Complete((len, headers)) =
        httparse::parse_headers(part, &mut headers).ok()?
    else {
        return None;
    };
    let named = |name| headers.iter().filter(move |it| it.name.eq_ignore_ascii_case(name));
    let is_encoded =
        named("content-transfer-encoding").any(|it| !matches!(it.value, b"binary" | b"8bit"));
    let [disposition] = named("content-disposition").collect::<Vec<_>>()[..] else { return None };

    let parameters = str::from_utf8(disposition.value).ok()?.strip_prefix("form-data;")?;
    let mut parameters = parameters.split(';').map(str::trim);
    let name = parameters.next()?.strip_prefix("name=")?;
    let name = name.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(name);
    let is_plain = name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-.[]".contains(&it));
    let is_renamed = parameters.any(|it| {
        let parameter = it.split(['=', '*']).next().unwrap_or_default();
        it.contains('=') && parameter.trim().eq_ignore_ascii_case("name")
    });

    let ends_in_crlf = part[..len].ends_with(b"\r\n\r\n");
    (is_plain && !is_renamed && !is_encoded && ends_in_crlf)
        .then_some(FormField { name, value: &part[len..] })
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORM: &str = "--b\r\nContent-Disposition: form-data; name=\"model\"\r\n\r\nm\r\n\
        --b\r\nContent-Disposition: form-data; name=file; filename=\"a; b.wav\"\r\n\r\n\r\nRIFF\r\n--b--\r\n";

    #[test]
    fn finds_each_field_whole() {
        let expected = [
            FormField { name: "model", value: b"m" },
            FormField { name: "file", value: b"\r\nRIFF" },
        ];
        assert_eq!(fields(FORM.as_bytes(), "b").unwrap(), expected);
        assert_eq!(boundary(r#"Multipart/Form-Data; boundary="b"; charset=UTF-8"#), Some("b"));
    }

    #[test]
    fn reads_nothing_that_another_parser_could_read_otherwise() {
        let edits = [
            ("RIFF", "\n--b\nContent-Disposition: form-data; name=\"model\"\n\nother"),
            ("name=file", "name=file; name=model"),
            ("name=file", "name=file; NAME*=utf-8''model"),
            ("name=file", r#"name="mod\el""#),
            ("\r\n\r\nm", "\r\nContent-Transfer-Encoding: base64\r\n\r\nm"),
            ("\r\n\r\nm", "\r\nContent-Disposition: form-data; name=\"x\"\r\n\r\nm"),
            ("--b--\r\n", "--b--\r\nmore"),
            ("--b--\r\n", ""),
        ];
        for (plain, odd) in edits {
            assert_eq!(fields(FORM.replace(plain, odd).as_bytes(), "b"), None, "{odd}");
        }
        assert_eq!(boundary("multipart/form-data; boundary=a; boundary=b"), None);
    }
}
