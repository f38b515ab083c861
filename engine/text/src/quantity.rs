//! Lengths of time and counts, as people type them.

use std::time::Duration;

/// `90s`, `5m`, `1h 30m`, or a bare number of seconds.
pub fn duration(typed: &str) -> Option<Duration> {
    // In lower case, since humantime would take `5M` for five months.
    let typed = typed.trim().to_lowercase();
    match typed.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(&typed).ok(),
    }
}

/// In a form that [`duration`] reads back.
pub fn spell(length: Duration) -> String {
    humantime::format_duration(length).to_string()
}

/// `50000`, `50,000`, `50k` or `1.5m`.
pub fn count(typed: &str) -> Option<u64> {
    let typed = typed.trim().to_lowercase();
    let digits = typed.trim_end_matches(['k', 'm']);
    let unit = match &typed[digits.len()..] {
        "" => 1.0,
        "k" => 1e3,
        "m" => 1e6,
        _ => return None,
    };
    // `1,5k` may mean one and a half thousand.
    let has_groups_of_three = digits.split(',').skip(1).all(|group| group.len() == 3);
    let count = digits.replace(',', "").parse::<f64>().ok().filter(|_| has_groups_of_three)? * unit;
    (count.is_finite() && count >= 0.0 && (unit > 1.0 || !digits.contains('.')))
        .then_some(count.round() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_has_one_meaning_in_any_letter_case() {
        for typed in ["5m", "5M", " 300 ", "4min 60S", &spell(Duration::from_secs(300))] {
            assert_eq!(duration(typed), Some(Duration::from_secs(300)), "{typed}");
        }
        for typed in ["", "-1", "nan", "inf", "1e400", "soon"] {
            assert_eq!(duration(typed), None, "{typed}");
        }
    }

    #[test]
    fn a_count_that_could_mean_two_things_is_refused() {
        for typed in ["50000", "50,000", "50k", "50K", "0.05m"] {
            assert_eq!(count(typed), Some(50_000), "{typed}");
        }
        for typed in ["1,5k", "50.000", "-1", "5kk", "k", "nan", ""] {
            assert_eq!(count(typed), None, "{typed}");
        }
    }
}
