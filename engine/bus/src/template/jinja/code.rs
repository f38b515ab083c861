//! Goes through compiled code: finds what it reads, refuses what can't be made safe, and puts a
//! guard after each instruction that can give a value far larger than its cost in fuel.

use std::collections::{BTreeSet, HashSet};

use minijinja::machinery::Instruction::{self, *};
use minijinja::machinery::Instructions;

use super::environment::ENVIRONMENT;
use super::guards::{COMPUTED, DETACHED, WEIGHED};
use super::source::UNFOLDED;
use crate::Mistake;

const USUAL_FILTERS: &str = "length sum map select selectattr reject rejectattr join list first \
    last sort unique min max default trim lower upper replace split lines int float string tojson";
const USUAL_TESTS: &str = "defined undefined none number string sequence mapping odd even \
    divisibleby startingwith endingwith in eq";
/// The flag of `PushLoop` for `{% for … recursive %}`.
const RECURSIVE: u8 = 2;
/// Slots in the machine's cache of filters and tests: none, and the last. The compiler gives each
/// name the next free one, and there are too few tests to get so far.
const UNCACHED: u8 = !0;
const LAST_SLOT: u8 = 49;

fn listed<'a, 's>(code: &'a Instructions<'s>) -> Vec<&'a Instruction<'s>> {
    (0..).map_while(|at| code.get(at)).collect()
}

/// The variables that it does not set itself, each with the fields that follow it.
pub(super) fn reads(code: &Instructions) -> BTreeSet<String> {
    let (code, mut reads) = (listed(code), BTreeSet::new());
    let mut scopes = vec![ENVIRONMENT.globals().map(|(name, _)| name).collect::<HashSet<_>>()];
    for (at, instruction) in code.iter().enumerate() {
        match instruction {
            PushLoop(_) => scopes.push(HashSet::from(["loop"])),
            PushWith => scopes.push(HashSet::new()),
            PopLoopFrame | PopFrame => drop(scopes.pop()),
            StoreLocal(name) => drop(scopes.last_mut().map(|scope| scope.insert(name))),
            Lookup(name) | CallFunction(name, _) if !scopes.iter().any(|it| it.contains(name)) => {
                let fields = code[at + 1..].iter().map_while(|next| match next {
                    GetAttr(field) => Some(*field),
                    _ => None,
                });
                reads.insert([*name].into_iter().chain(fields).collect::<Vec<_>>().join("."));
            }
            _ => {}
        }
    }
    reads
}

pub(super) fn guarded<'s>(plain: &Instructions<'s>) -> Result<Instructions<'s>, Mistake> {
    let mut code = Instructions::new(plain.name(), plain.source());
    let plain = listed(plain);
    // What holds a namespace grows when that is assigned to, so it is weighed each time it is read.
    let assigns = plain.iter().any(|instruction| matches!(instruction, SetAttr(_)));
    let (mut all, mut moved_to) = (Vec::new(), Vec::new());
    for (at, &instruction) in plain.iter().enumerate() {
        refuse(instruction)?;
        moved_to.push(all.len() as u32);
        match instruction {
            ApplyFilter(UNFOLDED, Some(1), _) => continue,
            // The value lies under the namespace. In a list, a long text costs no fuel to pass.
            SetAttr(_) => {
                let detach = ApplyFilter(DETACHED, Some(1), UNCACHED);
                all.extend([Swap, BuildList(Some(1)), detach, UnpackList(1), Swap]);
            }
            _ => {}
        }
        all.push(instruction.clone());
        let weigh = [DupTop, PerformTest(WEIGHED, Some(1), LAST_SLOT)];
        match instruction {
            Add | Mul => {
                let compute = ApplyFilter(COMPUTED, Some(1), UNCACHED);
                all.extend(weigh.into_iter().chain([JumpIfFalse(at as u32 + 1), compute]));
            }
            Lookup(_) if !assigns || matches!(plain.get(at + 1), Some(SetAttr(_))) => {}
            Lookup(_) | BuildList(Some(_)) | BuildTuple(_) | BuildMap(_)
            | CallFunction(..) | CallMethod(..) | CallObject(_)
            // The other filters guard themselves, or pick, sort, or make text that fuel pays for.
            | ApplyFilter("batch" | "groupby" | "map" | "slice", ..) => {
                all.extend(weigh.into_iter().chain([DiscardTop]));
            }
            _ => {}
        }
    }
    moved_to.push(all.len() as u32);
    for mut instruction in all {
        if let Jump(to) | JumpIfFalse(to) | JumpIfFalseOrPop(to) | JumpIfTrueOrPop(to)
        | Iterate(to) = &mut instruction
        {
            *to = moved_to[*to as usize];
        }
        code.add(instruction);
    }
    Ok(code)
}

/// minijinja would notice an unknown name only when it reaches it, perhaps an hour into a run.
fn refuse(instruction: &Instruction) -> Result<(), Mistake> {
    let known = |what, name: &str, usual: &str| match ENVIRONMENT
        .empty_state()
        .perform_test(what, &[name.into()])
    {
        Ok(true) => Ok(()),
        _ => Err(Mistake::unknown(what, name, usual.split_whitespace())),
    };
    let (what, hint) = match instruction {
        ApplyFilter("map", None, _) => ("give `map` its arguments with `*`", "Write them out."),
        CallMethod("cycle", Some(1)) => {
            ("call `cycle` with nothing", "Give it values to take in turn.")
        }
        ApplyFilter(UNFOLDED, Some(1), _) => return Ok(()),
        ApplyFilter(name, ..) => return known("filter", name, USUAL_FILTERS),
        PerformTest(name, ..) => return known("test", name, USUAL_TESTS),
        PushLoop(flags) if flags & RECURSIVE != 0 => {
            ("have a `recursive` loop", "Nest plain loops, or recurse with a trigger.")
        }
        BuildMacro(..) => (
            "have a `macro` or a `call`, which could recurse",
            "Use a `for` loop, or name the text with `{% set name %}…{% endset %}`.",
        ),
        Include(_) | LoadBlocks | CallBlock(_) | FastSuper => (
            "use `include`, `import`, `extends` or `block`",
            "Each text stands alone. Pass what several share as input.",
        ),
        _ => return Ok(()),
    };
    Err(Mistake::new(format!("a template can't {what}"), hint))
}
