//! How long an error's headers ask a client to wait.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use http::HeaderMap;
use jiff::{SignedDuration, Timestamp};

/// LiteLLM has passed a provider's on under the second name.
const RETRY_AFTER: [&str; 2] = ["retry-after", "llm_provider-retry-after"];

/// A greater number is a moment since 1970: in seconds, or from a thousand times this in milliseconds.
const MAX_RELATIVE_SECONDS: f64 = 1e9;

pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let in_millis = text(headers, "retry-after-ms").and_then(number);
    in_millis.map(|millis| seconds(millis / 1000.0)).or_else(|| {
        let text = RETRY_AFTER.into_iter().find_map(|name| text(headers, name))?;
        number(text).map(seconds).or_else(|| until(httpdate::parse_http_date(text).ok()?))
    })
}

/// The wait until every limit that is used up has been reset. Where none is at zero, the
/// request was larger than what is left of one, and the first reset is the soonest that this
/// can change.
pub fn rate_limit_reset(headers: &HeaderMap) -> Option<Duration> {
    let mut used_up = None;
    let mut first = None::<Duration>;
    for name in headers.keys().map(http::HeaderName::as_str) {
        let is_reset = name.starts_with("x-ratelimit-reset")
            || (name.starts_with("anthropic-ratelimit-") && name.ends_with("-reset"));
        let Some(wait) = text(headers, name).filter(|_| is_reset).and_then(reset) else { continue };
        let remaining = text(headers, &name.replace("reset", "remaining")).and_then(number);
        // Anthropic also tells of limits that are far from used up, and last for days.
        if remaining.map_or(name.starts_with("x-"), |remaining| remaining < 1.0) {
            used_up = used_up.max(Some(wait));
        }
        first = Some(first.map_or(wait, |first| first.min(wait)));
    }

    used_up.or(first)
}

/// Reads a reset time such as `1.5`, `6m0s`, `1767225600000` or `2026-01-01T00:00:00Z`.
fn reset(text: &str) -> Option<Duration> {
    let since_1970 = |count: f64| until(UNIX_EPOCH.checked_add(seconds(count))?);
    match number(text) {
        Some(count) if count >= 1000.0 * MAX_RELATIVE_SECONDS => since_1970(count / 1000.0),
        Some(count) if count >= MAX_RELATIVE_SECONDS => since_1970(count),
        Some(count) => Some(seconds(count)),
        None => match text.parse::<SignedDuration>() {
            Ok(time) => time.try_into().ok(),
            Err(_) => {
                text.parse::<Timestamp>().ok()?.duration_since(Timestamp::now()).try_into().ok()
            }
        },
    }
}

fn text<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok()
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number| *number >= 0.0)
}

fn seconds(count: f64) -> Duration {
    Duration::try_from_secs_f64(count).unwrap_or(Duration::MAX)
}

fn until(moment: SystemTime) -> Option<Duration> {
    moment.duration_since(SystemTime::now()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reset_is_read_in_each_providers_form_and_only_for_a_limit_that_is_used_up() {
        let in_a_minute = Timestamp::now() + SignedDuration::from_millis(60_900);
        let [millis, secs, date] = [
            in_a_minute.as_millisecond().to_string(),
            format!("{}.9", Timestamp::now().as_second() + 60),
            in_a_minute.to_string(),
        ];
        let cases: [(&[(&str, &str)], _); 8] = [
            (&[("x-ratelimit-reset-requests", "2m59.56s")], 179..=179),
            (&[("x-ratelimit-reset", "7")], 7..=7),
            (&[("x-ratelimit-reset", &millis)], 55..=60),
            (&[("x-ratelimit-reset", &secs)], 55..=60),
            (&[("anthropic-ratelimit-tokens-reset", &date)], 55..=60),
            (&[("x-ratelimit-reset-requests", "1s"), ("x-ratelimit-reset-tokens", "4s")], 4..=4),
            (
                &[
                    ("x-ratelimit-reset-requests", "6m0s"),
                    ("x-ratelimit-remaining-requests", "42"),
                    ("x-ratelimit-reset-tokens", "3s"),
                    ("x-ratelimit-remaining-tokens", "0"),
                ],
                3..=3,
            ),
            (
                &[("x-ratelimit-reset-tokens", "120ms"), ("x-ratelimit-remaining-tokens", "900")],
                0..=0,
            ),
        ];
        for (headers, expected) in cases {
            let parse =
                |(name, value): &(&str, &str)| (name.parse().unwrap(), value.parse().unwrap());
            let wait = rate_limit_reset(&headers.iter().map(parse).collect()).unwrap();
            assert!(expected.contains(&wait.as_secs()), "{wait:?} from {headers:?}");
        }
    }
}
