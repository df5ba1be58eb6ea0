//! The dashboard's cookie: its expiry time, signed by the token or the key that it stands for.
//!
//! So it holds for no longer than that does. It holds only on the gateways whose store has the same
//! salt, since a browser sends it to every port of a host.

use hmac::{Hmac, KeyInit, Mac};
use http::HeaderMap;
use http::header::COOKIE;
use jiff::Timestamp;
use sha2::Sha256;
use subtle::ConstantTimeEq;

use super::secret::hash;

const SECONDS: i64 = 12 * 60 * 60;

/// A cookie that a request shows, which has not expired.
#[derive(Debug)]
pub struct SignInCookie<'h> {
    /// The gateway key's name. `None` for an admin token.
    pub key: Option<String>,
    expiry: &'h str,
    signature: &'h str,
}

impl<'h> SignInCookie<'h> {
    pub fn all_in(headers: &'h HeaderMap, salt: &[u8]) -> impl Iterator<Item = Self> + use<'h> {
        let name = name(salt);
        let lines = headers.get_all(COOKIE).iter();
        lines.flat_map(|line| line.as_bytes().split(|it| *it == b';')).filter_map(move |cookie| {
            Self::read(str::from_utf8(cookie).ok()?.trim().strip_prefix(&name)?.strip_prefix('=')?)
        })
    }

    pub fn is_signed_by(&self, secret: &[u8], salt: &[u8]) -> bool {
        signature(secret, salt, self.expiry)
            .is_some_and(|it| it.as_bytes().ct_eq(self.signature.as_bytes()).into())
    }

    fn read(value: &'h str) -> Option<Self> {
        let mut parts = value.splitn(3, '.');
        let expiry = parts
            .next()
            .filter(|it| it.parse().is_ok_and(|at: i64| at > Timestamp::now().as_second()))?;
        let signature = parts.next()?;
        let key = match parts.next() {
            Some(name) => Some(String::from_utf8(hex::decode(name).ok()?).ok()?),
            None => None,
        };
        Some(Self { key, expiry, signature })
    }
}

/// A `Set-Cookie` for whoever has shown the token or key with this hash.
pub fn sign_in(secret: &[u8], key: Option<&str>, salt: &[u8]) -> Option<String> {
    let expiry = (Timestamp::now().as_second() + SECONDS).to_string();
    let key = key.map(|name| format!(".{}", hex::encode(name))).unwrap_or_default();
    Some(set_cookie(salt, &format!("{expiry}.{}{key}", signature(secret, salt, &expiry)?), SECONDS))
}

pub fn sign_out(salt: &[u8]) -> String {
    set_cookie(salt, "", 0)
}

fn signature(secret: &[u8], salt: &[u8], text: &str) -> Option<String> {
    let mac = Hmac::<Sha256>::new_from_slice(secret).ok()?;
    Some(hex::encode(mac.chain_update(salt).chain_update(text).finalize().into_bytes()))
}

fn name(salt: &[u8]) -> String {
    format!("steadygate_admin_{}", hex::encode(&hash(salt, b"the name of the cookie")[..4]))
}

/// The cookie's path keeps it off every route that goes upstream.
fn set_cookie(salt: &[u8], value: &str, seconds: i64) -> String {
    format!("{}={value}; Path=/admin; Max-Age={seconds}; HttpOnly; SameSite=Lax", name(salt))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cookie_holds_until_its_end_and_only_under_its_secret() {
        let holds = |secret: &[u8], expiry: i64, signed_expiry: i64| {
            let signed = signature(b"t", b"salt", &signed_expiry.to_string()).unwrap();
            let cookie = format!("a=b; {}={expiry}.{signed}", name(b"salt"));
            let headers = HeaderMap::from_iter([(COOKIE, cookie.parse().unwrap())]);
            SignInCookie::all_in(&headers, b"salt").any(|it| it.is_signed_by(secret, b"salt"))
        };
        let past = Timestamp::now().as_second() - 1;
        let future = Timestamp::now().as_second() + 60;
        assert!(holds(b"t", future, future));
        assert!(!holds(b"t", past, past));
        assert!(!holds(b"t", future, past));
        assert!(!holds(b"changed", future, future));
    }
}
