//! Whether two conclusions are the same. In doubt they are not, which costs only a judge.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use unicode_normalization::UnicodeNormalization;

use super::conclusion::pattern;

/// A run of digits with all that may belong to it. `1.2.3` and `1,2` are matched to be left alone.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let before = r"(?:([$€£¥₹]|\b(?:usd|eur|gbp)) ?(-?))?";
    let after = r"(?: ?([$€£¥₹]|(?:usd|eur|gbp|dollars?|euros?)\b)|( ?%| percent\b))?";
    pattern(&format!(r"{before}((?:\B\.)?[0-9]+(?:[.,][0-9]+)*){after}"))
});
static DECIMAL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^([0-9]*|[1-9][0-9]{0,2}(?:,[0-9]{3})+)(?:\.([0-9]+))?$"));
static UNKNOWN: LazyLock<Regex> = LazyLock::new(|| {
    let ways = [
        "unknown|unclear|unsure|uncertain|undetermined|indeterminate|inconclusive|undecided",
        "n/a|tbd|not (sure|known)|no (idea|answer|conclusion)|(do not|don't) know",
        "(not enough|insufficient) (data|info|information)",
        "(cannot|can't|can not|unable to|impossible to) (be )?(determined?|tell|say|known?|answer)",
    ];
    let (subject, ways) = ("(i |i'm |i am |it is |it's |it )?", ways.join("|"));
    let rest = r"($|[,;:.]| [(–—-]| (without|from|with|given|based|to)\b)";
    let blank = r"[\s.…?–—-]*|[<\[]?(your )?(conclusion|answer)[>\]]?";
    pattern(&format!("^({subject}({ways}){rest}|({blank})$)"))
});

/// A conclusion without its spelling.
struct Meaning {
    /// `1.10` stays, as it may be a version.
    exact: String,
    /// `1.10` is `1.1`.
    as_amounts: String,
    /// A currency, a percentage or a thousands separator shows that its numbers are amounts.
    has_amount: bool,
    currencies: String,
}

impl Meaning {
    /// `None` for one that only says that the answer is not known.
    fn of(conclusion: &str) -> Option<Self> {
        let text: String = conclusion.to_lowercase().nfc().collect();
        let text = text.replace('−', "-").replace('’', "'");
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        // `5!` is 120.
        let calm = text.trim_end_matches(['!', '。']);
        let text = if calm.ends_with(char::is_alphabetic) { calm } else { &text };
        if UNKNOWN.is_match(text) {
            return None;
        }
        let (mut has_amount, mut currencies) = (false, String::new());
        let mut respelt = |keeps_zeros: bool| {
            currencies.clear();
            let number = |found: &Captures| {
                let part = |index| found.get(index).map_or("", |it| it.as_str());
                let Some(digits) = digits(part(3), keeps_zeros) else { return found[0].to_owned() };
                let currency = symbol([part(1), part(4)].concat());
                let percent = if part(5).is_empty() { "" } else { "%" };
                has_amount |= !currency.is_empty() || !percent.is_empty() || part(3).contains(',');
                currencies += &currency;
                format!("{}{digits}{percent}", part(2))
            };
            NUMBER.replace_all(text, number).into_owned()
        };
        let (exact, as_amounts) = (respelt(true), respelt(false));
        Some(Self { exact, as_amounts, has_amount, currencies })
    }

    fn is_same(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.currencies, &other.currencies);
        let are_amounts = self.has_amount || other.has_amount;
        (ours == theirs || ours.is_empty() || theirs.is_empty())
            && (self.exact == other.exact || are_amounts && self.as_amounts == other.as_amounts)
    }
}

/// Without separators, or a fraction of zeros. `None` unless it is a decimal number.
fn digits(written: &str, keeps_zeros: bool) -> Option<String> {
    let decimal = DECIMAL.captures(written)?;
    let whole = if decimal[1].is_empty() { "0".into() } else { decimal[1].replace(',', "") };
    let fraction = decimal.get(2).map_or("", |it| it.as_str());
    Some(match fraction.trim_end_matches('0') {
        "" => whole,
        short => format!("{whole}.{}", if keeps_zeros { fraction } else { short }),
    })
}

