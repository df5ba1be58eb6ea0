//! The heads of a request and of its answer.

use std::mem::MaybeUninit;

use bytes::Bytes;
use http::header::{CONNECTION, HOST, PROXY_AUTHORIZATION};
use http::{HeaderName, HeaderValue, Request, Response, StatusCode, Version};
use httparse::{ParserConfig, Status};
use hyper_util::client::proxy::matcher::Intercept;

use crate::upstream::transport::request_chunks::RequestChunks;

const MAX_HEADERS: usize = 128;

/// The error for bytes that are not a valid HTTP/1.1 response.
#[derive(Debug, thiserror::Error)]
#[error("the answer is not HTTP/1.1")]
pub struct MalformedResponse;

/// A `proxy` gets the whole URL.
pub fn write(request: &Request<RequestChunks>, proxy: Option<&Intercept>) -> Bytes {
    let host = request.uri().authority().map_or("", |it| it.as_str());
    let [scheme, origin] = if proxy.is_some() { ["http://", host] } else { ["", ""] };
    let path = request.uri().path_and_query().map_or("/", |it| it.as_str());

    let mut head = Vec::with_capacity(1024);
    let mut add = |parts: &[&[u8]]| parts.iter().for_each(|part| head.extend_from_slice(part));
    add(&[request.method().as_str(), " ", scheme, origin, path, " HTTP/1.1\r\n"].map(str::as_bytes));
    let mut add_header =
        |name: &HeaderName, value: &[u8]| add(&[name.as_ref(), b": ", value, b"\r\n"]);
    add_header(&HOST, host.as_bytes());
    if let Some(credential) = proxy.and_then(Intercept::basic_auth) {
        add_header(&PROXY_AUTHORIZATION, credential.as_bytes());
    }
    for (name, value) in request.headers() {
        add_header(name, value.as_bytes());
    }
    add(&[b"\r\n"]);
    head.into()
}

/// Takes an answer's head off the front of `read`, once it is all there. Interim ones are dropped.
pub fn read(read: &mut &[u8]) -> Result<Option<Response<()>>, MalformedResponse> {
    loop {
        let mut room = [MaybeUninit::uninit(); MAX_HEADERS];
        let mut parsed = httparse::Response::new(&mut []);
        let status = ParserConfig::default().parse_response_with_uninit_headers(
            &mut parsed,
            read,
            &mut room,
        );
        let Status::Complete(len) = status.map_err(|_| MalformedResponse)? else { return Ok(None) };
        let response = convert(&parsed).ok_or(MalformedResponse)?;
        *read = &read[len..];
        match response.status() {
            // None was asked for.
            StatusCode::SWITCHING_PROTOCOLS => return Err(MalformedResponse),
            status if status.is_informational() => {}
            _ => return Ok(Some(response)),
        }
    }
}

fn convert(parsed: &httparse::Response<'_, '_>) -> Option<Response<()>> {
    let mut response = Response::new(());
    *response.status_mut() = StatusCode::from_u16(parsed.code?).ok()?;
    *response.version_mut() =
        if parsed.version? == 0 { Version::HTTP_10 } else { Version::HTTP_11 };
    // With room for the gateway's own.
    response.headers_mut().try_reserve(parsed.headers.len() + 8).ok()?;
    for header in &*parsed.headers {
        let name = HeaderName::from_bytes(header.name.as_bytes()).ok()?;
        response
            .headers_mut()
            .try_append(name, HeaderValue::from_bytes(header.value).ok()?)
            .ok()?;
    }
    Some(response)
}

/// Whether the upstream will take another request on this connection.
pub fn keeps_alive(response: &Response<()>) -> bool {
    let says =
        |option: &[u8]| items(response, &CONNECTION).any(|it| it.eq_ignore_ascii_case(option));
    !says(b"close") && (response.version() == Version::HTTP_11 || says(b"keep-alive"))
}

/// Of a header that is a list, on however many lines.
pub fn items<'r>(
    response: &'r Response<()>,
    name: &HeaderName,
) -> impl Iterator<Item = &'r [u8]> + use<'r> {
    let lines = response.headers().get_all(name).into_iter();
    lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b',')).map(<[u8]>::trim_ascii)
}
