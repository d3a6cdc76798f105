//! Times as people type and read them. All are in UTC, so that a report is the same everywhere.

use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result};
use preflight_outside::{Clock, SystemClock};

/// The last second that has a year of four digits.
const LAST_SECOND: u64 = 253_402_300_799;

pub fn now() -> u64 {
    SystemClock.now().as_secs()
}

pub fn duration(text: &str) -> Result<Duration> {
    humantime::parse_duration(text).ok().context("expected a number with a unit, such as 90s, 30m, 2h or 7d")
}

/// The Unix time of a date, of a time, or of a duration ago.
pub fn past(text: &str) -> Result<u64> {
    if let Ok(ago) = duration(text) {
        return Ok(now().saturating_sub(ago.as_secs()));
    }
    let time =
        [text.to_owned(), format!("{text}T00:00:00")].iter().find_map(|it| humantime::parse_rfc3339_weak(it).ok());
    let time =
        time.context("expected a duration such as 24h, or a UTC time such as 2027-01-31 or 2027-01-31T09:00:00Z")?;
    Ok(time.duration_since(UNIX_EPOCH)?.as_secs())
}

pub fn timestamp(unix_time: u64) -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(unix_time.min(LAST_SECOND))).to_string()
}

pub fn day(unix_time: u64) -> String {
    format!("{:.10}", timestamp(unix_time))
}

/// The time since then, in its largest whole unit.
pub fn age(unix_time: u64) -> String {
    match now().saturating_sub(unix_time) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3_600 => format!("{}m", seconds / 60),
        seconds @ ..86_400 => format!("{}h", seconds / 3_600),
        seconds => format!("{}d", seconds / 86_400),
    }
}