fn symbol(currency: String) -> String {
    match currency.trim_end_matches('s') {
        "usd" | "dollar" => "$".into(),
        "eur" | "euro" => "€".into(),
        "gbp" => "£".into(),
        _ => currency,
    }
}

/// Missing and unknown conclusions agree with nothing, not even with each other.
pub(crate) fn agree(a: Option<&str>, b: Option<&str>) -> bool {
    let [a, b] = [a, b].map(|it| Meaning::of(it?));
    a.zip(b).is_some_and(|(a, b)| a.is_same(&b))
}

/// The places of the most conclusions that all agree with each other. `5` agrees with both `$5`
/// and `€5`, which is no majority of three.
pub(crate) fn largest_group<'a>(conclusions: impl Iterator<Item = Option<&'a str>>) -> Vec<usize> {
    let known = conclusions.enumerate().filter_map(|(place, it)| Some((place, Meaning::of(it?)?)));
    let known: Vec<_> = known.collect();
    let mut largest: Vec<usize> = Vec::new();
    for first in &known {
        if largest.contains(&first.0) {
            continue;
        }
        let mut group = vec![first];
        for other in known.iter().filter(|other| other.0 != first.0) {
            if group.iter().all(|member| member.1.is_same(&other.1)) {
                group.push(other);
            }
        }
        if group.len() > largest.len() {
            largest = group.iter().map(|member| member.0).collect();
        }
    }
    largest.sort_unstable();
    largest
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn spelling_makes_no_difference() {
        for (a, b) in [
            ("$1,200.00", "1200"),
            ("1,200 dollars", "USD 1200"),
            ("$2.50", "2.5"),
            ("$2.50", "2.50"),
            ("-$5", "−5"),
            ("$-5", "-5.0"),
            (".5", "0.5"),
            ("12.50 %", "12.5 percent"),
            ("Yes!", "yes"),
            ("Ship  it", "SHIP IT"),
            ("e\u{301}te\u{301}", "Été"),
            ("none", "None"),
            ("unknown host", "Unknown host"),
        ] {
            assert!(agree(Some(a), Some(b)), "{a} and {b}");
        }
    }

    #[test]
    fn meaning_does() {
        for (a, b) in [
            ("-5", "5"),
            ("C", "C#"),
            ("C", "C++"),
            ("1.10", "1.1"),
            ("version 1.10", "version 1.1"),
            ("v1.20.0", "v1.2.0"),
            ("1,2", "12"),
            ("1.200", "1,200"),
            ("$5", "€5"),
            ("5%", "5"),
            ("5!", "5"),
            ("2²", "22"),
            ("5 million", "5"),
            ("1/2", "12"),
            ("9007199254740993", "9007199254740992"),
            ("safe", "not safe"),
        ] {
            assert!(!agree(Some(a), Some(b)), "{a} and {b}");
        }
    }

    #[test]
    fn not_knowing_is_no_agreement() {
        assert!(!agree(None, None));
        let long = "Cannot be determined from the diff";
        for it in ["Unknown", "I don’t know", "N/A", "?", "…", long, "<your conclusion>"] {
            assert!(!agree(Some(it), Some(it)), "{it}");
        }
    }

    #[test]
    fn all_of_a_group_agree_with_each_other() {
        let group = |all: &[&'static str]| largest_group(all.iter().copied().map(Some));
        assert_eq!(group(&["5", "$5", "€5"]), [0, 1]);
        assert_eq!(group(&["7", "unknown", "$5", "unknown", "5", "unknown"]), [2, 4]);
    }

    proptest! {
        #[test]
        fn agreement_goes_both_ways(a in "[-$€%.,0125 a]{0,7}", b in "[-$€%.,0125 a]{0,7}") {
            prop_assert_eq!(agree(Some(&a), Some(&b)), agree(Some(&b), Some(&a)));
        }
    }
}
