//! The parts of a pattern, and what the simplest of them mean.

use std::ops::Range;

use super::class::{self, Class};

#[derive(Debug)]
pub(super) enum Part {
    Class(Class),
    Boundary(Boundary),
    Sequence(Vec<Part>),
    Either(Vec<Part>),
    Repeat(Box<Part>, Quantifier),
    Look {
        inner: Box<Part>,
        direction: Direction,
        must_match: bool,
    },
    /// A group, counted from 0, in a pattern that has backreferences. Other groups leave no trace.
    Capture(usize, Box<Part>),
    Backreference {
        group: usize,
        ignores_case: bool,
    },
}

#[derive(Debug)]
pub(super) struct Quantifier {
    pub min: usize,
    pub max: usize,
    pub is_lazy: bool,
    /// The groups inside, which forget what they captured at each round.
    pub groups: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Boundary {
    TextStart,
    TextEnd,
    LineStart,
    LineEnd,
    Word { is_wanted: bool, is_unicode: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Direction {
    Forward,
    Backward,
}

impl Direction {
    /// The next character in this direction, and the place beyond it.
    pub fn next(self, text: &str, at: usize) -> Option<(char, usize)> {
        match self {
            Self::Forward => text.get(at..)?.chars().next().map(|c| (c, at + c.len_utf8())),
            Self::Backward => text.get(..at)?.chars().next_back().map(|c| (c, at - c.len_utf8())),
        }
    }

    /// The place beyond the next character, if that is in the class.
    pub fn step(self, class: &Class, text: &str, at: usize) -> Option<usize> {
        self.next(text, at).filter(|(c, _)| class.contains(*c)).map(|(_, next)| next)
    }
}

impl Boundary {
    pub fn is_at(self, text: &str, at: usize) -> bool {
        let beside = |direction: Direction| direction.next(text, at).map(|(c, _)| c);
        match self {
            Self::TextStart => at == 0,
            Self::TextEnd => at == text.len(),
            Self::LineStart => beside(Direction::Backward).is_none_or(class::ends_line),
            Self::LineEnd => beside(Direction::Forward).is_none_or(class::ends_line),
            Self::Word { is_wanted, is_unicode } => {
                let is_word = |direction| beside(direction).is_some_and(|c| class::is_word(c, is_unicode));
                (is_word(Direction::Backward) != is_word(Direction::Forward)) == is_wanted
            }
        }
    }
}
