//! Compiles and runs one string of minijinja, so that no source and no data can abort the process.
//!
//! minijinja's fuel bounds steps, but not how deep or how large a value is, and it prints, compares
//! and drops values by recursion. So `source` bounds how deep code can build in one pass, `code`
//! refuses recursion and puts checks into the rest, and `guards` are those checks. The stack is
//! then made large enough for what is left, whichever thread asks.
//!
//! This takes minijinja's unstable `machinery`, so its version is pinned. Its public interface can
//! replace filters, tests and functions, but has no hook for a literal, an operator or `set`, and
//! those are enough to abort the process within the fuel: `{% set ns.x = [ns.x] %}` in a loop of
//! 50,000 overflows the stack. Nor does it show the syntax tree, in which macros and `recursive`
//! loops are refused before a run starts.

mod code;
mod environment;
mod guards;
mod source;

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use minijinja::machinery::{self, CodeGenerator, Instructions};
use minijinja::{AutoEscape, ErrorKind, Value};

use self::environment::{ENVIRONMENT, FUEL};
pub(crate) use self::guards::failure;
pub(super) use self::source::Form;
use crate::Mistake;

/// What an unoptimised build needs: for data at its deepest, for the parser's nesting at its
/// deepest, and for the level that one token of the source may add.
const STACK_FOR_DATA: usize = 1 << 20;
const STACK_FOR_PARSER: usize = 4 << 20;
const STACK_FOR_TOKEN: usize = 4 << 10;

self_cell::self_cell!(
    struct Code {
        owner: String,
        #[covariant]
        dependent: Instructions,
    }
);

pub(crate) struct Program {
    code: Code,
    form: Form,
    stack: usize,
}

impl Program {
    /// Also returns the variables that it reads, each with its fields, as in `views.squares`.
    pub(super) fn compile(source: &str, form: Form) -> Result<(Self, BTreeSet<String>), Mistake> {
        let source::Checked { text, depth } = source::check(source, form)?;
        let stack = STACK_FOR_DATA + depth * STACK_FOR_TOKEN;
        let mut reads = BTreeSet::new();
        let code = with_stack(stack + STACK_FOR_PARSER, || {
            Code::try_new(text, |text| {
                let plain = instructions(text, form).map_err(|error| {
                    let hint = "Expressions are minijinja, as in `views.notes | length > 2`.";
                    Mistake::new(cause(error), hint)
                })?;
                reads = code::reads(&plain);
                code::guarded(&plain)
            })
        })?;
        Ok((Self { code, form, stack }, reads))
    }

    /// Only `finish` sees the value, which may be too deep even to drop anywhere else. The error is
    /// a clause.
    pub(super) fn run<T>(
        &self,
        variables: Value,
        finish: impl FnOnce(Value) -> Result<T, String>,
    ) -> Result<T, String> {
        let work = || {
            let (code, blocks, mut text) =
                (self.code.borrow_dependent(), BTreeMap::new(), String::new());
            let out = &mut machinery::make_string_output(&mut text);
            let (value, _) =
                machinery::eval(&ENVIRONMENT, code, variables, &blocks, out, AutoEscape::None)
                    .map_err(cause)?;
            finish(if self.form == Form::Text { text.into() } else { value.unwrap_or_default() })
        };
        // minijinja panics at a few odd calls, such as `loop.cycle(*[])`.
        catch_unwind(AssertUnwindSafe(|| with_stack(self.stack, work)))
            .unwrap_or_else(|_| Err("minijinja can't compute it".into()))
    }
}

fn instructions(source: &str, form: Form) -> Result<Instructions<'_>, minijinja::Error> {
    let mut generator = CodeGenerator::new("text", source);
    match form {
        Form::Expression => generator.compile_expr(&machinery::parse_expr(source)?),
        Form::Text => {
            generator.compile_stmt(&machinery::parse(source, "text", ENVIRONMENT.syntax().clone())?)
        }
    }
    Ok(generator.finish().0)
}

/// Moves to a new stack if this one has less left.
fn with_stack<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(bytes, bytes, work)
}

pub(super) fn cause(error: minijinja::Error) -> String {
    match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => format!("it took more than the limit of {FUEL} steps"),
        (guards::OURS, Some(detail)) => detail.into(),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    }
}
