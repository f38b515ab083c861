//! A sentence or a problem, shown in place of the hint bar.

use std::time::{Duration, Instant};

use ratatui::text::Line;
use substrate_kernel::{Class, Problem};
use substrate_text::escape_line;
use substrate_themes::{Role, Theme};

use crate::fit;

pub(super) struct Notice {
    role: Role,
    pub sentence: String,
    hint: String,
    pub until: Option<Instant>,
    /// It tells how a room stood, such as who had the floor.
    pub is_refusal: bool,
}

impl Notice {
    pub fn passing(role: Role, sentence: String) -> Self {
        let until = Some(Instant::now() + Duration::from_secs(5));
        Self { role, sentence, hint: String::new(), until, is_refusal: false }
    }

    pub fn rows(&self, width: usize, theme: &Theme) -> Vec<Line<'static>> {
        let sentence = theme.span(self.role, escape_line(&self.sentence));
        let hint = theme.span(Role::Muted, format!(" {}", escape_line(&self.hint)));
        fit::wrap(vec![sentence, hint], width)
    }
}

impl From<Problem> for Notice {
    fn from(problem: Problem) -> Self {
        let is_mild = matches!(problem.class, Class::Refused | Class::Usage);
        let role = if is_mild { Role::Warning } else { Role::Error };
        let is_refusal = problem.class == Class::Refused || problem.code == "unreachable";
        Self { role, sentence: problem.message, hint: problem.hint.into(), until: None, is_refusal }
    }
}
