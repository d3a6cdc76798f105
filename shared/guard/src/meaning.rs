//! What an error means. Tools say it in prose, so this reads the few signs that are nearly certain.

use serde::Deserialize;
use serde_json::Value;

/// The cause is named at the start. Further on come stack traces and quoted output.
const READ_BYTES: usize = 600;

const OF_AN_ERROR: [&str; 8] = [
    "error:",
    "error -",
    "error executing",
    "error calling",
    "an error occurred",
    "traceback (",
    "mcp error",
    "<tool_use_error>",
];
const OF_A_RATE_LIMIT: [&str; 6] =
    ["rate limit", "rate-limit", "rate_limit", "ratelimit", "too many requests", "throttl"];
const OF_THE_ACCOUNT: [&str; 12] = [
    "unauthorized",
    "authenticationerror",
    "invalid api key",
    "invalid_api_key",
    "incorrect api key",
    "api key is invalid",
    "invalid token",
    "subscription_token_invalid",
    "quota",
    "insufficient credits",
    "payment required",
    "usage limit",
];
const OF_A_LOST_ANSWER: [&str; 14] = [
    "timed out",
    "etimedout",
    "deadline exceeded",
    "deadline_exceeded",
    "econnreset",
    "connection reset",
    "connection closed",
    "connection aborted",
    "connection lost",
    "connectionreset",
    "disconnected",
    "socket hang up",
    "broken pipe",
    "bad gateway",
];
/// These are also in errors about a parameter named `timeout`, or about a connection that was never made.
const OF_A_LIKELY_LOST_ANSWER: [&str; 5] =
    ["timeout", "connectionerror", "connectionaborted", "brokenpipe", "readerror"];
const OF_A_REFUSAL: [&str; 9] = [
    "invalid argument",
    "invalid param",
    "invalid request",
    "invalid input",
    "input validation",
    "parameter validation",
    "unknown tool",
    "econnrefused",
    "connection refused",
];
/// The value may be the caller's, or one that was paid for.
const OF_A_BAD_VALUE: [&str; 2] = ["validation", "must be"];
const OF_A_WAIT: [&str; 8] =
    ["retry after", "retry-after", "retry_after", "retryafter", "retry in", "again in", "again after", "please wait"];

/// What a failure says about the next call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Failure {
    /// Too many calls, with the seconds to wait if they were named.
    RateLimit(Option<f64>),
    /// The provider refused the key or the quota.
    Account,
    /// The call was turned away before any work was done.
    Refused,
    /// No answer came, so the call may have happened, or may yet.
    Unknown,
    /// Anything else.
    Other,
}

impl Failure {
    pub fn read(error: &str) -> Self {
        let text = error[..error.floor_char_boundary(READ_BYTES)].trim_start().to_ascii_lowercase();
        let says = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
        let status = http_status(&text);
        if text.starts_with("exit code") {
            // A command ran to its end, and the rest is whatever it printed.
            if text.contains("command timed out") { Self::Unknown } else { Self::Other }
        } else if says(&OF_A_LOST_ANSWER) || matches!(status, Some(408 | 502 | 504 | 524)) {
            Self::Unknown
        } else if let Some(seconds) = wait(&text)
            && (says(&OF_A_RATE_LIMIT) || text.contains("quota") || matches!(status, Some(429 | 503)))
        {
            Self::RateLimit(Some(seconds))
        } else if says(&OF_THE_ACCOUNT) || matches!(status, Some(401 | 402)) {
            Self::Account
        } else if says(&OF_A_RATE_LIMIT) || status == Some(429) {
            Self::RateLimit(None)
        } else if says(&OF_A_REFUSAL) || matches!(status, Some(400 | 422)) {
            Self::Refused
        } else if says(&OF_A_LIKELY_LOST_ANSWER) && !says(&OF_A_BAD_VALUE) {
            Self::Unknown
        } else {
            Self::Other
        }
    }

    /// Whether the provider did no work, and so charges nothing.
    pub fn is_free(self) -> bool {
        matches!(self, Self::RateLimit(_) | Self::Account | Self::Refused)
    }
}

/// Whether a result that is not marked as an error starts like one.
pub fn looks_like_error(result: &str) -> bool {
    #[derive(Deserialize)]
    struct Marks {
        #[serde(default)]
        error: Value,
        success: Option<bool>,
    }

    let text = result.trim_start();
    if !text.starts_with('{') {
        return OF_AN_ERROR.iter().any(|sign| text.get(..sign.len()).is_some_and(|it| it.eq_ignore_ascii_case(sign)));
    }
    let start = &text[..text.floor_char_boundary(READ_BYTES)];
    (start.contains("\"error\"") || start.contains("\"success\""))
        && serde_json::from_str(text).is_ok_and(|Marks { error, success }| match error {
            Value::Object(details) if !details.is_empty() => true,
            Value::String(message) if !message.is_empty() => true,
            _ => error == true || success == Some(false),
        })
}

/// A number counts as a status only where one is announced, and not in "line 429".
fn http_status(text: &str) -> Option<u16> {
    let mut before = "status";
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).find_map(|word| {
        let is_announced = ["status", "code", "http", "error", "returned"].iter().any(|sign| before.ends_with(sign));
        before = word;
        word.parse().ok().filter(|status| is_announced && (400..600).contains(status))
    })
}

/// The seconds in "retry after 22s", "try again in 1.5 minutes" or `"retry_after_ms": 800`.
fn wait(text: &str) -> Option<f64> {
    OF_A_WAIT.iter().find_map(|sign| {
        let (_, rest) = text.split_once(sign)?;
        let (gap, rest) = rest.split_at(rest.find(|c: char| c.is_ascii_digit())?);
        let (number, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len()));
        let unit_before = gap.trim_matches(|c: char| !c.is_ascii_alphabetic());
        let unit_after = rest.trim_start().split(|c: char| !c.is_ascii_alphabetic()).next()?;
        let scale = match (unit_before, unit_after) {
            // A date or a time of day.
            _ if rest.starts_with(['-', ':', '/']) => return None,
            ("ms", _) | ("", "ms" | "milliseconds") => 0.001,
            ("", "m" | "min" | "mins" | "minute" | "minutes") => 60.0,
            ("", "h" | "hour" | "hours") => 3_600.0,
            ("" | "seconds", _) => 1.0,
            _ => return None,
        };
        Some(number.trim_end_matches('.').parse::<f64>().ok()? * scale)
    })
}
