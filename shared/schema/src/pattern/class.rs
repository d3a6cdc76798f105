//! Sets of characters. `regex-syntax` supplies the Unicode tables.

use regex_syntax::hir::{self, ClassUnicode, ClassUnicodeRange, HirKind};

pub(super) type Ranges = Vec<ClassUnicodeRange>;

const LINE_ENDS: [(char, char); 3] = [('\n', '\n'), ('\r', '\r'), ('\u{2028}', '\u{2029}')];
const SPACES: [(char, char); 10] = [
    ('\t', '\r'),
    (' ', ' '),
    ('\u{a0}', '\u{a0}'),
    ('\u{1680}', '\u{1680}'),
    ('\u{2000}', '\u{200a}'),
    ('\u{2028}', '\u{2029}'),
    ('\u{202f}', '\u{202f}'),
    ('\u{205f}', '\u{205f}'),
    ('\u{3000}', '\u{3000}'),
    ('\u{feff}', '\u{feff}'),
];

#[derive(Debug)]
pub(super) struct Class {
    members: ClassUnicode,
    is_negated: bool,
    ignores_case: bool,
}

impl Class {
    pub(super) fn new(ranges: Ranges, is_negated: bool, ignores_case: bool) -> Self {
        Self { members: ClassUnicode::new(ranges), is_negated, ignores_case }
    }

    /// What `.` matches.
    pub(super) fn any(includes_line_ends: bool) -> Self {
        Self::new(if includes_line_ends { Vec::new() } else { ranges(&LINE_ENDS) }, true, false)
    }

    /// Case is handled here, one character at a time, because folding a wide class takes milliseconds.
    pub(super) fn contains(&self, c: char) -> bool {
        let ranges = self.members.ranges();
        let has = |c| ranges.get(ranges.partition_point(|range| range.end() < c)).is_some_and(|it| it.start() <= c);
        let has_other_case = || c.to_lowercase().take(1).chain(c.to_uppercase().take(1)).any(has);
        (has(c) || (self.ignores_case && has_other_case())) != self.is_negated
    }
}

pub(super) fn ends_line(c: char) -> bool {
    LINE_ENDS.iter().any(|(first, last)| (first..=last).contains(&&c))
}

pub(super) fn is_word(c: char, is_unicode: bool) -> bool {
    (is_unicode || c.is_ascii()) && regex_syntax::is_word_character(c)
}

pub(super) fn ranges(pairs: &[(char, char)]) -> Ranges {
    pairs.iter().map(|(first, last)| ClassUnicodeRange::new(*first, *last)).collect()
}

/// `\d`, `\s`, `\w` and their opposites. As in JavaScript, digits and word characters are ASCII, unless `(?u)` is on.
pub(super) fn shorthand(letter: char, is_unicode: bool) -> Option<Ranges> {
    if is_unicode && "dDwW".contains(letter) {
        return named(&format!(r"\{letter}"));
    }
    let mut class = ClassUnicode::new(ranges(match letter.to_ascii_lowercase() {
        'd' => &[('0', '9')],
        's' => &SPACES,
        'w' => &[('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')],
        _ => return None,
    }));
    if letter.is_ascii_uppercase() {
        class.negate();
    }
    Some(class.ranges().to_vec())
}

/// A class that goes by a name, such as `\p{Letter}` or `[[:alpha:]]`.
pub(super) fn named(source: &str) -> Option<Ranges> {
    match regex_syntax::parse(source).ok()?.into_kind() {
        HirKind::Class(hir::Class::Unicode(class)) => Some(class.ranges().to_vec()),
        HirKind::Literal(only) => str::from_utf8(&only.0).ok()?.chars().next().map(|c| ranges(&[(c, c)])),
        _ => None,
    }
}
