//! Splits code into tokens with roles. Loading a grammar takes longer than a frame may, so a
//! screen has it done on another thread and shows the code plain until then.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, mpsc};

use parking_lot::Mutex;
use ratatui::text::Line;
use substrate_themes::{Role, Theme};
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::Sections;
use super::blocks::{self, Tokens};

const MAX_LINES: usize = 2_000;
/// Grammars take quadratic time on long lines, such as minified code.
const MAX_LINE_BYTES: usize = 1_000;
const MAX_KEPT_BLOCKS: usize = 4_096;

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_no_newlines);

/// The first match wins, so longer scopes come before their prefixes.
static ROLES: LazyLock<Vec<(Scope, Role)>> = LazyLock::new(|| {
    let table = [
        (Role::CodeComment, "comment"),
        (
            Role::CodeFunction,
            "entity.name.function entity.name.tag support.function variable.function",
        ),
        (Role::CodeString, "string"),
        (Role::Code, "keyword.operator"),
        (Role::CodeKeyword, "keyword storage variable.language"),
        (Role::CodeConstant, "constant support.constant"),
        (Role::CodeType, "entity.name entity.other support.type support.class"),
        (Role::DiffAdded, "markup.inserted"),
        (Role::DiffRemoved, "markup.deleted"),
        (Role::DiffHunk, "meta.diff markup.heading"),
    ];
    let scopes = |(role, names): (Role, &'static str)| {
        names.split(' ').flat_map(Scope::new).map(move |scope| (scope, role))
    };
    table.into_iter().flat_map(scopes).collect()
});

pub(super) fn tokens(language: &str, code: &str) -> Option<Arc<Tokens>> {
    if language.is_empty() {
        return None;
    }
    let mut parser = ParseState::new(GRAMMARS.find_syntax_by_token(language)?);
    let mut scopes = ScopeStack::new();
    let lines = code.lines().take(MAX_LINES).take_while(|line| line.len() <= MAX_LINE_BYTES);
    let tokens = lines.map_while(|line| {
        let changes = parser.parse_line(line, &GRAMMARS).ok()?;
        let mut pieces: Vec<(Role, String)> = Vec::new();
        for (text, change) in ScopeRegionIterator::new(&changes, line) {
            scopes.apply(change).ok()?;
            let role = role_of(&scopes);
            match pieces.last_mut() {
                Some((last, piece)) if *last == role || text.is_empty() => piece.push_str(text),
                _ => pieces.push((role, text.to_owned())),
            }
        }
        Some(pieces)
    });
    Some(Arc::new(tokens.collect()))
}

fn role_of(scopes: &ScopeStack) -> Role {
    let known = |scope: &Scope| ROLES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
    scopes.as_slice().iter().rev().find_map(known).map_or(Role::Code, |(_, role)| *role)
}

#[derive(Default)]
struct Done {
    /// `None` for a block that is waiting, or in an unknown language.
    blocks: Mutex<HashMap<u64, Option<Arc<Tokens>>>>,
    count: AtomicU64,
}

pub struct Highlighter {
    done: Arc<Done>,
    jobs: mpsc::Sender<(u64, String, String)>,
}

impl Highlighter {
    /// `on_progress` is called on another thread whenever a block has been highlighted.
    pub fn new(on_progress: impl Fn() + Send + 'static) -> Self {
        let (jobs, queue) = mpsc::channel::<(u64, String, String)>();
        let done = Arc::<Done>::default();
        let results = done.clone();
        std::thread::spawn(move || {
            for (key, language, code) in queue {
                if let Some(tokens) = tokens(&language, &code) {
                    results.blocks.lock().insert(key, Some(tokens));
                    results.count.fetch_add(1, Ordering::Release);
                    on_progress();
                }
            }
        });
        Self { done, jobs }
    }

    /// Changes when rendering again may give more colour. The rows keep their places.
    pub fn progress(&self) -> u64 {
        self.done.count.load(Ordering::Acquire)
    }

    /// One of the sections that `text` was cut into.
    pub fn render(
        &self,
        text: &str,
        (sections, index): (&Sections, usize),
        width: usize,
        theme: &Theme,
    ) -> Vec<Line<'static>> {
        let highlight = |language: &str, code: &str| self.ask(language, code);
        let resolve = |label: &str| sections.address(label, text);
        blocks::render(&sections.all[index].markdown(text), width, theme, &highlight, &resolve)
    }

    fn ask(&self, language: &str, code: &str) -> Option<Arc<Tokens>> {
        let mut blocks = self.done.blocks.lock();
        let key = blocks.hasher().hash_one((language, code));
        // Refusing more, where evicting would ask for the same blocks again and again.
        if !language.is_empty() && !blocks.contains_key(&key) && blocks.len() < MAX_KEPT_BLOCKS {
            blocks.insert(key, None);
            let _ = self.jobs.send((key, language.to_owned(), code.to_owned()));
        }
        blocks.get(&key).cloned().flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_is_plain_at_first_and_coloured_once_the_grammar_is_loaded() {
        let (woken, wait) = mpsc::channel();
        let highlighter = Highlighter::new(move || woken.send(()).unwrap());
        let theme = Theme::default();
        let keyword = theme.style(Role::CodeKeyword).fg;
        let text = "```python\nreturn 'x' # why\n```";
        let render = || highlighter.render(text, (&Sections::of(text), 0), 40, &theme).remove(0);
        let plain = render();
        assert!(plain.spans.iter().all(|span| span.style.fg != keyword));
        wait.recv().unwrap();
        assert!(render().spans.iter().any(|s| s.content == "return" && s.style.fg == keyword));
        assert_eq!(render().to_string(), plain.to_string());
    }
}
