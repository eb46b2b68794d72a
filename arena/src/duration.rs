//! Lengths of time, as people type them.

use std::time::Duration;

use fundu::{CustomDurationParser, CustomTimeUnit, TimeUnit};

/// Reads `90`, `90s`, `10m`, `1.5h`, `2d` or `1h30m`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    const UNITS: [CustomTimeUnit; 5] = [
        CustomTimeUnit::with_default(TimeUnit::MilliSecond, &["ms"]),
        CustomTimeUnit::with_default(TimeUnit::Second, &["s", "sec", "secs", "second", "seconds"]),
        CustomTimeUnit::with_default(TimeUnit::Minute, &["m", "min", "mins", "minute", "minutes"]),
        CustomTimeUnit::with_default(TimeUnit::Hour, &["h", "hr", "hour", "hours"]),
        CustomTimeUnit::with_default(TimeUnit::Day, &["d", "day", "days"]),
    ];
    let parser =
        CustomDurationParser::builder().time_units(&UNITS).disable_exponent().disable_infinity();
    let parsed =
        parser.parse_multiple(None).build().parse(&text.to_lowercase().replace(' ', "")).ok();
    // In `1h30`, the 30 could be minutes or seconds.
    let is_ambiguous =
        text.contains(char::is_alphabetic) && !text.trim().ends_with(char::is_alphabetic);
    let duration = parsed.filter(|_| !is_ambiguous).and_then(|parsed| parsed.try_into().ok());
    // The parser gives the longest duration for any longer one, and adding to that overflows.
    let duration = duration.filter(|duration: &Duration| duration.as_secs() < 1 << 40);
    duration.ok_or_else(|| "expected a time such as 90s, 10m, 1h30m or 2d".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_people_type_them() {
        for (text, seconds) in [
            ("90", 90),
            ("10m", 600),
            ("1.5h", 5400),
            ("1h 30min", 5400),
            ("2D", 172_800),
            (".5m", 30),
            ("1h30m", 5400),
        ] {
            assert_eq!(parse_duration(text), Ok(Duration::from_secs(seconds)), "{text}");
        }
        for text in ["", "m", "-5s", "1h30", "ten", "1e999", "99999999999999999999999d", "5 weeks"]
        {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
