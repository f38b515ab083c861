//! The commands that take words: filter, search, speed and go.

use substrate_kernel::Problem;

use super::Screen;
use crate::app::{Cx, Outcome};
use crate::dialogs::Prompt;
use crate::replay::Action;
use crate::replay::feed::Matches;
use crate::replay::index::Direction;
use crate::replay::player::Goal;

impl Screen {
    /// Asks for the words, unless they were typed with the command.
    pub(super) fn ask(&mut self, action: Action, typed: &str, cx: &mut Cx) -> Outcome {
        if !typed.is_empty() {
            return self.take(action, typed);
        }
        let filter = self.player.feed.lock().filter.as_ref().map(|filter| filter.typed.clone());
        let (title, placeholder, filled) = match action {
            Action::Filter => {
                ("Filter", "Words of a sender, a kind or the data; -word leaves out", filter)
            }
            Action::Search => ("Search", "Words of a sender, a kind or the data", None),
            Action::Speed => ("Speed", "Such as 3, or 1/100", None),
            _ => ("Go to", "A number", None),
        };
        let prompt = Prompt::new(title, placeholder, move |typed, cx| {
            let typed = typed.to_owned();
            cx.with::<Self>(move |screen, _| screen.take(action, &typed));
            Ok(())
        });
        cx.open(prompt.filled(&filled.unwrap_or_default()));
        Ok(())
    }

    fn take(&mut self, action: Action, typed: &str) -> Outcome {
        let player = &mut self.player;
        let refuse = |what: &str, hint: &str| {
            Problem::usage("usage", format!("`{typed}` is not {what}."), hint)
        };
        match action {
            Action::Filter => player.feed.lock().filter = Matches::of(typed),
            Action::Search => {
                player.feed.lock().search = Matches::of(typed);
                if !typed.is_empty() {
                    player.jump(Goal::Match(Direction::On));
                }
            }
            Action::Speed => {
                let speed = parse_speed(typed)
                    .ok_or_else(|| refuse("a speed", "Write it like 3, 0.5 or 1/100."));
                player.clock.set_speed(speed?);
            }
            _ => {
                let seq = typed.trim_start_matches('#').replace([',', '_'], "").parse().ok();
                let is_there =
                    |seq: &u32| *seq > 0 && (*seq <= player.last || !player.feed.lock().is_whole);
                let hint = format!("They go from 1 to {}.", player.last);
                let seq = seq.filter(is_there).ok_or_else(|| refuse("an event's number", &hint))?;
                player.jump(Goal::Event(seq));
            }
        }
        player.feed.wake();
        Ok(())
    }
}

/// `3`, `0.5x` or `1/100`.
fn parse_speed(typed: &str) -> Option<f64> {
    let typed = typed.trim_end_matches(['x', 'X', '×']);
    let (above, below) = typed.split_once('/').unwrap_or((typed, "1"));
    let speed = above.trim().parse::<f64>().ok()? / below.trim().parse::<f64>().ok()?;
    (speed.is_finite() && speed > 0.0).then_some(speed)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_speed_is_a_positive_number_or_fraction() {
        assert_eq!(["3", "0.5x", "1 / 4×"].map(parse_speed), [Some(3.0), Some(0.5), Some(0.25)]);
        assert_eq!(["", "0", "-1", "1/0", "nan", "inf", "fast"].map(parse_speed), [None; 7]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_words_are_taken_or_refused(typed in "([0-9./x× -]|e308|\\PC){0,8}") {
            prop_assert!(parse_speed(&typed).is_none_or(|speed| speed > 0.0));
            prop_assert_eq!(Matches::of(&typed).is_none(), typed.trim().is_empty());
        }
    }
}
