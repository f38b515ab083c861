//! The two versions of a file in which git has left conflict markers.

const SHORTEST_MARKER: usize = 7;

pub(crate) fn has_conflict(text: &str) -> bool {
    // Two entries always differ in their front matter, so the first marker comes before its end.
    let mut front_matter = text.lines().skip(1).take_while(|line| line.trim_end() != "---");
    text.starts_with("<<<<<<<") || front_matter.any(|line| run_of('<', line) >= SHORTEST_MARKER)
}

/// Whether the conflict came from popping a stash.
pub(crate) fn is_of_a_stash(text: &str) -> bool {
    let first = text.lines().find(|line| run_of('<', line) >= SHORTEST_MARKER);
    first.is_some_and(|line| line.ends_with("Updated upstream"))
}

fn run_of(mark: char, line: &str) -> usize {
    line.len() - line.trim_start_matches(mark).len()
}

/// The file as each side had it.
pub(crate) fn sides(text: &str) -> [String; 2] {
    #[derive(Clone, Copy)]
    enum Part {
        Both,
        Ours,
        Base,
        Theirs,
    }
    let size = text.lines().map(|line| run_of('<', line)).find(|run| *run >= SHORTEST_MARKER);
    let [mut ours, mut theirs] = [String::new(), String::new()];
    let mut part = Part::Both;
    for line in text.split_inclusive('\n') {
        let marker = |mark| Some(run_of(mark, line)) == size;
        match part {
            Part::Both if marker('<') => part = Part::Ours,
            Part::Ours if marker('|') => part = Part::Base,
            Part::Ours | Part::Base if marker('=') => part = Part::Theirs,
            Part::Theirs if marker('>') => part = Part::Both,
            Part::Both => [&mut ours, &mut theirs].into_iter().for_each(|side| side.push_str(line)),
            Part::Ours => ours.push_str(line),
            Part::Base => {}
            Part::Theirs => theirs.push_str(line),
        }
    }
    [ours, theirs]
}
