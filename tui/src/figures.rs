//! Numbers and lengths of time, as the screens write them.

use std::time::Duration;

use substrate_kernel::{Usage, Usd};

/// A count for a glance: 950, 12.4k, 3.1M.
pub fn rounded(number: u64) -> String {
    match number {
        0..1_000 => number.to_string(),
        1_000..999_950 => format!("{:.1}k", number as f64 / 1e3),
        _ => format!("{:.1}M", number as f64 / 1e6),
    }
}

/// The same in about four cells: 12k.
pub fn short(number: u64) -> String {
    match number {
        10_000..1_000_000 => format!("{}k", number / 1_000),
        10_000_000.. => format!("{}M", number / 1_000_000),
        _ => rounded(number),
    }
}

/// A cost in few cells: `$0.42`, `$?` if unknown, `$0.42+` if partly so, and `($0.42)` if notional.
pub fn short_cost(usage: Usage) -> String {
    let figure = match usage.known_cost() {
        known if !usage.is_unpriced() => known.to_string(),
        Usd::ZERO => "$?".into(),
        known => format!("{known}+"),
    };
    if usage.notional { format!("({figure})") } else { figure }
}

/// `1,204`.
pub fn grouped(number: impl Into<u64>) -> String {
    match number.into() {
        small @ 0..1_000 => small.to_string(),
        large => format!("{},{:03}", grouped(large / 1_000), large % 1_000),
    }
}

/// A length of time, with about three digits.
pub fn spell(length: Duration) -> String {
    let seconds = length.as_secs();
    match length.as_micros() {
        micros @ 0..1_000 => format!("{micros} µs"),
        micros @ 1_000..10_000 => format!("{:.1} ms", micros as f64 / 1e3),
        micros @ 10_000..1_000_000 => format!("{} ms", micros / 1_000),
        _ if seconds < 60 => format!("{:.1} s", length.as_secs_f64()),
        _ if seconds < 3_600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        _ => format!("{}h {:02}m", seconds / 3_600, seconds / 60 % 60),
    }
}

/// `0:07`, or `1:02:03`.
pub fn clock(time: Duration) -> String {
    let (hours, minutes, seconds) =
        (time.as_secs() / 3600, time.as_secs() / 60 % 60, time.as_secs() % 60);
    if hours > 0 {
        format!("{hours}:{minutes:02}:{seconds:02}")
    } else {
        format!("{minutes}:{seconds:02}")
    }
}

/// `2.310s`, `1:02.310` or `1:01:02`.
pub fn stopwatch(time: Duration) -> String {
    let (seconds, millis) = (time.as_secs(), time.subsec_millis());
    match seconds {
        0..60 => format!("{seconds}.{millis:03}s"),
        60..3_600 => format!("{}.{millis:03}", clock(time)),
        _ => clock(time),
    }
}
