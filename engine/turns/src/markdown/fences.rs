//! Code fences, told by looking at single lines.

/// The marks with which a line opens a code fence. An indented fence is part of some other block.
pub fn fence(line: &str) -> Option<&str> {
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let (marks, info) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (marks.len() >= 3 && !(mark == '`' && info.contains('`'))).then_some(marks)
}

pub fn closes_fence(opening: &str, line: &str) -> bool {
    let (marks, bare) = (fence(opening).unwrap_or_default(), line.trim_ascii());
    !line.starts_with("    ") && bare.starts_with(marks) && fence(bare) == Some(bare)
}
